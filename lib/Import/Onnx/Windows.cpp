//===- Windows.cpp - ONNX's convolutions and pools ------------------------===//
//
// ONNX puts the channels before the spatial dims, and hgraph after them. The
// transposes that this leaves between layers cancel in a later pass.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/Node.h"

using namespace hidet;
using namespace hidet::import;

static Tensor toChannelsLast(Tensor x) {
  return moveAxis(x, 1, x.getRank() - 1);
}
static Tensor toChannelsFirst(Tensor x) {
  return moveAxis(x, x.getRank() - 1, 1);
}

namespace {
/// How a window moves over the spatial dims of the first input.
struct Window {
  Window(Node &node, ArrayRef<Expr> taps);

  /// Splits `total` among both ends of an axis. A negative one crops the end,
  /// which leaves no clamp in the size of the result.
  void center(size_t axis, const Expr &total, bool mayCrop) {
    Expr added = mayCrop ? max(total, 0) : total;
    before[axis] = extraGoesLast ? added / 2 : added - added / 2;
    after[axis] = total - before[axis];
  }
  /// For `auto_pad` `SAME_*`: the result has `ceil(size / stride)`.
  void padToSame();
  /// The same for a transposed convolution, and its output padding and shape.
  void padTransposed(Node &node);
  Tensor build(StringRef name, ArrayRef<Tensor> operands,
               SmallVector<mlir::NamedAttribute> attributes) const;

  Exprs sizes, spans, before, after;
  Ints strides, dilations;
  StringRef autoPad;
  bool extraGoesLast = autoPad == "SAME_UPPER";
};
} // namespace

Window::Window(Node &node, ArrayRef<Expr> taps)
    : strides(node.getSizes("strides", taps.size(), 1)),
      dilations(node.getSizes("dilations", taps.size(), 1)),
      autoPad(node.getChoice("auto_pad",
                             {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  Ints pads = node.getSizes("pads", 2 * taps.size(), 0);
  bool isExplicit = autoPad == "NOTSET";
  for (auto [axis, count] : llvm::enumerate(taps)) {
    sizes.push_back(node.input(0).getDim(int64_t(axis) + 2));
    spans.push_back((count - 1) * dilations[axis] + 1);
    before.push_back(isExplicit ? pads[axis] : 0);
    after.push_back(isExplicit ? pads[axis + taps.size()] : 0);
  }
}

void Window::padToSame() {
  if (!autoPad.starts_with("SAME"))
    return;
  for (auto [axis, size, span, stride] :
       llvm::enumerate(sizes, spans, strides)) {
    if (span != 1)
      center(axis, (ceilDiv(size, stride) - 1) * stride + span - size,
             /*mayCrop=*/!(span - stride).isNonNegative());
  }
}

void Window::padTransposed(Node &node) {
  Ints extras = node.getSizes("output_padding", sizes.size(), 0);
  Ints shape = node.getInts("output_shape");
  // Some exporters list the batch and the channels too.
  if (shape.size() == sizes.size() + 2)
    shape.erase(shape.begin(), shape.begin() + 2);
  if (!shape.empty() &&
      !node.checkLength("output_shape", shape.size(), sizes.size()))
    return;
  for (auto [axis, size, span, stride] :
       llvm::enumerate(sizes, spans, strides)) {
    if (!shape.empty() || autoPad.starts_with("SAME")) {
      Expr total = (size - 1) * stride + span + extras[axis] -
                   (shape.empty() ? size * stride : shape[axis]);
      center(axis, total, /*mayCrop=*/true);
    }
    after[axis] = after[axis] - extras[axis];
  }
}

/// Takes and gives channels first.
Tensor Window::build(StringRef name, ArrayRef<Tensor> operands,
                     SmallVector<mlir::NamedAttribute> attributes) const {
  GraphBuilder &builder = operands.front().getBuilder();
  attributes.append({{"strides", builder.getDenseI64ArrayAttr(strides)},
                     {"dilations", builder.getDenseI64ArrayAttr(dilations)},
                     {"before", builder.getExprsAttr(before)},
                     {"after", builder.getExprsAttr(after)}});
  return toChannelsFirst(builder.build(
      name, llvm::map_to_vector(operands, toChannelsLast), attributes));
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

Tensor import::convolve(Node &node, Tensor x, Tensor weight, Sums sums) {
  GraphBuilder &builder = node.builder;
  int64_t groups = node.getInt("group", 1);
  if (groups < 1)
    node.fail("group is {0}, but must be positive", groups);
  if (weight.getRank() != x.getRank())
    node.fail("the weight has rank {0}, but the input {1}", weight.getRank(),
              x.getRank());
  if (!node.checkRank(0, 3))
    return builder;
  Exprs taps(llvm::drop_begin(weight.getShape(), 2));
  if (node.has("kernel_shape"))
    for (auto [size, dim] :
         llvm::zip(node.getSizes("kernel_shape", taps.size(), 1), taps))
      builder.equate(dim, size, "sizes of the kernel");
  for (const Expr &dim : taps)
    node.requireConstant(dim, "the size of the kernel");
  if (groups > 1)
    node.requireConstant(weight.getDim(0), "the channels of the groups");

  Window window(node, taps);
  bool isTransposed = node.type == "ConvTranspose";
  if (isTransposed) {
    window.padTransposed(node);
    // From `[channels, outputs / groups]` to `[outputs, channels / groups]`.
    weight = reshapeAxes(weight, 0, 1, {groups, weight.getDim(0) / groups});
    weight =
        reshapeAxes(moveAxis(weight, 2, 1), 0, 2, weight.getDim(2) * groups);
  } else {
    window.padToSame();
  }
  x = requireDim(x, 1, weight.getDim(1) * groups, "numbers of channels");
  return window.build("conv", {x, weight},
                      {{"groups", builder.getI64IntegerAttr(groups)},
                       {"transposed", builder.getBoolAttr(isTransposed)},
                       getWideAttr(x, sums)});
}

static Tensor buildConv(Node &node) {
  Tensor x = node.input(0), bias = node.input(2);
  if (!bias)
    return convolve(node, x, node.input(1));
  Tensor sums = toChannelsLast(convolve(node, x, node.input(1), Sums::Wide));
  return toChannelsFirst(
      castLike(sums + widen(requireShape(bias, sums.getDim(-1))), x));
}

//===----------------------------------------------------------------------===//
// Pools
//===----------------------------------------------------------------------===//

static Tensor pool(Node &node, ReduceKind kind, Tensor x) {
  GraphBuilder &builder = node.builder;
  if (!node.has("kernel_shape"))
    node.fail("the attribute 'kernel_shape' is missing");
  if (!node.checkRank(0, 3))
    return builder;
  Ints taps = node.getSizes("kernel_shape", node.input(0).getRank() - 2, 1);
  Window window(node, toExprs(taps));
  window.padToSame();
  bool roundsUp = node.getInt("ceil_mode", 0) && window.autoPad == "NOTSET";
  return window.build("pool", x,
                      {{"kind", builder.getI32IntegerAttr(int32_t(kind))},
                       {"window", builder.getDenseI64ArrayAttr(taps)},
                       {"ceil_mode", builder.getBoolAttr(roundsUp)},
                       {"count_padding", builder.getBoolAttr(node.getInt(
                                             "count_include_pad", 0))}});
}

/// Where the maxima are in the flattened input.
static Tensor findMaxima(Node &node) {
  Tensor x = node.input(0), within = pool(node, ReduceKind::ArgMax, x);
  if (!within)
    return within;
  Exprs sizes(llvm::drop_begin(x.getShape(), 2));
  auto number = [&](const Expr &value) { return scalarLike(within, value); };
  if (node.getInt("storage_order", 0)) {
    Tensor rest = std::exchange(within, number(0));
    for (const Expr &size : llvm::reverse(sizes)) {
      within = within * number(size) + apply("rem", {rest, number(size)});
      rest = rest / number(size);
    }
  }
  Tensor image = getPositions(x, 0) * number(x.getDim(1)) + getPositions(x, 1);
  return image * number(product(sizes)) + within;
}

static Tensor buildMaxPool(Node &node) {
  if (node.wantsOutput(1))
    node.setOutput(1, findMaxima(node));
  return pool(node, ReduceKind::Max, node.input(0));
}

/// `LpPool` and `GlobalLpPool`.
static Tensor buildLpPool(Node &node) {
  Tensor x = widen(node.input(0));
  double p = node.getFloat("p", 2);
  Tensor powers = apply("pow", {apply("abs", {x}), p});
  Tensor sums = node.type == "LpPool"
                    ? pool(node, ReduceKind::Sum, powers)
                    : reduce(ReduceKind::Sum, powers, getAxes(2, x.getRank()),
                             /*keepDims=*/true);
  return castLike(apply("pow", {sums, 1 / p}), node.input(0));
}

/// Its window moves over the channels.
static Tensor buildLrn(Node &node) {
  GraphBuilder &builder = node.builder;
  Tensor x = widen(node.input(0));
  int64_t size = node.getInt("size");
  if (!node.checkRank(0, 2))
    return builder;
  Expr area = product(ArrayRef<Expr>(x.getShape()).drop_front(2));
  Window window(node, {size});
  window.extraGoesLast = true;
  window.center(0, Expr(size) - 1, /*mayCrop=*/false);
  Tensor sums = window.build(
      "pool", toChannelsFirst(reshape(x * x, {x.getDim(0), x.getDim(1), area})),
      {{"kind", builder.getI32IntegerAttr(int32_t(ReduceKind::Sum))},
       {"window", builder.getDenseI64ArrayAttr(size)}});
  Tensor base = reshape(toChannelsLast(sums), x.getShape()) *
                    (node.getFloat("alpha", 1e-4F) / double(size)) +
                node.getFloat("bias", 1);
  return castLike(x / apply("pow", {base, node.getFloat("beta", 0.75)}),
                  node.input(0));
}

ArrayRef<Operator> import::getWindowOperators() {
  static constexpr Operator kRows[] = {
      {"AveragePool",
       [](Node &node) { return pool(node, ReduceKind::Mean, node.input(0)); },
       1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads "
       "strides"},
      {"Conv", buildConv, 2, kConvAttributes},
      {"ConvTranspose", buildConv, 2,
       "auto_pad dilations group kernel_shape output_padding output_shape pads "
       "strides"},
      {"GlobalLpPool", buildLpPool, 1, "p"},
      {"LpPool", buildLpPool, 1,
       "auto_pad ceil_mode dilations kernel_shape p pads strides"},
      {"LRN", buildLrn, 1, "alpha beta bias size"},
      {"MaxPool", buildMaxPool, 1,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"}};
  return kRows;
}
