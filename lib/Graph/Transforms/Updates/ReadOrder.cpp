//===- ReadOrder.cpp - Reads of a tensor before its update ----------------===//

#include "Graph/Transforms/Updates/ReadOrder.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static bool mayMoveUp(Operation *op) {
  if (auto read = dyn_cast<ReadOp>(op))
    return llvm::none_of(read.getState().getUsers(), [&](Operation *user) {
      return user->getBlock() != op->getBlock() || user->isBeforeInBlock(op);
    });
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         isa<ComputeOpInterface, AnchorOpInterface, ConstantOp, ParameterOp>(
             op);
}

/// Moves `op`, with all that it needs. Returns whether it is now before
/// `limit`.
static bool moveBefore(Operation *op, Operation *limit) {
  SetVector<Operation *> late;
  auto need = [&](Operation *each) {
    if (each && !each->isBeforeInBlock(limit))
      late.insert(each);
  };
  need(op);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < late.size(); ++next) {
    if (late[next] == limit || !mayMoveUp(late[next]))
      return false;
    for (Value operand : late[next]->getOperands())
      need(operand.getDefiningOp());
  }
  auto ops = late.takeVector();
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *each : ops)
    each->moveBefore(limit);
  return true;
}

static Expr countElements(Value tensor) { return product(shapeOf(tensor)); }

/// Whether it is better to store `read` than the result of `user`.
static bool enlarges(Operation *user, Value read) {
  return (isa<BroadcastOp>(user) || user->hasTrait<Pointwise>()) &&
         countElements(user->getResult(0)) != countElements(read);
}

/// Follows the old value through all that fusion could move, up to anchors.
static void moveReads(UpdateOp update, Deadlines &deadlines) {
  Value old = update.getInput();
  while (auto reshape = old.getDefiningOp<ReshapeOp>())
    old = reshape.getInput();
  SetVector<Value> reached;
  reached.insert(old);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < reached.size(); ++next) {
    Value read = reached[next];
    auto users = llvm::filter_to_vector(read.getUsers(), [&](Operation *user) {
      return user->getBlock() == update->getBlock() && !isa<UpdateOp>(user) &&
             isa<ComputeOpInterface, AnchorOpInterface>(user) &&
             !enlarges(user, read);
    });
    // The order of uses is not kept in a file.
    llvm::sort(users, std::mem_fn(&Operation::isBeforeInBlock));
    for (Operation *user : users) {
      if (!moveBefore(user, update))
        continue;
      Value result = user->getResult(0);
      bool isAnchor = isa<AnchorOpInterface>(user);
      if (isAnchor ||
          !(countElements(result) - countElements(old)).isNonNegative())
        deadlines.try_emplace(user, update);
      if (!isAnchor)
        reached.insert(result);
    }
  }
}

Deadlines graph::moveReadsBeforeUpdates(Block &block) {
  Deadlines deadlines;
  for (UpdateOp update : llvm::to_vector(block.getOps<UpdateOp>()))
    moveReads(update, deadlines);
  return deadlines;
}
