//===- FusionGroup.cpp - Fusion groups while they grow --------------------===//

#include "Graph/Transforms/FusionGroup.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

//===----------------------------------------------------------------------===//
// Group
//===----------------------------------------------------------------------===//

Group::Group(RewriterBase &rewriter, Operation *first)
    : first(first), domain(getShape(first->getResult(0).getType())) {
  rewriter.setInsertionPoint(first);
  op = FusionOp::create(rewriter, first->getLoc(), TypeRange());
  rewriter.createBlock(&op.getRegion());
  addConsumer(rewriter, first, getIdentityIndex(domain));
  if (auto anchor = dyn_cast<AnchorOpInterface>(first))
    views = anchor.getCanonicalForm().operands;
}

bool Group::isUsedOutside(Value value) const {
  return llvm::any_of(value.getUsers(),
                      [&](Operation *user) { return !contains(user); });
}

/// How many times `source` fits in `shape`; 1 unless that is a whole number.
static Expr countRepeats(Value source, ArrayRef<Expr> shape) {
  Expr size = product(getShape(source.getType()));
  Expr ratio = product(shape) / size;
  return ratio * size == product(shape) ? ratio : 1;
}

Access Group::getAnchorRead(OpOperand &operand) const {
  const View &view = views[operand.getOperandNumber()];
  return {.prologue = operand.getOperandNumber(),
          .index = simplifyIndex(view.index, view.shape),
          .repeats = countRepeats(operand.get(), view.shape)};
}

Access Group::followBackward(OpOperand &operand, const Access &access) const {
  auto owner = cast<ComputeOpInterface>(operand.getOwner());
  unsigned number = operand.getOperandNumber();
  Access read{.prologue = access.prologue};
  if (access.index)
    read.index = owner.getOperandIndex(number, *access.index);
  if (!read.index)
    return read;
  read.index = simplifyIndex(
      *read.index, access.prologue ? views[*access.prologue].shape : domain);
  read.isBijective =
      access.isBijective && owner.getResultIndex(number, *read.index);
  read.repeats =
      access.repeats *
      countRepeats(operand.get(), getShape(owner->getResult(0).getType()));
  return read;
}

std::optional<Exprs> Group::followForward(OpOperand &operand) const {
  const Access &access = getAccesses(operand.get().getDefiningOp()).front();
  std::optional<Exprs> index =
      cast<ComputeOpInterface>(operand.getOwner())
          .getResultIndex(operand.getOperandNumber(), *access.index);
  if (!index)
    return std::nullopt;
  return simplifyIndex(*index, domain);
}

Accesses Group::findReads(Value value) const {
  Accesses reads;
  auto add = [&](const Access &read) {
    auto *same = llvm::find_if(
        reads, [&](const Access &other) { return read.isSamePlace(other); });
    if (same == reads.end())
      reads.push_back(read);
  };
  // A group is small, whereas a value can have any number of users.
  for (Operation &member : getBody()) {
    for (OpOperand &operand : member.getOpOperands()) {
      if (operand.get() != value)
        continue;
      if (isa<AnchorOpInterface>(member))
        add(getAnchorRead(operand));
      else
        for (const Access &access : getAccesses(&member))
          add(followBackward(operand, access));
    }
  }
  return reads;
}

void Group::addProducer(RewriterBase &rewriter, Operation *producer) {
  accesses.try_emplace(producer, findReads(producer->getResult(0)));
  rewriter.moveOpBefore(producer, &getBody(), getBody().begin());
}

void Group::addConsumer(RewriterBase &rewriter, Operation *consumer,
                        Exprs index) {
  accesses[consumer] = {{.index = std::move(index), .isBijective = true}};
  rewriter.moveOpBefore(consumer, &getBody(), getBody().end());
}

void Group::addAll(RewriterBase &rewriter, Group &later) {
  accesses.insert(later.accesses.begin(), later.accesses.end());
  rewriter.mergeBlocks(&later.getBody(), &getBody());
  rewriter.eraseOp(later.op);
}

void Group::release(RewriterBase &rewriter, Operation *member) {
  accesses.erase(member);
  rewriter.moveOpAfter(member, op);
}

void Group::close(RewriterBase &rewriter) {
  SmallVector<Value> outputs;
  for (Operation &member : getBody())
    // One with no users is there for what it does to a state.
    if (member.use_empty() || isUsedOutside(member.getResult(0)))
      outputs.push_back(member.getResult(0));
  rewriter.setInsertionPointToEnd(&getBody());
  YieldOp::create(rewriter, op.getLoc(), outputs);

  rewriter.setInsertionPoint(op);
  auto closed =
      FusionOp::create(rewriter, op.getLoc(), ValueRange(outputs).getTypes());
  rewriter.replaceUsesWithIf(outputs, closed.getOutputs(), [&](OpOperand &use) {
    return !contains(use.getOwner());
  });
  rewriter.inlineRegionBefore(op.getRegion(), closed.getRegion(),
                              closed.getRegion().end());
  rewriter.eraseOp(op);
}

//===----------------------------------------------------------------------===//
// Grouping
//===----------------------------------------------------------------------===//

void Grouping::renumber() {
  positions.clear();
  // The odd positions are for ops that sink.
  for (auto [number, op] : llvm::enumerate(block))
    positions[&op] = 2 * number;
}

Group *Grouping::getGroup(Operation *op) const {
  auto found = groups.find(op ? op->getParentOp() : nullptr);
  return found == groups.end() ? nullptr : found->second.get();
}

int64_t Grouping::getPosition(Operation *op) const {
  return positions.at(block.findAncestorOpInBlock(*op));
}

Operation *Grouping::getFirstUser(Operation *op) const {
  return *llvm::min_element(op->getUsers(), [&](Operation *a, Operation *b) {
    return getPosition(a) < getPosition(b);
  });
}

SmallVector<Group *> Grouping::sortAndUnique(SmallVector<Group *> found) const {
  llvm::sort(found, [&](Group *a, Group *b) {
    return getPosition(a->getOp()) < getPosition(b->getOp());
  });
  found.erase(llvm::unique(found), found.end());
  return found;
}

bool Grouping::isInTime(Operation *op, Operation *place) const {
  Operation *update = deadlines.lookup(op);
  return !update || getPosition(place) < getPosition(update);
}

std::optional<Grouping::Move> Grouping::findMove(const Group &group,
                                                 Operation *later) const {
  int64_t low = getPosition(group.getOp()), high = getPosition(later);
  auto isBetween = [&](Operation *op) {
    return op && low < getPosition(op) && getPosition(op) < high;
  };
  WalkResult needsOpBetween = later->walk([&](Operation *op) {
    return WalkResult(failure(llvm::any_of(op->getOperands(), [&](Value value) {
      return isBetween(value.getDefiningOp());
    })));
  });
  if (!needsOpBetween.wasInterrupted())
    return Move::LaterUp;
  if (llvm::none_of(group.getBody(), [&](Operation &member) {
        return llvm::any_of(member.getUsers(), isBetween) ||
               !isInTime(&member, later);
      }))
    return Move::GroupDown;
  return std::nullopt;
}

void Grouping::applyMove(RewriterBase &rewriter, Move move, Group &group,
                         Operation *later) {
  // An op that moves up needs no help: it is about to move into the group.
  if (move == Move::LaterUp)
    return;
  rewriter.moveOpBefore(group.getOp(), later);
  positions[group.getOp()] = getPosition(later);
}

void Grouping::sink(RewriterBase &rewriter, Operation *op) {
  Operation *user = block.findAncestorOpInBlock(*getFirstUser(op));
  int64_t position = (getPosition(user) - 1) | 1;
  // Ops that sank to one place share a position, and any of them may be a user.
  while (getPosition(user) == position &&
         getPosition(user->getPrevNode()) == position)
    user = user->getPrevNode();
  rewriter.moveOpBefore(op, user);
  positions[op] = position;
}

void Grouping::open(RewriterBase &rewriter, Operation *first) {
  int64_t position = getPosition(first);
  auto group = std::make_unique<Group>(rewriter, first);
  Operation *op = group->getOp();
  positions[op] = position;
  groups[op] = std::move(group);
}

void Grouping::merge(RewriterBase &rewriter, Group &group, Group &later) {
  Operation *op = later.getOp();
  group.addAll(rewriter, later);
  groups.erase(op);
}

void Grouping::close(RewriterBase &rewriter) {
  for (Operation &op : llvm::make_early_inc_range(block))
    if (auto found = groups.find(&op); found != groups.end())
      found->second->close(rewriter);
  groups.clear();
}
