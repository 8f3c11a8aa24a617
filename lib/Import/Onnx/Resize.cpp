//===- Resize.cpp - ONNX's `Resize` and `Upsample` ------------------------===//
//
// One axis is resized at a time. Each position of the result has a coordinate
// in the input, and is the nearest element or a weighted sum of those around.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/ModelFile.h"
#include "Import/Onnx/Node.h"

#include <cmath>

using namespace hidet;
using namespace hidet::import;

namespace {
struct Axis {
  int64_t axis;
  Expr from, to;
  /// Absent if it is `to / from`.
  std::optional<double> scale;
  /// The part of the input that `tf_crop_and_resize` looks at, from 0 to 1.
  double start = 0, end = 1;
};

class Resizer {
public:
  explicit Resizer(Node &node);
  Tensor build();

private:
  SmallVector<Axis> readAxes();
  void applyScales(llvm::MutableArrayRef<Axis> axes, ArrayRef<double> scales);
  void applySizes(llvm::MutableArrayRef<Axis> axes, ArrayRef<Expr> sizes);
  Tensor number(const Element &value) {
    return node.builder.scalar(value, coordinateType);
  }
  bool alignsUnrounded(const Axis &axis) const;
  Tensor getCoordinates(const Axis &axis);
  Tensor read(Tensor x, const Axis &axis, Tensor positions);
  Tensor repeatElements(Tensor x, const Axis &axis);
  Tensor pickNearest(Tensor x, const Axis &axis, Tensor coordinates);
  Tensor weigh(Tensor distance);
  Tensor interpolate(Tensor x, const Axis &axis, Tensor coordinates);
  Tensor resize(Tensor x, const Axis &axis);

  Node &node;
  /// Before opset 11 there was no choice of coordinates or of rounding.
  bool isOld;
  StringRef mode, transform, rounding;
  /// Of the axis that is being resized.
  Type coordinateType;
};
} // namespace

Resizer::Resizer(Node &node)
    : node(node), isOld(node.opset < 11 || node.type == "Upsample"),
      mode(node.getChoice("mode", {"nearest", "linear", "cubic"})),
      transform(node.getChoice("coordinate_transformation_mode",
                               {isOld ? "asymmetric" : "half_pixel",
                                "half_pixel_symmetric", "pytorch_half_pixel",
                                "tf_half_pixel_for_nn", "align_corners",
                                "asymmetric", "tf_crop_and_resize"})),
      rounding(node.getChoice("nearest_mode",
                              {isOld ? "floor" : "round_prefer_floor",
                               "round_prefer_ceil", "floor", "ceil"})) {}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

void Resizer::applyScales(llvm::MutableArrayRef<Axis> axes,
                          ArrayRef<double> scales) {
  node.checkLength("scales", scales.size(), axes.size());
  for (auto [axis, scale] : llvm::zip(axes, scales)) {
    if (!(scale > 0 && scale < 0x1p20)) {
      node.fail("unsupported scale {0}; it must be positive and below 2^20",
                scale);
      return;
    }
    axis.scale = scale;
    // A symbolic dim can be multiplied only by a fraction of small integers.
    constexpr int64_t kUnit = 256;
    if (std::optional<Expr> factor = getExpr(scale * kUnit))
      axis.to = axis.from * *factor / kUnit;
    else // In f32, as 10 times the f32 nearest to 0.7 is meant to be 7.
      axis.to = getExpr(std::floor(float(scale) *
                                   float(node.requireConstant(
                                       axis.from, "a dim with such a scale"))))
                    .value_or(-1);
  }
}

void Resizer::applySizes(llvm::MutableArrayRef<Axis> axes,
                         ArrayRef<Expr> sizes) {
  node.checkLength("sizes", sizes.size(), axes.size());
  for (auto [axis, size] : llvm::zip(axes, sizes))
    axis.to = size;
  StringRef policy = node.getChoice("keep_aspect_ratio_policy",
                                    {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch" || axes.empty())
    return;
  auto get = [&](const Expr &dim) {
    return double(node.requireConstant(dim, "a dim whose ratio is kept"));
  };
  auto ratios = llvm::map_to_vector(
      axes, [&](const Axis &axis) { return get(axis.to) / get(axis.from); });
  double scale = policy == "not_larger" ? *llvm::min_element(ratios)
                                        : *llvm::max_element(ratios);
  for (Axis &axis : axes) {
    axis.scale = scale;
    axis.to = getExpr(std::round(scale * get(axis.from))).value_or(-1);
  }
}

SmallVector<Axis> Resizer::readAxes() {
  Tensor x = node.input(0);
  SmallVector<Axis> axes;
  for (int64_t axis : node.normalizeAxes(
           node.getInts("axes", getAxes(0, x.getRank())), x.getRank()))
    axes.push_back({axis, x.getDim(axis), x.getDim(axis)});
  if (Exprs sizes = node.readExprs(3); !sizes.empty())
    applySizes(axes, sizes);
  else
    applyScales(axes, node.has("scales") ? node.getFloats("scales")
                                         : node.readFloats(isOld ? 1 : 2));
  if (transform != "tf_crop_and_resize")
    return axes;
  SmallVector<double> region = node.readFloats(1);
  if (node.checkLength("roi", region.size(), 2 * axes.size())) {
    for (auto [position, axis] : llvm::enumerate(axes)) {
      axis.start = region[position];
      axis.end = region[position + axes.size()];
    }
  }
  return axes;
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

/// `align_corners` puts the last element of the result on that of the input, in
/// ONNX's text, in onnxruntime and in PyTorch. But ONNX's own cases that shrink
/// take the length of the result before it is rounded down, and so must a file
/// that is not known to mean otherwise.
bool Resizer::alignsUnrounded(const Axis &axis) const {
  const proto::Model &model = node.file.getModel();
  return axis.scale.value_or(1) < 1 && model.graph &&
         model.producer != "pytorch";
}

Tensor Resizer::getCoordinates(const Axis &axis) {
  // Beyond this, an f32 cannot tell a position from the middle between two.
  constexpr int64_t kLongestInF32 = 1 << 23;
  Expr longest = max(axis.from, axis.to);
  bool isWide = node.input(0).getElementType().isF64() ||
                node.builder.getDims().isAtMost(kLongestInF32, longest);
  coordinateType =
      isWide ? node.builder.getF64Type() : node.builder.getF32Type();
  node.builder.getDims().require(
      (isWide ? INT32_MAX : kLongestInF32) - longest,
      "unsupported sizes: a resized dim is too long");
  Tensor i = iota(node.builder, axis.to, coordinateType);
  Tensor from = number(axis.from), last = number(axis.from - 1);
  // With a scale, the length of the result is taken before it is rounded.
  Tensor length = axis.scale ? from * *axis.scale : number(axis.to);
  auto unscale = [&](Tensor x) {
    return axis.scale ? x / *axis.scale : x * from / length;
  };
  if (transform == "asymmetric")
    return unscale(i);
  if (transform == "tf_half_pixel_for_nn")
    return unscale(i + 0.5);
  Tensor steps = number(axis.to - 1);
  if (transform == "align_corners") {
    steps = alignsUnrounded(axis) ? length - 1 : steps;
    return where(steps > 0, i * last / steps, 0);
  }
  if (transform == "tf_crop_and_resize") {
    Tensor extent = last * (axis.end - axis.start);
    return where(steps > 0, i * extent / steps, extent / 2) + last * axis.start;
  }
  Tensor centered = unscale(i + 0.5) - 0.5;
  if (transform == "pytorch_half_pixel")
    return where(steps > 0, centered, 0);
  if (transform == "half_pixel_symmetric")
    return centered + from / 2 * (1 - number(axis.to) / length);
  return centered;
}

/// The edge goes on for ever.
Tensor Resizer::read(Tensor x, const Axis &axis, Tensor positions) {
  Tensor indices = cast(positions, node.builder.getI32Type());
  return gather(x,
                apply("min", {apply("max", {indices, 0}),
                              scalarLike(indices, axis.from - 1)}),
                axis.axis);
}

/// The usual upsampling is a view. Null if this is another.
Tensor Resizer::repeatElements(Tensor x, const Axis &axis) {
  Expr factor = axis.to / axis.from;
  bool repeats =
      transform == "asymmetric"
          ? rounding == "floor"
          : transform.ends_with("half_pixel") && rounding.starts_with("round");
  if (mode == "nearest" && repeats && factor.getConstant() &&
      factor * axis.from == axis.to &&
      (!axis.scale || getExpr(*axis.scale) == factor))
    return repeat(x, axis.axis, factor);
  return node.builder;
}

Tensor Resizer::pickNearest(Tensor x, const Axis &axis, Tensor coordinates) {
  if (rounding == "round_prefer_floor")
    return read(x, axis, apply("ceil", {coordinates - 0.5}));
  if (rounding == "round_prefer_ceil")
    return read(x, axis, apply("floor", {coordinates + 0.5}));
  // The old operator rounded up when it shrank.
  bool roundsUp = rounding == "ceil" || (isOld && axis.scale < 1);
  return read(x, axis, apply(roundsUp ? "ceil" : "floor", {coordinates}));
}

/// The triangle, or Keys' cubic.
Tensor Resizer::weigh(Tensor distance) {
  if (mode == "linear")
    return apply("max", {1 - distance, 0});
  double a = node.getFloat("cubic_coeff_a", -0.75);
  Tensor near = ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  Tensor far = a * (distance - 1) * (distance - 2) * (distance - 2);
  return where(distance <= 1, near, where(distance < 2, far, 0));
}

Tensor Resizer::interpolate(Tensor x, const Axis &axis, Tensor coordinates) {
  // Against aliasing, the filter widens as the picture shrinks.
  double narrowing = 1;
  if (node.getInt("antialias", 0)) {
    auto get = [&](const Expr &dim) {
      return double(node.requireConstant(dim, "an antialiased dim"));
    };
    narrowing =
        std::min(axis.scale ? *axis.scale : get(axis.to) / get(axis.from), 1.0);
  }
  double support = std::ceil((mode == "linear" ? 1 : 2) / narrowing);
  constexpr double kMaxSupport = 128;
  if (!(support <= kMaxSupport))
    return node.fail("unsupported antialiasing of over {0} taps",
                     int(2 * kMaxSupport));

  bool excludesOutside = node.getInt("exclude_outside", 0);
  auto align = [&](Tensor weights) {
    return alignTo(castLike(weights, x), axis.axis, x.getRank());
  };
  Tensor base = apply("floor", {coordinates}), sum = node.builder, total = sum;
  for (int tap = 1 - int(support); tap <= int(support); ++tap) {
    Tensor positions = base + tap;
    Tensor weights = weigh(apply("abs", {positions - coordinates}) * narrowing);
    if (excludesOutside)
      weights =
          where((positions >= 0) & (positions < number(axis.from)), weights, 0);
    Tensor term = read(x, axis, positions) * align(weights);
    sum = sum ? sum + term : term;
    total = total ? total + weights : weights;
  }
  if (!excludesOutside && narrowing == 1)
    return sum;
  return sum / align(where(apply("equal", {total, 0}), 1, total));
}

Tensor Resizer::resize(Tensor x, const Axis &axis) {
  if (axis.from == axis.to && axis.scale.value_or(1) == 1 && axis.start == 0 &&
      axis.end == 1)
    return x;
  if (Tensor repeated = repeatElements(x, axis))
    return repeated;
  Tensor coordinates = getCoordinates(axis);
  x = mode == "nearest" ? pickNearest(x, axis, coordinates)
                        : interpolate(x, axis, coordinates);
  if (transform != "tf_crop_and_resize")
    return x;
  Tensor isOutside = (coordinates < 0) | (coordinates > number(axis.from - 1));
  return where(alignTo(isOutside, axis.axis, x.getRank()),
               node.getFloat("extrapolation_value", 0), x);
}

Tensor Resizer::build() {
  Tensor input = node.input(0);
  Tensor x = mode == "nearest" ? input : toFloat(input);
  for (const Axis &axis : readAxes())
    x = resize(x, axis);
  return castLike(x.isFloat() && !input.isFloat() ? apply("round", {x}) : x,
                  input);
}

ArrayRef<Operator> import::getResizeOperators() {
  constexpr auto kBuild = [](Node &node) { return Resizer(node).build(); };
  static constexpr Operator kRows[] = {
      {"Resize", kBuild, 1,
       "antialias axes coordinate_transformation_mode cubic_coeff_a "
       "exclude_outside extrapolation_value keep_aspect_ratio_policy mode "
       "nearest_mode"},
      {"Upsample", kBuild, 1, "mode scales"}};
  return kRows;
}
