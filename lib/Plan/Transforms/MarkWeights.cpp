//===- MarkWeights.cpp - The inputs that a kernel may read early ----------===//

#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "Plan/Transforms/EarlyReads.h"
#include "Task/Transforms/Callees.h"
#include "Task/Transforms/EarlyLoads.h"

namespace hidet::plan {
#define GEN_PASS_DEF_MARKWEIGHTS
#include "HidetDialect/Plan/Transforms/Passes.h.inc"
} // namespace hidet::plan

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

/// More than the L2 cache of an A100 or an H100.
constexpr int64_t kColdBytes = 64 << 20;

/// Whether all parts of the cache come from the caller or from around the
/// block. Reading them early then takes no barrier beyond the one that begins
/// it.
static bool findsCacheAsGiven(DispatchOp dispatch, task::TaskOp task) {
  auto isGiven = [&](Value part) {
    auto input = dyn_cast<BlockArgument>(part);
    return input && comesFromOutside(dispatch.getInputs()[input.getArgNumber()],
                                     dispatch);
  };
  auto op = dyn_cast<task::AttentionOp>(*task.getAnchor());
  return op && !op.getCache().empty() && llvm::all_of(op.getCache(), isGiven);
}

/// Of the products alone, since a run reads little of a table. A weight that
/// several of them share counts for each.
static int64_t countWeightBytes(ArrayRef<task::TaskOp> tasks) {
  int64_t bytes = 0;
  for (task::TaskOp task : tasks)
    if (isa<task::MatmulOp>(*task.getAnchor()))
      for (Value input : task.getInputs())
        bytes += task::isWeight(input) ? task::getStaticBytes(input) : 0;
  return bytes;
}

/// Under torch.compile, weights come as inputs. No kernel writes those either,
/// and the barrier that begins a block of several dispatches comes after
/// whoever did.
static bool isGivenWeight(Value input, DispatchOp dispatch) {
  auto type = cast<BufferType>(getStorage(input).getType());
  if (type.getKind() != Kind::Input || !product(type.getShape()).getConstant())
    return false;
  for (Operation *op = dispatch->getPrevNode(); op; op = op->getPrevNode())
    if (auto earlier = dyn_cast<DispatchOp>(op);
        earlier && !earlier.runsAtLoad())
      return true;
  return false;
}

static void markWeights(EntryOp entry, const task::Callees &callees) {
  auto mark = UnitAttr::get(entry.getContext());
  SmallVector<task::TaskOp> readers;
  entry.walk([&](DispatchOp dispatch) {
    task::TaskOp task = callees.find(dispatch.getCallees());
    if (!task)
      return;
    SmallVector<int32_t> weights;
    for (auto [position, input] : llvm::enumerate(dispatch.getInputs()))
      if (plan::isWeight(input) || isGivenWeight(input, dispatch))
        weights.push_back(int32_t(position));
    if (!weights.empty() && !dispatch.runsAtLoad()) {
      task->setAttr(task::kWeightsAttr,
                    DenseI32ArrayAttr::get(entry.getContext(), weights));
      readers.push_back(task);
    }
    // For a lone dispatch, the barrier would cost more than is gained.
    if (llvm::hasNItemsOrMore(dispatch->getBlock()->getOps<DispatchOp>(), 2) &&
        findsCacheAsGiven(dispatch, task))
      task->setAttr(task::kEarlyCacheAttr, mark);
  });
  if (countWeightBytes(readers) > kColdBytes)
    for (task::TaskOp task : readers)
      task->setAttr(task::kColdWeightsAttr, mark);
}

namespace {
struct MarkWeightsPass : plan::impl::MarkWeightsBase<MarkWeightsPass> {
  void runOnOperation() override {
    task::Callees callees(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>())
      markWeights(entry, callees);
  }
};
} // namespace
