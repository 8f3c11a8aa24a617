//===- DecomposeAttention.cpp - Attention as products and a softmax -------===//

#include "Graph/IR/AttentionShapes.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

namespace hidet::graph {
#define GEN_PASS_DEF_DECOMPOSEATTENTION
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

static Value castTo(GraphRewriter &b, Value tensor, Type element) {
  return b.createOrFold<CastOp>(getTensorType(shapeOf(tensor), element),
                                tensor);
}

/// Whether each query sees each key.
static Value buildCausalMask(GraphRewriter &b, const AttentionDims &dims) {
  Type i64 = b.getI64Type();
  Value queries = IotaOp::create(b, getTensorType({dims.queries, 1}, i64), 0);
  Value keys = IotaOp::create(b, getTensorType({1, dims.keys}, i64), 1);
  Value past =
      EvaluateOp::create(b, getTensorType({}, i64),
                         b.getAttr<ExprsAttr>(Exprs{dims.keys - dims.queries}));
  return LessEqualOp::create(b, keys, AddOp::create(b, queries, past));
}

static Value applyMasks(GraphRewriter &b, AttentionOp op,
                        const AttentionDims &dims, Value scores) {
  Type wide = getElementTypeOrSelf(scores);
  OperandRange masks = op.getMasks();
  if (!masks.empty() && getElementTypeOrSelf(masks[0]).isFloat()) {
    Value bias = castTo(b, masks[0], wide);
    Value sum = AddOp::create(b, scores, bias);
    scores = castTo(b, castTo(b, sum, getElementTypeOrSelf(masks[0])), wide);
    if (masks.size() > 1)
      scores = WhereOp::create(b, masks[1], scores, bias);
  } else if (!masks.empty()) {
    FloatAttr given = op.getFillAttr();
    Value fill =
        b.scalar(given ? given.getValueAsDouble() : kMinusInfinity, wide);
    if (op->hasAttr(kAdditiveAttrName))
      fill = AddOp::create(b, scores, fill);
    scores = WhereOp::create(b, masks[0], scores, fill);
  }
  if (!op.getCausal())
    return scores;
  return WhereOp::create(b, buildCausalMask(b, dims), scores,
                         b.scalar(kMinusInfinity, wide));
}

static Value decompose(GraphRewriter &b, AttentionOp op) {
  AttentionDims dims(shapeOf(op.getQuery()), shapeOf(op.getValue()));
  Type element = getElementTypeOrSelf(op.getResult());
  Type wide = element.isF64() ? element : b.getF32Type();
  // The heads of a group are one taller matrix.
  auto multiply = [&](Value rows, Value shared, bool isTransposed) {
    Exprs shape = shapeOf(rows);
    Value tall =
        b.reshape(rows, {dims.batch, dims.groups,
                         dims.getHeadsPerGroup() * dims.queries, shape.back()});
    Value product = MatmulOp::create(b, tall, castTo(b, shared, wide), false,
                                     isTransposed, op.getMmaAttr());
    shape.back() = shapeOf(product).back();
    return b.reshape(product, shape);
  };
  Value scores = multiply(castTo(b, op.getQuery(), wide), op.getKey(), true);
  scores =
      MulOp::create(b, scores, b.scalar(op.getScale().convertToDouble(), wide));
  Value weights = SoftmaxOp::create(b, applyMasks(b, op, dims, scores), 3);
  if (op->hasAttr(kGuardedAttrName))
    weights = WhereOp::create(b, IsNanOp::create(b, weights), b.scalar(0, wide),
                              weights);
  return castTo(b, multiply(weights, op.getValue(), false), element);
}

/// Whether a GPU is faster with the separate ops.
static bool lacksTemplate(AttentionOp op) {
  constexpr int64_t kMaxHeadSize = 512;
  return getElementTypeOrSelf(op.getResult()).isF64() ||
         llvm::any_of(op->getOperands().slice(1, 2), [](Value operand) {
           int64_t size = shapeOf(operand).back().getConstant().value_or(0);
           return size == 0 || size > kMaxHeadSize;
         });
}

namespace {
struct DecomposeAttentionPass
    : graph::impl::DecomposeAttentionBase<DecomposeAttentionPass> {
  using Base::Base;
  void runOnOperation() override {
    StringRef what = forGpu ? "decomposed: no template takes its type or sizes"
                            : "decomposed";
    GraphRewriter::sweep(
        getOperation(), remarks, [&](GraphRewriter &b, Operation *any) {
          auto op = dyn_cast<AttentionOp>(any);
          if (op && op.getCache().empty() && (!forGpu || lacksTemplate(op)) &&
              b.decide(op, what))
            b.replace(op, decompose(b, op));
        });
  }
};
} // namespace
