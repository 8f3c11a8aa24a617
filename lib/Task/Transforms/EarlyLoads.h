//===- EarlyLoads.h - Loads that need not wait ------------------*- C++ -*-===//
//
// A short kernel is a chain of waits for memory. Its weights can be on their
// way while the kernel before it still runs, and what its epilogue reads while
// it computes. Attributes such as `kWeightsAttr` say where templates and
// `hidet-hoist-loads` may arrange that.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_TASK_TRANSFORMS_EARLYLOADS_H
#define HIDET_LIB_TASK_TRANSFORMS_EARLYLOADS_H

#include "HidetDialect/Task/IR/TaskOps.h"
#include "Task/IR/KnownAttrs.h"

namespace hidet::task {

/// Whether `buffer` is an input that no kernel of a run writes.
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
