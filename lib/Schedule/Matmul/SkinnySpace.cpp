//===- SkinnySpace.cpp - The schedules and costs of `skinny` --------------===//

#include "Schedule/Matmul/Cost.h"
#include "Schedule/Matmul/Output.h"
#include "Schedule/Matmul/Skinny.h"
#include "Support/FewRows.h"
#include "Task/IR/KnownAttrs.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// Fewer threads than these leave a multiprocessor idle in a long kernel.
constexpr int64_t kBusyThreads = 512;

/// About how many instructions an element of A takes beside its load.
static int64_t countPrologue(const Problem &problem) {
  auto prologue = problem.a.buffer.getDefiningOp<PrologueOp>();
  if (!prologue || getPaddedView(prologue))
    return 0;
  int64_t count = 0;
  prologue.walk([&](Operation *op) {
    bool isSlow =
        isa<math::MathDialect>(op->getDialect()) || isa<arith::DivFOp>(op);
    count += isSlow ? 6 : 1;
  });
  return count;
}

static int64_t getSharedBytes(const SkinnyLayout &layout) {
  return layout.m * layout.tiling.n * layout.getSumsPitch() *
             layout.tiling.problem.getSumBytes() +
         (layout.staged ? layout.getStage().getSharedBytes() : 0) +
         Output::getSharedBytes(layout.tiling);
}

/// The threads that a multiprocessor has registers for, if each of them uses
/// `rowRegisters` for A.
static int64_t getFittingThreads(const SkinnyLayout &layout,
                                 int64_t rowRegisters) {
  // Two steps need no loop, and then the loads of both come first.
  int64_t steps = layout.tiling.getNumSteps() == 2 ? 2 : 1;
  return 65536 / (16 + steps * layout.getStepBytes() / 4 + rowRegisters +
                  layout.m * layout.getWidth() *
                      layout.tiling.problem.getSumBytes() / 4);
}

/// The threads that a multiprocessor holds at once.
static int64_t getResidentThreads(const SkinnyLayout &layout) {
  int64_t rows = layout.staged ? layout.getStage().slots * 12
                               : layout.unroll * layout.m * layout.kLanes / 4;
  int64_t threads = std::min<int64_t>(getFittingThreads(layout, rows), 1024);
  int64_t blocks =
      std::min(threads / layout.getThreads(), 220'000 / getSharedBytes(layout));
  return std::max<int64_t>(blocks, 1) * layout.getThreads();
}

/// A block of many threads is meant to have a multiprocessor to itself, and
/// must make do with few registers.
static bool suitsLargeBlock(const SkinnyLayout &layout,
                            const Architecture &architecture) {
  if (layout.isShort() || layout.tiling.getNumSteps() == 2)
    return false;
  const Problem &problem = layout.tiling.problem;
  Expr blocks = product(problem.batch) * layout.tiling.parts *
                ceilDiv(problem.n, layout.tiling.n);
  return layout.getThreads() <=
             getFittingThreads(layout, layout.m * layout.kLanes) &&
         blocks.getConstant().value_or(INT64_MAX) <=
             architecture.typicalProcessors;
}

/// The blocks of the busiest multiprocessor. A kernel that starts early puts
/// its blocks wherever there is room first, so if they do not fill the GPU,
/// they crowd together. Short kernels all find room at once.
static Expr getBusiestBlocks(const SkinnyLayout &layout) {
  Expr even = layout.tiling.getNumWaves();
  if (layout.isShort() || !layout.tiling.problem.b.isWeight())
    return even;
  return max(even,
             (even + getResidentThreads(layout) / layout.getThreads()) / 2);
}

/// The threads along K and along N.
static SmallVector<std::pair<int64_t, int64_t>>
getBlocks(const Problem &problem, int64_t m) {
  SmallVector<std::pair<int64_t, int64_t>> blocks = {
      {32, 4}, {32, 8}, {64, 4}, {128, 2}};
  if (!problem.b.isKMajor) {
    blocks.push_back({128, 4});
    return blocks;
  }
  blocks.append({{128, 1}, {64, 8}, {64, 16}, {32, 32}});
  // Memory is slower if a warp reads pieces of several rows of B. That pays
  // only where the rows are short beside the work of adding up a thread's sums.
  if (problem.k.getConstant().value_or(0) <= 512 * m)
    blocks.push_back({8, 16});
  return blocks;
}

/// Adds the ways in which a thread may load, for one shape of block.
static void addLoads(const Problem &problem, SkinnyKnobs knobs,
                     SmallVectorImpl<SkinnyKnobs> &space) {
  // More columns share the work on A, which grows with the rows.
  int64_t least = knobs.m > 4 ? 2 : 1;
  // It takes more vectors of a narrow B to keep as many bytes in flight.
  bool isNarrow = problem.getStoredBytes(problem.b) < problem.elementBytes;
  int64_t most = knobs.m > 1 || knobs.staged || isNarrow ? 4 : 2;
  if (!problem.b.isKMajor)
    least = most = 1;
  knobs.unroll = knobs.columns = 1;
  int64_t turns = SkinnyLayout(problem, knobs)
                      .tiling.getNumSteps()
                      .getConstant()
                      .value_or(INT64_MAX);
  for (knobs.columns = least; knobs.columns <= most; ++knobs.columns) {
    int64_t fewer = knobs.m > 2 || knobs.columns > 2 ? 2 : 4;
    for (int64_t unroll : {fewer, 2 * fewer}) {
      knobs.unroll = std::min(unroll, turns);
      space.push_back(knobs);
      if (unroll >= turns || (knobs.m > 4 && !knobs.staged))
        break;
    }
  }
}

namespace {
class SkinnyTemplate : public MatmulTemplate<SkinnyKnobs> {
  using Knobs = SkinnyKnobs;

  StringRef getName() const override { return "skinny"; }

  SmallVector<Knobs> getSpace(const Problem &problem, const CommonKnobs &common,
                              const Architecture &architecture) const override {
    SmallVector<int64_t> rows = {1, 4, kFewRows};
    if (std::optional<int64_t> m = problem.m.getConstant())
      rows = {*m};
    llvm::erase_if(rows, [&](int64_t m) {
      return m > kFewRows || !mayBeFew(problem.m, m);
    });
    bool computesRows = problem.norm || countPrologue(problem) > 0;
    SmallVector<Knobs> space;
    for (int64_t m : rows)
      for (auto [kThreads, nThreads] : getBlocks(problem, m))
        for (int64_t staged : {0, 1})
          if (!staged || computesRows || m > 4)
            addLoads(problem, {m, kThreads, nThreads, 0, 0, staged, common},
                     space);
    llvm::erase_if(space, [&](const Knobs &knobs) {
      if (knobs.kThreads * knobs.nThreads <= 256)
        return false;
      if (!problem.b.isKMajor)
        return bool(knobs.staged);
      return !suitsLargeBlock(SkinnyLayout(problem, knobs), architecture);
    });
    return space;
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    for (int64_t count :
         {knobs.kThreads, knobs.nThreads, knobs.unroll, knobs.columns})
      if (count < 1 || count > 256)
        return false;
    if (problem.ends || (knobs.staged && problem.element.isF64()) ||
        knobs.m < 1 || knobs.m > kFewRows ||
        problem.m.getConstant().value_or(1) > knobs.m)
      return false;
    SkinnyLayout layout(problem, knobs);
    // In the end, each result has a thread.
    return layout.getThreads() <= 1024 &&
           layout.getThreads() % kWarpThreads == 0 &&
           knobs.m * layout.getWidth() <= knobs.kThreads &&
           (!problem.isPaired || layout.tiling.n % 2 == 0) &&
           (!knobs.staged || layout.getStage().isValid()) &&
           getSharedBytes(layout) + 1024 <= architecture.sharedBytes;
  }

  void addGuards(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Guard> &guards) const override {
    if (!problem.m.getConstant())
      guards.push_back({problem.m, Relation::AtMost, knobs.m});
  }

  bool computesNorm(const Knobs &knobs) const override { return knobs.staged; }

  Expr getCost(const Problem &problem, const Knobs &knobs,
               const CostConstants &c) const override {
    SkinnyLayout layout(problem, knobs);
    const Tiling &tiling = layout.tiling;
    int64_t threads = layout.getThreads();
    Expr blocks = getBusiestBlocks(layout), steps = tiling.getNumSteps();
    Expr rounds = ceilDiv(blocks * threads, getResidentThreads(layout));

    // A step waits for memory once, and issues a few instructions per element.
    int64_t prologue = countPrologue(problem);
    int64_t widening = layout.storedBytes < problem.elementBytes ? 2 : 1;
    int64_t perVector =
        knobs.columns * (layout.getLanes() * (widening + knobs.m) + 8) +
        knobs.m *
            (layout.getLanes() + (knobs.staged ? 0 : layout.kLanes * prologue));
    Expr busy = max(blocks * threads, layout.isShort() ? 0 : kBusyThreads);
    Expr issue =
        steps * busy * knobs.unroll * perVector * c.skinnyIssue / 100'000;
    Expr waits = steps * rounds * c.skinnyLatency -
                 (problem.b.isWeight() ? c.skinnyLatency / 2 : 0);
    Expr cycles = max(issue, waits) + steps * c.skinnyStep +
                  knobs.kThreads * c.skinnyAddUp + c.skinnyStart;
    if (!problem.b.isKMajor || !problem.b.isWeight()) {
      Expr perThread = knobs.m * (layout.getWidth() * c.skinnySum +
                                  steps * knobs.unroll * c.skinnyRow);
      cycles = (cycles * (problem.b.isKMajor ? c.skinnyAlong : c.skinnyAcross) +
                blocks * threads * perThread) /
                   1000 +
               blocks * c.skinnyBlock;
      if (layout.getLanes() * problem.elementBytes < kVectorBytes)
        cycles = cycles + issue * c.skinnyShortVectors / 1000;
      if (!problem.b.isKMajor && tiling.n * layout.storedBytes <= kSectorBytes)
        cycles =
            cycles + blocks * steps * tiling.depth * c.skinnyNarrowRow / 1000;
    }
    if (knobs.staged) {
      RowStage stage = layout.getStage();
      int64_t work = threads * stage.slots * stage.lanes *
                     (problem.norm ? 10 : prologue + 1);
      cycles = cycles + blocks * (work * c.skinnyIssue / 100'000) +
               rounds * (problem.norm ? c.skinnyStageNorm : c.skinnyStage);
    }
    Expr time = getTotalTime(tiling, cycles, c);
    if (knobs.m > 1 && problem.elementBytes == 2 && layout.storedBytes == 2 &&
        problem.op->getParentOp()->hasAttr(kColdWeightsAttr))
      time = time * (1000 + knobs.m * c.skinnyColdRow) / 1000;
    // Small blocks end unevenly, which shows in a long kernel.
    constexpr int64_t kLongBytes = 64 << 20;
    Expr bytes = problem.n * problem.k * layout.storedBytes;
    if (knobs.m == 1 && threads > kBusyThreads && problem.b.isWeight() &&
        layout.storedBytes == 2 && bytes.getConstant() > kLongBytes)
      time = time - bytes * c.skinnyLargeBlock / kMegabyte;
    return time;
  }

  void build(const Problem &problem, const Knobs &knobs) const override {
    buildSkinnyKernel(SkinnyLayout(problem, knobs));
  }
};
} // namespace

const Template &schedule::getSkinnyTemplate() {
  static const SkinnyTemplate instance;
  return instance;
}
