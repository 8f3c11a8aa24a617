//===- Norms.cpp - ONNX's normalizations ----------------------------------===//
//
// Statistics are in f32 or wider, whatever `stash_type` asks for.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/Node.h"

using namespace hidet;
using namespace hidet::import;

static double getEpsilon(Node &node) { return node.getFloat("epsilon", 1e-5F); }

/// `hgraph.<name>` over the axes from `axis` on. `bias` may be null.
static Tensor normalize(Node &node, StringRef name, Tensor x, Tensor scale,
                        Tensor bias, int64_t axis) {
  GraphBuilder &builder = node.builder;
  SmallVector<Tensor> operands = {x, scale};
  if (bias)
    operands.push_back(bias);
  Exprs shape = x.getShape();
  for (Tensor operand : operands)
    shape = builder.broadcastShapes(shape, operand.getShape());
  for (Tensor &operand : operands)
    operand = stretch(operand, shape);
  return builder.build(
      name, operands,
      {{"axis", builder.getI64IntegerAttr(axis)},
       {"epsilon", builder.getF64FloatAttr(getEpsilon(node))}});
}

static Tensor buildLayerNorm(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.getAxis(-1, x.getRank());
  Type stash = node.getType("stash_type", node.builder.getF32Type());
  auto measure = [&](ReduceKind kind) {
    return reduce(kind, widen(x), getAxes(axis, x.getRank()),
                  /*keepDims=*/true);
  };
  if (node.wantsOutput(1))
    node.setOutput(1, cast(measure(ReduceKind::Mean), stash));
  if (node.wantsOutput(2))
    node.setOutput(2, cast(apply("rsqrt", {measure(ReduceKind::Variance) +
                                           getEpsilon(node)}),
                           stash));
  return normalize(node, "layer_norm", x, node.input(1), node.input(2), axis);
}

static Tensor buildRmsNorm(Node &node) {
  Tensor x = node.input(0), scale = node.input(1);
  // The result has the type of the scale, which may be the wider one.
  if (x.getElementType() != scale.getElementType())
    x = widen(x);
  return castLike(normalize(node, "rms_norm", x, scale, node.builder,
                            node.getAxis(-1, x.getRank())),
                  scale);
}

/// Input `position`, which has one element for each channel of the first.
static Tensor getPerChannel(Node &node, size_t position) {
  Tensor x = node.input(0);
  return alignTo(requireShape(node.input(position), x.getDim(1)), 1,
                 x.getRank());
}

static Tensor buildInstanceNorm(Node &node) {
  node.checkRank(0, 3);
  return normalize(node, "layer_norm", node.input(0), getPerChannel(node, 1),
                   getPerChannel(node, 2), 2);
}

static Tensor buildGroupNorm(Node &node) {
  Tensor x = node.input(0);
  int64_t groups = node.getInt("num_groups");
  node.checkRank(0, 2);
  Tensor grouped = reshapeAxes(x, 1, 1, {groups, x.getDim(1) / groups});
  // Before opset 21, a group had one scale and one bias.
  auto getFactor = [&](size_t position) {
    Expr each = node.opset < 21 ? 1 : grouped.getDim(2);
    return alignTo(reshape(node.input(position), {groups, each}), 1,
                   grouped.getRank());
  };
  return reshape(
      normalize(node, "layer_norm", grouped, getFactor(1), getFactor(2), 2),
      x.getShape());
}

static Tensor buildBatchNorm(Node &node) {
  Tensor x = node.input(0), wide = widen(x);
  node.checkRank(0, 2);
  // Some exporters write `spatial` 0, and still one value for each channel.
  auto get = [&](size_t position) {
    Tensor values = node.input(position);
    if (node.getInt("spatial", 1) || values.getRank() == 1 || node.hasFailed())
      return castLike(getPerChannel(node, position), wide);
    return castLike(
        requireShape(values, ArrayRef<Expr>(x.getShape()).drop_front()), wide);
  };
  SmallVector<Tensor> statistics = {get(3), get(4)};
  if (node.getInt("training_mode", 0)) {
    Ints axes = getAxes(0, x.getRank());
    llvm::erase(axes, 1);
    double momentum = node.getFloat("momentum", 0.9F);
    for (auto [position, running] : llvm::enumerate(statistics)) {
      ReduceKind kind = position == 0 ? ReduceKind::Mean : ReduceKind::Variance;
      Tensor current = alignTo(reduce(kind, wide, axes), 1, x.getRank());
      Tensor updated = running * momentum + current * (1 - momentum);
      node.setOutput(position + 1,
                     castLike(reshape(updated, x.getDim(1)), node.input(3)));
      running = current;
    }
  }
  // In this form, all but one product and one sum depend only on weights.
  Tensor scale = get(1) / apply("sqrt", {statistics[1] + getEpsilon(node)});
  Tensor shift = get(2) - statistics[0] * scale;
  return castLike(wide * scale + shift, x);
}

static Tensor buildLpNorm(Node &node) {
  Tensor x = widen(node.input(0));
  int64_t axis = node.getAxis(-1, x.getRank()), p = node.getInt("p", 2);
  if (p != 1 && p != 2)
    return node.fail("unsupported p {0}; it must be 1 or 2", p);
  Tensor norm =
      reduce(ReduceKind::Sum, p == 1 ? apply("abs", {x}) : x * x, axis,
             /*keepDims=*/true);
  if (p == 2)
    norm = apply("sqrt", {norm});
  return castLike(where(apply("equal", {norm, 0}), 0, x / norm), node.input(0));
}

static Tensor buildMeanVarianceNorm(Node &node) {
  Tensor x = widen(node.input(0));
  Ints axes = node.normalizeAxes(node.getInts("axes", {0, 2, 3}), x.getRank());
  if (axes.empty())
    axes = getAxes(0, x.getRank());
  Tensor mean = reduce(ReduceKind::Mean, x, axes, /*keepDims=*/true);
  Tensor variance = reduce(ReduceKind::Variance, x, axes, /*keepDims=*/true);
  return castLike((x - mean) / (apply("sqrt", {variance}) + 1e-9),
                  node.input(0));
}

ArrayRef<Operator> import::getNormOperators() {
  static constexpr Operator kRows[] = {
      {"BatchNormalization", buildBatchNorm, 5,
       "epsilon momentum spatial training_mode"},
      {"GroupNormalization", buildGroupNorm, 3,
       "epsilon num_groups stash_type"},
      {"InstanceNormalization", buildInstanceNorm, 3, "epsilon"},
      {"LayerNormalization", buildLayerNorm, 2, "axis epsilon stash_type"},
      {"LpNormalization", buildLpNorm, 1, "axis p"},
      {"MeanVarianceNormalization", buildMeanVarianceNorm, 1, "axes"},
      {"RMSNormalization", buildRmsNorm, 2, "axis epsilon stash_type"}};
  return kRows;
}
