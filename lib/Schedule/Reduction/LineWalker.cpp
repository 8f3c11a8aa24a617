//===- LineWalker.cpp - One thread's way along its lines ------------------===//

#include "Schedule/Reduction/LineWalker.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

static bool isTrue(Value condition) { return matchPattern(condition, m_One()); }

/// `index` if it is inside `extent`, and otherwise the last that is.
static Expr clamp(KernelBuilder &b, const Expr &index, const Expr &extent,
                  Value isInside) {
  return isTrue(isInside) ? index : b.let(min(index, extent - 1));
}

static State keepIf(KernelBuilder &b, Value condition, const State &state,
                    const State &otherwise) {
  if (isTrue(condition))
    return state;
  return selectState(Scalar(b, condition, b.getI1Type()), state, otherwise);
}

/// A tree is both more accurate and quicker than a chain.
static State combineAll(const Monoid &monoid, ArrayRef<State> states) {
  if (states.size() == 1)
    return states.front();
  size_t half = states.size() / 2;
  State first = combineAll(monoid, states.take_front(half));
  return monoid.combine(first, combineAll(monoid, states.drop_front(half)));
}

namespace {
/// The elements of one line in a thread's pieces.
class OwnRun : public Run {
public:
  OwnRun(LineWalker &walker, const Pieces &pieces, int64_t line)
      : walker(walker), pieces(pieces), line(line) {}

  State fold(const Monoid &monoid, Term term) override {
    SmallVector<State> perPiece;
    for (const Piece &piece : pieces) {
      SmallVector<State> terms;
      for (int64_t lane : llvm::seq(line, line + getDepth(piece)))
        terms.push_back(
            term(piece.elements[lane], piece.index[1].substituteLane(lane)));
      perPiece.push_back(keepIf(walker.b, piece.isInside,
                                combineAll(monoid, terms), monoid.identity));
    }
    return combineAll(monoid, perPiece);
  }

  Scalar count(const Scalar &like) override {
    Scalar none = like.constant(0), sum = none;
    for (const Piece &piece : pieces) {
      Scalar all = like.constant(double(getDepth(piece)));
      sum = sum + keepIf(walker.b, piece.isInside, {all}, {none})[0];
    }
    return sum;
  }

protected:
  LineWalker &walker;

private:
  int64_t getDepth(const Piece &piece) const {
    return walker.layout.hasRows() ? piece.lanes : 1;
  }

  const Pieces &pieces;
  int64_t line;
};

/// A whole row, in the registers of a team.
class HeldRun final : public OwnRun {
public:
  using OwnRun::OwnRun;
  State fold(const Monoid &monoid, Term term) override {
    return walker.team.reduce(monoid, {OwnRun::fold(monoid, term)}).front();
  }
  Scalar count(const Scalar &like) override {
    return walker.reducer->convert(walker.layout.length, like);
  }
};
} // namespace

/// Rows go to the members in turn, so that each load of a warp is coalesced,
/// unless a scan needs each thread's elements to be consecutive.
static Mapping getStepMapping(LineOpInterface anchor,
                              const LineLayout &layout) {
  if (isScan(anchor) && !layout.scansEachSlot())
    return spatial({layout.along}) * repeat({layout.slots});
  return repeat({layout.slots}) * spatial({layout.along});
}

/// Left alone, ptxas spends registers on loading every scale and bias early,
/// and too few held rows are then in flight. Nor would all parts of a long scan
/// run at once.
static Grid getGrid(LineOpInterface anchor, const LineLayout &layout,
                    int64_t parts) {
  int64_t resident = 1;
  if (layout.held)
    resident = std::min<int64_t>(layout.getResidentBlocks(), 8);
  else if (isScan(anchor) && layout.scansEachSlot() && parts > 1)
    resident = std::min<int64_t>(1024 / layout.getThreads(), 8);
  return {.blocks = layout.getTiles() * parts,
          .threads = layout.getThreads(),
          .blocksPerProcessor = resident};
}

LineWalker::LineWalker(LineOpInterface anchor, const LineLayout &layout,
                       int64_t parts)
    : layout(layout), b(anchor, getGrid(anchor, layout, parts)),
      reducer(Reducer::create(anchor, b, b.getScope(), b.getF32Type())),
      team(b, *reducer, layout.along, layout.across, layout.getThreads()),
      input(anchor.getInput()), rereads(!isa<ReduceOp>(*anchor)),
      mapping(getStepMapping(anchor, layout)) {
  Exprs place = b.let(spatial({layout.groups, layout.along, layout.across})
                          .getOrigin(b.getThread()));
  member = place[1];
  part = b.let(b.getBlock() % parts);
  Expr number =
      (b.getBlock() / parts * layout.groups + place[0]) * layout.across +
      place[2];
  hasLine =
      b.isInside(number, layout.getTeams(), layout.groups * layout.across);
  number = clamp(b, number, layout.getTeams(), hasLine);

  int64_t lines = layout.getLinesPerThread();
  Expr perOuter = layout.inner / lines;
  outer = b.let(number / perOuter);
  if (!layout.hasRows())
    inner = b.let(number % perOuter) * lines + Expr::lane();
  vectors = layout.getVectorsPerLine();
  if (!layout.ragged)
    return;
  // In an offset the start of the row cancels, which shows the alignment.
  Expr start = outer * layout.length;
  Expr first = b.let(ceilDiv(start, layout.lanes));
  vectors = b.let((start + layout.length) / layout.lanes - first);
  head = first * layout.lanes - start;
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

KernelBuilder::Values LineWalker::loadLanes(Value buffer, ArrayRef<Expr> index,
                                            int64_t lanes) {
  return vector::ToElementsOp::create(b, b.load(buffer, index, lanes))
      .getResults();
}

void LineWalker::storeLanes(ValueRange values, Value buffer,
                            ArrayRef<Expr> index) {
  auto type = VectorType::get(int64_t(values.size()), values[0].getType());
  b.store(vector::FromElementsOp::create(b, type, values), buffer, index);
}

Pieces LineWalker::load(const Expr &step) {
  int64_t perStep = layout.slots * layout.along;
  Expr fewest = layout.getVectorsPerLine() - (layout.ragged ? 1 : 0);
  Expr steps = layout.getStepsPerPart();
  Expr start = (part * steps + step) * perStep;
  Expr first = b.let(start + mapping.getOrigin(member)[0]);
  // Where the last member starts in the last step.
  Expr last = (steps * layout.parts - 1) * perStep +
              mapping.getOrigin(layout.along - 1)[0];

  Pieces pieces;
  for (int64_t slot : llvm::seq(layout.slots)) {
    int64_t offset = mapping.getOffset(slot)[0];
    Piece &piece = pieces.emplace_back();
    piece.isInside = (fewest - last - offset - 1).isNonNegative()
                         ? b.getBool(true)
                         : b.less(first + offset, vectors);
    Expr position = clamp(b, first + offset, vectors, piece.isInside);
    if (layout.hasRows())
      position = head + position * layout.lanes + Expr::lane();
    piece.index = {outer, position, inner};
    piece.lanes = layout.lanes;
    piece.elements = load(input, piece);
  }
  if (layout.ragged && layout.held)
    pieces.push_back(loadEdge());
  return pieces;
}

Piece LineWalker::loadEdge() {
  // The members past the head skip the vectors.
  Expr isTail = min(max(member + 1 - head, 0), 1);
  Expr position = b.let(member + isTail * vectors * layout.lanes);
  Piece piece;
  piece.isInside = b.both(b.less(position, layout.length), b.less(part, 1));
  piece.index = {outer, clamp(b, position, layout.length, piece.isInside), 0};
  piece.lanes = 1;
  piece.elements = load(input, piece);
  return piece;
}

KernelBuilder::Values LineWalker::load(Value buffer, const Piece &piece) {
  return loadLanes(buffer, piece.index, piece.lanes);
}

void LineWalker::store(ArrayRef<Scalar> results, Value buffer,
                       const Piece &piece) {
  KernelBuilder::Values values;
  for (const Scalar &result : results)
    values.push_back(reducer->round(result));
  b.when(b.both(hasLine, piece.isInside),
         [&] { storeLanes(values, buffer, piece.index); });
}

void LineWalker::storePerLine(ValueRange values, Value buffer, Exprs front) {
  front.append({outer, inner});
  b.when(b.both(hasLine, b.equal(member, 0)),
         [&] { storeLanes(values, buffer, front); });
}

//===----------------------------------------------------------------------===//
// Loops over states
//===----------------------------------------------------------------------===//

States LineWalker::loop(const Expr &count, const States &initial,
                        function_ref<States(const Expr &, States)> body) {
  auto flatten = [](const States &states) {
    KernelBuilder::Values values;
    for (const State &state : states)
      values.append(getValues(state));
    return values;
  };
  auto restore = [&](ValueRange values) {
    States states;
    for (const State &like : initial) {
      states.push_back(reducer->restore(values.take_front(like.size()), like));
      values = values.drop_front(like.size());
    }
    return states;
  };
  return restore(b.loop(count, flatten(initial),
                        [&](const Expr &counter, ValueRange carried) {
                          return flatten(body(counter, restore(carried)));
                        }));
}

States LineWalker::walk(const States &initial,
                        function_ref<States(const Pieces &, States)> body,
                        bool isBackward) {
  bool hasEdge = layout.ragged && !layout.held;
  return loop(layout.getStepsPerPart(),
              hasEdge ? body({loadEdge()}, initial) : initial,
              [&](const Expr &step, States states) {
                Expr last = layout.getStepsPerPart() - 1;
                return body(load(isBackward ? b.let(last - step) : step),
                            std::move(states));
              });
}

States LineWalker::getIdentities() {
  return States(layout.getLinesPerThread(), reducer->getMonoid().identity);
}

States LineWalker::summarizeOwn(const Pieces &pieces) {
  States states;
  for (int64_t line : llvm::seq(layout.getLinesPerThread())) {
    OwnRun run(*this, pieces, line);
    states.push_back(reducer->summarize(run));
  }
  return states;
}

State LineWalker::summarizeHeld(const Pieces &pieces) {
  HeldRun run(*this, pieces, 0);
  return reducer->summarize(run);
}

States LineWalker::summarizePart() {
  Monoid monoid = reducer->getMonoid();
  auto add = [&](const Pieces &pieces, States states) {
    for (auto [state, next] : llvm::zip_equal(states, summarizeOwn(pieces)))
      state = monoid.combine(state, next);
    return states;
  };
  // A second reading then starts with what the cache has kept.
  return team.reduce(monoid, walk(getIdentities(), add, rereads));
}

States LineWalker::mergeParts(ValueRange partials, const Expr &count) {
  Monoid monoid = reducer->getMonoid();
  auto mergeOne = [&](const Expr &round, States states) {
    Expr number = round * layout.along + member;
    Value counts = b.less(number, count);
    Exprs index = {clamp(b, number, layout.parts, counts), outer, inner};
    SmallVector<KernelBuilder::Values> scalars(states.size());
    for (Value buffer : partials)
      for (auto [ofLine, value] : llvm::zip_equal(
               scalars, loadLanes(buffer, index, int64_t(states.size()))))
        ofLine.push_back(value);
    for (auto [state, values] : llvm::zip_equal(states, scalars))
      state = monoid.combine(
          state,
          keepIf(b, counts, reducer->restore(values, state), monoid.identity));
    return states;
  };
  return team.reduce(monoid, loop(ceilDiv(layout.parts, layout.along),
                                  getIdentities(), mergeOne));
}
