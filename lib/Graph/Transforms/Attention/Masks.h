//===- Masks.h - The masks on scores, as operands ---------------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_MASKS_H
#define HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_MASKS_H

#include "Graph/Transforms/Attention/Heads.h"

namespace hidet::graph {

/// An op that masks scores: an `add`, or a `where` with a scalar.
struct MaskStep {
  /// What is added, or the condition.
  mlir::Value tensor;
  /// Of the op.
  mlir::Value result;
  /// The scalar of a `where`, and whether a true condition picks it.
  std::optional<double> fill;
  bool fillsIfTrue = false;
  /// The product of the scales that follow.
  double scale = 1;
  /// The narrowest type that the scores have after those scales.
  mlir::FloatType type;
};

/// What `hgraph.attention` takes in the place of some steps.
struct Masks {
  llvm::SmallVector<mlir::Value, 2> tensors;
  mlir::FloatAttr fill;
  bool isCausal = false, isAdditive = false;
};

Masks combineMasks(GraphRewriter &b, const Heads &heads,
                   llvm::ArrayRef<MaskStep> steps);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_MASKS_H
