//===- StreamWeights.cpp - Let weights pass through L2 --------------------===//
//
// A decoding step reads each weight once, and more of them than L2 holds. If
// they are the first to leave it, then the kernels' code, the biases and a
// short key-value cache stay there from step to step.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Task/Transforms/Passes.h"
#include "Task/Transforms/EarlyLoads.h"

namespace hidet::task {
#define GEN_PASS_DEF_STREAMWEIGHTS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet::task;

namespace {
struct StreamWeightsPass : impl::StreamWeightsBase<StreamWeightsPass> {
  void runOnOperation() override {
    if (!getOperation()->hasAttr(kColdWeightsAttr))
      return;
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      if (kernel->hasAttr(kReadsOnceAttr))
        kernel.walk([](LoadOp load) {
          if (isWeight(load.getSource()) &&
              getStaticBytes(load.getSource()) > kLargeWeightBytes)
            load.setStreaming(true);
        });
  }
};
} // namespace
