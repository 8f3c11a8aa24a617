//===- Specialized.h - The knobs of Hopper's matmul -------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_SPECIALIZED_H
#define HIDET_LIB_SCHEDULE_MATMUL_SPECIALIZED_H

#include "Schedule/Matmul/Output.h"
#include "Schedule/Matmul/TmaLoader.h"

#include <numeric>

namespace hidet::schedule {

struct WgmmaKnobs {
  /// A block's tile.
  int64_t m, n;
  int64_t stages;
  int64_t cluster;
  /// How many chunks of results shared memory holds for the finishers.
  int64_t ring;
  /// How many warps they are: 3 or 7.
  int64_t finishers;
  /// Whether a warpgroup copies A, in place of TMA.
  int64_t gather;
  /// Whether warps split B for a compensated product, in place of packing.
  int64_t split;
  CommonKnobs common;

  KnobFields getFields() {
    return common.with({{"m", &m},
                        {"n", &n},
                        {"stages", &stages},
                        {"cluster", &cluster},
                        {"ring", &ring},
                        {"finishers", &finishers},
                        {"gather", &gather},
                        {"split", &split}});
  }

  int64_t getConsumers() const { return m == 64 ? 1 : 2; }
  /// The warpgroups that are not consumers. The gatherers are the last.
  int64_t getHelpers() const { return finishers / 4 + 1 + gather; }
  int64_t getWarpgroups() const { return getHelpers() + getConsumers(); }
  /// A chunk is cut into more pieces than there are finishers. Each finisher
  /// thus waits for every chunk, and cannot mistake one turn of the ring for
  /// another.
  int64_t getPieces() const { return finishers + 1; }
  /// The columns of a chunk of results.
  int64_t getChunk() const { return std::gcd(n, int64_t(64)); }
  int64_t getResultBytes(const Problem &problem) const {
    return ring * m * getChunk() * 2 +
           Output::getSharedBytes(getTiling(problem));
  }
  int64_t getStageBytes(const Problem &problem) const {
    return (m + n * (problem.isCompensated() ? 2 : 1)) * kStepBytes;
  }
  TmaLoader::Source getRight(const Problem &problem) const {
    return {problem.b, problem.isCompensated() && !split};
  }
  /// Whether A passes through registers. Only TMA rounds f32 by itself.
  bool readsRegisters(const Problem &problem) const {
    return problem.isCompensated() || (gather && problem.element.isF32());
  }
  int64_t getAccumulators(const Problem &problem) const {
    return m * n / getConsumers() / kWarpgroupThreads *
           (problem.isCompensated() ? 2 : 1);
  }
  Tiling getTiling(const Problem &problem) const {
    return {problem, m * cluster, n, kStepBytes / problem.elementBytes, common};
  }
};

void buildWgmmaKernel(const Problem &problem, const WgmmaKnobs &knobs);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_SPECIALIZED_H
