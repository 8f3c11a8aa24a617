//===- Skinny.h - Matmul with a few rows, at the speed of memory *- C++ -*-===//
//
// With so few rows each element of B is used about once, and the only aim is to
// keep many loads in flight. Threads read B straight into registers, each its
// own slice of K, and then add their sums up through shared memory.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_SKINNY_H
#define HIDET_LIB_SCHEDULE_MATMUL_SKINNY_H

#include "Schedule/Matmul/RowStage.h"

namespace hidet::schedule {

struct SkinnyKnobs {
  /// The most rows that A may have.
  int64_t m;
  /// A block's threads along K and along N.
  int64_t kThreads, nThreads;
  /// A thread loads `unroll` vectors along K, in each of `columns`, at once.
  int64_t unroll, columns;
  /// Whether A goes through a `RowStage`.
  int64_t staged;
  CommonKnobs common;

  KnobFields getFields() {
    return common.with({{"m", &m},
                        {"k_threads", &kThreads},
                        {"n_threads", &nThreads},
                        {"unroll", &unroll},
                        {"columns", &columns},
                        {"staged", &staged}});
  }
};

/// A thread's vector runs along whichever dim of B is adjacent in memory.
struct SkinnyLayout : SkinnyKnobs {
  SkinnyLayout(const Problem &problem, const SkinnyKnobs &knobs)
      : SkinnyKnobs(knobs),
        kLanes(problem.b.isKMajor ? problem.getLanes(problem.k) : 1),
        nLanes(problem.b.isKMajor ? 1 : problem.getLanes(problem.n)),
        storedBytes(problem.getStoredBytes(problem.b)),
        tiling(problem, m, nThreads * getWidth(), kThreads * unroll * kLanes,
               common) {}

  int64_t getLanes() const { return kLanes * nLanes; }
  int64_t getThreads() const { return kThreads * nThreads; }
  /// The results of a row that a thread works on.
  int64_t getWidth() const { return columns * nLanes; }
  /// The bytes of B that a thread has in flight.
  int64_t getStepBytes() const {
    return unroll * columns * getLanes() * storedBytes;
  }
  /// Of the threads' sums for one result, in shared memory. It keeps them in
  /// different banks, and where it can, in whole vectors.
  int64_t getSumsPitch() const {
    return kThreads + (nLanes == 1 && kThreads % 4 == 0 ? 4 : 1);
  }
  /// Whether B is a weight so small that the registers of a GPU hold several.
  bool isShort() const {
    constexpr int64_t kMaxElements = 4 << 20;
    const Problem &problem = tiling.problem;
    Expr elements = product(problem.batch) * problem.n * problem.k;
    return problem.b.isWeight() &&
           elements.getConstant().value_or(INT64_MAX) <= kMaxElements;
  }
  RowStage getStage() const { return {tiling, getThreads()}; }

  int64_t kLanes, nLanes, storedBytes;
  Tiling tiling;
};

void buildSkinnyKernel(const SkinnyLayout &layout);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_SKINNY_H
