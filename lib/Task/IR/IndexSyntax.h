//===- IndexSyntax.h - What ops with an index have in common ----*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_INDEXSYNTAX_H
#define HIDET_LIB_TASK_IR_INDEXSYNTAX_H

#include "HidetDialect/Task/IR/TaskDialect.h"

namespace hidet::task {

/// `[%i, %j * 8 + lane]`: expressions with SSA values for their variables.
mlir::ParseResult parseIndex(
    mlir::OpAsmParser &parser,
    llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand> &variables,
    ExprsAttr &index);
void printIndex(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                mlir::ValueRange variables, ExprsAttr index);

/// Checks that `exprs` uses only the given variables, and `lane` only if it
/// may.
mlir::LogicalResult verifyExprs(mlir::Operation *op, llvm::ArrayRef<Expr> exprs,
                                mlir::ValueRange variables = {},
                                bool allowsLane = false);

/// Also checks that `index` has one expression per dim of `memory`.
mlir::LogicalResult verifyIndex(mlir::Operation *op, mlir::Value memory,
                                llvm::ArrayRef<Expr> index,
                                mlir::ValueRange variables,
                                bool allowsLane = false);

/// Checks that an access of `type` is a scalar or a vector of sensible length.
mlir::LogicalResult verifyLanes(mlir::Operation *op, mlir::Type type);

/// Checks that `op` may read `memory`, which an epilogue rules out.
mlir::LogicalResult verifyReadable(mlir::Operation *op, mlir::Value memory);

/// Checks that `op` may write `memory`, which is then no input or prologue.
mlir::LogicalResult verifyWritable(mlir::Operation *op, mlir::Value memory);

/// Checks that the regions of `op` end without values.
mlir::LogicalResult verifyYieldsNothing(mlir::Operation *op);

/// For `custom<BareExprs>`: `[0, seq - 1]`.
mlir::ParseResult parseBareExprs(mlir::OpAsmParser &parser, ExprsAttr &attr);
void printBareExprs(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                    ExprsAttr attr);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_INDEXSYNTAX_H
