//===- QuantizeWeights.cpp - Stores the weights of matmuls in 8 bits ------===//
//
// `x @ w` becomes `(x @ cast(q)) * scale`, with one scale for each column. The
// cast is exact and ends up as the product's prologue. The scale is its
// epilogue, so it takes one multiplication per result and none per weight.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Int8Weights.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

namespace hidet::graph {
#define GEN_PASS_DEF_QUANTIZEWEIGHTS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// What the greatest magnitude of a column becomes.
constexpr double kLevels = 127;
/// A product is rounded before it is scaled. In f16 that could overflow, so
/// there the integers count in this unit, which keeps them exact.
constexpr double kF16Unit = 1.0 / 1024;

namespace {
struct Quantized {
  /// [N, K] in i8, and [N] in f32.
  Value integers, scales;
};
} // namespace

static Value convert(GraphRewriter &rewriter, Value value, Type element) {
  return rewriter.createOrFold<CastOp>(getTensorType(shapeOf(value), element),
                                       value);
}

/// Keeps `value` from being stored at load, which would undo the saving.
static Value computeInProduct(Value value) {
  value.getDefiningOp()->setDiscardableAttr(kUnpacksAttr,
                                            UnitAttr::get(value.getContext()));
  return value;
}

static double getUnit(Type element) { return element.isF16() ? kF16Unit : 1; }

/// Each product needs ops of its own. Shared ones would be stored after all.
static Value unpack(GraphRewriter &b, Value stored, Type element) {
  Value integers = computeInProduct(
      CastOp::create(b, getTensorType(shapeOf(stored), element), stored));
  if (double unit = getUnit(element); unit != 1)
    integers =
        computeInProduct(MulOp::create(b, integers, b.scalar(unit, element)));
  return integers;
}

static Quantized quantize(GraphRewriter &b, Value weight, bool isKMajor) {
  Type element = getElementTypeOrSelf(weight), f32 = b.getF32Type();
  if (!isKMajor)
    weight = TransposeOp::create(b, weight, ArrayRef<int64_t>{1, 0});
  Value greatest =
      ReduceOp::create(b, ReduceKind::Max, AbsOp::create(b, weight),
                       ArrayRef<int64_t>{1}, /*keepDims=*/true);
  greatest = convert(b, greatest, f32);

  // Of a column of zeros this is NaN, which the cast makes 0.
  Value share = DivOp::create(b, convert(b, weight, f32), greatest);
  Value level =
      RoundOp::create(b, MulOp::create(b, share, b.scalar(kLevels, f32)));
  auto stored =
      CastOp::create(b, getTensorType(shapeOf(weight), b.getI8Type()), level);
  stored->setDiscardableAttr(kQuantizesAttr, b.getUnitAttr());

  Value scales =
      DivOp::create(b, greatest, b.scalar(kLevels * getUnit(element), f32));
  return {stored, b.reshape(scales, shapeOf(weight).front())};
}

static Decision canQuantize(Value weight) {
  Exprs shape = shapeOf(weight);
  if (!isa<Float16Type, BFloat16Type, Float32Type>(
          getElementTypeOrSelf(weight)))
    return Decision::no("it is not of f16, bf16 or f32");
  if (shape.size() != 2)
    return Decision::no("they are not one matrix");
  if (product(shape) == 0 || getSplatElement(weight))
    return Decision::no("they take no memory");
  return Decision::yes();
}

namespace {
struct QuantizeWeightsPass
    : graph::impl::QuantizeWeightsBase<QuantizeWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    // By weight, and whether it is read as [N, K].
    DenseMap<std::pair<Value, unsigned>, Quantized> done;
    auto visit = [&](GraphRewriter &b, Operation *each) {
      auto op = dyn_cast<MatmulOp>(each);
      if (!op || !b.isWeight(op.getB()) || b.isWeight(op.getA()) ||
          !b.decide(op, "given weights of 8 bits", canQuantize(op.getB())))
        return;
      Quantized &weight = done[{op.getB(), op.getTransposeB()}];
      if (!weight.integers)
        weight = quantize(b, op.getB(), op.getTransposeB());

      Value unpacked =
          unpack(b, weight.integers, getElementTypeOrSelf(op.getB()));
      auto product = cast<MatmulOp>(b.clone(*op));
      product.getBMutable().set(unpacked);
      product.setTransposeB(true);
      Value scaled =
          MulOp::create(b, convert(b, product, b.getF32Type()), weight.scales);
      b.replace(op, convert(b, scaled, getElementTypeOrSelf(op.getType())));
    };
    GraphRewriter::sweep(getOperation(), remarks, visit);
  }
};
} // namespace
