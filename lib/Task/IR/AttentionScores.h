//===- AttentionScores.h - What all schedules of attention share *- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_ATTENTIONSCORES_H
#define HIDET_LIB_TASK_IR_ATTENTIONSCORES_H

#include "Graph/IR/AttentionShapes.h"
#include "HidetDialect/Graph/IR/Scalar.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/IndexScope.h"

namespace hidet::task {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

graph::AttentionDims getDims(AttentionOp op);

inline double getFill(AttentionOp op) {
  return op.getFill() ? op.getFill()->convertToDouble() : -kInfinity;
}

/// Where one sequence of the batch has its keys and values.
struct Sequence {
  /// With a cache, this reads the sequence's slot and length.
  Sequence(mlir::ImplicitLocOpBuilder &builder, IndexScope &scope,
           AttentionOp op, const Expr &batch);

  /// The cache's, or else the operands.
  mlir::Value keys, values;
  /// The index along their first dim.
  Expr slot;
  /// How many keys come before the one that belongs to the first query. Without
  /// a cache it may be negative.
  Expr past;
  /// How many keys there are, with those that the op adds.
  Expr count;
};

/// The score for a product of query and key. `elements` are those of
/// `MaskRoles::all`. `scale` stands in for the op's own.
graph::Scalar buildScore(mlir::ImplicitLocOpBuilder &builder, AttentionOp op,
                         graph::Scalar product, mlir::ValueRange elements,
                         std::optional<double> scale = std::nullopt);

/// `results`, a scalar or a vector of one row, or zeros if `op` is guarded and
/// the `sum` of that row's weights is zero or NaN.
mlir::Value buildGuard(mlir::ImplicitLocOpBuilder &builder, AttentionOp op,
                       const graph::Scalar &sum, mlir::Value results);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_ATTENTIONSCORES_H
