//===- Ranges.h - The values that a tensor can hold -------------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_RANGES_H
#define HIDET_LIB_GRAPH_TRANSFORMS_RANGES_H

#include "HidetDialect/Graph/IR/GraphOps.h"

namespace hidet::graph {

/// Each element that is no NaN is at least one of `lows`, and at most one of
/// `highs`. A list is empty if nothing is known. These are lists because the
/// order of two symbolic bounds is often open.
struct Interval {
  Exprs lows, highs;
};

/// Finds the ranges that follow from the ops alone, whatever the inputs are.
class RangeAnalysis {
public:
  /// Finds the range of the result of `op`. Its operands come first.
  void add(mlir::Operation *op);
  Interval get(mlir::Value tensor) const;

private:
  Interval infer(mlir::Operation *op) const;

  llvm::DenseMap<mlir::Value, Interval> ranges;
};

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_RANGES_H
