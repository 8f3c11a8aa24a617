//===- Cooperative.cpp - Matmul by warps that both copy and multiply ------===//
//
// A block computes one tile. All its threads copy the operands of a later step
// into shared memory while they multiply those of the present one, by
// `mma.sync` or by FMA.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Matmul/CopyLoader.h"
#include "Schedule/Matmul/Cost.h"
#include "Schedule/Matmul/Output.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

namespace {

struct Knobs {
  /// A block's tile, and a warp's.
  int64_t m, n, warpM, warpN;
  int64_t stages;
  /// For FMAs, the steps along K that are unrolled. Long runs hide the loads,
  /// but outgrow the instruction cache.
  int64_t unroll = 0;
  CommonKnobs common;

  KnobFields getFields() {
    return common.with({{"m", &m},
                        {"n", &n},
                        {"warp_m", &warpM},
                        {"warp_n", &warpN},
                        {"stages", &stages},
                        {"unroll", &unroll}});
  }

  Mapping getWarps() const { return spatial({m / warpM, n / warpN}); }
  int64_t getThreads() const {
    return getWarps().getNumWorkers() * kWarpThreads;
  }
  /// A short K needs no whole step, and leaves room for more blocks.
  Tiling getTiling(const Problem &problem) const {
    constexpr int64_t kMinDepth = 16;
    int64_t depth = kStepBytes / problem.elementBytes;
    while (depth > kMinDepth &&
           problem.k.getConstant().value_or(depth) <= depth / 2)
      depth /= 2;
    return {problem, m, n, depth, common};
  }
  /// The stages that are ever filled.
  int64_t getUsedStages(const Tiling &tiling) const {
    return std::min(stages,
                    tiling.getNumSteps().getConstant().value_or(stages));
  }
  int64_t getSharedBytes(const Tiling &tiling) const {
    return getUsedStages(tiling) * (m + n) * tiling.depth *
               tiling.problem.elementBytes +
           Output::getSharedBytes(tiling);
  }
};

/// A warp's FMA accumulators, as 4 x 8 threads. Along an operand that is
/// K-major, adjacent threads take adjacent rows, which the swizzle spreads over
/// the banks. Along the other kind, a thread takes four rows, as one vector.
/// Shared memory serves 16-byte loads twice as fast where neighbouring lanes
/// read the same address, so those form squares.
Mapping getFmaMapping(const Problem &problem, const Knobs &knobs) {
  int64_t runM = problem.a.isKMajor ? 1 : 4, runN = problem.b.isKMajor ? 1 : 4;
  return repeat({knobs.warpM / 4 / runM, knobs.warpN / 8 / runN}) *
         spatial({2, 4}) * spatial({2, 2}) * repeat({runM, runN});
}

void computeTile(KernelBuilder &b, const Tiling &tiling, const Knobs &knobs,
                 Atom atom, const std::array<CopyLoader, 2> &loaders,
                 const Output &output) {
  const Problem &problem = tiling.problem;
  const CopyLoader &left = loaders[0], &right = loaders[1];
  Tile tile = tiling.locate(b, b.getBlock());
  Exprs warp = b.let(knobs.getWarps().getOrigin(b.getThread() / kWarpThreads));
  Expr row = warp[0] * knobs.warpM, column = warp[1] * knobs.warpN;
  Expr steps = b.let(tiling.getNumSteps());
  Value zero = ZeroOp::create(
      b, b.getType<FragmentType>(
             atom == Atom::Fma ? getFmaMapping(problem, knobs)
                               : getMmaSyncMapping(knobs.warpM, knobs.warpN),
             problem.getSumType()));

  // Each step has a group of copies, empty or not, so that waits can count
  // them.
  auto issue = [&](const Expr &step) {
    b.when(b.less(step, steps), [&] {
      for (const CopyLoader &loader : loaders)
        loader.issue(tile, tile.k + step * tiling.depth, step, b.getThread());
    });
    CopyCommitOp::create(b);
  };
  bool isCompensated = atom == Atom::MmaSync && problem.isCompensated();
  auto multiply = [&](const Expr &step, Value sums) -> Value {
    // ptxas would load and split all slices of a step at once, and spill.
    bool isCrowded = isCompensated && knobs.warpM * knobs.warpN > 1024;
    int64_t depth = knobs.unroll ? std::min(knobs.unroll, tiling.depth)
                    : isCrowded  ? 8
                                 : tiling.depth;
    auto addSlice = [&](const Expr &slice, ValueRange carried) {
      return KernelBuilder::Values{
          b.multiply(atom, left.at(step, row, slice * depth),
                     right.at(step, column, slice * depth), carried[0], depth,
                     isCompensated)};
    };
    return b.loop(tiling.depth / depth, sums, addSlice).front();
  };
  auto runStep = [&](const Expr &step, ValueRange sums) {
    // After the sync all can see this step's operands, and are done with the
    // stage that the next copies overwrite.
    CopyWaitOp::create(b, knobs.stages - 2);
    b.sync(Scope::Block);
    issue(step + knobs.stages - 1);
    return KernelBuilder::Values{multiply(step, sums[0])};
  };

  if (!problem.ends)
    AwaitEarlierKernelsOp::create(b);
  b.loop(knobs.stages - 1, issue);
  output.storeFragment(b, b.loop(steps, zero, runStep).front(), tile, row,
                       column);
}

void buildKernel(const Problem &problem, const Knobs &knobs, Atom atom) {
  Tiling tiling = knobs.getTiling(problem).prepare();
  Output output(tiling);
  int64_t threads = knobs.getThreads(), stages = knobs.getUsedStages(tiling);
  KernelBuilder b(problem.op, {tiling.getNumTiles(), threads, tiling.cluster});
  std::array loaders = {CopyLoader(b, tiling, problem.a, stages, threads),
                        CopyLoader(b, tiling, problem.b, stages, threads)};
  output.begin(b);
  // Only a grouped product has blocks to spare.
  Value hasTile = b.getBool(true);
  if (problem.ends) {
    AwaitEarlierKernelsOp::create(b);
    hasTile = b.less(b.getBlock(), tiling.countTiles(b));
  }
  b.when(hasTile,
         [&] { computeTile(b, tiling, knobs, atom, loaders, output); });
  output.end(b, threads);
}

/// In millicycles.
const Expr &getLineCost(const Problem &problem, const Operand &operand,
                        const CostConstants &c) {
  int64_t alignment = problem.getRowAlignment(operand);
  if (!CopyLoader::isFast(problem, operand))
    return alignment == 2 ? c.tiledLineScalar : c.tiledLineSlow;
  return alignment == kLineBytes ? c.tiledLine : c.tiledLineUnaligned;
}

class CooperativeTemplate : public MatmulTemplate<Knobs> {
public:
  explicit CooperativeTemplate(Atom atom) : atom(atom) {}

private:
  StringRef getName() const override {
    return atom == Atom::Fma ? "simt" : "mma_sync";
  }

  SmallVector<Knobs> getSpace(const Problem &, const CommonKnobs &common,
                              const Architecture &) const override {
    SmallVector<Knobs> space = {
        {128, 256, 64, 64, 3}, {256, 128, 64, 64, 3}, {128, 128, 64, 64, 3},
        {128, 128, 64, 64, 4}, {128, 128, 64, 32, 3}, {128, 64, 64, 32, 3},
        {64, 128, 32, 64, 4},  {64, 64, 32, 32, 4},   {32, 64, 16, 32, 4},
        {32, 32, 16, 16, 6},   {16, 128, 16, 32, 4},  {16, 64, 16, 16, 6},
        {256, 64, 64, 64, 2},  {128, 32, 32, 32, 3},  {128, 16, 32, 16, 3}};
    if (atom == Atom::Fma)
      space = {{128, 128, 64, 64, 3, 16}, {128, 128, 64, 64, 3, 8},
               {128, 128, 64, 64, 3, 32}, {128, 256, 64, 64, 2, 16},
               {128, 256, 64, 64, 2, 8},  {128, 256, 64, 64, 2, 32},
               {128, 128, 32, 64, 3, 16}, {64, 128, 32, 64, 2, 16},
               {64, 64, 16, 32, 3, 16},   {32, 32, 16, 32, 3, 16},
               {16, 64, 16, 32, 3, 16}};
    for (Knobs &knobs : space)
      knobs.common = common;
    return space;
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    if (atom == Atom::Fma ? !problem.allowsFma() : !problem.allowsTensorCores())
      return false;
    // A thread's FMAs need not be for adjacent columns.
    if (atom == Atom::Fma && problem.isPaired)
      return false;
    for (int64_t extent : {knobs.m, knobs.n, knobs.warpM, knobs.warpN})
      if (extent < 16 || extent > 256 || !llvm::isPowerOf2_64(extent))
        return false;
    if (knobs.warpM > knobs.m || knobs.warpN > knobs.n ||
        (atom == Atom::Fma && knobs.warpN < 32) || knobs.getThreads() > 256 ||
        knobs.stages < 2 || knobs.stages > 16)
      return false;
    if (knobs.unroll &&
        (atom != Atom::Fma || !llvm::is_contained({8, 16, 32}, knobs.unroll)))
      return false;
    // Slow copies and the operands' low parts need registers of their own.
    bool isCrowded = (atom == Atom::MmaSync && problem.isCompensated()) ||
                     !CopyLoader::isFast(problem, problem.a) ||
                     !CopyLoader::isFast(problem, problem.b);
    int64_t registers =
        knobs.warpM * knobs.warpN / kWarpThreads * problem.getSumBytes() / 4;
    return registers <= (isCrowded ? 64 : 128) &&
           knobs.getSharedBytes(knobs.getTiling(problem)) <=
               architecture.sharedBytes;
  }

  /// The millicycles of a whole step's products. `reads` counts the lines that
  /// all warps read.
  Expr getProductCost(const Problem &problem, const Knobs &knobs, int64_t reads,
                      const CostConstants &c) const {
    int64_t area = knobs.m * knobs.n;
    // An A100 has half as many FMA units. Where tensor cores can serve, only a
    // measurement should decide against them.
    if (atom == Atom::Fma)
      return area * (kStepBytes / problem.elementBytes) * 1000 /
             (knobs.warpM == 64 ? 107 : 100) *
             (problem.allowsTensorCores() ? 2 : 1);
    // In a compensated product each warp also splits what it reads.
    if (problem.isCompensated())
      return area * c.tiledCompensated + reads * c.tiledRead * 3;
    if (problem.element.isF64())
      return area * c.tiledDouble + reads * c.tiledDoubleRead;
    return area * (problem.element.isF32() ? c.tiledTf32 : c.tiledHalf);
  }

  Expr getCost(const Problem &problem, const Knobs &knobs,
               const CostConstants &c) const override {
    Tiling tiling = knobs.getTiling(problem);
    int64_t area = knobs.m * knobs.n, warps = knobs.getThreads() / kWarpThreads;
    int64_t reads =
        warps * (knobs.warpM + knobs.warpN) * (atom == Atom::Fma ? 4 : 1);
    Expr copies, latency = c.tiledLatency / (knobs.stages - 1);
    for (auto [operand, rows] :
         {std::pair(&problem.a, knobs.m), std::pair(&problem.b, knobs.n)}) {
      copies = copies + rows * getLineCost(problem, *operand, c);
      if (!CopyLoader::isFast(problem, *operand))
        latency = c.tiledLatencySlow;
    }
    Expr work = max(getProductCost(problem, knobs, reads, c),
                    (reads + knobs.m + knobs.n) * c.tiledRead);
    Expr step = overlap(work, copies, c.tiledUnhidden) *
                (tiling.depth * problem.elementBytes) / (kStepBytes * 1000);
    // Blocks on one multiprocessor share its throughput, and hide each other's
    // latency. Their sums may take half of its registers.
    int64_t resident = std::clamp<int64_t>(
        std::min((220 << 10) / knobs.getSharedBytes(tiling),
                 (128 << 10) / (area * problem.getSumBytes())),
        1, 4);
    Expr blocks = tiling.getNumWaves(), rounds = ceilDiv(blocks, resident);
    Expr alone = max(step * c.tiledAlone / 1000, latency) + c.tiledSync;
    // All warps of a block start their copies at once, while none multiplies.
    if (resident == 1)
      alone = alone + copies * c.tiledLoneCopies / 1'000'000;
    Expr epilogue = area * problem.elementBytes * c.tiledStore / 1000 +
                    getEpilogueCycles(problem, tiling.getRows() * knobs.n, c) *
                        c.tiledEpilogue / 1000;
    Expr cycles = tiling.getNumSteps() * max(blocks * step, rounds * alone) +
                  blocks * (epilogue + c.tiledBlock) + rounds * c.tiledRound +
                  c.tiledStart;
    return getTotalTime(tiling, cycles, c);
  }

  void build(const Problem &problem, const Knobs &knobs) const override {
    buildKernel(problem, knobs, atom);
  }

  Atom atom;
};

} // namespace

const Template &schedule::getMmaSyncTemplate() {
  static const CooperativeTemplate instance(Atom::MmaSync);
  return instance;
}

const Template &schedule::getSimtTemplate() {
  static const CooperativeTemplate instance(Atom::Fma);
  return instance;
}
