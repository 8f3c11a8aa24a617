//===- Lines.cpp - Reductions and norms along rows, on a CPU --------------===//
//
// A thread takes whole lines. Each lane of a vector folds its own elements, and
// the lanes' states are then combined in a tree. The reducer builds scalar
// code, which is widened like a prologue.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Cpu/BlockBuilder.h"
#include "Schedule/Cpu/Templates.h"
#include "Support/HostVectors.h"
#include "Task/IR/Reducer.h"
#include "Task/Transforms/Widening.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::cpu;
using namespace hidet::task;
using namespace mlir;

/// The terms that are summed in sequence. Their roundings may all go one way,
/// so the error grows with this number.
constexpr int64_t kChain = 16;

namespace {

struct Knobs {
  int64_t lanes;

  KnobFields getFields() { return {{"lanes", &lanes}}; }
};

ArrayRef<Expr> getShape(Operation *anchor) {
  return cast<LineOpInterface>(anchor).getInput().getType().getShape();
}

class Kernel final : public Run {
public:
  Kernel(AnchorOpInterface anchor, const Knobs &knobs)
      : anchor(anchor), input(cast<LineOpInterface>(*anchor).getInput()),
        lanes(knobs.lanes), lines(getShape(anchor)[0]),
        length(getShape(anchor)[1]),
        perBlock(ceilDiv(kReadsPerBlock / 2, length + 32)),
        b(anchor, ceilDiv(lines, perBlock)),
        reducer(Reducer::create(cast<LineOpInterface>(*anchor), b, b.getScope(),
                                b.getF32Type())) {}

  void build() {
    Expr firstLine = b.let(b.getBlock() * perBlock);
    b.loop(min(perBlock, lines - firstLine), [&](const Expr &i) {
      line = firstLine + i;
      State conclusion = reducer->conclude(summarizeLine());
      if (auto op = dyn_cast<NormalizeOp>(*anchor))
        return normalize(op, conclusion);
      b.store(reducer->round(conclusion[0]), anchor.getDestination(),
              {line, 0});
    });
  }

private:
  /// Runs are short enough to be cached for a second fold.
  State summarizeLine() {
    int64_t limit = kChain * kChain * lanes;
    if (length.getConstant().value_or(INT64_MAX) <= limit) {
      size = length;
      return reducer->summarize(*this);
    }
    Monoid monoid = reducer->getMonoid();
    Expr runs = b.let(ceilDiv(length, limit));
    return combineInLevels(monoid, runs, /*levels=*/4, [&](const Expr &run) {
      first = run * limit;
      size = b.getPieceSize(length, run, limit);
      return reducer->summarize(*this);
    });
  }

  void normalize(NormalizeOp op, const State &conclusion) {
    b.forVectors(length, lanes, [&](const Expr &at, Lanes width) {
      widen(at, width, [&](const Expr &position) {
        SmallVector<Value> affine;
        for (Value buffer : op.getAffine())
          affine.push_back(load(buffer, position));
        Scalar result =
            reducer->normalize(conclusion, load(input, position), affine);
        b.store(reducer->round(result), op.getOutput(), {line, position, 0});
      });
    });
  }

  Scalar count(const Scalar &like) override {
    return reducer->convert(size, like);
  }

  State fold(const Monoid &monoid, Term term) override {
    auto getTerm = [&](const Expr &position) {
      return term(load(input, first + position), first + position);
    };
    SmallVector<Value> states;
    for (Value value : getValues(monoid.identity))
      states.push_back(b.allocateLocal({lanes}, value.getType()));
    auto get = [&](const Expr &lane) {
      SmallVector<Value> values;
      for (Value memory : states)
        values.push_back(b.load(memory, lane));
      return reducer->restore(values, monoid.identity);
    };
    auto set = [&](const Expr &lane, const State &state) {
      for (auto [scalar, memory] : llvm::zip_equal(state, states))
        b.store(scalar.getValue(), memory, lane);
    };

    Expr vectors = b.let(size / lanes), done = vectors * lanes;
    widen(Expr::lane(), lanes, [&](const Expr &lane) {
      set(lane,
          combineInLevels(monoid, vectors, /*levels=*/2, [&](const Expr &i) {
            return getTerm(i * lanes + lane);
          }));
    });
    for (int64_t half = lanes / 2; half > 0; half /= 2)
      widen(Expr::lane(), half, [&](const Expr &lane) {
        State low = get(lane);
        set(lane, monoid.combine(low, get(lane + half)));
      });
    if (done == size)
      return get(0);
    State rest = combine(monoid, size - done,
                         [&](const Expr &i) { return getTerm(done + i); });
    return monoid.combine(get(0), rest);
  }

  Value load(Value buffer, const Expr &position) {
    return b.load(buffer, {line, position, 0});
  }

  /// Combines `count` states in a loop.
  State combine(const Monoid &monoid, const Expr &count,
                function_ref<State(const Expr &)> getState) {
    const State &identity = monoid.identity;
    auto step = [&](const Expr &i, ValueRange carried) {
      return getValues(
          monoid.combine(reducer->restore(carried, identity), getState(i)));
    };
    return reducer->restore(b.loop(count, getValues(identity), step), identity);
  }

  /// The same in nested loops, of which the inner ones take `kChain` steps.
  State combineInLevels(const Monoid &monoid, const Expr &count, int levels,
                        function_ref<State(const Expr &)> getState) {
    if (levels == 1 || count.getConstant().value_or(INT64_MAX) <= kChain)
      return combine(monoid, count, getState);
    auto getChain = [&](const Expr &chain) {
      return combine(
          monoid, b.getPieceSize(count, chain, kChain),
          [&](const Expr &i) { return getState(chain * kChain + i); });
    };
    return combineInLevels(monoid, ceilDiv(count, kChain), levels - 1,
                           getChain);
  }

  /// Does what `buildScalar` builds on each lane of `position`.
  void widen(const Expr &position, Lanes width,
             function_ref<void(const Expr &)> buildScalar) {
    if (!width)
      return buildScalar(position);
    Region region;
    b.fill(region, 1, [&](const Exprs &index) { buildScalar(index[0]); });
    inlineWidened(b, b.getScope(), region.front(), position, width);
  }

  AnchorOpInterface anchor;
  Value input;
  int64_t lanes;
  Expr lines, length, perBlock;
  BlockBuilder b;
  std::unique_ptr<Reducer> reducer;
  /// The current run.
  Expr line, first, size;
};

class LinesTemplate : public CpuTemplate<Knobs> {
  StringRef getName() const override { return "cpu_lines"; }

  bool takes(AnchorOpInterface anchor) const override {
    return isa<ReduceOp, NormalizeOp>(anchor) && getShape(anchor)[2] == 1 &&
           getShape(anchor)[1] != 0;
  }

  Space getSpace(AnchorOpInterface anchor) const override {
    ArrayRef<Expr> shape = getShape(anchor);
    int64_t lanes = getAdjacentLanes(cast<LineOpInterface>(*anchor).getInput(),
                                     1, HostVectors::get().lanes);
    if (lanes == 1 || shape[1].getConstant().value_or(lanes) < lanes)
      return {};
    Expr cycles = shape[0] * (anchor.getReadsPerElement() / lanes + 16);
    return {{{lanes}, cycles}, {{lanes * 2}, cycles * 11 / 10}};
  }

  bool isValid(AnchorOpInterface, const Knobs &knobs) const override {
    return knobs.lanes > 1;
  }

  void build(AnchorOpInterface anchor, const Knobs &knobs) const override {
    Kernel(anchor, knobs).build();
  }
};

} // namespace

const Template &cpu::getLinesTemplate() {
  static const LinesTemplate instance;
  return instance;
}
