//===- Resize.cpp - ONNX's `Resize` and `Upsample` ------------------------===//
//
// Each position of the result has a coordinate in the input, at which
// `hgraph.sample` reads. A filter that this op lacks is a sum of its taps,
// along one axis at a time.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/ModelFile.h"
#include "Import/Onnx/Sampling.h"

#include <cmath>

using namespace hidet;
using namespace hidet::import;

namespace {
struct Axis {
  int64_t axis;
  Expr from, to;
  /// Both are absent if it is `to / from`. The second is a scalar of a run.
  std::optional<double> scale;
  std::optional<Tensor> scaleInRun;
  /// The part of the input that `tf_crop_and_resize` looks at, from 0 to 1.
  /// It is a number, unless only a run knows it.
  Operand start = 0, end = 1;
};

class Resizer {
public:
  explicit Resizer(Node &node);
  Tensor build();

private:
  SmallVector<Axis> readAxes();
  void applyScales(llvm::MutableArrayRef<Axis> axes, size_t position);
  void applyScale(Axis &axis, double scale);
  void defineLengths(llvm::MutableArrayRef<Axis> axes, double bias);
  void keepRatioInRun(llvm::MutableArrayRef<Axis> axes, StringRef choice);
  void applySizes(llvm::MutableArrayRef<Axis> axes, ArrayRef<Expr> sizes);
  Tensor number(const Element &value) {
    return node.builder.scalar(value, coordinateType);
  }
  Tensor getScale(const Axis &axis);
  Tensor ifShrinks(const Axis &axis, llvm::function_ref<Tensor(bool)> formula);
  bool alignsUnrounded() const;
  Tensor getCoordinates(const Axis &axis);
  Tensor repeatElements(Tensor x, const Axis &axis);
  Tensor round(const Axis &axis, Tensor coordinates);
  Tensor weigh(Tensor distance);
  Tensor interpolate(Tensor x, const Axis &axis, Tensor coordinates);
  bool hasOwnFilter(const Axis &axis);
  Tensor resize(Tensor x, ArrayRef<Axis> axes);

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

/// Sets the length of each axis whose scale only a run knows. It is computed in
/// f32, as 10 times the f32 nearest to 0.7 is meant to be 7.
void Resizer::defineLengths(llvm::MutableArrayRef<Axis> axes, double bias) {
  auto open = llvm::make_filter_range(
      axes, [](const Axis &axis) { return axis.scaleInRun.has_value(); });
  SmallVector<Tensor> lengths;
  for (Axis &axis : open) {
    Tensor scale = *axis.scaleInRun;
    Tensor length = scalarLike(scale, axis.from) * scale + bias;
    lengths.push_back(where(scale > 0, apply("floor", {length}), -1));
  }
  for (auto [axis, length] : llvm::zip(open, defineSizes(lengths, node.type)))
    axis.to = length;
}

void Resizer::applyScale(Axis &axis, double scale) {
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
  else if (std::optional<int64_t> from = node.builder.tryConstant(axis.from))
    axis.to = getExpr(std::floor(float(scale) * float(*from))).value_or(-1);
  else
    axis.scaleInRun = node.builder.scalar(scale, node.builder.getF32Type());
}

void Resizer::applyScales(llvm::MutableArrayRef<Axis> axes, size_t position) {
  SomeElements scales;
  if (node.has("scales"))
    llvm::append_range(scales, node.getFloats("scales"));
  else
    scales = node.tryRead(position);
  if (!node.checkLength("scales", scales.size(), axes.size()))
    return;
  for (auto [entry, axis, scale] : llvm::enumerate(axes, scales)) {
    if (scale && getReal(*scale))
      applyScale(axis, *getReal(*scale));
    else
      axis.scaleInRun =
          cast(node.pick(position, int64_t(entry)), node.builder.getF32Type());
  }
  defineLengths(axes, 0);
}

/// All axes take the `choice`, "min" or "max", of their ratios.
void Resizer::keepRatioInRun(llvm::MutableArrayRef<Axis> axes,
                             StringRef choice) {
  Type f32 = node.builder.getF32Type();
  Tensor scale = node.builder;
  for (const Axis &axis : axes) {
    Tensor ratio =
        node.builder.scalar(axis.to, f32) / node.builder.scalar(axis.from, f32);
    scale = scale ? apply(choice, {scale, ratio}) : ratio;
  }
  for (Axis &axis : axes)
    axis.scaleInRun = scale;
  defineLengths(axes, 0.5);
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
  if (!llvm::all_of(axes, [&](const Axis &axis) {
        return node.builder.tryConstant(axis.to) &&
               node.builder.tryConstant(axis.from);
      }))
    return keepRatioInRun(axes, policy == "not_larger" ? "min" : "max");
  auto get = [](const Expr &dim) { return double(dim.getConstantTerm()); };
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
  if (Exprs sizes = node.readSizes(3); !sizes.empty())
    applySizes(axes, sizes);
  else
    applyScales(axes, isOld ? 1 : 2);
  if (transform != "tf_crop_and_resize")
    return axes;
  SomeElements region = node.tryRead(1);
  auto get = [&](size_t entry) {
    std::optional<double> known =
        region[entry] ? getReal(*region[entry]) : std::nullopt;
    return known ? Operand(*known) : node.pick(1, int64_t(entry));
  };
  if (node.checkLength("roi", region.size(), 2 * axes.size())) {
    for (auto [position, axis] : llvm::enumerate(axes)) {
      axis.start = get(position);
      axis.end = get(position + axes.size());
    }
  }
  return axes;
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

/// Null if it is `to / from`.
Tensor Resizer::getScale(const Axis &axis) {
  if (axis.scaleInRun)
    return cast(*axis.scaleInRun, coordinateType);
  return axis.scale ? number(*axis.scale) : node.builder;
}

/// Tells `formula` whether there is a scale below 1.
Tensor Resizer::ifShrinks(const Axis &axis,
                          llvm::function_ref<Tensor(bool)> formula) {
  if (!axis.scaleInRun)
    return formula(axis.scale.value_or(1) < 1);
  Tensor smaller = formula(true), larger = formula(false);
  return where(*axis.scaleInRun < 1, smaller, larger);
}

/// `align_corners` puts the last element of the result on that of the input, in
/// ONNX's text, in onnxruntime and in PyTorch. But ONNX's own cases that shrink
/// take the length of the result before it is rounded down, and so must a file
/// that is not known to mean otherwise.
bool Resizer::alignsUnrounded() const {
  const proto::Model &model = node.file.getModel();
  return model.graph && model.producer != "pytorch";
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
  bool hasScale = axis.scale || axis.scaleInRun;
  Tensor length = hasScale ? from * getScale(axis) : number(axis.to);
  auto unscale = [&](Tensor x) {
    return hasScale ? x / getScale(axis) : x * from / length;
  };
  if (transform == "asymmetric")
    return unscale(i);
  if (transform == "tf_half_pixel_for_nn")
    return unscale(i + 0.5);
  Tensor steps = number(axis.to - 1);
  if (transform == "align_corners") {
    steps = ifShrinks(axis, [&](bool shrinks) {
      return shrinks && alignsUnrounded() ? length - 1 : steps;
    });
    return where(steps > 0, i * last / steps, 0);
  }
  if (transform == "tf_crop_and_resize") {
    auto get = [&](const Operand &bound) {
      return bound.tensor ? cast(*bound.tensor, coordinateType)
                          : number(bound.number);
    };
    Tensor extent = last * (axis.start.tensor || axis.end.tensor
                                ? get(axis.end) - get(axis.start)
                                : number(axis.end.number - axis.start.number));
    return where(steps > 0, i * extent / steps, extent / 2) +
           last * get(axis.start);
  }
  Tensor centered = unscale(i + 0.5) - 0.5;
  if (transform == "pytorch_half_pixel")
    return where(steps > 0, centered, 0);
  if (transform == "half_pixel_symmetric")
    return centered + from / 2 * (1 - number(axis.to) / length);
  return centered;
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

Tensor Resizer::round(const Axis &axis, Tensor coordinates) {
  if (rounding == "round_prefer_floor")
    return apply("ceil", {coordinates - 0.5});
  if (rounding == "round_prefer_ceil")
    return coordinates + 0.5;
  // The old operator rounded up when it shrank.
  return ifShrinks(axis, [&](bool shrinks) {
    bool roundsUp = rounding == "ceil" || (isOld && shrinks);
    return roundsUp ? apply("ceil", {coordinates}) : coordinates;
  });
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
    Tensor term = sample(x, positions, axis.axis, Interpolation::Nearest) *
                  align(weights);
    sum = sum ? sum + term : term;
    total = total ? total + weights : weights;
  }
  if (!excludesOutside && narrowing == 1)
    return sum;
  return sum / align(where(apply("equal", {total, 0}), 1, total));
}

bool Resizer::hasOwnFilter(const Axis &axis) {
  bool grows =
      axis.scale ? *axis.scale >= 1 : (axis.to - axis.from).isNonNegative();
  return mode != "nearest" && (node.getInt("exclude_outside", 0) ||
                               (node.getInt("antialias", 0) && !grows));
}

Tensor Resizer::resize(Tensor x, ArrayRef<Axis> axes) {
  SmallVector<Tensor> coordinates, strays;
  Ints sampled;
  for (const Axis &axis : axes) {
    Tensor at = getCoordinates(axis);
    if (transform == "tf_crop_and_resize")
      strays.push_back(alignTo((at < 0) | (at > number(axis.from - 1)),
                               axis.axis, x.getRank()));
    if (hasOwnFilter(axis)) {
      x = interpolate(widen(x), axis, at);
    } else {
      coordinates.push_back(mode == "nearest" ? round(axis, at) : at);
      sampled.push_back(axis.axis);
    }
  }
  if (!sampled.empty())
    x = sample(
        x, coordinates, sampled,
        graph::symbolizeInterpolation(mode).value_or(Interpolation::Nearest),
        Outside::Edge, node.getFloat("cubic_coeff_a", -0.75));
  for (Tensor isOutside : strays)
    x = where(isOutside, node.getFloat("extrapolation_value", 0), x);
  return x;
}

Tensor Resizer::build() {
  constexpr size_t kMaxAxes = 3;
  Tensor input = node.input(0);
  Tensor x = mode == "nearest" || input.isFloat() ? input : toFloat(input);
  SmallVector<Axis> axes;
  for (const Axis &axis : readAxes()) {
    if (axis.scaleInRun && node.getInt("antialias", 0))
      return node.fail(
          "unsupported antialiasing by a scale that is no constant");
    if (axis.from == axis.to && axis.scale.value_or(1) == 1 &&
        !axis.start.tensor && !axis.end.tensor && axis.start.number == 0 &&
        axis.end.number == 1)
      continue;
    if (Tensor repeated = repeatElements(x, axis))
      x = repeated;
    else
      axes.push_back(axis);
  }
  if (axes.size() > kMaxAxes)
    x = widen(x);
  for (ArrayRef<Axis> rest = axes; !rest.empty();
       rest = rest.drop_front(std::min(rest.size(), kMaxAxes)))
    x = resize(x, rest.take_front(kMaxAxes));
  return castLike(x.isFloat() && !input.isFloat() ? apply("round", {x}) : x,
                  input);
}

ArrayRef<Operator> import::getResizeOperators() {
  constexpr auto kBuild = [](Node &node) { return Resizer(node).build(); };
  static constexpr Operator kRows[] = {
      {"GridSample", buildGridSample, 2, "align_corners mode padding_mode"},
      {"Resize", kBuild, 1,
       "antialias axes coordinate_transformation_mode cubic_coeff_a "
       "exclude_outside extrapolation_value keep_aspect_ratio_policy mode "
       "nearest_mode"},
      {"Upsample", kBuild, 1, "mode scales"}};
  return kRows;
}
