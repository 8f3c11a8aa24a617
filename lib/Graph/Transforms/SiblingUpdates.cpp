//===- SiblingUpdates.cpp - Updates that share a kernel -------------------===//

#include "Graph/Transforms/SiblingUpdates.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Bounds the code and the arguments of a kernel.
constexpr size_t kMaxOps = 128;

/// Null if the group has none.
static UpdateOp getFirstUpdate(FusionOp group) {
  auto updates = group.getBody()->getOps<UpdateOp>();
  return updates.empty() ? nullptr : *updates.begin();
}

static Value skipReshapes(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    tensor = reshape.getInput();
  return tensor;
}

/// If so, a kernel of both could not work in place.
static bool usesUpdated(FusionOp user, FusionOp changer) {
  for (UpdateOp update : changer.getBody()->getOps<UpdateOp>())
    for (Operation &member : *user.getBody())
      for (Value operand : member.getOperands())
        if (skipReshapes(operand) == skipReshapes(update.getInput()))
          return true;
  return false;
}

static bool fitTogether(FusionOp first, FusionOp second) {
  return first.getBody()->getOperations().size() +
                 second.getBody()->getOperations().size() <=
             kMaxOps &&
         !usesUpdated(first, second) && !usesUpdated(second, first);
}

static bool canMerge(FusionOp first, FusionOp second) {
  auto comesLater = [&](Operation *user) {
    return second->isBeforeInBlock(
        second->getBlock()->findAncestorOpInBlock(*user));
  };
  return shapeOf(getFirstUpdate(first).getValues()) ==
             shapeOf(getFirstUpdate(second).getValues()) &&
         llvm::all_of(first->getUsers(), comesLater) &&
         fitTogether(first, second);
}

static FusionOp merge(FusionOp first, FusionOp second) {
  OpBuilder builder(second);
  auto both =
      FusionOp::create(builder, first.getLoc(),
                       llvm::to_vector(llvm::concat<Type>(
                           first.getResultTypes(), second.getResultTypes())));
  Block *body = builder.createBlock(&both.getRegion());
  SmallVector<Value> outputs;
  for (FusionOp group : {first, second}) {
    Operation &yield = group.getBody()->back();
    group.replaceAllUsesWith(
        both.getResults().slice(outputs.size(), group.getNumResults()));
    llvm::append_range(outputs, yield.getOperands());
    yield.erase();
    body->getOperations().splice(body->end(), group.getBody()->getOperations());
    group.erase();
  }
  YieldOp::create(builder, both.getLoc(), outputs);
  return both;
}

/// Whether `producer` is cheap, and gives only `updates` one element for each
/// of their values.
static bool canAbsorb(FusionOp updates, FusionOp producer,
                      const WeightAnalysis &weights) {
  auto isCheap = [](Operation &member) {
    auto op = dyn_cast<ComputeOpInterface>(member);
    return isa<ConstantOp>(member) || (op && op.getCost() != Cost::Expensive);
  };
  auto isInside = [&](OpOperand &use) {
    return use.getOwner()->getParentOp() == updates &&
           !(isa<UpdateOp>(use.getOwner()) && use.getOperandNumber() == 0) &&
           shapeOf(use.get()) == shapeOf(getFirstUpdate(updates).getValues());
  };
  Block &body = *producer.getBody();
  return llvm::all_of(body.without_terminator(), isCheap) &&
         !weights.isWeight(body.back().getOperand(0)) &&
         llvm::all_of(producer->getUses(), isInside) &&
         fitTogether(producer, updates);
}

static void absorb(FusionOp updates, FusionOp producer) {
  Operation &yield = producer.getBody()->back();
  producer.replaceAllUsesWith(yield.getOperands());
  yield.erase();
  updates.getBody()->getOperations().splice(
      updates.getBody()->begin(), producer.getBody()->getOperations());
  producer.erase();
}

/// Null unless the kernel before `group` is a group too. One that moved past
/// another kernel might find its operands overwritten.
static FusionOp getPrevious(FusionOp group) {
  Operation *op = group->getPrevNode();
  while (isa_and_present<ConstantOp, ParameterOp, ReshapeOp, ReadOp>(op))
    op = op->getPrevNode();
  return dyn_cast_if_present<FusionOp>(op);
}

void graph::mergeSiblingUpdates(Block &block, const WeightAnalysis &weights) {
  for (FusionOp group : llvm::make_early_inc_range(block.getOps<FusionOp>())) {
    FusionOp previous = getFirstUpdate(group) ? getPrevious(group) : nullptr;
    if (!previous || !getFirstUpdate(previous) || !canMerge(previous, group))
      continue;
    FusionOp both = merge(previous, group);
    // It has had several users, and so has joined none.
    if (FusionOp producer = getPrevious(both);
        producer && canAbsorb(both, producer, weights))
      absorb(both, producer);
  }
}
