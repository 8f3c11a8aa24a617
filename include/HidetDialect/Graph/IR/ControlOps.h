//===- ControlOps.h - Branches, loops and sizes from data -------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_CONTROLOPS_H
#define HIDETDIALECT_GRAPH_IR_CONTROLOPS_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#include "llvm/ADT/StringSet.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/ControlOps.h.inc"

namespace hidet::graph {

/// The symbols in the types and attributes of `op` and of the ops within it.
llvm::StringSet<> findMentionedSymbols(mlir::Operation *op);

/// The symbols to which `op` itself gives values.
llvm::SmallVector<llvm::StringRef> getDefinedSymbols(mlir::Operation *op);

/// The values that the `symbols` of a branch or a loop take, if tensors of the
/// types `given` are passed for the types `declared`. The op must be valid.
Exprs solveForSymbols(llvm::ArrayRef<llvm::StringRef> symbols,
                      mlir::TypeRange declared, mlir::TypeRange given);

} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_IR_CONTROLOPS_H
