//===- Kernels.cpp - Reductions, norms and scans on a GPU -----------------===//
//
// Where lines are split, a first kernel leaves the state of each part in
// scratch memory, and the second merges those. Nothing is atomic.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Reduction/LineWalker.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// Returns one buffer [parts, outer, inner] for each scalar of the state.
static SmallVector<Value> buildPartials(LineOpInterface anchor,
                                        const LineLayout &layout) {
  LineWalker walker(anchor, layout, layout.parts);
  States states = walker.summarizePart();
  ImplicitLocOpBuilder host(anchor.getLoc(),
                            walker.b.getInsertionBlock()->getParentOp());
  SmallVector<Value> partials;
  for (size_t scalar : llvm::seq(states.front().size())) {
    SmallVector<Value> values;
    for (const State &state : states)
      values.push_back(state[scalar].getValue());
    partials.push_back(ScratchOp::create(
        host, BufferType::get({layout.parts, layout.outer, layout.inner},
                              values[0].getType())));
    walker.storePerLine(values, partials.back(), {walker.part});
  }
  return partials;
}

static States concludeLines(LineWalker &walker, ValueRange partials) {
  States states = partials.empty()
                      ? walker.summarizePart()
                      : walker.mergeParts(partials, walker.layout.parts);
  for (State &state : states)
    state = walker.reducer->conclude(state);
  return states;
}

static void build(ReduceOp op, const LineLayout &layout, ValueRange partials) {
  LineWalker walker(op, layout, /*parts=*/1);
  SmallVector<Value> results;
  for (const State &conclusion : concludeLines(walker, partials))
    results.push_back(walker.reducer->round(conclusion[0]));
  walker.storePerLine(results, op.getOutput());
}

static void normalize(NormalizeOp op, LineWalker &walker, const Pieces &pieces,
                      const States &conclusions) {
  for (const Piece &piece : pieces) {
    SmallVector<SmallVector<Value, 2>> affine(piece.elements.size());
    for (Value buffer : op.getAffine())
      for (auto [lane, value] : llvm::enumerate(walker.load(buffer, piece)))
        affine[lane].push_back(value);
    SmallVector<Scalar> results;
    for (auto [lane, element] : llvm::enumerate(piece.elements))
      results.push_back(walker.reducer->normalize(
          conclusions[walker.getLine(lane)], element, affine[lane]));
    walker.store(results, op.getOutput(), piece);
  }
}

static void build(NormalizeOp op, const LineLayout &layout,
                  ValueRange partials) {
  LineWalker walker(op, layout, layout.parts);
  if (layout.held) {
    Pieces row = walker.load(/*step=*/0);
    State conclusion = walker.reducer->conclude(walker.summarizeHeld(row));
    return normalize(op, walker, row, {conclusion});
  }
  States conclusions = concludeLines(walker, partials);
  walker.walk({}, [&](const Pieces &pieces, const States &) {
    normalize(op, walker, pieces, conclusions);
    return States();
  });
}

/// Stores the running sums of a thread's pieces, starting from `sums`.
static void scanOwn(AnchorOpInterface op, LineWalker &walker,
                    const Pieces &pieces, States sums) {
  Monoid monoid = walker.reducer->getMonoid();
  for (const Piece &piece : pieces) {
    SmallVector<Scalar> results;
    for (auto [lane, element] : llvm::enumerate(piece.elements)) {
      Scalar &sum = sums[walker.getLine(lane)][0];
      Scalar next = monoid.combine({sum}, {walker.reducer->read(element)})[0];
      results.push_back(isExclusiveScan(op) ? sum : next);
      sum = next;
    }
    walker.store(results, op.getDestination(), piece);
  }
}

/// Scans the slots of a row side by side, and then chains them.
static State scanSlots(AnchorOpInterface op, LineWalker &walker,
                       const Pieces &pieces, State carry) {
  Monoid monoid = walker.reducer->getMonoid();
  States own;
  for (const Piece &piece : pieces)
    own.append(walker.summarizeOwn({piece}));
  auto [sums, totals] = walker.team.scan(monoid, own);
  for (auto [piece, sum, total] : llvm::zip_equal(pieces, sums, totals)) {
    scanOwn(op, walker, {piece}, {monoid.combine(carry, sum)});
    carry = monoid.combine(carry, total);
  }
  return carry;
}

static void buildScan(LineOpInterface op, const LineLayout &layout,
                      ValueRange partials) {
  LineWalker walker(op, layout, layout.parts);
  Monoid monoid = walker.reducer->getMonoid();
  States start = partials.empty() ? walker.getIdentities()
                                  : walker.mergeParts(partials, walker.part);
  walker.walk(start, [&](const Pieces &pieces, States carries) {
    if (layout.scansEachSlot())
      return States{
          scanSlots(cast<AnchorOpInterface>(*op), walker, pieces, carries[0])};
    auto [sums, totals] = walker.team.scan(monoid, walker.summarizeOwn(pieces));
    for (auto [carry, sum, total] : llvm::zip_equal(carries, sums, totals)) {
      sum = monoid.combine(carry, sum);
      carry = monoid.combine(carry, total);
    }
    scanOwn(cast<AnchorOpInterface>(*op), walker, pieces, sums);
    return carries;
  });
}

void schedule::buildLineKernels(LineOpInterface anchor,
                                const LineLayout &layout) {
  SmallVector<Value> partials;
  if (layout.parts > 1)
    partials = buildPartials(anchor, layout);
  if (isScan(anchor))
    return buildScan(anchor, layout, partials);
  TypeSwitch<Operation *>(anchor).Case<ReduceOp, NormalizeOp>(
      [&](auto op) { build(op, layout, partials); });
}
