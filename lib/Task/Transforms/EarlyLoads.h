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
/// On a task: the weights of its model do not stay in L2 from run to run.
inline constexpr llvm::StringLiteral kColdWeightsAttr = "htask.cold_weights";
/// On a kernel: only one of its threads reads an element of a large weight.
inline constexpr llvm::StringLiteral kReadsOnceAttr = "htask.reads_once";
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

/// Larger than a bias or a scale, and so a matrix or a table.
inline constexpr int64_t kLargeWeightBytes = 32 << 10;

/// Zero if the shape is symbolic.
inline int64_t getStaticBytes(mlir::Value buffer) {
  auto type = mlir::cast<BufferType>(buffer.getType());
  return product(type.getShape()).getConstant().value_or(0) *
         getElementBytes(type.getElementType());
}

} // namespace hidet::task

#endif // HIDET_LIB_TASK_TRANSFORMS_EARLYLOADS_H
