//===- Scatter.h - A scatter as an update -----------------------*- C++ -*-===//
//
// A scatter applies its updates in order, whereas those of an `hgraph.update`
// race. So each update looks for the last one that has its position, and only
// that one is stored. With a reduction, all first meet in the place of the
// last. The search is left out where the positions differ by construction.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_SCATTER_H
#define HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_SCATTER_H

#include "Graph/Transforms/Ranges.h"
#include "Graph/Transforms/Updates/Placement.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"

namespace hidet::graph {

class Scatter {
public:
  /// `op` is an `hgraph.scatter_nd` or an `hgraph.scatter_elements`.
  Scatter(GraphRewriter &b, const RangeAnalysis &ranges,
          ReadsIndicesOpInterface op);

  /// The number of updates that could meet in one place, and of their places.
  Expr getCount() const;
  Expr getNumPlaces() const { return product(dims); }
  /// Whether it is proved that no two updates meet.
  bool isUnique() const;

  /// A placement that gives the same bits.
  Placement place();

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
  mlir::Value findLastOfEach(llvm::ArrayRef<mlir::Value> positions);
  mlir::Value gatherOld();

  GraphRewriter &b;
  ReadsIndicesOpInterface op;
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
