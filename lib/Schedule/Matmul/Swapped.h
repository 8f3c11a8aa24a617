//===- Swapped.h - Matmul with the weights as the tall operand --*- C++ -*-===//
//
// A `wgmma` has 64 rows, but as few as 8 columns. So a product of some dozen
// rows is computed as its transpose: the columns of B are the instruction's
// rows, and nearly all of shared memory holds weights.
//
// Such a product takes as long as reading B, if the memory never rests. It
// would rest between two kernels, while one adds up its sums and the other
// waits for them. So a block may leave room for one of the next kernel, and
// lets that start as it sends for its own last steps. The first steps of the
// next B then follow without a gap.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_SWAPPED_H
#define HIDET_LIB_SCHEDULE_MATMUL_SWAPPED_H

#include "Schedule/Matmul/TmaLoader.h"

namespace hidet::schedule {

/// The most columns of a `wgmma`.
inline constexpr int64_t kMaxSwappedRows = 256;

struct SwappedKnobs {
  /// A block's tile. Unless the product is grouped, A has at most `m` rows.
  int64_t m, n;
  int64_t stages;
  /// How many steps of B beyond the stages are on their way into the L2 cache.
  int64_t ahead;
  CommonKnobs common;

  KnobFields getFields() {
    return common.with(
        {{"m", &m}, {"n", &n}, {"stages", &stages}, {"ahead", &ahead}});
  }

  /// The warpgroups that multiply, each for its own columns.
  int64_t getConsumers() const { return n % 128 == 0 && m * n > 4096 ? 2 : 1; }
  int64_t getThreads() const {
    return (1 + getConsumers()) * kWarpgroupThreads;
  }
  int64_t getAccumulators() const {
    return m * n / getConsumers() / kWarpgroupThreads;
  }
  int64_t getStageBytes() const { return (m + n) * kStepBytes; }
  Tiling getTiling(const Problem &problem) const {
    return {problem, m, n, kStepBytes / problem.elementBytes, common};
  }
};

/// `blocksPerProcessor` of its blocks must fit a multiprocessor's registers.
void buildSwappedKernel(const Problem &problem, const SwappedKnobs &knobs,
                        int64_t blocksPerProcessor);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_SWAPPED_H
