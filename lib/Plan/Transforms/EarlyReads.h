//===- EarlyReads.h - Which caches a kernel may read early ------*- C++ -*-===//

#ifndef HIDET_LIB_PLAN_TRANSFORMS_EARLYREADS_H
#define HIDET_LIB_PLAN_TRANSFORMS_EARLYREADS_H

#include "HidetDialect/Plan/IR/PlanOps.h"

namespace hidet::plan {

/// Whether `input` comes from the caller or from around the block of
/// `dispatch`. The pass that allows an early read of a cache and the one that
/// places its barrier must agree on this.
inline bool comesFromOutside(mlir::Value input, DispatchOp dispatch) {
  mlir::Value storage = getStorage(input);
  return storage.getDefiningOp<InputOp>() ||
         storage.getParentBlock() != dispatch->getBlock();
}

} // namespace hidet::plan

#endif // HIDET_LIB_PLAN_TRANSFORMS_EARLYREADS_H
