//===- RemoveCopies.cpp - Work in place where the old value is dead -------===//
//
// A plan begins with a copy wherever a value must stay as it was: before an
// update, for each read and write of a state, and for what a region passes on.
//
//   %new = hplan.alloc
//   hplan.copy %old to %new
//   hplan.dispatch [@update] outs(%new) updates [0]
//
// If nothing reads `%old` after the update, the two can be one buffer. This is
// what a register allocator does with moves, and so is the analysis: two
// buffers conflict if one is written while the other is *live*, which is to say
// that its value may still be read.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/BitVector.h"

namespace hidet::plan {
#define GEN_PASS_DEF_REMOVECOPIES
#include "HidetDialect/Plan/Transforms/Passes.h.inc"
} // namespace hidet::plan

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

namespace {
/// Which of the buffers that are copied, or copied to, cannot share memory.
class Conflicts {
public:
  Conflicts(EntryOp entry, ArrayRef<CopyOp> copies);

  bool exist(Value x, Value y) const {
    return rows[numbers.at(x)].test(numbers.at(y));
  }
  /// `kept` takes the place of `gone`, and its conflicts.
  void merge(Value kept, Value gone);

private:
  /// Takes `live` from the end of `block` to its start.
  void visit(Block &block, BitVector &live, bool records);
  void visit(Operation *op, BitVector &live, bool records);
  void visitLoop(WhileOp loop, BitVector &live, bool records);
  BitVector toSet(ArrayRef<Value> buffers) const;

  DenseMap<Value, unsigned> numbers;
  std::vector<BitVector> rows;
  /// Inputs and weights, which are never dead.
  BitVector lasting;
  /// What each loop's body may read before it writes it.
  DenseMap<Operation *, BitVector> readFirst;
};
} // namespace

Conflicts::Conflicts(EntryOp entry, ArrayRef<CopyOp> copies) {
  for (CopyOp copy : copies)
    for (Value buffer : copy->getOperands())
      numbers.try_emplace(getStorage(buffer), numbers.size());
  lasting.resize(numbers.size());
  rows.assign(numbers.size(), lasting);
  BitVector live = lasting;
  for (auto [buffer, number] : numbers) {
    Kind kind = getType(buffer).getKind();
    lasting[number] = kind == Kind::Input || kind == Kind::Weight;
    live[number] = kind != Kind::Transient;
  }
  visit(*entry.getBody(), live, /*records=*/true);
}

BitVector Conflicts::toSet(ArrayRef<Value> buffers) const {
  BitVector set(numbers.size());
  for (Value buffer : buffers)
    if (auto found = numbers.find(buffer); found != numbers.end())
      set.set(found->second);
  return set;
}

void Conflicts::visit(Block &block, BitVector &live, bool records) {
  for (Operation &op : llvm::reverse(block))
    visit(&op, live, records);
}

void Conflicts::visitLoop(WhileOp loop, BitVector &live, bool records) {
  if (!readFirst.contains(loop)) {
    BitVector needed(numbers.size());
    visit(*loop.getBody(), needed, /*records=*/false);
    readFirst[loop] = needed |= toSet(Accesses(loop).reads);
  }
  // The same is live before the loop and at the end of each turn.
  live |= readFirst.at(loop);
  if (BitVector inside = live; records)
    visit(*loop.getBody(), inside, records);
}

void Conflicts::visit(Operation *op, BitVector &live, bool records) {
  if (auto loop = dyn_cast<WhileOp>(op))
    return visitLoop(loop, live, records);
  if (auto branch = dyn_cast<IfOp>(op)) {
    BitVector otherwise = live;
    visit(branch.getThenRegion().front(), live, records);
    visit(branch.getElseRegion().front(), otherwise, records);
    live |= otherwise;
  }
  Accesses accesses(op);
  BitVector reads = toSet(accesses.reads), writes = toSet(accesses.writes);
  if (records && writes.any()) {
    // After a copy, both buffers hold the same. A kernel may still read an
    // input when it has begun to write.
    BitVector needed = live;
    needed |= writes;
    if (isa<CopyOp>(op))
      needed.reset(reads);
    else
      needed |= reads;
    for (unsigned written : writes.set_bits()) {
      rows[written] |= needed;
      for (unsigned other : needed.set_bits())
        rows[other].set(written);
    }
  }
  live.reset(writes.reset(lasting));
  if (isa<AllocOp, VariableOp>(op) && !isWeight(op->getResult(0)))
    live.reset(toSet(op->getResult(0)));
  live |= reads;
}

void Conflicts::merge(Value kept, Value gone) {
  BitVector inherited = rows[numbers.at(gone)];
  rows[numbers.at(kept)] |= inherited;
  for (unsigned other : inherited.set_bits())
    rows[other].set(numbers.at(kept));
}

/// Whether the plan is free to put the buffer anywhere.
static bool isTemporary(Value storage) {
  return storage.getDefiningOp<AllocOp>() && !isWeight(storage);
}

static unsigned countLoopsAround(Operation *op) {
  unsigned count = 0;
  while ((op = op->getParentOfType<WhileOp>()))
    ++count;
  return count;
}

/// Puts `kept`, which is defined earlier, in the place of `gone`.
static void replace(Value gone, Value kept) {
  setKind(gone, getType(kept).getKind());
  ImplicitLocOpBuilder b(gone.getLoc(), gone.getDefiningOp());
  gone.replaceAllUsesWith(gone.getType() == kept.getType()
                              ? kept
                              : ViewOp::create(b, gone.getType(), kept));
}

/// Where only one of two copies can go, that should be the one in more loops.
/// Of others it is the later, which leaves an update in the memory it is meant
/// for.
static SmallVector<CopyOp> rankCopies(EntryOp entry) {
  std::multimap<unsigned, CopyOp> byDepth;
  entry.walk(
      [&](CopyOp copy) { byDepth.emplace(countLoopsAround(copy), copy); });
  return llvm::to_vector(llvm::reverse(llvm::make_second_range(byDepth)));
}

/// Returns whether it removed any.
static bool removeCopies(EntryOp entry) {
  SmallVector<CopyOp> copies = rankCopies(entry);
  Conflicts conflicts(entry, copies);
  DominanceInfo order(entry);
  SmallVector<Operation *> needless;
  for (CopyOp copy : copies) {
    Value kept = getStorage(copy.getFrom()), gone = getStorage(copy.getTo());
    if (kept != gone) {
      if (!order.properlyDominates(kept.getDefiningOp(), gone.getDefiningOp()))
        std::swap(kept, gone);
      if (!isTemporary(gone) || conflicts.exist(kept, gone))
        continue;
      conflicts.merge(kept, gone);
      replace(gone, kept);
      needless.push_back(gone.getDefiningOp());
    }
    needless.push_back(copy);
  }
  for (Operation *op : needless)
    op->erase();
  return !needless.empty();
}

/// Removes the copies between two buffers that an earlier one has made equal,
/// as when a state is saved before it is updated.
static void removeCopiesBack(Block *block) {
  // For a buffer that was copied to, its source, while neither has changed.
  DenseMap<Value, Value> sources;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    Accesses accesses(&op);
    if (isa<CopyOp>(op) &&
        sources.lookup(accesses.reads.front()) == accesses.writes.front()) {
      op.erase();
      continue;
    }
    if (op.getNumRegions() > 0)
      sources.clear();
    for (Value written : accesses.writes) {
      sources.erase(written);
      for (Value &source : llvm::make_second_range(sources))
        source = source == written ? Value() : source;
    }
    if (isa<CopyOp>(op))
      sources[accesses.writes.front()] = accesses.reads.front();
  }
}

namespace {
struct RemoveCopiesPass : plan::impl::RemoveCopiesBase<RemoveCopiesPass> {
  void runOnOperation() override {
    EntryOp entry = getOperation();
    if (!entry.walk([](CopyOp) { return WalkResult::interrupt(); })
             .wasInterrupted())
      return markAllAnalysesPreserved();
    // Lives and early reads are found anew for the buffers that are left.
    entry.walk([](FreeOp op) { op.erase(); });
    entry.walk([](DispatchOp op) { op.removeEarlyAttr(); });
    while (removeCopies(entry))
      ;
    entry.walk(removeCopiesBack);
    entry.walk<WalkOrder::PostOrder, ReverseIterator>([](ViewOp view) {
      if (view->use_empty())
        view.erase();
    });
  }
};
} // namespace
