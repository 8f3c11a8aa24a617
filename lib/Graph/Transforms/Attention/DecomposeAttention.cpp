//===- DecomposeAttention.cpp - Attention as products and a softmax -------===//

#include "Graph/IR/AttentionShapes.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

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

/// Copies the region `scores`, for tensors of their shape.
static Value applyChange(GraphRewriter &b, const MaskRoles &roles,
                         Value scores) {
  Exprs shape = shapeOf(scores);
  auto getFullType = [&](Value value) {
    return getTensorType(shape, getElementTypeOrSelf(value));
  };
  IRMapping values;
  values.map(roles.change->getArgument(0), scores);
  for (auto [argument, input] :
       llvm::zip_equal(roles.change->getArguments().drop_front(), roles.inputs))
    values.map(argument,
               b.createOrFold<BroadcastOp>(getFullType(input), input));
  for (Operation &op : roles.change->without_terminator()) {
    Operation *copy = op.clone(values);
    if (llvm::any_of(copy->getOperands(),
                     [](Value operand) { return !shapeOf(operand).empty(); }))
      copy->getResult(0).setType(getFullType(copy->getResult(0)));
    b.insert(copy);
  }
  return b.createOrFold<BroadcastOp>(
      scores.getType(), values.lookup(roles.change->back().getOperand(0)));
}

static Value applyMasks(GraphRewriter &b, AttentionOp op,
                        const AttentionDims &dims, Value scores) {
  Type wide = getElementTypeOrSelf(scores);
  ValueRange masks = MaskRoles(op).masks;
  if (!masks.empty() && getElementTypeOrSelf(masks[0]).isFloat()) {
    Value bias = castTo(b, masks[0], wide);
    scores = AddOp::create(b, scores, bias);
    if (!op->hasAttr(kUnroundedAttrName))
      scores =
          castTo(b, castTo(b, scores, getElementTypeOrSelf(masks[0])), wide);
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

static Value buildWeights(GraphRewriter &b, Value scores, Value sinks) {
  if (!sinks)
    return SoftmaxOp::create(b, scores, 3);
  Type wide = getElementTypeOrSelf(scores);
  Exprs shape = shapeOf(scores), column = shape;
  column.back() = 1;
  sinks = b.createOrFold<BroadcastOp>(getTensorType(column, wide),
                                      castTo(b, sinks, wide));
  Value all = SoftmaxOp::create(
      b, ConcatOp::create(b, ValueRange{scores, sinks}, 3), 3);
  return SliceOp::create(b, all, b.getAttr<ExprsAttr>(Exprs(4)),
                         b.getAttr<ExprsAttr>(shape), /*steps=*/nullptr);
}

/// The products take operands of the type `factors`.
static Value decompose(GraphRewriter &b, AttentionOp op, Type factors) {
  AttentionDims dims(shapeOf(op.getQuery()), shapeOf(op.getValue()));
  MaskRoles roles(op);
  Type element = getElementTypeOrSelf(op.getResult());
  Type wide = getScoreType(element);
  // The heads of a group are one taller matrix.
  auto multiply = [&](Value rows, Value shared, bool givesScores) {
    Exprs shape = shapeOf(rows);
    Value tall =
        b.reshape(castTo(b, rows, factors),
                  {dims.batch, dims.groups,
                   dims.getHeadsPerGroup() * dims.queries, shape.back()});
    Value product = MatmulOp::create(b, tall, castTo(b, shared, factors), false,
                                     givesScores, op.getMmaAttr(),
                                     givesScores && factors != wide);
    shape.back() = shapeOf(product).back();
    return b.reshape(product, shape);
  };
  Value scores = multiply(op.getQuery(), op.getKey(), true);
  scores =
      MulOp::create(b, scores, b.scalar(op.getScale().convertToDouble(), wide));
  if (roles.change)
    scores = applyChange(b, roles, scores);
  Value weights = buildWeights(b, applyMasks(b, op, dims, scores), roles.sinks);
  if (op->hasAttr(kGuardedAttrName))
    weights = WhereOp::create(b, IsNanOp::create(b, weights), b.scalar(0, wide),
                              weights);
  return castTo(b, multiply(weights, op.getValue(), false), element);
}

static bool lacksTemplate(AttentionOp op) {
  constexpr int64_t kMaxHeadSize = 512;
  return getElementTypeOrSelf(op.getResult()).isF64() ||
         llvm::any_of(op->getOperands().slice(1, 2), [](Value operand) {
           int64_t size = shapeOf(operand).back().getConstant().value_or(0);
           return size == 0 || size > kMaxHeadSize;
         });
}

/// Values too wide for a tile's registers would have each score computed twice.
/// Beside such long products, storing the scores costs little, as long as they
/// are sure to fit in memory.
static bool isFasterApart(AttentionOp op) {
  constexpr int64_t kMaxTileWidth = 256, kLeastLength = 512,
                    kMostScores = 1 << 26;
  AttentionDims dims(shapeOf(op.getQuery()), shapeOf(op.getValue()));
  return dims.width.getConstant() > kMaxTileWidth && !op.getCausal() &&
         min(dims.queries, dims.keys).getConstant() >= kLeastLength &&
         product(dims.getScoreShape()).getConstant().value_or(INT64_MAX) <=
             kMostScores;
}

namespace {
struct DecomposeAttentionPass
    : graph::impl::DecomposeAttentionBase<DecomposeAttentionPass> {
  using Base::Base;
  void runOnOperation() override {
    GraphRewriter::sweep(
        getOperation(), remarks, [&](GraphRewriter &b, Operation *any) {
          auto op = dyn_cast<AttentionOp>(any);
          if (!op || !op.getCache().empty())
            return;
          Type factors = getElementTypeOrSelf(op.getResult());
          if (!forGpu || lacksTemplate(op)) {
            b.decide(op, forGpu
                             ? "decomposed: no template takes its type or sizes"
                             : "decomposed");
            factors = getScoreType(factors);
          } else if (isFasterApart(op)) {
            b.decide(op, "decomposed: its values are too wide for one tile");
          } else {
            return;
          }
          b.replace(op, decompose(b, op, factors));
        });
  }
};
} // namespace
