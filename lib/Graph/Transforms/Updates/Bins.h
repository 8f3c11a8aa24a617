//===- Bins.h - Scatters in linear time -------------------------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_BINS_H
#define HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_BINS_H

#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"

namespace hidet::graph {

/// A scatter along the middle one of three dims.
struct Bins {
  /// `[outer, count, inner]` of `i64`. The first and the last dim may be 1.
  mlir::Value positions;
  Expr places;

  /// For each place, the number of the last update that it gets, or -1. The
  /// other dims are those of the positions.
  mlir::Value findLast(GraphRewriter &b) const;

  /// `input`, after `values` have been applied with `reduction`, or without one
  /// have replaced its elements. Only a sum of floats may lose its order, and
  /// not with `inOrder`.
  mlir::Value apply(GraphRewriter &b, mlir::Value input, mlir::Value values,
                    std::optional<ReduceKind> reduction, bool inOrder) const;
};

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_BINS_H
