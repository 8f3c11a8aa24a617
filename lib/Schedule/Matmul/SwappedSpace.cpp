//===- SwappedSpace.cpp - The schedules and costs of `swapped` ------------===//

#include "Schedule/Matmul/Cost.h"
#include "Schedule/Matmul/Output.h"
#include "Schedule/Matmul/Swapped.h"
#include "Support/FewRows.h"
#include "Task/IR/KnownAttrs.h"
#include "Task/IR/ModuleLayout.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace mlir;

namespace {

using Knobs = SwappedKnobs;

/// A single row is left to `skinny`, which also computes the norm before it.
constexpr int64_t kLeastRows = 2;

/// The bytes of stages that each of `blocks` on a multiprocessor may have. The
/// rest is for barriers, and for a norm that runs between two products.
int64_t getUsableBytes(const Architecture &architecture, int64_t blocks) {
  return (architecture.sharedBytes - 2048) / blocks - 1024;
}

int64_t getBlocksPerProcessor(const Knobs &knobs,
                              const Architecture &architecture) {
  int64_t registers = (knobs.getAccumulators() + 16) * knobs.getThreads();
  return registers <= 32768 && knobs.stages * knobs.getStageBytes() <=
                                   getUsableBytes(architecture, 2)
             ? 2
             : 1;
}

bool leavesRoom(const Problem &problem, const Knobs &knobs) {
  return getBlocksPerProcessor(knobs, *task::getArchitecture(problem.op)) > 1;
}

/// The heights of tiles.
SmallVector<int64_t> getHeights(const Problem &problem) {
  if (problem.ends)
    return {16, 32};
  if (std::optional<int64_t> m = problem.m.getConstant())
    return SmallVector<int64_t>(*m >= kLeastRows,
                                int64_t(llvm::alignTo(*m, 8)));
  return llvm::filter_to_vector(
      ArrayRef<int64_t>{16, 32, 64, 128},
      [&](int64_t m) { return mayBeFew(problem.m, m); });
}

/// A long sum may also send for weights further ahead.
void addVariants(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Knobs> &space) {
  constexpr int64_t kBytesAhead = 64 << 10;
  space.push_back(knobs);
  if (problem.b.isWeight() &&
      knobs.getTiling(problem).getNumSteps().getConstant() > 2 * knobs.stages)
    space.emplace_back(knobs).ahead = kBytesAhead / (knobs.n * kStepBytes);
}

/// Whether B comes from memory, and not from the L2 cache.
bool isCold(const Problem &problem) {
  return problem.ends ||
         (problem.b.isWeight() &&
          problem.op->getParentOp()->hasAttr(task::kColdWeightsAttr));
}

/// The constants that depend on where B comes from.
struct Rates {
  Expr start, row, line, epilogue;
};

Rates getRates(const Problem &problem, const Knobs &knobs,
               const CostConstants &c) {
  if (isCold(problem))
    return {c.swappedStart, c.swappedRow, c.swappedLine, c.swappedEpilogue};
  Expr isCrowded = min(
      knobs.getTiling(problem).getNumTiles() * 2 / (Expr::processors() + 1), 1);
  return {c.swappedWarmStart + isCrowded * c.swappedWarmCrowded,
          c.swappedWarmRow, c.swappedWarmLine, c.swappedWarmEpilogue};
}

/// The nanoseconds, perhaps negative, that weights from memory add to a kernel
/// among others.
Expr getStreamingTime(const Problem &problem, const Knobs &knobs,
                      const CostConstants &c) {
  if (problem.ends || !isCold(problem))
    return 0;
  Expr megabytes = problem.n * problem.k * problem.elementBytes / kMegabyte;
  Expr time = megabytes * (std::max<int64_t>(knobs.common.parts - 2, 0) *
                               c.swappedLargeCluster -
                           c.swappedStreaming);
  if (!leavesRoom(problem, knobs))
    return time;
  // Such blocks overlap the kernels before and after. But they go wherever
  // there is room first, so unless they fill the GPU, some crowd together.
  Expr isFull = min(
      knobs.getTiling(problem).getNumTiles() * 2 / (Expr::processors() * 3), 1);
  return time + megabytes * (1 - isFull) * c.swappedCrowding -
         min(megabytes * c.memoryMegabyte, c.swappedOverlap);
}

class SwappedTemplate : public MatmulTemplate<Knobs> {
  StringRef getName() const override { return "swapped"; }

  SmallVector<Knobs> getSpace(const Problem &problem, const CommonKnobs &common,
                              const Architecture &architecture) const override {
    SmallVector<Knobs> space;
    for (int64_t m : getHeights(problem)) {
      for (int64_t n : {64, 128, 192, 256}) {
        Knobs knobs{.m = m, .n = n, .common = common};
        for (int64_t blocks : {2, 1}) {
          knobs.stages =
              getUsableBytes(architecture, blocks) / knobs.getStageBytes();
          if (knobs.stages >= 3 && knobs.stages <= 32)
            addVariants(problem, knobs, space);
        }
      }
    }
    return space;
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    if (!architecture.has({Feature::Wgmma, Feature::Tma,
                           Feature::SetMaxRegisters, Feature::Clusters}) ||
        !problem.allowsTensorCores() || problem.elementBytes != 2 ||
        !problem.a.isKMajor || task::Windows::find(problem.a.buffer) ||
        !TmaLoader::canServe(problem.a) || !TmaLoader::canServe(problem.b) ||
        TmaLoader::mustPack(problem, {problem.b}))
      return false;
    if (knobs.m < 8 || knobs.m > kMaxSwappedRows || knobs.m % 8 != 0 ||
        !llvm::is_contained({64, 128, 192, 256}, knobs.n) || knobs.stages < 2 ||
        knobs.stages > 32 || knobs.ahead < 0 || knobs.ahead > 64 ||
        (!problem.ends && problem.m.getConstant().value_or(1) > knobs.m))
      return false;
    Tiling tiling = knobs.getTiling(problem);
    return tiling.parts == tiling.cluster && knobs.getAccumulators() <= 128 &&
           Output::getTransposedBytes(tiling) <=
               knobs.stages * knobs.n * kStepBytes &&
           knobs.stages * knobs.getStageBytes() <=
               getUsableBytes(architecture, 1);
  }

  void addGuards(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Guard> &guards) const override {
    if (!problem.ends && !problem.m.getConstant())
      guards.append({{problem.m, task::Relation::AtLeast, kLeastRows},
                     {problem.m, task::Relation::AtMost, knobs.m}});
  }

  /// Its instructions and copies are those of `wgmma`, and so are most of its
  /// constants.
  Expr getCost(const Problem &problem, const Knobs &knobs,
               const CostConstants &c) const override {
    Tiling tiling = knobs.getTiling(problem);
    Rates rates = getRates(problem, knobs, c);
    Expr products =
        knobs.n / 64 *
        max(knobs.m * c.wgmmaProducts, (64 + knobs.m) * c.wgmmaRead);
    Expr copies = knobs.m * TmaLoader::getLineCost(problem, {problem.a}, c) +
                  knobs.n * TmaLoader::getLineCost(problem, {problem.b}, c);
    Expr step = max(max(products, knobs.n * rates.line) / 1000,
                    c.swappedLatency / knobs.stages) +
                copies / 1000 + c.swappedStep;
    Expr epilogue = getEpilogueCycles(
        problem, tiling.getRows() * knobs.n / tiling.cluster, c);
    Expr tile =
        tiling.getNumSteps() * step + c.swappedTile + knobs.m * rates.row +
        (knobs.m * knobs.n * c.wgmmaHandOver + epilogue * rates.epilogue) /
            1000;
    // Where two blocks fit a multiprocessor, all clusters find room at once.
    // Those that share one then lose nothing, if they wait for memory anyway.
    Expr waves = leavesRoom(problem, knobs) && isCold(problem)
                     ? ceilDiv(tiling.getLikelyTiles(), Expr::processors())
                     : tiling.getNumWaves();
    Expr time = getTotalTime(tiling, waves * tile + rates.start, c) +
                TmaLoader::getPackingTime(problem, {problem.a}, c) +
                getStreamingTime(problem, knobs, c) -
                (problem.norm ? c.swappedNorm : 0);
    // Only a measurement can tell what this gains.
    return knobs.ahead ? time * 33 / 32 : time;
  }

  void build(const Problem &problem, const Knobs &knobs) const override {
    buildSwappedKernel(
        problem, knobs,
        getBlocksPerProcessor(knobs, *task::getArchitecture(problem.op)));
  }
};

} // namespace

const Template &schedule::getSwappedTemplate() {
  static const SwappedTemplate instance;
  return instance;
}
