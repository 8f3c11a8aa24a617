//===- Placement.h - Where the values of an update go -----------*- C++ -*-===//
//
// An update of a view is an update of the tensor that the view shows:
//
//   x[2].T[i, 3] = v    is    x[2, 3, i] = v
//
// A placement is an update whose values may have any shape. It can be carried
// through one view after another, and becomes an `hgraph.update` at the end.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_PLACEMENT_H
#define HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_PLACEMENT_H

#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

namespace hidet::graph {

/// The views by which a tensor shows another. No two of its elements are one.
struct ViewChain {
  /// Follows reshapes and transposes.
  static ViewChain findReordering(mlir::Value tensor);
  /// Follows slices too, but not past `end`.
  static ViewChain find(mlir::Value tensor, mlir::Value end = {});

  /// The index in `root` of an element of the tensor.
  Exprs follow(Exprs index) const;
  /// The same views of another root.
  mlir::Value rebuild(GraphRewriter &b, mlir::Value newRoot) const;

  mlir::Value root;
  /// The last is the user of `root`.
  llvm::SmallVector<mlir::Operation *> views;
};

/// Whether `tensor` shows a state or what a loop may carry, or updates of it.
/// No pass should then add work for each of its elements.
bool isLasting(mlir::Value tensor);

struct Placement {
  /// Along one axis of the tensor that is updated.
  struct Coordinate {
    Expr start = 0;
    /// The axis of the values that advances it by `step`, if any.
    std::optional<size_t> along = std::nullopt;
    int64_t step = 1;
    /// If not null, it takes the place of the above. It holds `i64`, has the
    /// rank of the values and broadcasts to them.
    mlir::Value positions = nullptr;
  };

  static Placement of(GraphRewriter &b, UpdateOp op);

  /// The root of `chain`, with the values in the places that they have in the
  /// tensor that shows it.
  mlir::Value applyToRoot(GraphRewriter &b, const ViewChain &chain) &&;

  mlir::Value values;
  llvm::SmallVector<Coordinate, 4> coordinates;
  /// Which values are stored, shaped as positions are; null if all are. One
  /// whose position is out of range never is.
  mlir::Value isStored = nullptr;
};

/// For each axis of a result, the axes of an operand that it joins.
using AxisGroups = llvm::SmallVector<llvm::SmallVector<int64_t, 2>>;
/// The dims of `tensor` that no group lists must be 1.
mlir::Value regroup(GraphRewriter &b, mlir::Value tensor,
                    const AxisGroups &groups);

/// These hold `i64`.
mlir::Value buildNumber(GraphRewriter &b, const Expr &number);
/// The numbers below `count`, along `axis` of a tensor of `rank`.
mlir::Value buildCount(GraphRewriter &b, const Expr &count, size_t axis,
                       size_t rank);
mlir::Value widenPositions(GraphRewriter &b, mlir::Value integers);

mlir::Value broadcastTo(GraphRewriter &b, mlir::Value tensor,
                        llvm::ArrayRef<Expr> shape);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_PLACEMENT_H
