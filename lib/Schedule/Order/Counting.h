//===- Counting.h - Kernels that compute their addresses --------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ORDER_COUNTING_H
#define HIDET_LIB_SCHEDULE_ORDER_COUNTING_H

#include "HidetDialect/Graph/IR/Scalar.h"
#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Task/IR/BinOps.h"

namespace hidet::schedule::order {

using graph::Scalar;

/// A kernel builder for which data and indices turn into each other. Counts
/// and positions are unsigned and have 32 bits.
class CountingBuilder : public KernelBuilder {
public:
  using KernelBuilder::KernelBuilder;

  mlir::Type getCountType() { return getIntegerType(32, /*isSigned=*/false); }
  /// Takes an integer for unsigned.
  Scalar wrap(mlir::Value value);
  Scalar toCount(const Expr &index);
  /// Of a number that is not negative.
  Expr toIndex(const Scalar &number);

  /// An element, in the type that a buffer gives it, and else unsigned.
  Scalar read(mlir::Value memory, llvm::ArrayRef<Expr> index);
  void write(const Scalar &value, mlir::Value memory,
             llvm::ArrayRef<Expr> index) {
    store(value.getValue(), memory, index);
  }
  void atomic(mlir::arith::AtomicRMWKind kind, const Scalar &value,
              mlir::Value memory, llvm::ArrayRef<Expr> index);

  /// Visits the numbers below `count`, which `threads` take in turn.
  void stride(const Expr &count, int64_t threads,
              llvm::function_ref<void(const Expr &)> body);

  struct Sums {
    Scalar before, total;
  };
  /// Sums the counts of the earlier threads, and of all, in each team of
  /// `members`, which is whole warps. All `threads` of the block take part and
  /// wait for each other, also at the end.
  Sums scan(const Scalar &count, int64_t members, int64_t threads);
};

/// Adds a scratch tensor to the task of `anchor`, before its kernels.
mlir::Value addScratch(mlir::Operation *anchor, llvm::ArrayRef<Expr> shape,
                       mlir::Type element);

/// Whether constants, or the guards of the anchor's task, bound `size`.
bool isAtMost(mlir::Operation *anchor, const Expr &size, int64_t most);

} // namespace hidet::schedule::order

#endif // HIDET_LIB_SCHEDULE_ORDER_COUNTING_H
