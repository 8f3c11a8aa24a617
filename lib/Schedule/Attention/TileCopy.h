//===- TileCopy.h - Rows on their way to shared memory ----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_TILECOPY_H
#define HIDET_LIB_SCHEDULE_ATTENTION_TILECOPY_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

/// Shared memory for tiles that `mma.sync` reads.
mlir::Value allocateTiles(KernelBuilder &b, const Problem &problem,
                          llvm::ArrayRef<int64_t> shape);

/// Where a row of a tile comes from.
struct RowSource {
  /// That of its first element.
  Exprs index;
  /// Otherwise the row is zeros.
  mlir::Value isValid;
};

/// Has `workers` threads start copying rows of `source` to the tile at `corner`
/// of `target`, which lacks the last two dims. Zeros follow the end of a row.
void copyRows(KernelBuilder &b, const Problem &problem, const Expr &worker,
              int64_t workers, mlir::Value source, mlir::Value target,
              llvm::ArrayRef<Expr> corner,
              llvm::function_ref<RowSource(const Expr &)> findRow);

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_TILECOPY_H
