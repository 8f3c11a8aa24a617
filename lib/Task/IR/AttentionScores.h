//===- AttentionScores.h - What all schedules of attention share *- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_ATTENTIONSCORES_H
#define HIDET_LIB_TASK_IR_ATTENTIONSCORES_H

#include "HidetDialect/Graph/IR/Scalar.h"
#include "Task/IR/AttentionSequence.h"

namespace hidet::task {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline double getFill(AttentionOp op) {
  return op.getFill() ? op.getFill()->convertToDouble() : -kInfinity;
}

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
