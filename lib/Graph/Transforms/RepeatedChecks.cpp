//===- RepeatedChecks.cpp - Checks that fusion has copied -----------------===//

#include "Graph/Transforms/RepeatedChecks.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Whether they are the same, or copies of the same views.
static bool areAlike(Value x, Value y) {
  Operation *first = x.getDefiningOp(), *second = y.getDefiningOp();
  if (x == y || !first || !second || !isa<FusionOp>(first->getParentOp()) ||
      first->getNumOperands() > 1)
    return x == y;
  return OperationEquivalence::isEquivalentTo(
      first, second, [](Value a, Value b) { return success(areAlike(a, b)); },
      nullptr, OperationEquivalence::IgnoreLocations);
}

/// A group that has nothing to write is skipped.
static bool runsWhenever(CheckedOp earlier, CheckedOp later) {
  auto countElements = [](CheckedOp op) {
    auto updates = op->getBlock()->getOps<UpdateOp>();
    return product(shapeOf(updates.empty() ? op->getParentOp()->getResult(0)
                                           : (*updates.begin()).getValues()));
  };
  Expr count = countElements(earlier);
  return count != 0 &&
         countElements(later) * count.getKnownFactor() % count == 0;
}

void graph::dropRepeatedChecks(Block &block) {
  SmallVector<CheckedOp> kept;
  for (FusionOp group : block.getOps<FusionOp>()) {
    for (CheckedOp op :
         llvm::make_early_inc_range(group.getBody()->getOps<CheckedOp>())) {
      auto covers = [&](CheckedOp earlier) {
        return areAlike(earlier, op) && runsWhenever(earlier, op);
      };
      if (llvm::any_of(op->getUsers(), llvm::IsaPred<YieldOp>) ||
          llvm::none_of(kept, covers)) {
        kept.push_back(op);
        continue;
      }
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    }
  }
}
