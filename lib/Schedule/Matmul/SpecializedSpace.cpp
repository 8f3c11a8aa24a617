//===- SpecializedSpace.cpp - Hopper's schedules, and their costs ---------===//

#include "Schedule/Matmul/Bias.h"
#include "Schedule/Matmul/CopyLoader.h"
#include "Schedule/Matmul/Cost.h"
#include "Schedule/Matmul/Specialized.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace mlir;

namespace {

using Knobs = WgmmaKnobs;

/// Leaves room for the barriers.
int64_t getUsableBytes(const Architecture &architecture) {
  return architecture.sharedBytes - 512;
}

/// The ring holds finished 16-bit results.
bool canHaveRing(const Problem &problem, const Knobs &knobs) {
  return problem.elementBytes == 2 && knobs.common.parts == 1 &&
         (problem.getResultType() == problem.element ||
          (!problem.ends && Bias::leadsEpilogue(problem)));
}

/// Completes `knobs` in each good way of sharing the memory between stages and
/// a ring. A smaller ring is worth having only if it makes room for a stage.
void addRings(const Problem &problem, Knobs knobs,
              const Architecture &architecture, SmallVectorImpl<Knobs> &space) {
  auto countStages = [&] {
    return std::min<int64_t>(
        8, (getUsableBytes(architecture) - knobs.getResultBytes(problem)) /
               knobs.getStageBytes(problem));
  };
  if (!canHaveRing(problem, knobs)) {
    knobs.stages = countStages();
    return space.push_back(knobs);
  }
  int64_t chunks = knobs.n / knobs.getChunk();
  for (int64_t ring : {chunks, chunks - 1, chunks / 2}) {
    knobs.ring = ring;
    if (ring == 0 || countStages() == knobs.stages)
      continue;
    knobs.stages = countStages();
    for (int64_t finishers : {3, 7}) {
      knobs.finishers = finishers;
      space.push_back(knobs);
    }
  }
}

/// The cycles of a step's products, or of their reads of shared memory.
Expr getProductCycles(const Problem &problem, const Knobs &knobs,
                      const CostConstants &c) {
  int64_t slices = knobs.m / 64;
  const Expr &column = slices == 1 ? c.wgmmaProductsAlone : c.wgmmaProducts;
  if (!knobs.readsRegisters(problem))
    return slices * max(knobs.n * column, (64 + knobs.n) * c.wgmmaRead) / 1000;
  // A consumer cannot load A while it multiplies, but the other one can. To
  // split B takes the bandwidth of shared memory from both.
  int64_t each = 2 * knobs.n * (problem.isCompensated() ? 3 : 1);
  return slices *
             max(each, (each + c.wgmmaLoadRegisters) / knobs.getConsumers()) +
         knobs.split * c.wgmmaSplit;
}

/// The cycles that a step's copies add to it.
Expr getCopyCycles(const Tiling &tiling, const Knobs &knobs,
                   const CostConstants &c) {
  const Problem &problem = tiling.problem;
  Expr left = knobs.gather ? c.wgmmaLineGathered
                           : TmaLoader::getLineCost(problem, {problem.a}, c);
  Expr right = TmaLoader::getLineCost(problem, knobs.getRight(problem), c);
  // Such a B comes in boxes whose rows are half lines.
  if (!problem.b.isKMajor && problem.elementBytes == 2 && knobs.n % 64 != 0)
    right = right * c.wgmmaNarrowBoxes / 1000;
  return (std::min(knobs.m, tiling.getRows()) * left +
          knobs.n / knobs.cluster * right) /
         1000;
}

/// A step takes as long as the slowest of the tensor cores, the latency that
/// the idle stages hide, the copies, and the gatherers. The copies also slow
/// the others.
Expr getStepCycles(const Problem &problem, const Knobs &knobs,
                   const Expr &copies, const CostConstants &c) {
  int64_t idleStages = knobs.stages - (knobs.readsRegisters(problem) ? 1 : 2);
  Expr step =
      max(getProductCycles(problem, knobs, c),
          idleStages ? c.wgmmaLatency / idleStages : c.wgmmaBareLatency);
  step = max(step, copies * c.wgmmaCopyLimit / 1000);
  if (knobs.gather)
    step = max(step, knobs.m * c.wgmmaGatherRow / 1000);
  // With one idle stage, any late copy is waited for.
  if (idleStages == 1)
    step = step + c.wgmmaStepShallow;
  // Each block of a pair waits for the other, and has no second consumer to
  // fill the gap.
  if (knobs.cluster > 1 && knobs.getConsumers() == 1)
    step = step + c.wgmmaStepPaired;
  return step + copies +
         (knobs.readsRegisters(problem) ? c.wgmmaStepRegisters : c.wgmmaStep);
}

Expr getStartCycles(const Tiling &tiling, const Knobs &knobs,
                    const CostConstants &c) {
  Expr start = knobs.cluster > 1    ? c.wgmmaStartPaired
               : tiling.cluster > 4 ? c.wgmmaStartLargeCluster
                                    : c.wgmmaStart;
  // A kernel that fills over half of the GPU keeps the next from starting
  // early.
  Expr blocks = tiling.getLikelyTiles() * knobs.cluster;
  Expr isCrowded = min(blocks * 2 / (Expr::processors() + 1), 1);
  return start + knobs.getHelpers() * c.wgmmaStartHelpers +
         isCrowded * (knobs.cluster * tiling.cluster > 1
                          ? c.wgmmaStartCrowdedClusters
                          : c.wgmmaStartCrowded);
}

class WgmmaTemplate : public MatmulTemplate<Knobs> {
  StringRef getName() const override { return "wgmma"; }

  SmallVector<Knobs> getSpace(const Problem &problem, const CommonKnobs &common,
                              const Architecture &architecture) const override {
    constexpr std::pair<int64_t, int64_t> kTiles[] = {
        {128, 256}, {128, 240}, {128, 80}, {128, 160}, {64, 192}, {256, 128},
        {128, 192}, {128, 128}, {128, 96}, {128, 64},  {64, 256}, {64, 128},
        {64, 96},   {64, 64},   {64, 32},  {256, 64},  {128, 32}, {128, 224}};
    SmallVector<Knobs> space;
    for (auto [m, n] : kTiles) {
      for (int64_t split :
           llvm::seq<int64_t>(problem.isCompensated() ? 2 : 1)) {
        Knobs knobs{
            .m = m, .n = n, .cluster = 1, .split = split, .common = common};
        addRings(problem, knobs, architecture, space);
        if (TmaLoader::mustPack(problem, {problem.a}) ||
            task::Windows::find(problem.a.buffer)) {
          knobs.gather = 1;
          addRings(problem, knobs, architecture, space);
          knobs.gather = 0;
        }
        knobs.cluster = 2;
        if (problem.m.getConstant().value_or(INT64_MAX) > m)
          addRings(problem, knobs, architecture, space);
      }
    }
    // Beside 128 sums and a bias, such a consumer has no register for its rank.
    if (problem.b.isWeight() && problem.getResultType() != problem.element)
      llvm::erase_if(space, [](const Knobs &each) {
        return each.n == 256 && each.finishers == 7 && each.cluster > 1;
      });
    return space;
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    if (!architecture.has({Feature::Wgmma, Feature::Tma,
                           Feature::SetMaxRegisters, Feature::StoreMatrix,
                           Feature::Clusters}) ||
        !problem.allowsTensorCores() || problem.element.isF64() ||
        !TmaLoader::canServe(problem.a) || !TmaLoader::canServe(problem.b))
      return false;
    if (!llvm::is_contained({64, 128, 256}, knobs.m) || knobs.n < 32 ||
        knobs.n > 256 ||
        knobs.n %
                (knobs.m > 64 && problem.b.isKMajor && problem.elementBytes == 2
                     ? 16
                     : 32) !=
            0 ||
        knobs.stages < 2 || knobs.stages > 64 || knobs.ring < 0 ||
        knobs.ring > 64 || !llvm::is_contained({1, 2}, knobs.cluster))
      return false;
    if (knobs.ring ? !llvm::is_contained({3, 7}, knobs.finishers)
                   : knobs.finishers != 0)
      return false;
    if (knobs.getWarpgroups() > (knobs.n > 192 ? 3 : 4))
      return false;
    if (knobs.split && (knobs.split != 1 || !problem.isCompensated()))
      return false;
    if (knobs.gather &&
        (knobs.gather != 1 || knobs.cluster > 1 || knobs.stages < 3 ||
         !problem.a.isKMajor || !CopyLoader::isFast(problem, problem.a)))
      return false;
    // All threads add up the parts, so all keep their registers.
    if (knobs.common.clusterSum &&
        (knobs.cluster > 1 || knobs.getAccumulators(problem) > 64))
      return false;
    if (knobs.ring && !canHaveRing(problem, knobs))
      return false;
    return knobs.getAccumulators(problem) <= 128 &&
           knobs.stages * knobs.getStageBytes(problem) +
                   knobs.getResultBytes(problem) <=
               getUsableBytes(architecture);
  }

  Expr getCost(const Problem &problem, const Knobs &knobs,
               const CostConstants &c) const override {
    Tiling tiling = knobs.getTiling(problem);
    Expr copies = getCopyCycles(tiling, knobs, c);
    Expr tile =
        tiling.getNumSteps() * getStepCycles(problem, knobs, copies, c) +
        (knobs.cluster > 1 ? c.wgmmaTilePaired : c.wgmmaTile);

    Expr handOver = knobs.m * knobs.n * c.wgmmaHandOver / 1000, last;
    Expr epilogue = getEpilogueCycles(
        problem, std::min(knobs.m, tiling.getRows()) * knobs.n, c);
    if (knobs.ring) {
      // Consumers wait for the chunks that the ring cannot hold.
      int64_t chunks = knobs.n / knobs.getChunk();
      Expr finishing =
          (knobs.finishers == 3 ? epilogue * c.wgmmaFewFinishers / 1000
                                : epilogue) +
          chunks * c.wgmmaChunk;
      Expr stall = finishing *
                   (std::max<int64_t>(chunks - knobs.ring, 0) * c.wgmmaStall +
                    chunks * c.wgmmaDisturbance) /
                   (chunks * 1000);
      tile = max(tile + handOver + stall, finishing);
      last = finishing * c.wgmmaLastEpilogue / 1000;
    } else {
      tile = tile + (tiling.cluster > 1 ? handOver
                                        : epilogue * c.wgmmaNoFinishers / 1000);
    }

    // In thousandths. A round that leaves multiprocessors idle is faster, since
    // they share the caches and the power.
    Expr blocks = tiling.getLikelyTiles() * knobs.cluster;
    Expr rounds = knobs.cluster == 1
                      ? tiling.getNumWaves()
                      : ceilDiv(tiling.getLikelyTiles(),
                                max(Expr::processors() / knobs.cluster, 1));
    rounds = rounds * (1000 - c.wgmmaSharing) +
             blocks * c.wgmmaSharing / Expr::processors();
    Expr inL2 = blocks * tiling.getNumSteps() * copies * c.wgmmaCacheShare;
    Expr cycles = max(rounds * tile, inL2) / 1000 + last +
                  getStartCycles(tiling, knobs, c);
    return getTotalTime(tiling, cycles, c) +
           (knobs.gather ? 0
                         : TmaLoader::getPackingTime(problem, {problem.a}, c)) +
           TmaLoader::getPackingTime(problem, knobs.getRight(problem), c);
  }

  void addGuards(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Guard> &guards) const override {
    if (!knobs.gather)
      TmaLoader::addGuards(problem, {problem.a}, guards);
  }

  void build(const Problem &problem, const Knobs &knobs) const override {
    buildWgmmaKernel(problem, knobs);
  }
};

} // namespace

const Template &schedule::getWgmmaTemplate() {
  static const WgmmaTemplate instance;
  return instance;
}
