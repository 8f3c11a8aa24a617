//===- Parts.h - Rows whose keys were divided -------------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_PARTS_H
#define HIDET_LIB_SCHEDULE_ATTENTION_PARTS_H

#include "Schedule/Attention/Softmax.h"

namespace hidet::schedule::attention {

/// The state of a row, with one of its results that is not yet normalized. In
/// memory, the top and the sum follow the results.
struct Partial {
  Softmax::Row row;
  Scalar result;
};

/// The results of a row and its state, rounded up to whole vectors.
inline int64_t getPartialWidth(const Problem &problem) {
  return int64_t(llvm::alignToPowerOf2(problem.width + 2, 4));
}

/// `load` takes a column.
Partial loadPartial(KernelBuilder &b, const Problem &problem,
                    const Expr &column,
                    llvm::function_ref<mlir::Value(const Expr &)> load);
/// `index` is that of the row in `memory`. Its first column brings the state.
void storePartial(KernelBuilder &b, const Problem &problem,
                  const Partial &partial, mlir::Value memory, Exprs index,
                  const Expr &column);
void storeState(KernelBuilder &b, const Problem &problem,
                const Softmax::Row &row, mlir::Value memory, Exprs index);

Partial merge(KernelBuilder &b, const Problem &problem,
              llvm::ArrayRef<Partial> partials);

/// Takes a row, a column, and what all keys gave there.
using Finish =
    llvm::function_ref<void(const Expr &, const Expr &, const Partial &)>;
/// Merges what the threads of a block have stored in `ofTeams`, shared memory
/// of the shape [teams, rows, partial width], and then the results of the
/// blocks of a cluster. One thread of those finishes each element.
void mergeTeams(KernelBuilder &b, const Problem &problem, mlir::Value ofTeams,
                const Grid &grid, Finish finish);

/// Normalizes a scalar or a vector of results, and stores it in the output.
void storeResults(KernelBuilder &b, const Problem &problem,
                  llvm::ArrayRef<Expr> index, mlir::Value results,
                  Softmax::Row row);

/// Scratch memory of the shape [batch, heads, queries, parts, partial width].
mlir::Value allocateParts(const Problem &problem, int64_t parts);
/// Builds the kernel that merges those parts into the output.
void mergeParts(const Problem &problem, mlir::Value scratch);

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_PARTS_H
