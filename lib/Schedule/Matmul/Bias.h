//===- Bias.h - A bias as the first term of the sums ------------*- C++ -*-===//
//
// A linear layer of f16 adds its bias to unrounded sums, so its epilogue takes
// f32. A template that can only hand 16 bits to an epilogue starts its sums
// from the bias instead of from zero, which takes no arithmetic at all.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_BIAS_H
#define HIDET_LIB_SCHEDULE_MATMUL_BIAS_H

#include "Schedule/Matmul/Tiling.h"

namespace hidet::schedule {

class Bias {
public:
  /// Whether the epilogue starts by adding one number for each column to the
  /// sums, and rounding them to the type of the operands.
  static bool leadsEpilogue(const Problem &problem);

  /// Takes those two steps out of the epilogue, so that C gets the type of the
  /// operands. `mapping` is that of the fragments of sums.
  Bias(const Tiling &tiling, task::Mapping mapping);

  /// A vector with the bias of each of this thread's columns in `tile`.
  mlir::Value load(KernelBuilder &b, const Tile &tile) const;
  /// A fragment that has those in each row.
  mlir::Value spread(KernelBuilder &b, mlir::Value loaded) const;

private:
  const Tiling &tiling;
  task::Mapping mapping;
  /// A thread's columns, counted from its first.
  llvm::SmallVector<int64_t> columns;
  /// A prologue with the shape of C.
  mlir::Value buffer;
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_BIAS_H
