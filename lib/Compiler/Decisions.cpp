//===- Decisions.cpp - Where a rounding error becomes a step --------------===//

#include "Compiler/Decisions.h"

#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "Support/Errors.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static bool holdsFloats(Value tensor) {
  return getElementTypeOrSelf(tensor).isFloat();
}

/// Whether `op` decides on those of its operands that are floats. Any op that
/// makes integers or booleans of them does.
static bool decides(Operation *op) {
  return isa<CeilOp, FloorOp, ModOp, RemOp, RoundOp, SignOp, TruncOp>(op) ||
         (op->getNumResults() == 1 && !holdsFloats(op->getResult(0)));
}

/// Puts the ops of each group in its place, where their results can be reached.
static void dissolveGroups(func::FuncOp entry) {
  IRRewriter rewriter(entry);
  for (auto group : llvm::make_early_inc_range(entry.getOps<FusionOp>())) {
    Block &body = group->getRegion(0).front();
    Operation *yield = body.getTerminator();
    rewriter.inlineBlockBefore(&body, group);
    rewriter.replaceOp(group, yield->getOperands());
    rewriter.eraseOp(yield);
  }
}

/// Returns the number of operands.
static unsigned exposeDecisions(ModuleOp module, bool follows) {
  FailureOr<func::FuncOp> entry = findEntry(module);
  if (failed(entry))
    return 0;
  dissolveGroups(*entry);
  llvm::MapVector<Value, SmallVector<OpOperand *>> operands;
  for (Operation &op : entry->front())
    for (OpOperand &use : op.getOpOperands())
      if (decides(&op) && holdsFloats(use.get()) && use.get().getDefiningOp() &&
          !isa<ConstantOp, ParameterOp>(use.get().getDefiningOp()))
        operands[use.get()].push_back(&use);

  Operation *terminator = entry->front().getTerminator();
  for (auto &[value, uses] : operands) {
    terminator->insertOperands(terminator->getNumOperands(), value);
    (void)entry->insertResult(entry->getNumResults(), value.getType(), {});
    if (!follows)
      continue;
    (void)entry->insertArgument(entry->getNumArguments(), value.getType(), {},
                                value.getLoc());
    for (OpOperand *use : uses)
      use->set(entry->getArguments().back());
  }
  return operands.size();
}

llvm::Expected<Decisions> Decisions::of(const Model &model) {
  unsigned count = 0;
  auto derive = [&, copy = model.makeCopier()](bool follows) {
    llvm::Expected<Model> derived = copy();
    if (derived)
      derived->edit(
          [&](ModuleOp graph) { count = exposeDecisions(graph, follows); });
    return derived;
  };
  HIDET_TRY_ASSIGN(Model showing, derive(/*follows=*/false));
  HIDET_TRY_ASSIGN(Model following, derive(/*follows=*/true));
  return Decisions{std::move(showing), std::move(following), count};
}
