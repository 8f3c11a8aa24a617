//===- Quantization.cpp - ONNX's operators on quantized tensors -----------===//
//
// An integer `q` stands for `(q - zero) * scale`. A cast to integers saturates.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/Node.h"

using namespace hidet;
using namespace hidet::import;

/// `zero` may be null.
static Tensor quantize(Tensor scaled, Tensor zero, Type type) {
  Tensor rounded = widen(apply("round", {scaled}));
  return cast(zero ? rounded + castLike(zero, rounded) : rounded, type);
}

/// `q - zero` in `i32`, where `zero` may be null.
static Tensor center(Tensor q, Tensor zero) {
  Type i32 = q.getBuilder().getI32Type();
  return zero ? cast(q, i32) - cast(zero, i32) : cast(q, i32);
}

/// A scale or a zero point of `x`: one in all, or one for each position along
/// `axis`. It stays null if it is.
static Tensor spread(Tensor values, Tensor x, int64_t axis) {
  if (!values || product(values.getShape()) == 1)
    return values ? reshape(values, {}) : values;
  return values.getRank() == 1 ? alignTo(values, axis, x.getRank()) : values;
}

/// The same for input `position` of a node that also allows one for each block.
static Tensor getPerElement(Node &node, size_t position) {
  Tensor x = node.input(0), values = node.input(position);
  if (!values || product(values.getShape()) == 1)
    return spread(values, x, 0);
  int64_t axis = node.getAxis(1, x.getRank());
  int64_t block = node.getInt("block_size", 0);
  if (block == 0)
    return spread(requireShape(values, x.getDim(axis)), x, axis);
  node.builder.equate(values.getDim(axis), ceilDiv(x.getDim(axis), block),
                      "numbers of blocks");
  return slice(repeat(values, axis, block), axis, 0, x.getDim(axis));
}

static Tensor buildQuantize(Node &node) {
  Tensor scale = toFloat(getPerElement(node, 1)), zero = getPerElement(node, 2);
  Type type = node.getType(
      "output_dtype", zero ? zero.getElementType()
                           : node.builder.getElementType(runtime::DType::U8));
  // Opset 23 is the first to ask for a division in the type of the scale.
  bool followsScale = node.opset >= 23 && node.input(1).isFloat();
  Type precision = node.getType(
      "precision", (followsScale ? node.input(1) : scale).getElementType());
  return quantize(cast(node.input(0), precision) / cast(scale, precision), zero,
                  type);
}

static Tensor buildDequantize(Node &node) {
  Tensor scale = getPerElement(node, 1), wide = widen(scale);
  Tensor centered = center(node.input(0), getPerElement(node, 2));
  return cast(castLike(centered, wide) * wide,
              node.getType("output_dtype", scale.getElementType()));
}

static Tensor buildDynamicQuantize(Node &node) {
  Tensor x = node.input(0);
  Ints all = getAxes(0, x.getRank());
  Tensor low = apply("min", {reduce(ReduceKind::Min, x, all), 0});
  Tensor high = apply("max", {reduce(ReduceKind::Max, x, all), 0});
  Tensor scale = where(high > low, (high - low) / 255, 1);
  Type type = node.builder.getElementType(runtime::DType::U8);
  Tensor zero = quantize(apply("neg", {low}) / scale, node.builder, type);
  node.setOutput(1, scale);
  node.setOutput(2, zero);
  return quantize(x / scale, zero, type);
}

/// The product or convolution, in `i32`, of two inputs less their zero points.
static Tensor multiplyCentered(Node &node, Tensor x, Tensor xZero,
                               Tensor weight, Tensor weightZero) {
  if (node.type.contains("Conv"))
    return convolve(node, center(x, spread(xZero, x, 1)),
                    center(weight, spread(weightZero, weight, 0)));
  return matmul(center(x, spread(xZero, x, x.getRank() - 2)),
                center(weight, weightZero));
}

/// `MatMulInteger` and `ConvInteger`.
static Tensor buildInteger(Node &node) {
  return multiplyCentered(node, node.input(0), node.input(2), node.input(1),
                          node.input(3));
}

/// `QLinearMatMul` and `QLinearConv`.
static Tensor buildQLinear(Node &node) {
  Tensor sums = multiplyCentered(node, node.input(0), node.input(2),
                                 node.input(3), node.input(5));
  int64_t rank = sums.getRank();
  if (node.input(8))
    sums = sums + spread(node.input(8), sums, 1);
  auto get = [&](size_t position, int64_t axis) {
    return spread(node.input(position), sums, axis);
  };
  Tensor scale = widen(get(1, rank - 2)) *
                 widen(get(4, node.type == "QLinearConv" ? 1 : rank - 1)) /
                 widen(get(6, rank - 2));
  return quantize(castLike(sums, scale) * scale, get(7, rank - 2),
                  node.input(7).getElementType());
}

ArrayRef<Operator> import::getQuantizationOperators() {
  static constexpr Operator kRows[] = {
      {"ConvInteger", buildInteger, 2, kConvAttributes},
      {"DequantizeLinear", buildDequantize, 2, "axis block_size output_dtype"},
      {"DynamicQuantizeLinear", buildDynamicQuantize},
      {"MatMulInteger", buildInteger, 2},
      {"QLinearConv", buildQLinear, 8, kConvAttributes},
      {"QLinearMatMul", buildQLinear, 8},
      {"QuantizeLinear", buildQuantize, 2,
       "axis block_size output_dtype precision saturate"}};
  return kRows;
}
