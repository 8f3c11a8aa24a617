//===- Swapped.cpp - Matmul with the weights as the tall operand ----------===//

#include "Schedule/Matmul/Swapped.h"
#include "Graph/IR/KnownAttrs.h"
#include "Schedule/Matmul/Output.h"
#include "Task/IR/KnownAttrs.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

namespace {
/// A block computes one tile. One thread copies, and warpgroups multiply.
class Kernel {
public:
  Kernel(const Problem &problem, const SwappedKnobs &knobs,
         int64_t blocksPerProcessor)
      : problem(problem), knobs(knobs),
        tiling(knobs.getTiling(problem).prepare()), output(tiling),
        left(problem, {problem.a}, knobs.m, /*sharers=*/1),
        right(problem, {problem.b}, knobs.n, /*sharers=*/1),
        b(problem.op, {tiling.getNumTiles(), knobs.getThreads(), tiling.cluster,
                       blocksPerProcessor}) {}

  void build();

private:
  void setUp();
  void beginFirstSteps(const Tile &tile);
  void beginStep(const Tile &tile, const Expr &step);
  void prefetchStep(const Tile &tile, const Expr &step);
  void produce(const Tile &tile);
  void consume(const Expr &thread);

  /// Whether B can be sent for before earlier kernels have ended.
  bool startsEarly() const { return problem.b.isWeight() && !problem.ends; }
  Expr getK(const Tile &tile, const Expr &step) const {
    return tile.k + step * tiling.depth;
  }

  const Problem &problem;
  const SwappedKnobs &knobs;
  Tiling tiling;
  Output output;
  TmaLoader left, right;
  KernelBuilder b;
  /// The steps along K, and those of them that find their stage unused.
  Expr steps, firstSteps;
  Value operands;
};
} // namespace

void Kernel::setUp() {
  b.when(b.equal(b.getThread(), kWarpThreads), [&] {
    right.prefetchMaps(b);
    left.prefetchMaps(b);
  });
  right.allocate(b, knobs.stages);
  left.allocate(b, knobs.stages);
  output.beginTransposed(b, right.getMemory());
  operands = PipelineOp::create(
      b, b.getType<PipelineType>(knobs.stages), /*commits=*/1,
      knobs.getConsumers() * kWarpgroupThreads / kWarpThreads);
  steps = b.let(tiling.getNumSteps());
  firstSteps = b.let(min(steps, knobs.stages));
  b.sync(Scope::Block);
}

void Kernel::build() {
  setUp();
  if (startsEarly())
    b.when(b.equal(b.getThread(), 0),
           [&] { beginFirstSteps(tiling.locate(b, b.getBlock())); });
  auto await = AwaitEarlierKernelsOp::create(b);
  if (product(problem.batch) == 1)
    await->getParentOp()->setAttr(kReadsOnceAttr, b.getUnitAttr());

  Value hasTile = problem.ends ? b.less(b.getBlock(), tiling.countTiles(b))
                               : b.getBool(true);
  b.when(hasTile, [&] {
    auto roles = SpecializeOp::create(b, {1, int32_t(knobs.getConsumers())},
                                      /*registers=*/nullptr, /*rolesCount=*/2);
    b.fill(roles.getRoles()[0], 1, [&](const Exprs &at) {
      b.when(b.equal(at[0], 0),
             [&] { produce(tiling.locate(b, b.getBlock())); });
      b.sync(Scope::Warp);
    });
    b.fill(roles.getRoles()[1], 1, [&](const Exprs &at) { consume(at[0]); });
    output.end(b, knobs.getThreads());
  });
}

/// Starts the copy of B into a stage that is free.
void Kernel::beginStep(const Tile &tile, const Expr &step) {
  CommitOp::create(b, operands, b.getValue(step), knobs.getStageBytes());
  right.issue(b, tile.batchOfB, tile.column, getK(tile, step), operands, step,
              /*sharer=*/0);
}

void Kernel::prefetchStep(const Tile &tile, const Expr &step) {
  b.when(b.less(step, steps), [&] {
    right.prefetch(b, tile.batchOfB, tile.column, getK(tile, step));
  });
}

void Kernel::beginFirstSteps(const Tile &tile) {
  b.loop(firstSteps, [&](const Expr &step) { beginStep(tile, step); });
  if (knobs.ahead)
    b.loop(knobs.ahead, [&](const Expr &beyond) {
      prefetchStep(tile, beyond + knobs.stages);
    });
}

void Kernel::produce(const Tile &tile) {
  auto copyA = [&](const Expr &step) {
    left.issue(b, tile.batch, tile.row, getK(tile, step), operands, step,
               /*sharer=*/0);
  };
  Expr others = b.let(steps - firstSteps);
  // The next kernel takes as long to start as this much of B takes to come.
  constexpr int64_t kLeadBytes = 48 << 10;
  int64_t lead = knobs.ahead + kLeadBytes / (knobs.n * kStepBytes);
  Expr beforeNext = b.let(max(others - lead, 0));
  auto startNextAfter = [&](const Expr &count) {
    b.when(b.equal(count, beforeNext), [&] { StartNextKernelOp::create(b); });
  };
  if (!startsEarly())
    beginFirstSteps(tile);
  b.loop(firstSteps, copyA);
  startNextAfter(0);
  b.loop(others, [&](const Expr &other) {
    Expr step = other + knobs.stages;
    AcquireOp::create(b, operands, b.getValue(step));
    beginStep(tile, step);
    copyA(step);
    if (knobs.ahead)
      prefetchStep(tile, step + knobs.ahead);
    startNextAfter(other + 1);
  });
}

void Kernel::consume(const Expr &thread) {
  int64_t columns = knobs.n / knobs.getConsumers();
  Expr column = knobs.getConsumers() == 1
                    ? 0
                    : b.letUniform(thread / kWarpgroupThreads) * columns;
  auto release = [&](const Expr &step) {
    b.when(b.equal(thread % kWarpThreads, 0), [&] {
      ReleaseOp::create(b, operands, b.getValue(step), /*block=*/Value());
    });
  };
  // To start a step's products before those of the last have ended holds a
  // stage back, which could be on its way.
  constexpr int64_t kManyStages = 6;
  int64_t pending = knobs.stages >= kManyStages;
  auto addStep = [&](const Expr &step, ValueRange total) {
    WaitOp::create(b, operands, b.getValue(step));
    Value sums = b.multiply(Atom::Wgmma, right.at(step, column),
                            left.at(step, 0), total[0], tiling.depth);
    sums = MmaWaitOp::create(b, sums, pending);
    b.when(b.less(pending - 1, step), [&] { release(step - pending); });
    return KernelBuilder::Values{sums};
  };
  Value zero = ZeroOp::create(
      b, b.getType<FragmentType>(getWgmmaMapping(columns, knobs.m)));
  Value sums = b.loop(steps, zero, addStep).front();
  if (pending) {
    sums = MmaWaitOp::create(b, sums, /*pending=*/0);
    release(steps - 1);
  }
  // The sums take the place of B, once all warps have released its last step.
  AcquireOp::create(b, operands, b.getValue(steps - 1 + knobs.stages));
  output.storeTransposed(b, sums, column);
}

void schedule::buildSwappedKernel(const Problem &problem,
                                  const SwappedKnobs &knobs,
                                  int64_t blocksPerProcessor) {
  // Sums of f16 would gain nothing here, and cannot be waited for at each step.
  problem.op->removeAttr(graph::kF16SumsAttrName);
  Kernel(problem, knobs, blocksPerProcessor).build();
}
