//===- Output.h - Where the sums of a matmul's tiles go ---------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_OUTPUT_H
#define HIDET_LIB_SCHEDULE_MATMUL_OUTPUT_H

#include "Schedule/Matmul/Tiling.h"

namespace hidet::schedule {

/// Sums go straight to C, unless K has several parts. Then they go to shared
/// memory, for the blocks of a cluster to add up, or else to a scratch tensor,
/// for a second kernel. The parts are added in a fixed order, and each element
/// is rounded, and meets the epilogue, once.
class Output {
public:
  /// Comes before the kernel that computes the sums.
  explicit Output(const Tiling &tiling);

  /// These come at the start and at the end of that kernel, for all its
  /// threads. To sum in clusters, block `i` must have computed tile `i` and no
  /// other.
  void begin(KernelBuilder &b);
  void end(KernelBuilder &b, int64_t threads) const;
  /// In place of `begin`, for sums that are transposed. They always pass
  /// through shared memory, for which they take over `operands`.
  void beginTransposed(KernelBuilder &b, mlir::Value operands);

  /// Stores sums, a scalar or a vector, at an index within the tile. Those
  /// of a paired product are a vector of whole pairs.
  void store(KernelBuilder &b, mlir::Value sums, const Tile &tile,
             const Expr &row, const Expr &column) const;
  /// Stores a fragment whose corner is at (`row`, `column`) of the tile.
  void storeFragment(KernelBuilder &b, mlir::Value fragment, const Tile &tile,
                     const Expr &row, const Expr &column) const;
  /// The same for one whose rows are the tile's columns, from `column` on.
  void storeTransposed(KernelBuilder &b, mlir::Value fragment,
                       const Expr &column) const;

  /// Whether the epilogue makes rows adjacent in memory, as the pixels of a
  /// channels-first image are.
  bool runsDownColumns() const;

  static int64_t getSharedBytes(const Tiling &tiling);
  static int64_t getTransposedBytes(const Tiling &tiling);

private:
  void storeResult(KernelBuilder &b, mlir::Value sums, const Tile &tile,
                   const Expr &row, const Expr &column) const;
  mlir::Value loadShared(KernelBuilder &b, llvm::ArrayRef<Expr> at,
                         int64_t lanes) const;
  void addUpShared(KernelBuilder &b, int64_t threads) const;
  void addUpInKernel() const;

  const Tiling &tiling;
  mlir::Value partialSums;
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_OUTPUT_H
