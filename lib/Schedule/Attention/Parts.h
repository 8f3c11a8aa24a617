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

/// `load` takes the number of a partial result and a column.
Partial merge(KernelBuilder &b, const Problem &problem, int64_t count,
              const Expr &column,
              llvm::function_ref<mlir::Value(int64_t, const Expr &)> load);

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
