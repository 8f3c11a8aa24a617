//===- MarkWeights.cpp - The inputs that a kernel may read early ----------===//

#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/Transforms/Passes.h"
#include "Task/Transforms/Callees.h"
#include "Task/Transforms/EarlyLoads.h"

namespace hidet::task {
#define GEN_PASS_DEF_MARKWEIGHTS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// More than the L2 cache of an A100 or an H100.
constexpr int64_t kColdBytes = 64 << 20;

static bool usesSymbols(TaskOp task) {
  auto visit = [](ArrayRef<Expr> exprs) {
    return WalkResult(failure(llvm::any_of(exprs, [](const Expr &expr) {
      return expr.contains(Expr::Kind::Symbol);
    })));
  };
  AttrTypeWalker walker;
  walker.addWalk([&](BufferType type) { return visit(type.getShape()); });
  walker.addWalk([&](ExprAttr one) { return visit(one.getValue()); });
  walker.addWalk([&](ExprsAttr list) { return visit(list.getValue()); });
  bool found = false;
  for (Type type : task.getBody()->getArgumentTypes())
    found |= walker.walk(type).wasInterrupted();
  task.walk([&](Operation *op) {
    found |= walker.walk(op->getAttrDictionary()).wasInterrupted();
    for (Type type : op->getResultTypes())
      found |= walker.walk(type).wasInterrupted();
  });
  return found;
}

/// Whether the cache of `op` is just as it was when the run began. No other op
/// may use the keys and values, so it is enough that all of it is given.
static bool findsCacheAsGiven(task::CallOp call, AttentionOp op) {
  auto isGiven = [&](Value part) {
    auto input = dyn_cast<BlockArgument>(part);
    return input && isa<BlockArgument>(call.getInputs()[input.getArgNumber()]);
  };
  return op && !op.getCache().empty() && llvm::all_of(op.getCache(), isGiven);
}

/// Of the products alone, since a run reads little of a table. A weight that
/// several of them share counts for each.
static int64_t countWeightBytes(ArrayRef<TaskOp> tasks) {
  int64_t bytes = 0;
  for (TaskOp task : tasks)
    if (isa<MatmulOp>(*task.getAnchor()))
      for (Value input : task.getInputs())
        bytes += isWeight(input) ? getStaticBytes(input) : 0;
  return bytes;
}

namespace {
struct MarkWeightsPass : task::impl::MarkWeightsBase<MarkWeightsPass> {
  /// Counts as weights no more than `runtime::splitPhases` does.
  void runOnOperation() override {
    Callees callees(getOperation());
    DenseSet<Operation *> doneAtLoad;
    auto isLoaded = [&](Value tensor) {
      while (auto reshape = tensor.getDefiningOp<graph::ReshapeOp>())
        tensor = reshape.getInput();
      Operation *op = tensor.getDefiningOp();
      return isa_and_present<graph::ParameterOp, graph::ConstantOp>(op) ||
             doneAtLoad.contains(op);
    };
    SmallVector<TaskOp> readers;
    for (task::CallOp call : callees.calls) {
      SmallVector<int32_t> weights;
      for (auto [position, input] : llvm::enumerate(call.getInputs()))
        if (isLoaded(input))
          weights.push_back(int32_t(position));
      TaskOp task = callees.find(call);
      if (weights.size() == call.getInputs().size()) {
        if (task && !usesSymbols(task))
          doneAtLoad.insert(call);
      } else if (task && !weights.empty()) {
        task->setAttr(kWeightsAttr,
                      DenseI32ArrayAttr::get(&getContext(), weights));
        readers.push_back(task);
      }
      // Only a run of several steps begins after all earlier work has ended.
      if (llvm::hasNItemsOrMore(call->getBlock()->getOps<task::CallOp>(), 2) &&
          findsCacheAsGiven(call, callees.findAnchor<AttentionOp>(call)))
        task->setAttr(kEarlyCacheAttr, UnitAttr::get(&getContext()));
    }
    if (countWeightBytes(readers) > kColdBytes)
      for (TaskOp task : readers)
        task->setAttr(kColdWeightsAttr, UnitAttr::get(&getContext()));
  }
};
} // namespace
