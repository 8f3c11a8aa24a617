//===- Runs.h - Stretches of a block with no control flow -------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_CONTROL_RUNS_H
#define HIDET_LIB_GRAPH_TRANSFORMS_CONTROL_RUNS_H

#include "mlir/IR/Operation.h"

namespace hidet::graph {

/// Whether `op` can be a part of a straight graph.
bool isStraight(mlir::Operation *op);

/// Straight ops in a row. One that updates a state by itself, as attention does
/// its cache, shares its run with no other use of that state.
using Run = llvm::SmallVector<mlir::Operation *>;

llvm::SmallVector<Run> findRuns(mlir::Block &block);

/// The blocks of `function`, and of the branches and loops in it, inner first.
llvm::SmallVector<mlir::Block *> findGraphBlocks(mlir::Operation *function);

/// The operands of `op` and of the ops within it that come from outside.
void forEachInput(mlir::Operation *op,
                  llvm::function_ref<void(mlir::OpOperand &)> visit);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_CONTROL_RUNS_H
