//===- Ordering.h - Moving the calls of tasks up ----------------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_TRANSFORMS_ORDERING_H
#define HIDET_LIB_TASK_TRANSFORMS_ORDERING_H

#include "HidetDialect/Graph/IR/GraphOps.h"

namespace hidet::task {

/// The op after which the result of `op` could be had. Reshapes and weights
/// take no work, so for those it is an earlier op, or null.
inline mlir::Operation *getLastNeeded(mlir::Operation *op) {
  while (auto reshape = llvm::dyn_cast_if_present<graph::ReshapeOp>(op))
    op = reshape.getInput().getDefiningOp();
  return llvm::isa_and_present<graph::ConstantOp, graph::ParameterOp>(op)
             ? nullptr
             : op;
}

/// Moves the ops that make `tensor` above `place`, unless they are there.
inline void moveAbove(mlir::Value tensor, mlir::Operation *place) {
  mlir::Operation *op = tensor.getDefiningOp();
  if (!op || op->isBeforeInBlock(place))
    return;
  for (mlir::Value operand : op->getOperands())
    moveAbove(operand, place);
  op->moveBefore(place);
}

} // namespace hidet::task

#endif // HIDET_LIB_TASK_TRANSFORMS_ORDERING_H
