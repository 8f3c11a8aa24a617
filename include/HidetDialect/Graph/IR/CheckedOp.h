//===- CheckedOp.h - Conditions on data -------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_CHECKEDOP_H
#define HIDETDIALECT_GRAPH_IR_CHECKEDOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#include "HidetDialect/Graph/IR/CheckKinds.h.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/CheckedOp.h.inc"

namespace hidet::graph {

/// Checks that `op` may put integers of the type `element` to this check.
mlir::LogicalResult verifyCheck(mlir::Operation *op, CheckKind kind,
                                llvm::ArrayRef<Expr> dims, mlir::Type element);

/// Builds whether `integer`, of the type `element`, fails the check. `dim` is
/// an `index`, or null for a divisor.
mlir::Value buildIsUnfit(mlir::ImplicitLocOpBuilder &builder, CheckKind kind,
                         mlir::Value integer, mlir::Type element,
                         mlir::Value dim);

/// The dim that the element at the row-major `offset` meets.
Expr getDimAt(llvm::ArrayRef<Expr> dims, const Expr &offset);

} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_IR_CHECKEDOP_H
