//===- Specialized.cpp - Hopper's matmul: TMA, wgmma and warp roles -------===//
//
// One block stays on each multiprocessor and takes tile after tile. Its
// warps have roles, joined by two pipelines:
//
//   producer --operands--> consumers --results--> finishers
//     TMA                    wgmma                 epilogue, stores
//
// The producer runs ahead across the ends of tiles. The consumers only round
// their sums into shared memory and start on the next tile, so the epilogue
// overlaps the products, and sees whole 16-byte vectors. Without that ring of
// results, the consumers run the epilogue themselves, from their registers.
// If B is a weight, it fills all stages while the kernel before still runs.
//
// Producer and finishers share the first warpgroups, as its first warp and the
// others. A block of four warpgroups starts with 128 registers per thread, and
// ptxas refuses an instruction that needs more than the start, so the widest
// `wgmma` leaves room for only three finishers.
//
// TMA cannot read the windows of a convolution that has few channels. With
// `gather`, one more warpgroup produces A by `cp.async`, and only B comes by
// TMA.
//
// A compensated product needs each f32 as two tf32 parts. The consumers split A
// in their registers. With `split`, the producer's three neighbours split B in
// shared memory, and pass each step on through a third pipeline.
//
// The blocks of a cluster take tiles above one another, and share B.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Matmul/Specialized.h"
#include "Schedule/Matmul/Bias.h"
#include "Schedule/Matmul/CopyLoader.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

namespace {

using Knobs = WgmmaKnobs;

constexpr int64_t kSplitters = 3;

class Kernel {
public:
  Kernel(const Problem &problem, const Knobs &knobs)
      : problem(problem), knobs(knobs),
        tiling(knobs.getTiling(problem).prepare()), output(tiling),
        left(knobs.gather ? std::nullopt
                          : std::make_optional<TmaLoader>(
                                problem, TmaLoader::Source{problem.a}, knobs.m,
                                /*sharers=*/1)),
        right(problem, knobs.getRight(problem), knobs.n, knobs.cluster),
        clusters(tiling.cluster > 1
                     ? tiling.getNumTiles()
                     : min(tiling.getNumTiles(),
                           max(Expr::processors() / knobs.cluster, 1))),
        b(problem.op,
          {clusters * knobs.cluster, knobs.getWarpgroups() * kWarpgroupThreads,
           knobs.cluster * tiling.cluster}) {}

  void build();

private:
  void setUp();
  Expr countRounds();
  Tile locate(const Expr &round);
  void forEachTile(function_ref<void(const Tile &, const Expr &round)> body);
  void help(const Expr &thread);
  void beginStep(const Tile &tile, const Expr &inTile, const Expr &step);
  void produce();
  void gather(const Expr &thread);
  void split(const Expr &splitter, const Expr &lane);
  void consume(const Expr &thread);
  void consumeWithBias(const Expr &row, const Expr &lane);
  Mapping getSumsMapping() const {
    return getWgmmaMapping(knobs.m / knobs.getConsumers(), knobs.n);
  }
  Value multiply(Value start, const Expr &firstStep, const Expr &row,
                 const Expr &lane);
  Value addProduct(Value sums, const Expr &step, const Expr &row);
  void releaseOperands(const Expr &step, const Expr &lane);
  void handOver(Value sums, const Expr &round, const Expr &row,
                const Expr &lane, function_ref<void()> beforeLast = {});
  void finish(const Expr &finisher, const Expr &lane);
  void finishPiece(const Tile &tile, const Expr &firstRow, const Expr &column,
                   const Expr &slot, const Expr &lane);

  const Problem &problem;
  const Knobs &knobs;
  Tiling tiling;
  Output output;
  std::optional<TmaLoader> left;
  TmaLoader right;
  Expr clusters;
  KernelBuilder b;
  /// Stands for `left` where that is gathered.
  std::optional<CopyLoader> gathered;
  /// Lets the ring hold rounded results although the epilogue starts in f32.
  std::optional<Bias> bias;

  /// This block's place in its cluster, and the steps along K of one tile.
  Expr rank, steps;
  /// Of all blocks.
  Expr tiles;
  /// The steps whose B is on its way before earlier kernels have ended.
  Expr earlySteps;
  Value operands, splits, results, ring;
};

} // namespace

void Kernel::setUp() {
  constexpr int64_t kWarps = kWarpgroupThreads / kWarpThreads;
  int64_t consumerWarps = knobs.getConsumers() * kWarps;
  b.when(b.equal(b.getThread(), kWarpThreads), [&] {
    if (left)
      left->prefetchMaps(b);
    right.prefetchMaps(b);
  });
  if (left)
    left->allocate(b, knobs.stages);
  else
    gathered.emplace(b, tiling, problem.a, knobs.stages, kWarpgroupThreads);
  right.allocate(b, knobs.stages);
  operands = PipelineOp::create(b, b.getType<PipelineType>(knobs.stages),
                                /*commits=*/1 + knobs.gather * kWarps,
                                consumerWarps * knobs.cluster);
  // A stage comes round again only through `operands`, so nothing is released.
  if (knobs.split)
    splits = PipelineOp::create(b, b.getType<PipelineType>(knobs.stages),
                                kSplitters, /*releases=*/1);
  if (knobs.ring) {
    if (problem.getResultType() != problem.element)
      bias.emplace(tiling, getSumsMapping());
    ring = b.allocate({knobs.ring, knobs.m, knobs.getChunk()}, problem.element,
                      knobs.getChunk() * problem.elementBytes);
    results = PipelineOp::create(b, b.getType<PipelineType>(knobs.ring),
                                 consumerWarps, knobs.getPieces());
  }
  output.begin(b);
  rank = b.let(b.getBlock() % knobs.cluster);
  steps = b.let(tiling.getNumSteps());
  b.sync(knobs.cluster > 1 ? Scope::Cluster : Scope::Block,
         /*isRelaxed=*/knobs.cluster > 1);
  if (problem.b.isWeight() && !problem.ends &&
      !TmaLoader::mustPack(problem, knobs.getRight(problem))) {
    earlySteps = b.let(min(steps, knobs.stages));
    b.when(b.equal(b.getThread(), 0), [&] {
      Tile tile = locate(0);
      b.loop(earlySteps,
             [&](const Expr &step) { beginStep(tile, step, step); });
    });
  }
  AwaitEarlierKernelsOp::create(b);
  tiles = tiling.countTiles(b);
}

void Kernel::build() {
  setUp();
  // Consumers with large tiles get more than an equal share of the registers,
  // unless finishers need theirs and the share is enough.
  DenseI32ArrayAttr registers;
  if (knobs.getConsumers() == 2 && knobs.getAccumulators(problem) > 64) {
    if (knobs.getHelpers() == 2)
      registers = problem.isCompensated() ? b.getDenseI32ArrayAttr({64, 192})
                                          : b.getDenseI32ArrayAttr({88, 168});
    else if (knobs.split)
      registers = b.getDenseI32ArrayAttr({72, 216});
    else if (!knobs.ring)
      registers = b.getDenseI32ArrayAttr({40, 232});
    else if (bias && knobs.n == 256)
      registers = b.getDenseI32ArrayAttr({152, 176});
  }
  auto roles = SpecializeOp::create(
      b, {int32_t(knobs.getHelpers()), int32_t(knobs.getConsumers())},
      registers,
      /*rolesCount=*/2);
  b.fill(roles.getRoles()[0], 1, [&](const Exprs &at) { help(at[0]); });
  b.fill(roles.getRoles()[1], 1, [&](const Exprs &at) { consume(at[0]); });
  output.end(b, knobs.getWarpgroups() * kWarpgroupThreads);
}

/// How many tiles this block takes.
Expr Kernel::countRounds() {
  if (tiling.cluster > 1)
    return 1;
  Expr stride = b.let(clusters), first = b.getBlock() / knobs.cluster;
  return b.let(tiles - first + stride - 1) / stride;
}

Tile Kernel::locate(const Expr &round) {
  Tile tile =
      tiling.locate(b, b.getBlock() / knobs.cluster + round * b.let(clusters));
  tile.row = tile.row + rank * knobs.m;
  return tile;
}

void Kernel::forEachTile(function_ref<void(const Tile &, const Expr &)> body) {
  b.loop(countRounds(), [&](const Expr &round) { body(locate(round), round); });
}

void Kernel::help(const Expr &thread) {
  Expr warp = b.letUniform(thread / kWarpThreads);
  auto produceByOne = [&] { b.when(b.equal(thread, 0), [&] { produce(); }); };
  auto produceOrFinish = [&] {
    if (!knobs.ring && !knobs.split)
      return produceByOne();
    b.when(b.equal(warp, 0), produceByOne, [&] {
      Expr other = b.let(warp - 1), lane = b.let(thread % kWarpThreads);
      knobs.split ? split(other, lane) : finish(other, lane);
    });
  };
  if (!gathered)
    return produceOrFinish();
  int64_t others = (knobs.getHelpers() - 1) * kWarpgroupThreads;
  b.when(b.less(warp, others / kWarpThreads), produceOrFinish,
         [&] { gather(b.let(thread % kWarpgroupThreads)); });
}

/// Takes a stage, and starts the copy of B into it.
void Kernel::beginStep(const Tile &tile, const Expr &inTile, const Expr &step) {
  AcquireOp::create(b, operands, b.getValue(step));
  int64_t rows = (left ? knobs.m : 0) +
                 knobs.n * (knobs.getRight(problem).isSplit ? 2 : 1);
  CommitOp::create(b, operands, b.getValue(step), rows * kStepBytes);
  right.issue(b, tile.batchOfB, tile.column, tile.k + inTile * tiling.depth,
              operands, step, rank);
}

void Kernel::produce() {
  forEachTile([&](const Tile &tile, const Expr &round) {
    b.loop(steps, [&](const Expr &inTile) {
      Expr step = round * steps + inTile;
      b.when(earlySteps == 0 ? b.getBool(true) : b.less(earlySteps - 1, step),
             [&] { beginStep(tile, inTile, step); });
      if (left)
        left->issue(b, tile.batch, tile.row, tile.k + inTile * tiling.depth,
                    operands, step, rank);
    });
  });
  // A block must outlive the releases that the others send it. A relaxed sync
  // of the cluster could overtake them.
  if (knobs.cluster > 1)
    b.loop(knobs.stages, [&](const Expr &beyond) {
      AcquireOp::create(b, operands,
                        b.getValue(countRounds() * steps + beyond));
    });
}

/// Each warp commits a step some steps after it has started its copies.
void Kernel::gather(const Expr &thread) {
  // Consumers release a stage only once they have the next.
  int64_t lag = std::min(knobs.stages / 2, knobs.stages - 2);
  auto commitEarlier = [&](const Expr &step) {
    CopyCommitOp::create(b);
    CopyWaitOp::create(b, lag);
    b.sync(Scope::Warp);
    Value isFirstLane = b.equal(thread % kWarpThreads, 0);
    b.when(b.both(isFirstLane, b.less(lag - 1, step)), [&] {
      CommitOp::create(b, operands, b.getValue(step - lag), /*bytes=*/0);
    });
  };
  forEachTile([&](const Tile &tile, const Expr &round) {
    b.loop(steps, [&](const Expr &inTile) {
      Expr step = b.let(round * steps + inTile);
      AcquireOp::create(b, operands, b.getValue(step));
      gathered->issue(tile, tile.k + inTile * tiling.depth, step, thread);
      commitEarlier(step);
    });
  });
  b.loop(lag, [&](const Expr &beyond) {
    commitEarlier(countRounds() * steps + beyond);
  });
}

void Kernel::split(const Expr &splitter, const Expr &lane) {
  int64_t pieces = knobs.n / TmaLoader::kSplitRows;
  Expr turns = b.let(pieces - splitter + kSplitters - 1) / kSplitters;
  b.loop(countRounds() * steps, [&](const Expr &step) {
    WaitOp::create(b, operands, b.getValue(step));
    b.loop(turns, [&](const Expr &turn) {
      right.split(b, step,
                  (splitter + turn * kSplitters) * TmaLoader::kSplitRows, lane);
    });
    MmaFenceOp::create(b);
    b.sync(Scope::Warp);
    b.when(b.equal(lane, 0),
           [&] { CommitOp::create(b, splits, b.getValue(step), /*bytes=*/0); });
  });
}

void Kernel::consume(const Expr &thread) {
  int64_t rows = knobs.m / knobs.getConsumers();
  Expr row = knobs.getConsumers() == 1
                 ? 0
                 : b.letUniform(thread / kWarpgroupThreads) * rows;
  Expr lane = b.let(thread % kWarpThreads);
  if (bias)
    return consumeWithBias(row, lane);
  forEachTile([&](const Tile &tile, const Expr &round) {
    Value zero = ZeroOp::create(b, b.getType<FragmentType>(getSumsMapping()));
    Value sums = multiply(zero, round * steps, row, lane);
    if (knobs.ring)
      handOver(sums, round, row, lane);
    else
      output.storeFragment(b, sums, tile, row, 0);
  });
}

/// The next tile's bias is loaded into registers that this tile's sums have
/// just left, and arrives while the last of those are handed over.
void Kernel::consumeWithBias(const Expr &row, const Expr &lane) {
  Expr rounds = b.let(countRounds());
  b.loop(rounds, bias->load(b, locate(0)),
         [&](const Expr &round, ValueRange loaded) {
           Value sums =
               multiply(bias->spread(b, loaded[0]), round * steps, row, lane);
           Value next;
           handOver(sums, round, row, lane, [&] {
             next = bias->load(b, locate(b.let(min(round + 1, rounds - 1))));
           });
           return KernelBuilder::Values{next};
         });
}

/// Waits for the operands of a step, and starts their product.
Value Kernel::addProduct(Value sums, const Expr &step, const Expr &row) {
  WaitOp::create(b, operands, b.getValue(step));
  if (knobs.split)
    WaitOp::create(b, splits, b.getValue(step));
  return b.multiply(knobs.readsRegisters(problem) ? Atom::WgmmaRs : Atom::Wgmma,
                    left ? left->at(step, row) : gathered->at(step, row, 0),
                    right.at(step, 0), sums, tiling.depth,
                    problem.isCompensated());
}

/// Each warp tells every block that writes to this one's stage.
void Kernel::releaseOperands(const Expr &step, const Expr &lane) {
  b.when(b.less(lane, knobs.cluster), [&] {
    Value block = knobs.cluster > 1 ? b.getValue(lane) : Value();
    ReleaseOp::create(b, operands, b.getValue(step), block);
  });
}

/// One warpgroup's sums for one tile, added to `start`.
Value Kernel::multiply(Value start, const Expr &firstStep, const Expr &row,
                       const Expr &lane) {
  // The registers of A are free again only when a step has ended. Tensor cores
  // truncate as they add, and the error grows with the length of the sum. So in
  // a compensated product they add up one step, and the steps are added
  // outside.
  auto addWholeStep = [&](const Expr &inTile, ValueRange total) {
    Expr step = firstStep + inTile;
    Value sums = addProduct(
        problem.isCompensated() ? ZeroOp::create(b, start.getType()) : total[0],
        step, row);
    sums = MmaWaitOp::create(b, sums, /*pending=*/0);
    releaseOperands(step, lane);
    if (problem.isCompensated())
      sums = AddOp::create(b, total[0], sums);
    return KernelBuilder::Values{sums};
  };
  if (knobs.readsRegisters(problem))
    return b.loop(steps, start, addWholeStep).front();

  // One step's products are started before those of the last are waited for.
  auto addStep = [&](const Expr &inTile, ValueRange total) {
    Expr step = firstStep + inTile;
    Value sums = MmaWaitOp::create(b, addProduct(total[0], step, row),
                                   /*pending=*/1);
    b.when(b.less(0, inTile), [&] { releaseOperands(step - 1, lane); });
    return KernelBuilder::Values{sums};
  };
  Value sums = b.loop(steps, start, addStep).front();
  sums = MmaWaitOp::create(b, sums, /*pending=*/0);
  releaseOperands(firstStep + steps - 1, lane);
  return sums;
}

void Kernel::handOver(Value sums, const Expr &round, const Expr &row,
                      const Expr &lane, function_ref<void()> beforeLast) {
  int64_t chunks = knobs.n / knobs.getChunk();
  for (int64_t chunk : llvm::seq(chunks)) {
    if (beforeLast && chunk == chunks - 1)
      beforeLast();
    Expr step = round * chunks + chunk;
    AcquireOp::create(b, results, b.getValue(step));
    auto [variables, index] =
        b.getScope().getOperands({b.let(step % knobs.ring), row, 0});
    StoreFragmentOp::create(b, sums, chunk * knobs.getChunk(), ring, variables,
                            index);
    b.sync(Scope::Warp);
    b.when(b.equal(lane, 0), [&] {
      CommitOp::create(b, results, b.getValue(step), /*bytes=*/0);
    });
  }
}

void Kernel::finish(const Expr &finisher, const Expr &lane) {
  int64_t chunks = knobs.n / knobs.getChunk(), pieces = knobs.getPieces();
  Expr turns =
      b.let(chunks * pieces - finisher + knobs.finishers - 1) / knobs.finishers;
  forEachTile([&](const Tile &tile, const Expr &round) {
    b.loop(turns, [&](const Expr &turn) {
      Exprs piece = b.let(
          delinearize(finisher + turn * knobs.finishers, {chunks, pieces}));
      Expr step = round * chunks + piece[0];
      WaitOp::create(b, results, b.getValue(step));
      finishPiece(tile, piece[1] * (knobs.m / pieces),
                  piece[0] * knobs.getChunk(), b.let(step % knobs.ring), lane);
      b.sync(Scope::Warp);
      b.when(b.equal(lane, 0), [&] {
        ReleaseOp::create(b, results, b.getValue(step), /*block=*/Value());
      });
    });
  });
}

void Kernel::finishPiece(const Tile &tile, const Expr &firstRow,
                         const Expr &column, const Expr &slot,
                         const Expr &lane) {
  int64_t rows = knobs.m / knobs.getPieces(),
          lanes = problem.getLanes(problem.n);
  int64_t vectors = knobs.getChunk() / lanes;
  // Adjacent threads store what is adjacent in memory.
  int64_t across =
      std::min(vectors, output.runsDownColumns()
                            ? std::max<int64_t>(kWarpThreads / rows, 1)
                            : kWarpThreads);
  Mapping pass =
      repeat({1, vectors / across}) * spatial({kWarpThreads / across, across});
  int64_t passes = rows / pass.getShape()[0];

  // Runs `unrolled` passes at a time, so that their loads overlap.
  auto run = [&](int64_t unrolled, bool isWhole) {
    Mapping batch = repeat({unrolled, 1}) * pass;
    b.loop(passes / unrolled, [&](const Expr &turn) {
      b.forEach(batch, lane, [&](const Exprs &at) {
        Expr row = firstRow + turn * batch.getShape()[0] + at[0];
        Expr first = at[1] * lanes;
        Value isInside = b.getBool(true);
        if (!isWhole)
          isInside = b.both(b.less(tile.row + row, tile.endRow),
                            b.less(tile.column + column + first, problem.n));
        b.when(isInside, [&] {
          Value values = b.load(ring, {slot, row, first + Expr::lane()}, lanes);
          output.store(b, values, tile, row, column + first + Expr::lane());
        });
      });
    });
  };
  Value hasAllRows =
      b.isInside(tile.row + firstRow + rows - 1, tile.endRow, tiling.m);
  Value hasAllColumns = b.isInside(tile.column + column + knobs.getChunk() - 1,
                                   problem.n, tiling.n);
  b.when(
      b.both(hasAllRows, hasAllColumns),
      [&] { run(std::gcd(passes, int64_t(8)), /*isWhole=*/true); },
      [&] {
        b.when(b.less(tile.row + firstRow, tile.endRow),
               [&] { run(1, /*isWhole=*/false); });
      });
}

void schedule::buildWgmmaKernel(const Problem &problem, const Knobs &knobs) {
  Kernel(problem, knobs).build();
}
