//===- FindWeights.cpp - What runs once, at load --------------------------===//

#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"
#include "HidetDialect/Task/IR/CheckOps.h"

namespace hidet::plan {
#define GEN_PASS_DEF_FINDWEIGHTS
#include "HidetDialect/Plan/Transforms/Passes.h.inc"
} // namespace hidet::plan

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

static bool usesSymbols(task::TaskOp task) {
  auto visit = [](ArrayRef<Expr> exprs) {
    return WalkResult(failure(llvm::any_of(exprs, [](const Expr &expr) {
      return expr.contains(Expr::Kind::Symbol);
    })));
  };
  AttrTypeWalker walker;
  walker.addWalk([&](task::BufferType type) { return visit(type.getShape()); });
  walker.addWalk([&](task::ExprAttr one) { return visit(one.getValue()); });
  walker.addWalk([&](task::ExprsAttr list) { return visit(list.getValue()); });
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

static bool mayFail(task::TaskOp task) {
  return llvm::any_of(
      *task.getBody(),
      llvm::IsaPred<task::CheckOp, task::ReportOp, task::RequireOp>);
}

/// Moves the op that gives `buffer`, and those that it shows, before `top`.
static void hoist(Value buffer, Operation *top) {
  for (Operation *op = buffer.getDefiningOp();
       op->getBlock() != top->getBlock();
       op = op->getOperand(0).getDefiningOp()) {
    op->moveBefore(top);
    top = op;
    if (!isa<ViewOp>(op))
      break;
  }
}

static void findWeights(EntryOp entry, const SymbolTable &tasks) {
  DenseMap<Value, unsigned> numWrites;
  SmallVector<DispatchOp> dispatches;
  entry.walk([&](Operation *op) {
    for (Value written : Accesses(op).writes)
      ++numWrites[written];
    if (auto dispatch = dyn_cast<DispatchOp>(op))
      dispatches.push_back(dispatch);
  });
  // A plan whose memory is laid out has been through this pass.
  auto isFresh = [&](Value output) {
    return output.getDefiningOp<AllocOp>() && numWrites.lookup(output) == 1 &&
           llvm::none_of(output.getUsers(), llvm::IsaPred<FreeOp>);
  };
  for (DispatchOp dispatch : dispatches) {
    Operation *top = entry.getBody()->findAncestorOpInBlock(*dispatch);
    auto canRunAtLoad = [&](FlatSymbolRefAttr name) {
      auto task = tasks.lookup<task::TaskOp>(name.getAttr());
      return !usesSymbols(task) && (top == dispatch || !mayFail(task));
    };
    if (!dispatch.getUpdates().empty() ||
        !llvm::all_of(dispatch.getInputs(), isWeight) ||
        !llvm::all_of(dispatch.getOutputs(), isFresh) ||
        !llvm::all_of(dispatch.getCallees().getAsRange<FlatSymbolRefAttr>(),
                      canRunAtLoad))
      continue;
    for (Value output : dispatch.getOutputs())
      setKind(output, Kind::Weight);
    if (top == dispatch)
      continue;
    for (Value operand : dispatch.getOperands())
      hoist(operand, top);
    dispatch->moveBefore(top);
  }
}

namespace {
struct FindWeightsPass : plan::impl::FindWeightsBase<FindWeightsPass> {
  void runOnOperation() override {
    SymbolTable tasks(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>())
      findWeights(entry, tasks);
  }
};
} // namespace
