//===- PrefetchWeights.cpp - Bring weights into L2 ahead of their use -----===//
//
// In a model, weights have left the L2 cache by their next use. A bias or a
// scale is read last, when nothing is left to hide the way to memory behind.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Task/IR/TileOps.h"
#include "HidetDialect/Task/Transforms/Passes.h"
#include "Task/Transforms/EarlyLoads.h"

namespace hidet::task {
#define GEN_PASS_DEF_PREFETCHWEIGHTS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// A block's share of a weight is a multiple of this.
constexpr int64_t kShareUnit = 1 << 10;

static void prefetchWeights(KernelOp kernel) {
  auto awaits = kernel.getOps<AwaitEarlierKernelsOp>();
  Block::iterator await = awaits.empty() ? kernel.getBody()->begin()
                                         : (*awaits.begin())->getIterator();
  // A large weight may be a table, of which threads need little.
  SetVector<Value> weights;
  for (Operation &op : llvm::make_range(await, kernel.getBody()->end()))
    op.walk([&](Operation *reader) {
      if (auto load = dyn_cast<LoadOp>(reader);
          load && isWeight(load.getSource()) &&
          getStaticBytes(load.getSource()) <= kLargeWeightBytes)
        weights.insert(load.getSource());
    });
  weights.remove_if([](Value weight) { return getStaticBytes(weight) == 0; });
  if (weights.empty())
    return;

  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getBody(), await);
  // A symbolic grid is taken to have a block for each unit.
  int64_t blocks = std::max<int64_t>(
      kernel.getBlocks().getConstant().value_or(kLargeWeightBytes / kShareUnit),
      1);
  for (Value weight : weights) {
    int64_t units = llvm::divideCeilSigned(getStaticBytes(weight), kShareUnit);
    PrefetchOp::create(b, weight,
                       llvm::divideCeilSigned(units, blocks) * kShareUnit);
  }
  if (awaits.empty())
    AwaitEarlierKernelsOp::create(b);
}

namespace {
struct PrefetchWeightsPass
    : task::impl::PrefetchWeightsBase<PrefetchWeightsPass> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<KernelOp>(), prefetchWeights);
  }
};
} // namespace
