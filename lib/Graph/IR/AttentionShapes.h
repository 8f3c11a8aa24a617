//===- AttentionShapes.h - How the operands of attention agree --*- C++ -*-===//

#ifndef HIDET_GRAPH_IR_ATTENTIONSHAPES_H
#define HIDET_GRAPH_IR_ATTENTIONSHAPES_H

#include "Graph/IR/Broadcasting.h"
#include "Graph/IR/KnownAttrs.h"

namespace hidet::graph {

/// The dims of attention, in either dialect.
struct AttentionDims {
  /// The shapes have rank 4. With a cache, `value` is that of its values, and
  /// `keys` becomes its capacity.
  AttentionDims(llvm::ArrayRef<Expr> query, llvm::ArrayRef<Expr> value)
      : batch(query[0]), heads(query[1]), groups(value[1]), queries(query[2]),
        keys(value[2]), depth(query[3]), width(value[3]) {}

  Expr getHeadsPerGroup() const { return heads == groups ? 1 : heads / groups; }
  Exprs getScoreShape() const { return {batch, heads, queries, keys}; }
  Exprs getResultShape() const { return {batch, heads, queries, width}; }

  Expr batch, heads, groups, queries, keys, depth, width;
};

/// The parts of a cache, in the order of its operands.
enum CachePart : uint8_t {
  kCachedKeys,
  kCachedValues,
  kCacheLengths,
  kCacheSelection,
  kNumCacheParts
};

/// A tensor or a buffer.
struct AttentionOperand {
  Exprs shape;
  mlir::Type element;
};

/// Takes the query, key and value, `numMasks` masks, and the parts of a cache.
mlir::LogicalResult verifyAttention(llvm::ArrayRef<AttentionOperand> operands,
                                    size_t numMasks, double scale, bool hasFill,
                                    EmitErrorFn emitError);

} // namespace hidet::graph

#endif // HIDET_GRAPH_IR_ATTENTIONSHAPES_H
