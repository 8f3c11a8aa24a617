//===- ScoreChange.h - Elementwise ops on scores ----------------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_SCORECHANGE_H
#define HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_SCORECHANGE_H

#include "Graph/Transforms/Attention/Heads.h"

#include "llvm/ADT/SetVector.h"

namespace hidet::graph {

/// The input of a cast between floats, or of a reshape that keeps the matrices.
mlir::Value peelConversion(mlir::Value value);

/// The elementwise ops and conversions that lead from one product to `scores`.
/// They may branch and join again, and take in other tensors.
class ScoreChange {
public:
  static std::optional<ScoreChange> find(mlir::Value scores);

  MatmulOp getProduct() const {
    return values.front().getDefiningOp<MatmulOp>();
  }
  bool isDerived(mlir::Value value) const { return values.contains(value); }
  /// Whether a region can stand for these ops, if the values are `element`s.
  Decision check(mlir::Type element) const;

  /// What `hgraph.attention` takes in the place of the ops.
  struct Function {
    /// Of the product, before the `body`.
    double scale = 1;
    llvm::SmallVector<mlir::Value> inputs;
    std::unique_ptr<mlir::Block> body;
  };
  /// The body computes in the type `wide`, and ends by multiplying by `factor`.
  Function build(GraphRewriter &b, const Heads &heads, mlir::Type wide,
                 double factor) const;

private:
  bool visit(mlir::Value value, llvm::DenseSet<mlir::Value> &visited);

  /// From the product to the scores, each after those that it needs.
  llvm::SetVector<mlir::Value> values;
};

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_SCORECHANGE_H
