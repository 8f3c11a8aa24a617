//===- Sampling.cpp - Reading a tensor at real coordinates ----------------===//

#include "Import/Onnx/Sampling.h"

using namespace hidet;
using namespace hidet::import;

Tensor import::sample(Tensor x, ArrayRef<Tensor> coordinates,
                      ArrayRef<int64_t> axes, Interpolation interpolation,
                      Outside outside, double slope) {
  GraphBuilder &builder = x.getBuilder();
  SmallVector<Tensor> operands = {x};
  for (auto [each, axis] : llvm::zip(coordinates, axes))
    operands.push_back(each.getRank() == 1
                           ? reshapeAxes(alignTo(each, axis, x.getRank()), 0, 0,
                                         Exprs(axis, 1))
                           : each);
  return builder.build(
      "sample", operands,
      {{"interpolation", builder.getI32IntegerAttr(int32_t(interpolation))},
       {"axes", builder.getDenseI64ArrayAttr(axes)},
       {"outside", builder.getI32IntegerAttr(int32_t(outside))},
       {"slope", builder.getF64FloatAttr(slope)}});
}

static Interpolation getInterpolation(Node &node) {
  StringRef mode = node.getChoice(
      "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  mode.consume_front("bi");
  return graph::symbolizeInterpolation(mode).value_or(Interpolation::Linear);
}

Tensor import::buildSample(Node &node) {
  Tensor x = node.input(0);
  Ints axes = node.normalizeAxes(node.getInts("axes"), x.getRank());
  if (!node.checkLength("axes", axes.size(), node.inputs.size() - 1) ||
      node.hasFailed())
    return node.builder;
  return sample(x, ArrayRef(node.inputs).drop_front(), axes,
                getInterpolation(node));
}

/// Folds `x` into the range from `low` on that is `span` long.
static Tensor reflect(Tensor x, double low, Tensor span) {
  Tensor period = span * 2;
  Tensor within = apply("rem", {apply("abs", {x - low}), period});
  return where(span > 0, apply("min", {within, period - within}) + low, 0);
}

Tensor import::buildGridSample(Node &node) {
  Tensor input = node.input(0), grid = widen(node.input(1));
  Interpolation interpolation = getInterpolation(node);
  StringRef padding =
      node.getChoice("padding_mode", {"zeros", "border", "reflection"});
  bool aligns = node.getInt("align_corners", 0);
  int64_t rank = input.getRank();
  if (!node.checkRank(0, 3, 5) || !node.checkRank(1, rank, rank))
    return node.builder;
  grid = requireDim(requireDim(grid, 0, input.getDim(0), "batch sizes"),
                    rank - 1, rank - 2, "numbers of spatial dims");

  // A cubic moves each of its taps inside, and the others their coordinate.
  bool movesTaps = interpolation == Interpolation::Cubic;
  Outside outside = padding == "zeros" ? Outside::Zeros : Outside::Edge;
  if (movesTaps && padding == "reflection")
    outside = aligns ? Outside::Reflect : Outside::Symmetric;
  Ints axes = getAxes(2, rank);
  SmallVector<Tensor> coordinates;
  for (int64_t axis : axes) {
    // The grid lists the last axis first, from -1 to 1.
    Tensor unit = slice(grid, rank - 1, rank - 1 - axis, 1) + 1;
    unit = unsqueeze(reshapeAxes(unit, rank - 1, 1, {}), 1);
    Tensor last = scalarLike(grid, input.getDim(axis) - 1);
    Tensor at = aligns ? unit * 0.5 * last : (unit * (last + 1) - 1) * 0.5;
    if (!movesTaps && padding == "reflection")
      at = aligns ? reflect(at, 0, last) : reflect(at, -0.5, last + 1);
    if (!movesTaps && padding != "zeros")
      at = where(at > 0, apply("min", {at, last}), 0);
    coordinates.push_back(
        interpolation == Interpolation::Nearest ? apply("round", {at}) : at);
  }
  bool isMoved = interpolation == Interpolation::Nearest || input.isFloat();
  return castLike(sample(isMoved ? input : toFloat(input), coordinates, axes,
                         interpolation, outside),
                  input);
}
