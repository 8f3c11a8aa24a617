//===- PlaceBarriers.cpp - Which launches may overlap ---------------------===//

#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"
#include "Plan/Transforms/EarlyReads.h"
#include "Task/Transforms/EarlyLoads.h"

namespace hidet::plan {
#define GEN_PASS_DEF_PLACEBARRIERS
#include "HidetDialect/Plan/Transforms/Passes.h.inc"
} // namespace hidet::plan

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

/// A lowered task no longer shows which inputs its cache is. So this takes all
/// that `hidet-mark-weights` would accept as one.
static SmallVector<int32_t> findEarlyReads(DispatchOp dispatch,
                                           const SymbolTable &tasks) {
  SmallVector<int32_t> positions;
  if (llvm::none_of(
          dispatch.getCallees().getAsRange<FlatSymbolRefAttr>(),
          [&](FlatSymbolRefAttr name) {
            return tasks.lookup(name.getAttr())->hasAttr(task::kEarlyCacheAttr);
          }))
    return positions;
  for (auto [position, input] : llvm::enumerate(dispatch.getInputs()))
    if (!isWeight(input) && comesFromOutside(input, dispatch))
      positions.push_back(int32_t(position));
  return positions;
}

static void placeBarriers(Block &block, const SymbolTable &tasks) {
  // A model of one kernel may overlap its own previous run.
  bool isNeeded = !isa<EntryOp>(block.getParentOp()) ||
                  llvm::hasNItemsOrMore(block.getOps<DispatchOp>(), 2);
  bool isAtStart = true;
  DenseSet<Value> written;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<BarrierOp>(op)) {
      op.erase();
      continue;
    }
    isNeeded |= isa<CopyOp, IfOp, WhileOp, DefineOp, AssignOp, CallOp>(op);
    auto dispatch = dyn_cast<DispatchOp>(op);
    if (!dispatch || dispatch.runsAtLoad())
      continue;
    SmallVector<int32_t> early = findEarlyReads(dispatch, tasks);
    if (!early.empty())
      dispatch.setEarly(early);
    if (isNeeded || llvm::any_of(early, [&](int32_t position) {
          return isAtStart ||
                 written.contains(getStorage(op.getOperand(position)));
        })) {
      OpBuilder builder(dispatch);
      BarrierOp::create(builder, dispatch.getLoc());
      written.clear();
    }
    isNeeded = isAtStart = false;
    written.insert_range(Accesses(dispatch).writes);
  }
}

namespace {
struct PlaceBarriersPass : plan::impl::PlaceBarriersBase<PlaceBarriersPass> {
  void runOnOperation() override {
    SymbolTable tasks(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>())
      entry.walk([&](Block *block) { placeBarriers(*block, tasks); });
  }
};
} // namespace
