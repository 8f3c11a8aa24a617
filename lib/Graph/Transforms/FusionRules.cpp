//===- FusionRules.cpp - What may be fused, and what pays -----------------===//

#include "Graph/Transforms/FusionRules.h"

#include "Graph/Transforms/LayoutRules.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Bounds the code and the arguments of a kernel, the depth to which building
/// it recurses, and the work that fusion spends on one op.
constexpr size_t kMaxGroupSize = 128;
/// Each reshape of a transposed tensor can double the length of an index.
constexpr size_t kMaxIndexLeaves = 128;
/// Each operand of a concat repeats the sum of the lengths before it.
constexpr size_t kMaxSummedLengths = 4;
/// Beyond this, computing an expensive op once and loading it is faster.
constexpr int64_t kMaxExpensiveRepeats = 4;

static auto getOperandsFrom(const Group &group, Operation *op) {
  return llvm::make_filter_range(op->getOpOperands(), [&](OpOperand &operand) {
    return group.contains(operand.get().getDefiningOp());
  });
}

Exprs graph::getEpilogueIndex(const Group &group, ComputeOpInterface op) {
  return *group.followForward(*getOperandsFrom(group, op).begin());
}

//===----------------------------------------------------------------------===//
// Legality
//===----------------------------------------------------------------------===//

static Decision isAcyclic(const Grouping &grouping, const Group &group,
                          Operation *later) {
  if (grouping.findMove(group, later))
    return Decision::yes();
  return Decision::no("it could make a cycle, as it needs an op that comes "
                      "later and the group's results are needed sooner");
}

Decision graph::isLegalAsEpilogue(const Grouping &grouping, const Group &group,
                                  ComputeOpInterface op) {
  if (isa<UpdateOp>(group.getFirst()))
    return Decision::no("an update visits only a part of its result");
  std::optional<Exprs> first;
  for (OpOperand &operand : getOperandsFrom(group, op)) {
    std::optional<Exprs> index = group.followForward(operand);
    if (!index)
      return Decision::no(
          "it does not map the anchor's elements one to one to its own");
    if (first && first != index)
      return Decision::no("it reads the anchor's result in two layouts");
    first = index;
  }
  return isAcyclic(grouping, group, op);
}

Decision graph::isLegalAsProducer(const Group &group, ComputeOpInterface op) {
  Value result = op->getResult(0);
  Accesses reads = group.findReads(result);
  if (reads.size() != 1 || !reads[0].index)
    return Decision::no("the group reads it at more than one index");
  if (!group.isUsedOutside(result) || reads[0].isBijective)
    return Decision::yes();
  return Decision::no(reads[0].prologue
                          ? "it has other users, and a prologue cannot store it"
                          : "it has other users, and the group does not "
                            "compute each of its elements exactly once");
}

Decision graph::sparesUpdatedTensor(const Group &group, Operation *op) {
  auto update = dyn_cast<UpdateOp>(group.getFirst());
  if (!update)
    return Decision::yes();
  Value updated = update.getInput();
  if (updated.getDefiningOp() == op)
    return Decision::no("the tensor that is updated must be in memory");
  while (auto reshape = updated.getDefiningOp<ReshapeOp>())
    updated = reshape.getInput();
  auto showsUpdated = [&](Value value) {
    while (value != updated) {
      auto view = value.getDefiningOp<ComputeOpInterface>();
      if (!view || view.getCost() != Cost::Free || view->getNumOperands() == 0)
        return false;
      value = view->getOperand(0);
    }
    return true;
  };
  if (llvm::none_of(op->getOperands(), showsUpdated))
    return Decision::yes();
  return Decision::no("it reads the tensor that is updated in place");
}

/// Whether `reads` are all at `place`, which visits each element once.
static bool readsOnlyAt(ArrayRef<Access> reads, const Access &place) {
  return llvm::all_of(reads, [&](const Access &read) {
    return place.isBijective && read.isSamePlace(place);
  });
}

Decision graph::isLegalToMerge(const Grouping &grouping, const Group &group,
                               const Group &later, Value shared) {
  if (group.getDomain() != later.getDomain())
    return Decision::no("the two groups loop over different shapes");
  bool agree =
      readsOnlyAt(later.findReads(shared), group.findReads(shared).front()) &&
      llvm::all_of(group.getBody(), [&](Operation &member) {
        return readsOnlyAt(later.findReads(member.getResult(0)),
                           group.getAccesses(&member).front());
      });
  if (!agree)
    return Decision::no("the two groups read a tensor at different indices");
  return isAcyclic(grouping, group, later.getOp());
}

//===----------------------------------------------------------------------===//
// Profit
//===----------------------------------------------------------------------===//

static Decision hasRoom(const Group &group, size_t count) {
  if (group.size() + count <= kMaxGroupSize)
    return Decision::yes();
  return Decision::no("the group would exceed " + Twine(kMaxGroupSize) +
                      " ops");
}

static Decision isShort(ArrayRef<Expr> index) {
  size_t leaves = 0;
  for (const Expr &coordinate : index)
    coordinate.forEachLeaf([&](const Expr::Atom &) { ++leaves; });
  auto overflows = [](const Expr &each) {
    return each.contains(Expr::Kind::Overflow);
  };
  if (leaves <= kMaxIndexLeaves && llvm::none_of(index, overflows))
    return Decision::yes();
  return Decision::no("the index arithmetic would grow too long");
}

bool graph::paysToLead(ComputeOpInterface op) {
  // Such an op loops, as over a window. In a prologue, each tile would repeat
  // that, and its own schedule shares reads between elements.
  Exprs index = getIdentityIndex(getShape(op->getResult(0).getType()));
  return op.getCost() == Cost::Expensive && op->getNumOperands() > 0 &&
         !op.getOperandIndex(0, index);
}

Decision graph::paysAtRunTime(const WeightAnalysis &weights, const Group &group,
                              Operation *op) {
  if (weights.isWeight(group.getFirst()) ? weights.isWeight(op)
                                         : !weights.isWorthStoring(op))
    return Decision::yes();
  return Decision::no("work on weights alone is done once, at load");
}

static unsigned getBits(Value tensor) {
  return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
}

/// Whether `op` is a cast to a wider float that a reduction or a norm can have
/// in its prologue, with all that follows it.
static bool widensForReduction(Operation *op) {
  Value input = op->getOperand(0), value = op->getResult(0);
  if (!isa<CastOp>(op) || !getElementTypeOrSelf(input).isFloat())
    return false;
  for (size_t length = 0; length < kMaxGroupSize; ++length) {
    if (getBits(value) <= getBits(input) || value.use_empty() ||
        !llvm::all_equal(value.getUsers()))
      return false;
    Operation *user = *value.user_begin();
    if (!user->hasTrait<Pointwise>() && !isa<ReshapeOp>(user))
      return isa<AnchorOpInterface>(user) &&
             !isa<MatmulOp, GroupedMatmulOp, AttentionOp>(user);
    value = user->getResult(0);
  }
  return false;
}

Decision graph::paysAsEpilogue(const Group &group, ComputeOpInterface op) {
  if (widensForReduction(op))
    return Decision::no("the narrower tensor is the cheaper one to store");
  if (Decision room = hasRoom(group, 1); !room)
    return room;
  return isShort(getEpilogueIndex(group, op));
}

/// Each tile of queries reads all keys and values. With a cache, those operands
/// are only the new rows, which are read once.
static bool isReadForEachTile(const Group &group, const Access &access) {
  auto attention = dyn_cast<AttentionOp>(group.getFirst());
  return attention && attention.getCache().empty() &&
         (access.prologue == attention.getKeyMutable().getOperandNumber() ||
          access.prologue == attention.getValueMutable().getOperandNumber());
}

Decision graph::paysAsProducer(const Group &group, ComputeOpInterface op) {
  if (auto concat = dyn_cast<ConcatOp>(*op);
      concat && concat.getNumOperands() > kMaxSummedLengths &&
      getShape(concat.getType())[concat.getAxis()].getTerms().size() >
          kMaxSummedLengths)
    return Decision::no("it joins many operands of symbolic lengths");
  for (const Access &access : group.findReads(op->getResult(0))) {
    if (op.getCost() != Cost::Free && isReadForEachTile(group, access))
      return Decision::no("each tile of queries would repeat it");
    bool isRepeated =
        access.repeats.getConstant().value_or(INT64_MAX) > kMaxExpensiveRepeats;
    // As the sines of a rotary embedding are, by each head.
    if (isRepeated && breaksRows(op) && !isa<MatmulOp>(group.getFirst()) &&
        !isReadForEachTile(group, access))
      return Decision::no("a broadcast would read it down its columns " +
                          access.repeats.str() + " times");
    if (op.getCost() == Cost::Expensive && isRepeated)
      return Decision::no("it is expensive, and a broadcast would repeat it " +
                          access.repeats.str() + " times");
    for (OpOperand &operand : op->getOpOperands()) {
      Access read = group.followBackward(operand, access);
      if (Decision brief = isShort(read.index.value_or(Exprs())); !brief)
        return brief;
    }
  }
  return hasRoom(group, 1);
}

Decision graph::paysToMerge(const Group &group, const Group &later) {
  return hasRoom(group, later.size());
}

bool graph::paysToRelease(const Group &group, ComputeOpInterface view) {
  // A reshape costs nothing wherever it stands. Any other view is better read
  // with strides than written with them, unless a reshape follows: the two
  // together are no strided view.
  return llvm::all_of(view->getUsers(), [&](Operation *user) {
    return !group.contains(user) &&
           (isa<ReshapeOp>(view) ||
            (isa<AnchorOpInterface, ComputeOpInterface>(user) &&
             !isa<ReshapeOp>(user)));
  });
}
