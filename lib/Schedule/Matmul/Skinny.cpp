//===- Skinny.cpp - Matmul with a few rows, at the speed of memory --------===//
//
// The first step of B is loaded before all else. If B is a weight, that happens
// while the kernel before still runs, and a small B needs no other step.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Matmul/Skinny.h"
#include "Schedule/Matmul/Output.h"
#include "Task/Transforms/EarlyLoads.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// What a thread may load early beside B: scales, biases and a residual.
constexpr int64_t kOtherEarlyBytes = 112;
/// A thread has at least this many sums, or it would wait for each FMA.
constexpr int64_t kMinSums = 4;

namespace {
class Kernel {
  using Values = KernelBuilder::Values;

public:
  explicit Kernel(const SkinnyLayout &layout)
      : layout(layout), tiling(layout.tiling), problem(tiling.problem),
        output(tiling), b(problem.op, {tiling.getNumTiles(),
                                       layout.getThreads(), tiling.cluster}),
        tile(tiling.locate(b, b.getBlock())),
        copies(std::clamp<int64_t>(kMinSums / (layout.m * layout.getWidth()), 1,
                                   layout.kLanes)) {
    Mapping alongK = spatial({layout.kThreads, 1});
    Mapping alongN = spatial({1, layout.nThreads});
    own = b.let((problem.b.isKMajor ? alongN * alongK : alongK * alongN)
                    .getOrigin(b.getThread()));
  }

  void build() {
    output.begin(b);
    // With more rows, kernels that wait take the registers of those that work.
    auto await = AwaitEarlierKernelsOp::create(
        b, /*run_ahead=*/layout.isShort() && layout.m == 1);
    await->setAttr(kEarlyBytesAttr, b.getI64IntegerAttr(layout.getStepBytes() +
                                                        kOtherEarlyBytes));
    if (product(problem.batch) == 1)
      await->getParentOp()->setAttr(kReadsOnceAttr, b.getUnitAttr());
    SmallVector<Turn> first = loadStep(0);
    if (layout.staged)
      stage = layout.getStage().build(b, tile);

    Value zero =
        arith::ConstantOp::create(b, b.getZeroAttr(problem.getSumType()));
    Values sums =
        addStep(first, Values(layout.m * layout.getWidth() * copies, zero));
    if (Expr more = tiling.getNumSteps() - 1; more != 0)
      sums = b.loop(more, sums, [&](const Expr &step, ValueRange carried) {
        return addStep(loadStep(step + 1), carried);
      });
    addUp(sums);
    output.end(b, layout.getThreads());
  }

private:
  /// A thread's vectors at one place along K, one for each of its columns.
  struct Turn {
    Expr k;
    Value isInside;
    Values vectors;
  };

  /// Past an edge a thread reads the last vector again and drops the result, so
  /// that no branch comes between its loads.
  Expr clamp(const Expr &first, const Expr &extent, int64_t width,
             int64_t covered) {
    if (extent.isMultipleOf(covered))
      return first;
    return b.let(min(first / width, extent / width - 1)) * width;
  }

  SmallVector<Turn> loadStep(const Expr &step) {
    int64_t covered = tiling.depth * tiling.parts;
    SmallVector<Turn> turns;
    for (int64_t number : llvm::seq(layout.unroll)) {
      Expr first = tile.k + step * tiling.depth +
                   (own[0] + number * layout.kThreads) * layout.kLanes;
      Turn &turn = turns.emplace_back();
      turn.isInside = b.isInside(first, problem.k, covered);
      turn.k = clamp(first, problem.k, layout.kLanes, covered) +
               (layout.kLanes > 1 ? Expr::lane() : 0);
      for (int64_t offset : llvm::seq(layout.columns)) {
        Expr column = clamp(tile.column + own[1] * layout.getWidth() +
                                offset * layout.nLanes,
                            problem.n, layout.nLanes, tiling.n) +
                      (layout.nLanes > 1 ? Expr::lane() : 0);
        turn.vectors.push_back(b.load(problem.b.buffer,
                                      problem.b.at(tile.batch, column, turn.k),
                                      layout.getLanes()));
      }
    }
    return turns;
  }

  Values widen(Value vector) {
    return vector::ToElementsOp::create(b,
                                        b.convert(vector, problem.getSumType()))
        .getResults();
  }

  Value loadRow(int64_t row, const Expr &k) {
    if (stage)
      return b.load(stage, {row, k - tile.k}, layout.kLanes);
    return b.load(problem.a.buffer,
                  problem.a.at(tile.batch, b.let(min(row, problem.m - 1)), k),
                  layout.kLanes);
  }

  /// The sums are [m, width, copies].
  Values addStep(ArrayRef<Turn> turns, Values sums) {
    for (const Turn &turn : turns) {
      Values right, next = sums;
      for (Value vector : turn.vectors)
        right.append(widen(vector));
      for (int64_t row : llvm::seq(layout.m)) {
        Values left = widen(loadRow(row, turn.k));
        for (int64_t at : llvm::seq(std::ssize(right))) {
          int64_t column = at / layout.kLanes, k = at % layout.kLanes;
          Value &sum =
              next[(row * layout.getWidth() + column) * copies + k % copies];
          sum = math::FmaOp::create(b, left[k], right[at], sum);
        }
      }
      for (auto [sum, added] : llvm::zip_equal(sums, next))
        sum = b.createOrFold<arith::SelectOp>(turn.isInside, added, sum);
    }
    return sums;
  }

  Value addAll(ValueRange terms) {
    if (terms.size() == 1)
      return terms.front();
    Value first = addAll(terms.take_front(terms.size() / 2));
    return arith::AddFOp::create(b, first,
                                 addAll(terms.drop_front(terms.size() / 2)));
  }

  void addUp(ValueRange sums) {
    int64_t width = layout.getWidth(), pitch = layout.getSumsPitch();
    Value shared =
        b.allocate({layout.m, tiling.n, pitch}, problem.getSumType());
    for (int64_t at : llvm::seq(layout.m * width))
      b.store(addAll(sums.slice(at * copies, copies)), shared,
              {at / width, own[1] * width + at % width, own[0]});
    b.sync(Scope::Block);

    // The other threads stay within C too, so the epilogue can load early.
    Expr rows = min(problem.m, layout.m);
    int64_t run = problem.isPaired ? 2 : 1, runs = tiling.n / run;
    Expr ownRow = b.getThread() / runs, ownRun = b.let(b.getThread() % runs);
    Expr row = b.let(min(ownRow, rows - 1));
    Expr column =
        run * (problem.n.isMultipleOf(tiling.n)
                   ? ownRun
                   : b.let(min(ownRun, (problem.n - tile.column) / run - 1)));
    Value hasResult =
        b.both(b.less(ownRow, rows),
               b.isInside(tile.column + ownRun * run, problem.n, tiling.n));
    b.when(hasResult, [&] {
      if (Operation *branch = b.getInsertionBlock()->getParentOp();
          !isa<KernelOp>(branch))
        branch->setAttr(kInBoundsAttr, b.getUnitAttr());
      auto addThreads = [&](const Expr &at) {
        int64_t lanes = pitch - layout.kThreads;
        Values terms;
        for (int64_t first = 0; first < layout.kThreads; first += lanes)
          terms.append(
              widen(b.load(shared, {row, at, first + Expr::lane()}, lanes)));
        return addAll(terms);
      };
      if (!problem.isPaired)
        return output.store(b, addThreads(column), tile, row, column);
      Value pair = vector::FromElementsOp::create(
          b, VectorType::get(2, problem.getSumType()),
          Values{addThreads(column), addThreads(column + 1)});
      output.store(b, pair, tile, row, column + Expr::lane());
    });
  }

  const SkinnyLayout &layout;
  const Tiling &tiling;
  const Problem &problem;
  Output output;
  KernelBuilder b;
  Tile tile;
  /// How many sums a thread keeps for each result.
  int64_t copies;
  /// This thread's place along K and along N.
  Exprs own;
  /// The rows in shared memory, if they are staged.
  Value stage;
};
} // namespace

void schedule::buildSkinnyKernel(const SkinnyLayout &layout) {
  Kernel(layout).build();
}
