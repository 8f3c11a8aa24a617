//===- Heads.h - Batches of matrices as [batch, heads] ----------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_HEADS_H
#define HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_HEADS_H

#include "Graph/Transforms/GraphRewriter.h"

namespace hidet::graph {

/// Brings tensors of any rank to the four dims of attention.
class Heads {
public:
  /// The first dim of `scores` is the batch, and all before the last two are
  /// the heads.
  Heads(GraphRewriter &b, llvm::ArrayRef<Expr> scores);

  /// `tensor` has the batch dims of `scores`, or broadcasts to them. The result
  /// has rank 4, and may have 1 for its batch or its heads.
  mlir::Value view(mlir::Value tensor, llvm::ArrayRef<Expr> scores) const;
  /// The same for an operand of a matmul, with its full batch and heads.
  mlir::Value viewOperand(mlir::Value operand, bool isTransposed,
                          llvm::ArrayRef<Expr> scores) const;

private:
  GraphRewriter &b;
  Exprs dims;
};

/// An operand of attention, before the steps that the op takes itself.
struct Source {
  mlir::Value tensor;
  double scale = 1;
};

mlir::Value dropBroadcasts(mlir::Value tensor);

/// How many heads in a row may be copies of each other in `operand`.
int64_t guessSharing(mlir::Value operand);

/// Looks behind the views of `operand` for a tensor of `element`s that has each
/// `sharing` heads once. With `takesScale`, it also looks behind scalar
/// factors.
std::optional<Source> findSource(GraphRewriter &b, mlir::Value operand,
                                 mlir::Type element, int64_t sharing,
                                 bool takesScale);

/// `x` and `c`, if `value` is `x * c` or `x / (1 / c)` for a scalar constant.
std::optional<Source> peelScale(mlir::Value value);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_HEADS_H
