//===- Cost.h - What the matmul cost models share ---------------*- C++ -*-===//
//
// Each template counts the cycles of its busiest multiprocessor, with the
// constants of Constants.def.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_COST_H
#define HIDET_LIB_SCHEDULE_MATMUL_COST_H

#include "Schedule/Matmul/Tiling.h"

namespace hidet::schedule {

/// A task that touches no more stays in the L2 cache.
inline constexpr int64_t kCachedBytes = 30 * kMegabyte;

/// The cycles in which a few warps take `elements` results through the epilogue
/// to memory.
Expr getEpilogueCycles(const Problem &problem, int64_t elements,
                       const CostConstants &c);

/// The longer of two times, and `unhidden` thousandths of the shorter.
Expr overlap(const Expr &first, const Expr &second, const Expr &unhidden);

/// The nanoseconds of a kernel that computes for `cycles`, with its traffic to
/// memory and the sum of its parts.
Expr getTotalTime(const Tiling &tiling, const Expr &cycles,
                  const CostConstants &c);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_COST_H
