//===- AttentionShapes.h - How the operands of attention agree --*- C++ -*-===//

#ifndef HIDET_GRAPH_IR_ATTENTIONSHAPES_H
#define HIDET_GRAPH_IR_ATTENTIONSHAPES_H

#include "Graph/IR/Broadcasting.h"
#include "Graph/IR/KnownAttrs.h"

namespace hidet::graph {

/// The dims of attention, in either dialect.
struct AttentionDims {
  /// The shapes have rank 4. With a cache, `value` is that of its values, and
  /// `keys` becomes its capacity. See also `getAttentionDims`.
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
  kNumCacheParts,
  /// A paged cache has these instead of lengths and a selection.
  kCacheTable = kCacheLengths,
  kCachePages = kCacheSelection
};

/// What the table of a paged cache has for each sequence.
enum TableColumn : uint8_t {
  kFirstQuery,
  kNumQueries,
  kFirstRow,
  kNumRows,
  kNumPast,
  kPageOffset,
  kNumTableColumns
};

/// Flags of attention, beside those in KnownAttrs.h.
inline constexpr llvm::StringLiteral kPagedAttrName = "paged";
inline constexpr llvm::StringLiteral kSinksAttrName = "sinks";
inline constexpr llvm::StringLiteral kUnroundedAttrName = "unrounded";
inline constexpr llvm::StringRef kAttentionFlags[] = {
    kAdditiveAttrName, kGuardedAttrName, kPagedAttrName, kSinksAttrName,
    kUnroundedAttrName};
/// An integer, and like the flags no property.
inline constexpr llvm::StringLiteral kWindowAttrName = "window";
/// A sequence in pages is no longer than this, so positions fit 32 bits.
inline constexpr int64_t kMaxPosition = 1 << 28;

inline bool isPaged(mlir::Operation *op) { return op->hasAttr(kPagedAttrName); }

/// How many keys a query sees at most, or 0 if there is no limit.
inline int64_t getWindow(mlir::Operation *op) {
  auto window = op->getAttrOfType<mlir::IntegerAttr>(kWindowAttrName);
  return window ? window.getInt() : 0;
}

/// The dims of `op`, in either dialect. With a paged cache, `keys` is the
/// number of distances that the masks tell apart.
template <typename Op, typename ShapeOf>
AttentionDims getAttentionDims(Op op, ShapeOf shapeOf) {
  AttentionDims dims(shapeOf(op.getQuery()),
                     shapeOf(op.getCache().empty()
                                 ? mlir::Value(op.getValue())
                                 : op.getCache()[kCachedValues]));
  if (!isPaged(op))
    return dims;
  dims.keys = 1;
  for (mlir::Value mask : op.getMasks())
    if (auto shape = shapeOf(mask); !shape.empty() && shape.back() != 1)
      dims.keys = shape.back();
  return dims;
}

/// What the operands after `mask` are for, in either dialect.
struct MaskRoles {
  template <typename Op>
  explicit MaskRoles(Op op) : all(op.getMasks()) {
    if (op->hasAttr(kSinksAttrName)) {
      sinks = all.back();
      all = all.drop_back();
    }
    if (!op.getScores().empty())
      change = &op.getScores().front().front();
    inputs = all.take_front(change ? change->getNumArguments() - 1 : 0);
    masks = all.drop_front(inputs.size());
  }

  /// The body of the region `scores`, if there is one.
  mlir::Block *change = nullptr;
  /// The `inputs` of that region, and then the true `masks`.
  mlir::ValueRange all, inputs, masks;
  mlir::Value sinks;
};

/// The type of the scores of operands that have the type `element`.
inline mlir::Type getScoreType(mlir::Type element) {
  return element.isF64() ? element
                         : mlir::Float32Type::get(element.getContext());
}

/// A tensor or a buffer.
struct AttentionOperand {
  Exprs shape;
  mlir::Type element;
};

/// Takes the query, key and value, `numMasks` masks, and the parts of a cache.
mlir::LogicalResult verifyAttention(llvm::ArrayRef<AttentionOperand> operands,
                                    size_t numMasks, double scale,
                                    bool isCausal, bool isPaged,
                                    EmitErrorFn emitError);

/// Checks that `MaskRoles` can be found for `op`, whose operands after `mask`
/// have these `elements`, and that they agree with its attributes.
mlir::LogicalResult verifyMaskRoles(mlir::Operation *op,
                                    llvm::ArrayRef<mlir::Type> elements,
                                    bool hasFill);

/// Checks the types that the region `scores` takes and yields.
mlir::LogicalResult verifyChange(mlir::Operation *op, mlir::Block &change,
                                 llvm::ArrayRef<mlir::Type> arguments);

} // namespace hidet::graph

#endif // HIDET_GRAPH_IR_ATTENTIONSHAPES_H
