//===- Tiling.h - A matmul's work, cut into tiles ---------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_TILING_H
#define HIDET_LIB_SCHEDULE_MATMUL_TILING_H

#include "Schedule/Matmul/Groups.h"

namespace hidet::schedule {

/// A step along K covers this much of each row: the width of the largest
/// swizzle.
inline constexpr int64_t kStepBytes = 128;

/// Where one tile lies.
struct Tile {
  Exprs batch;
  /// Which part of K it sums over, and where that starts.
  Expr part, k;
  Expr row, column;
  /// Rows from this one on lie past the edge, or in another group.
  Expr endRow;
  /// The same as `batch`, or else the group.
  Exprs batchOfB;

  llvm::ArrayRef<Expr> getBatch(const Operand &operand) const {
    return operand.isA ? batch : batchOfB;
  }
  Expr getEnd(const Operand &operand) const {
    return operand.isA ? endRow : operand.rows;
  }
};

/// Tiles of `m` x `n`, each over one of `parts` equal ranges of K, which is
/// walked in steps of `depth`. Tiles and steps may reach past the edges.
class Tiling {
public:
  Tiling(const Problem &problem, int64_t m, int64_t n, int64_t depth,
         const CommonKnobs &knobs)
      : problem(problem), m(m), n(n), depth(depth), parts(knobs.parts),
        cluster(knobs.clusterSum ? knobs.parts : 1) {}

  /// How many rows of a tile can lie within the result.
  int64_t getRows() const {
    return std::min(m, problem.m.getConstant().value_or(m));
  }
  /// For a grouped product, the most that there can be.
  Expr getNumTiles() const;
  /// The number that costs go by.
  Expr getLikelyTiles() const;
  Expr getNumSteps() const { return ceilDiv(problem.k, depth * parts); }
  /// How many tiles the busiest multiprocessor gets. Large clusters leave some
  /// of them unused.
  Expr getNumWaves() const;

  /// The same tiling, ready for a kernel. For a grouped product this builds the
  /// kernel that lists its strips, which the next two must wait for.
  Tiling prepare() const;
  Expr countTiles(KernelBuilder &b) const;
  Tile locate(KernelBuilder &b, const Expr &number) const;

  const Problem &problem;
  const int64_t m, n, depth, parts;
  /// How many tiles in a row, the parts of one result, go to one cluster.
  const int64_t cluster;

private:
  Expr getTilesIn(const Expr &rows) const;

  std::optional<StripTable> strips;
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_TILING_H
