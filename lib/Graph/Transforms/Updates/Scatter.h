//===- Scatter.h - A scatter as an update -----------------------*- C++ -*-===//
//
// A scatter applies its updates in order, whereas those of an `hgraph.update`
// race. So each update finds the last one that has its position, and only that
// one is stored. With a reduction, all first meet in the place of the last.
// That is left out where the positions differ by construction.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_SCATTER_H
#define HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_SCATTER_H

#include "Graph/Transforms/Ranges.h"
#include "Graph/Transforms/Updates/Bins.h"
#include "Graph/Transforms/Updates/Placement.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"

namespace hidet::graph {

class Scatter {
public:
  /// `op` is an `hgraph.scatter_nd` or an `hgraph.scatter_elements`. With
  /// `inOrder`, sums of floats keep their order, as all else does.
  Scatter(GraphRewriter &b, const RangeAnalysis &ranges,
          ReadsIndicesOpInterface op, bool inOrder);

  /// The number of updates that could meet in one place, and of their places.
  Expr getCount() const;
  Expr getNumPlaces() const { return product(dims); }
  /// Whether it is proved that no two updates meet.
  bool isUnique() const;

  bool reduces() const { return reduction.has_value(); }

  /// The scatter as a placement, whose work is that of the updates.
  Placement place();
  /// Its result, computed as a whole.
  mlir::Value compute();

private:
  /// The positions along one axis of the input.
  struct Column {
    /// `source` at `index`, whose variables are the axes of the updates.
    mlir::Value source;
    Exprs index;
    bool mayBeNegative;
  };

  void addColumn(const RangeAnalysis &ranges, mlir::Value known,
                 mlir::Value positions);
  mlir::Value buildPositions(const Column &column, const Expr &dim);
  /// Joins the axes along which updates meet.
  mlir::Value flatten(mlir::Value tensor);
  /// Joins the axes before those, and those after, too. Each of the two stays 1
  /// if `tensor` is broadcast along all of it.
  mlir::Value makeLines(mlir::Value tensor);
  /// `positions` has one tensor for each column.
  Bins makeBins(llvm::ArrayRef<mlir::Value> positions);
  llvm::SmallVector<mlir::Value> buildAllPositions();
  mlir::Value searchLastOfEach(llvm::ArrayRef<mlir::Value> positions);
  mlir::Value findLastOfEach(llvm::ArrayRef<mlir::Value> positions);
  mlir::Value gatherOld();

  GraphRewriter &b;
  ReadsIndicesOpInterface op;
  bool inOrder;
  std::optional<ReduceKind> reduction;
  /// Of the updates.
  Exprs shape;
  /// The columns index the `dims` of the input from the axis `first` on. In the
  /// updates, `numAxes` axes stand in their place.
  Exprs dims;
  size_t first = 0, numAxes = 1;
  llvm::SmallVector<Column> columns;
};

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_SCATTER_H
