//===- EarlyLoads.h - Loads that need not wait ------------------*- C++ -*-===//
//
// A short kernel is a chain of waits for memory. Its weights can be on their
// way while the kernel before it still runs, and what its epilogue reads while
// it computes. These attributes say where templates and `hidet-hoist-loads` may
// arrange that.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_TASK_TRANSFORMS_EARLYLOADS_H
#define HIDET_LIB_TASK_TRANSFORMS_EARLYLOADS_H

#include "HidetDialect/Task/IR/TaskOps.h"

namespace hidet::task {

/// On a task: the positions of the inputs that no kernel of a run writes.
inline constexpr llvm::StringLiteral kWeightsAttr = "htask.weights";
/// On a task of attention: no kernel before it in a run writes any part of its
/// cache.
inline constexpr llvm::StringLiteral kEarlyCacheAttr = "htask.early_cache";
/// On `htask.await_earlier_kernels`: the bytes that a thread may load early.
inline constexpr llvm::StringLiteral kEarlyBytesAttr = "htask.early_bytes";
/// On an `scf.if`: its loads are in bounds, whichever way it goes.
inline constexpr llvm::StringLiteral kInBoundsAttr = "htask.in_bounds";

/// Whether `buffer` is such an input.
inline bool isWeight(mlir::Value buffer) {
  auto input = mlir::dyn_cast<mlir::BlockArgument>(buffer);
  auto weights =
      input ? input.getOwner()
                  ->getParentOp()
                  ->getAttrOfType<mlir::DenseI32ArrayAttr>(kWeightsAttr)
            : nullptr;
  return weights && llvm::is_contained(weights.asArrayRef(),
                                       int32_t(input.getArgNumber()));
}

} // namespace hidet::task

#endif // HIDET_LIB_TASK_TRANSFORMS_EARLYLOADS_H
