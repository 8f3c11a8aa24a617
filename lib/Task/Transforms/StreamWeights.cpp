//===- StreamWeights.cpp - Let weights pass through L2 --------------------===//
//
// A decoding step reads each weight once, and more of them than L2 holds. If
// they are the first to leave it, then the kernels' code, the biases and a
// short key-value cache stay there from step to step.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Task/IR/TileOps.h"
#include "HidetDialect/Task/Transforms/Passes.h"
#include "Task/Transforms/EarlyLoads.h"

namespace hidet::task {
#define GEN_PASS_DEF_STREAMWEIGHTS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet::task;

static bool isLargeWeight(mlir::Value buffer) {
  return isWeight(buffer) && getStaticBytes(buffer) > kLargeWeightBytes;
}

template <typename TileOp>
static void streamTiles(KernelOp kernel) {
  kernel.walk([](TileOp op) {
    if (auto map = op.getMap().template getDefiningOp<TensorMapOp>();
        map && isLargeWeight(map.getSource()))
      op.setStreaming(true);
  });
}

namespace {
struct StreamWeightsPass : impl::StreamWeightsBase<StreamWeightsPass> {
  void runOnOperation() override {
    if (!getOperation()->hasAttr(kColdWeightsAttr))
      return;
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (!kernel->hasAttr(kReadsOnceAttr))
        continue;
      kernel.walk([](LoadOp load) {
        if (isLargeWeight(load.getSource()))
          load.setStreaming(true);
      });
      streamTiles<CopyTileOp>(kernel);
      streamTiles<PrefetchTileOp>(kernel);
    }
  }
};
} // namespace
