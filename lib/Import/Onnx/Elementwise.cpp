//===- Elementwise.cpp - ONNX's elementwise operators ---------------------===//

#include "Import/Onnx/Node.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace hidet;
using namespace hidet::import;

static Tensor applyToInputs(StringRef name, Node &node) {
  if (!node.checkLength("the list of inputs", node.inputs.size(),
                        node.row->requiredInputs))
    return node.builder;
  return apply(name, llvm::to_vector_of<Operand>(node.inputs));
}

Tensor import::buildNamesake(Node &node) {
  StringRef name = node.type;
  name.consume_front("Bitwise");
  return applyToInputs(llvm::convertToSnakeFromCamelCase(name), node);
}

static Tensor buildWithAlpha(Node &node) {
  double alpha = node.getFloat("alpha", node.type == "Elu" ? 1 : 0.01F);
  return apply(llvm::convertToSnakeFromCamelCase(node.type), {node.input(0)},
               {{"alpha", node.builder.getF64FloatAttr(alpha)}});
}

/// Builds a function of one input that rounds only once.
template <Tensor (*formula)(Tensor x, Node &node)>
static Tensor buildFormula(Node &node) {
  return castLike(formula(toFloat(node.input(0)), node), node.input(0));
}

static Tensor celu(Tensor x, Node &node) {
  double alpha = node.getFloat("alpha", 1);
  return apply("relu", {x}) +
         apply("min", {apply("expm1", {x / alpha}) * alpha, 0});
}

static Tensor selu(Tensor x, Node &node) {
  double alpha = node.getFloat("alpha", 1.6732632423543772);
  return apply("elu", {x}, {{"alpha", node.builder.getF64FloatAttr(alpha)}}) *
         node.getFloat("gamma", 1.0507009873554805);
}

static Tensor hardSigmoid(Tensor x, Node &node) {
  return apply(
      "clamp",
      {x * node.getFloat("alpha", 0.2F) + node.getFloat("beta", 0.5), 0, 1});
}

static Tensor softsign(Tensor x, Node &) { return x / (apply("abs", {x}) + 1); }

/// `silu` takes half the instructions if it knows that its result has 16 bits.
static Tensor buildSwish(Node &node) {
  double alpha = node.getFloat("alpha", 1);
  if (alpha == 1)
    return apply("silu", {node.input(0)});
  Tensor x = widen(node.input(0));
  return castLike(x * apply("sigmoid", {x * alpha}), node.input(0));
}

static Tensor buildShrink(Node &node) {
  double bias = node.getFloat("bias", 0), lambda = node.getFloat("lambd", 0.5);
  Tensor input = node.input(0), real = toFloat(input);
  // No float holds every integer of 64 bits.
  bool staysWhole = input.getElementType().isInteger(64) && bias >= 0 &&
                    bias == std::trunc(bias);
  Tensor x = staysWhole ? input : real;
  return castLike(
      where(real < -lambda, x + bias, where(real > lambda, x - bias, 0)),
      input);
}

static Tensor buildThresholdedRelu(Node &node) {
  Tensor x = node.input(0);
  return where(widen(x) > node.getFloat("alpha", 1), x, 0);
}

static Tensor buildPRelu(Node &node) {
  Tensor x = node.input(0);
  return where(x < 0, x * node.input(1), x);
}

static Tensor buildGelu(Node &node) {
  bool isExact = node.getChoice("approximate", {"none", "tanh"}) == "none";
  return applyToInputs(isExact ? "gelu" : "gelu_tanh", node);
}

static Tensor buildClip(Node &node) {
  // While the bounds were attributes, they had the range of f32 by default.
  auto getBound = [&](size_t position, StringRef name, double sign) {
    Tensor x = node.input(0);
    if (!node.has(name) && (node.opset < 6 || node.opset > 10 ||
                            node.input(position) || !x.isFloat()))
      return node.input(position);
    return scalarLike(
        x, node.getFloat(name, sign * std::numeric_limits<float>::max()));
  };
  Tensor x = node.input(0), low = getBound(1, "min", -1),
         high = getBound(2, "max", 1);
  if (low && high)
    return apply("clamp", {x, reshape(low, {}), reshape(high, {})});
  if (low || high)
    return apply(low ? "max" : "min", {x, reshape(low ? low : high, {})});
  return x;
}

static Tensor buildIsInf(Node &node) {
  Tensor x = node.input(0);
  bool negative = node.getInt("detect_negative", 1);
  bool positive = node.getInt("detect_positive", 1);
  if (negative && positive)
    return apply("is_inf", {x});
  if (negative || positive)
    return apply("equal", {x, negative ? -kInfinity : kInfinity});
  return x > kInfinity;
}

/// The type to compute a power in, which rounds neither operand.
static Type findPowerType(Tensor base, Tensor exponent) {
  GraphBuilder &builder = base.getBuilder();
  auto holdsExponent = [&](Tensor like) {
    Tensor back = castLike(castLike(exponent, like), exponent);
    return like.getElementType() == exponent.getElementType() ||
           builder.getKnownInteger(apply("equal", {back, exponent})) == 1;
  };
  if (holdsExponent(base))
    return base.getElementType();
  if (!base.isFloat() && !exponent.isFloat())
    return base.getElementType().isInteger(64) ? base.getElementType()
                                               : builder.getI64Type();
  bool isF32Enough = toFloat(base).getElementType().isF32() &&
                     (toFloat(exponent).getElementType().isF32() ||
                      holdsExponent(toFloat(base)));
  return isF32Enough ? builder.getF32Type() : builder.getF64Type();
}

static Tensor buildPow(Node &node) {
  Tensor base = node.input(0), exponent = node.input(1);
  Type type = findPowerType(base, exponent);
  return castLike(apply("pow", {cast(base, type), cast(exponent, type)}), base);
}

Tensor import::buildDivision(Node &node) {
  std::string name = node.type == "Mod" && node.getInt("fmod", 0)
                         ? "rem"
                         : llvm::convertToSnakeFromCamelCase(node.type);
  if (!node.checkLength("the list of inputs", node.inputs.size(), 2))
    return node.builder;
  return divide(name, node.input(0), node.input(1));
}

static Tensor buildBitShift(Node &node) {
  bool isLeft = node.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return applyToInputs(isLeft ? "shift_left" : "shift_right", node);
}

/// `Max`, `Min`, `Sum` and `Mean` take any number of inputs.
static Tensor buildVariadic(Node &node) {
  bool isSum = node.type == "Sum" || node.type == "Mean";
  Tensor result = node.input(0);
  for (Tensor next : llvm::drop_begin(node.inputs))
    result = isSum ? widen(result) + widen(next)
                   : apply(node.type.lower(), {result, next});
  if (node.type == "Mean")
    result = result / double(node.inputs.size());
  return castLike(result, node.input(0));
}

static Tensor buildDropout(Node &node) {
  if (node.input(2) && node.readInt(2) &&
      (!node.input(1) || node.readFloat(1) != 0))
    return node.fail("unsupported in training mode, which is random");
  Type maskType = node.opset < 10 ? node.input(0).getElementType()
                                  : node.builder.getI1Type();
  node.setOutput(1, broadcast(node.builder.scalar(Expr(1), maskType),
                              node.input(0).getShape()));
  return node.input(0);
}

ArrayRef<Operator> import::getElementwiseOperators() {
  static const std::vector<Operator> table = [] {
    // `saturate` and `round_mode` concern only types that are unsupported.
    std::vector<Operator> rows = {
        {"BitShift", buildBitShift, 2, "direction"},
        {"Cast",
         [](Node &node) { return cast(node.input(0), node.getType("to")); }, 1,
         "to saturate round_mode"},
        {"CastLike",
         [](Node &node) { return castLike(node.input(0), node.input(1)); }, 2,
         "saturate round_mode"},
        {"Celu", buildFormula<celu>, 1, "alpha"},
        {"Clip", buildClip, 1, "min max"},
        {"Dropout", buildDropout, 1, "ratio seed"},
        {"Div", buildDivision, 2},
        {"Elu", buildWithAlpha, 1, "alpha"},
        {"Gelu", buildGelu, 1, "approximate"},
        {"GreaterOrEqual",
         [](Node &node) { return applyToInputs("greater_equal", node); }, 2},
        {"HardSigmoid", buildFormula<hardSigmoid>, 1, "alpha beta"},
        {"Identity", [](Node &node) { return node.input(0); }},
        {"IsInf", buildIsInf, 1, "detect_negative detect_positive"},
        {"IsNaN", [](Node &node) { return applyToInputs("is_nan", node); }},
        {"LeakyRelu", buildWithAlpha, 1, "alpha"},
        {"LessOrEqual",
         [](Node &node) { return applyToInputs("less_equal", node); }, 2},
        {"Mod", buildDivision, 2, "fmod"},
        {"Pow", buildPow, 2},
        {"PRelu", buildPRelu, 2},
        {"Selu", buildFormula<selu>, 1, "alpha gamma"},
        {"Shrink", buildShrink, 1, "bias lambd"},
        {"Softsign", buildFormula<softsign>},
        {"Swish", buildSwish, 1, "alpha"},
        {"ThresholdedRelu", buildThresholdedRelu, 1, "alpha"},
        {"Where", buildNamesake, 3}};
    for (StringRef name :
         {"Abs",   "Acos",  "Acosh",      "Asin",  "Asinh",   "Atan",
          "Atanh", "Ceil",  "BitwiseNot", "Cos",   "Cosh",    "Erf",
          "Exp",   "Floor", "HardSwish",  "Log",   "Mish",    "Neg",
          "Not",   "Relu",  "Reciprocal", "Round", "Sigmoid", "Sign",
          "Sin",   "Sinh",  "Softplus",   "Sqrt",  "Tan",     "Tanh"})
      rows.push_back({name, buildNamesake});
    for (StringRef name :
         {"Add", "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal",
          "Greater", "Less", "Mul", "Or", "Sub", "Xor"})
      rows.push_back({name, buildNamesake, 2});
    for (StringRef name : {"Max", "Mean", "Min", "Sum"})
      rows.push_back({name, buildVariadic});
    return rows;
  }();
  return table;
}
