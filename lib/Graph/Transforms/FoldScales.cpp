//===- FoldScales.cpp - Moves constant scales into weights ----------------===//
//
// `(x w + b) * s` becomes `x (w * s) + b * s`.
//
// The two differ if `s` is infinite, or takes a weight out of its type's range.
// So all three must be constants, whose values are known. Parameters may hold
// anything, and their scale costs only a multiplication in the epilogue.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/WindowOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include <cfloat>

namespace hidet::graph {
#define GEN_PASS_DEF_FOLDSCALES
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// A constant within this factor of 1 leaves a tensor's range about as it is.
constexpr double kMaxScale = 1024;
/// How many views and earlier scales may lie between a constant and its use.
constexpr int kMaxDepth = 8;

namespace {
/// An arithmetic op that has a weight on its right, or could have.
struct Step {
  static std::optional<Step> find(const GraphRewriter &b, Operation *op) {
    if (!isa_and_present<AddOp, SubOp, MulOp, DivOp>(op) ||
        b.isWeight(op->getResult(0)))
      return std::nullopt;
    for (auto [input, weight] : getBothOrders(op)) {
      if (b.isWeight(weight) && input.getType() == op->getResult(0).getType())
        return Step{op, input, weight};
      if (isa<SubOp, DivOp>(op))
        break;
    }
    return std::nullopt;
  }

  bool isScale() const { return isa<MulOp, DivOp>(op); }
  /// The same scaling, of other operands.
  Value apply(GraphRewriter &b, Value x, Value y) const {
    return isa<MulOp>(op) ? Value(MulOp::create(b, x, y))
                          : DivOp::create(b, x, y);
  }

  Operation *op;
  Value input, weight;
};

/// Bounds on the magnitudes of a tensor's elements, which are all finite.
struct Magnitudes {
  static std::optional<Magnitudes> find(Value value, int depth = 0);

  /// Of the result of `op`, which multiplies or divides by `other`.
  std::optional<Magnitudes> scale(Operation *op,
                                  const Magnitudes &other) const {
    if (isa<MulOp>(op))
      return Magnitudes{least * other.least, greatest * other.greatest,
                        hasZero || other.hasZero};
    if (other.hasZero)
      return std::nullopt;
    return Magnitudes{least / other.greatest, greatest / other.least, hasZero};
  }

  /// Zeros aside.
  double least = INFINITY, greatest = 0;
  bool hasZero = false;
};
} // namespace

std::optional<Magnitudes> Magnitudes::find(Value value, int depth) {
  Operation *op = depth < kMaxDepth ? value.getDefiningOp() : nullptr;
  if (onlyReorders(op))
    return find(op->getOperand(0), depth + 1);
  if (isa_and_present<MulOp, DivOp>(op)) {
    std::optional<Magnitudes> x = find(op->getOperand(0), depth + 1);
    std::optional<Magnitudes> y = find(op->getOperand(1), depth + 1);
    return x && y ? x->scale(op, *y) : std::nullopt;
  }
  auto constant = dyn_cast_if_present<ConstantOp>(op);
  if (!constant)
    return std::nullopt;
  Magnitudes range;
  for (const APFloat &element : constant.getValue().getValues<APFloat>()) {
    if (!element.isFinite())
      return std::nullopt;
    double magnitude = std::abs(element.convertToDouble());
    range.greatest = std::max(range.greatest, magnitude);
    if (element.isZero())
      range.hasZero = true;
    else
      range.least = std::min(range.least, magnitude);
  }
  return range;
}

/// Whether `scale` leaves each element of `weight` a normal number, or zero.
static Decision keepsRange(Value weight, const Step &scale) {
  std::optional<Magnitudes> factor = Magnitudes::find(scale.weight);
  std::optional<Magnitudes> range =
      factor ? Magnitudes::find(weight) : std::nullopt;
  if (!factor || !range)
    return Decision::no("it or the weights are not known to be finite");
  range = range->scale(scale.op, *factor);
  if (factor->hasZero || factor->least < 1 / kMaxScale ||
      factor->greatest > kMaxScale || !range || range->least < FLT_MIN ||
      range->greatest > FLT_MAX / kMaxScale)
    return Decision::no("the weights could overflow or vanish");
  return Decision::yes();
}

/// The axis of the weight along which the channels of `product` run.
static std::optional<size_t> findChannelAxis(Operation *product) {
  if (isa<ConvOp>(product))
    return 0;
  auto matmul = cast<MatmulOp>(product);
  size_t rank = shapeOf(matmul.getB()).size();
  if (rank < 2)
    return std::nullopt;
  return rank - (matmul.getTransposeB() ? 2 : 1);
}

static Decision canScale(Operation *product, const Step &scale) {
  if (!findChannelAxis(product) || !isPerChannel(scale.weight, scale.input))
    return Decision::no("it does not run along the output channels");
  if (isShared(product->getOperand(1)))
    return Decision::no("the weights have other users");
  return keepsRange(product->getOperand(1), scale);
}

static Value buildScaled(GraphRewriter &b, Operation *product,
                         const Step &scale) {
  Value weight = product->getOperand(1);
  Exprs shape(shapeOf(weight).size(), 1);
  shape[findChannelAxis(product).value_or(0)] =
      hidet::product(shapeOf(scale.weight));
  Operation *scaled = product->clone();
  scaled->setOperand(1, scale.apply(b, weight, b.reshape(scale.weight, shape)));
  return b.insert(scaled)->getResult(0);
}

static void foldScale(GraphRewriter &b, Operation *op) {
  std::optional<Step> scale = Step::find(b, op);
  if (!scale || !scale->isScale())
    return;
  std::optional<Step> bias = Step::find(b, scale->input.getDefiningOp());
  Value result = bias ? bias->input : scale->input;
  Operation *product = result.getDefiningOp();
  if ((bias && bias->isScale()) ||
      !isa_and_present<MatmulOp, ConvOp>(product) ||
      !b.isWeight(product->getOperand(1)) ||
      !mayReassociate(product->getOperand(1)))
    return;

  Decision decision = result.hasOneUse() && scale->input.hasOneUse()
                          ? canScale(product, *scale)
                          : Decision::no("its input has other users");
  if (decision && bias)
    decision = keepsRange(bias->weight, *scale);
  if (!b.decide(op, "folded into the weights", decision))
    return;

  result = buildScaled(b, product, *scale);
  if (bias) {
    Value offset = scale->apply(b, bias->weight, scale->weight);
    result = isa<SubOp>(bias->op) ? Value(SubOp::create(b, result, offset))
                                  : AddOp::create(b, result, offset);
  }
  b.replace(op, result);
}

namespace {
struct FoldScalesPass : graph::impl::FoldScalesBase<FoldScalesPass> {
  using Base::Base;
  void runOnOperation() override {
    GraphRewriter::sweep(getOperation(), remarks, foldScale);
  }
};
} // namespace
