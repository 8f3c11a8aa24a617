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

/// A larger weight that threads load may be a table, of which they need little.
constexpr int64_t kMaxLoadedBytes = 32 << 10;
/// So many blocks start at once.
constexpr int64_t kFirstBlocks = 128;
constexpr int64_t kMinShare = 1 << 10, kMaxShare = 64 << 10;

static int64_t getBytes(Value buffer) {
  auto type = cast<BufferType>(buffer.getType());
  return product(type.getShape()).getConstant().value_or(0) *
         getElementBytes(type.getElementType());
}

static void prefetchWeights(KernelOp kernel) {
  auto awaits = kernel.getOps<AwaitEarlierKernelsOp>();
  Block::iterator await = awaits.empty() ? kernel.getBody()->begin()
                                         : (*awaits.begin())->getIterator();
  SetVector<Value> weights;
  for (Operation &op : llvm::make_range(await, kernel.getBody()->end()))
    op.walk([&](Operation *reader) {
      if (auto load = dyn_cast<LoadOp>(reader);
          load && isWeight(load.getSource()) &&
          getBytes(load.getSource()) <= kMaxLoadedBytes)
        weights.insert(load.getSource());
    });
  weights.remove_if([](Value weight) { return getBytes(weight) == 0; });
  if (weights.empty())
    return;

  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getBody(), await);
  int64_t blocks = std::clamp<int64_t>(
      kernel.getBlocks().getConstant().value_or(kFirstBlocks), 1, kFirstBlocks);
  for (Value weight : weights)
    if (int64_t share =
            llvm::divideCeilSigned(getBytes(weight), blocks * kMinShare) *
            kMinShare;
        share <= kMaxShare)
      PrefetchOp::create(b, weight, share);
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
