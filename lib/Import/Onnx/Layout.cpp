//===- Layout.cpp - ONNX's operators on shapes ----------------------------===//

#include "Import/Onnx/Node.h"

#include <cmath>

using namespace hidet;
using namespace hidet::import;

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

template <typename As, typename List>
static Tensor makeList(GraphBuilder &builder, const List &list, Type element) {
  Elements elements;
  for (const auto &entry : list)
    elements.push_back(As(entry));
  return builder.literal(elements, Expr(std::ssize(elements)), element);
}

static Tensor buildConstant(Node &node) {
  GraphBuilder &builder = node.builder;
  Type i64 = builder.getI64Type(), f32 = builder.getF32Type();
  if (!node.checkLength("the list of attributes", node.attributes.size(), 1))
    return builder;
  if (node.has("value_int"))
    return builder.scalar(Expr(node.getInt("value_int")), i64);
  if (node.has("value_float"))
    return builder.scalar(node.getFloat("value_float", 0), f32);
  if (node.has("value_ints"))
    return makeList<Expr>(builder, node.getInts("value_ints"), i64);
  if (node.has("value_floats"))
    return makeList<double>(builder, node.getFloats("value_floats"), f32);
  return node.getTensor("value");
}

static Tensor buildConstantOfShape(Node &node) {
  Tensor value = node.has("value")
                     ? reshape(node.getTensor("value"), {})
                     : node.builder.scalar(0.0, node.builder.getF32Type());
  return broadcast(value, node.readExprs(0));
}

static Tensor buildShape(Node &node) {
  Exprs shape = node.input(0).getShape();
  auto getBound = [&](StringRef name, int64_t absent) {
    int64_t bound = node.getInt(name, absent), rank = std::ssize(shape);
    return std::clamp<int64_t>(bound < 0 ? bound + rank : bound, 0, rank);
  };
  return makeList<Expr>(node.builder,
                        ArrayRef(shape)
                            .take_front(getBound("end", INT64_MAX))
                            .drop_front(std::min(getBound("start", 0),
                                                 getBound("end", INT64_MAX))),
                        node.builder.getI64Type());
}

static Tensor buildSize(Node &node) {
  return node.builder.scalar(product(node.input(0).getShape()),
                             node.builder.getI64Type());
}

static Expr countRange(Node &node, const Element &start, const Element &limit,
                       const Element &delta) {
  std::optional<Expr> first = getExpr(start), end = getExpr(limit);
  std::optional<int64_t> step = getExpr(delta).value_or(0).getConstant();
  if (first && end && step.value_or(0) != 0)
    return ceilDiv(node.builder.getDims().clampBelow(
                       *step > 0 ? *end - *first : *first - *end, 0),
                   std::abs(*step));
  double count = NAN;
  if (getReal(start) && getReal(limit) && getReal(delta))
    count = std::ceil((*getReal(limit) - *getReal(start)) / *getReal(delta));
  if (std::abs(count) < 0x1p53)
    return std::max<int64_t>(static_cast<int64_t>(count), 0);
  node.fail("unsupported range: its step is 0 or symbolic, or it has no end");
  return 0;
}

static Tensor buildRange(Node &node) {
  Elements values;
  for (size_t position : {0, 1, 2})
    values.append(node.read(position));
  if (!node.checkLength("the list of start, limit and delta", values.size(), 3))
    return node.builder;
  Tensor start = widen(scalarLike(node.input(0), values[0]));
  Tensor result =
      iota(node.builder, countRange(node, values[0], values[1], values[2]),
           start.getElementType());
  if (getReal(values[2]) != 1)
    result = result * scalarLike(start, values[2]);
  return castLike(getReal(values[0]) == 0 ? result : result + start,
                  node.input(0));
}

//===----------------------------------------------------------------------===//
// Other shapes for the same elements
//===----------------------------------------------------------------------===//

/// The dim that gives `known` the size of `shape`. Equal dims cancel first,
/// which the division of polynomials may not see.
static Expr inferDim(Exprs shape, ArrayRef<Expr> known) {
  Expr divisor = 1;
  for (const Expr &dim : known) {
    if (auto *found = llvm::find(shape, dim); found != shape.end())
      shape.erase(found);
    else
      divisor = divisor * dim;
  }
  return product(shape) / divisor;
}

/// A symbolic entry of `shape` is taken as it stands even in a run where it is
/// 0, and should copy a dim of `x`. `x` is empty then. Where copying gives it
/// another shape that fits, the run is an error.
static void refuseCopiedZeros(Tensor x, ArrayRef<Expr> shape) {
  Dims &dims = x.getBuilder().getDims();
  Expr copies = 0, staysFilled = 1;
  for (auto [size, dim] : llvm::zip(shape, x.getShape())) {
    if (size.getConstant())
      continue;
    if (!dims.isAtMost(1, size) && !dims.isAtMost(dim, size))
      copies = max(copies, min(dim, 1) - min(size, 1));
    staysFilled = min(staysFilled, size + dim);
  }
  if (llvm::is_contained(shape, -1) || llvm::is_contained(shape, 0))
    staysFilled = 0;
  if (copies != 0)
    dims.require(staysFilled - copies,
                 "unsupported sizes: a 0 in the shape stands for another dim");
}

static Tensor buildReshape(Node &node) {
  Tensor x = node.input(0);
  Exprs shape = node.readExprs(1);
  bool copiesZeros = !node.getInt("allowzero", 0);
  for (auto [axis, dim] : llvm::enumerate(shape))
    if (dim == 0 && copiesZeros && node.checkRank(0, int64_t(axis) + 1))
      dim = x.getDim(int64_t(axis));
  if (copiesZeros)
    refuseCopiedZeros(x, shape);
  if (auto *open = llvm::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = inferDim(x.getShape(), shape);
  }
  return reshape(x, shape);
}

static Tensor buildFlatten(Node &node) {
  Exprs shape = node.input(0).getShape();
  int64_t axis = node.getInt("axis", 1), rank = std::ssize(shape);
  if (axis != rank)
    axis = node.normalizeAxis(axis, rank);
  return reshape(node.input(0), {product(ArrayRef(shape).take_front(axis)),
                                 product(ArrayRef(shape).drop_front(axis))});
}

static Tensor buildSqueeze(Node &node) {
  Tensor x = node.input(0);
  Ints axes = node.normalizeAxes(node.readIntsOr(1, "axes"), x.getRank());
  Exprs shape;
  for (int64_t axis : getAxes(0, x.getRank())) {
    Expr dim = x.getDim(axis);
    if (llvm::is_contained(axes, axis))
      node.builder.equate(dim, 1);
    else if (!axes.empty() ||
             node.requireConstant(dim, "a squeeze without axes") != 1)
      shape.push_back(dim);
  }
  return reshape(x, shape);
}

static Tensor buildUnsqueeze(Node &node) {
  Exprs shape = node.input(0).getShape();
  Ints axes = node.readIntsOr(1, "axes");
  axes = node.normalizeAxes(axes, std::ssize(shape) + std::ssize(axes));
  llvm::sort(axes);
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return reshape(node.input(0), shape);
}

static Tensor buildTranspose(Node &node) {
  Ints reversed = getAxes(0, node.input(0).getRank());
  std::ranges::reverse(reversed);
  return transpose(node.input(0), node.getInts("perm", reversed));
}

static Tensor buildExpand(Node &node) {
  Tensor x = node.input(0);
  return broadcast(
      x, node.builder.broadcastShapes(x.getShape(), node.readExprs(1)));
}

static Tensor buildTile(Node &node) {
  Tensor x = node.input(0);
  Exprs repeats = node.readExprs(1), spread, tiled, shape;
  node.checkLength("repeats", repeats.size(), x.getRank());
  for (auto [dim, count] : llvm::zip(x.getShape(), repeats)) {
    spread.append({1, dim});
    tiled.append({count, dim});
    shape.push_back(count * dim);
  }
  return reshape(broadcast(reshape(x, spread), tiled), shape);
}

/// `DepthToSpace` and `SpaceToDepth`. The mode tells whether the block's rows
/// and columns come before the channel or after it.
static Tensor buildBlockShuffle(Node &node) {
  Tensor x = node.input(0);
  int64_t block = node.getInt("blocksize");
  bool isChannelLast = node.getChoice("mode", {"DCR", "CRD"}) == "DCR";
  if (block < 1)
    node.fail("blocksize is {0}, but must be positive", block);
  if (!node.checkRank(0, 4, 4))
    return node.builder;
  Expr n = x.getDim(0), c = x.getDim(1), h = x.getDim(2), w = x.getDim(3);
  Expr area = Expr(block) * block;
  if (node.type == "SpaceToDepth") {
    x = reshape(x, {n, c, h / block, block, w / block, block});
    x = isChannelLast ? transpose(x, {0, 3, 5, 1, 2, 4})
                      : transpose(x, {0, 1, 3, 5, 2, 4});
    return reshape(x, {n, c * area, h / block, w / block});
  }
  x = isChannelLast ? transpose(reshape(x, {n, block, block, c / area, h, w}),
                                {0, 3, 4, 1, 5, 2})
                    : transpose(reshape(x, {n, c / area, block, block, h, w}),
                                {0, 1, 4, 2, 5, 3});
  return reshape(x, {n, c / area, h * block, w * block});
}

//===----------------------------------------------------------------------===//
// Cutting and joining
//===----------------------------------------------------------------------===//

static Tensor buildConcat(Node &node) {
  return concat(node.inputs, node.getAxis({}, node.input(0).getRank()));
}

static Tensor buildSplit(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.getAxis(0, x.getRank()), count = std::ssize(node.outputs);
  Expr dim = x.getDim(axis);
  Exprs sizes = node.readExprsOr(1, "split");
  if (sizes.empty() && node.has("num_outputs")) {
    node.checkLength("the list of outputs", count, node.getInt("num_outputs"));
    sizes.assign(count, ceilDiv(dim, count));
    sizes.back() = dim - sizes.front() * (count - 1);
  } else if (sizes.empty()) {
    sizes.assign(count, dim / count);
  }
  node.checkLength("split", sizes.size(), count);
  Expr start = 0;
  for (auto [output, size] : llvm::zip(node.outputs, sizes)) {
    output = slice(x, axis, start, size);
    start = start + size;
  }
  node.builder.equate(start, dim, "sum of the parts and the dim");
  return node.outputs.front();
}

/// Those of an input or an attribute; by default the first `count`.
static Ints readAxes(Node &node, size_t position, size_t count) {
  Ints axes = node.readIntsOr(position, "axes");
  return node.normalizeAxes(axes.empty() ? getAxes(0, int64_t(count)) : axes,
                            node.input(0).getRank());
}

static Tensor buildSlice(Node &node) {
  Exprs starts = node.readExprsOr(1, "starts");
  Exprs ends = node.readExprsOr(2, "ends");
  Ints axes = readAxes(node, 3, starts.size());
  Ints steps = node.input(4) ? node.readInts(4) : Ints(starts.size(), 1);
  node.checkLength("ends", ends.size(), starts.size());
  node.checkLength("axes", axes.size(), starts.size());
  node.checkLength("steps", steps.size(), starts.size());
  Tensor x = node.input(0);
  for (auto [axis, start, end, step] : llvm::zip(axes, starts, ends, steps))
    x = sliceClamped(x, axis, start, end, step);
  return x;
}

static Tensor buildPad(Node &node) {
  Tensor x = node.input(0);
  Exprs pads = node.readExprsOr(1, "pads");
  Ints axes = readAxes(node, 3, x.getRank());
  PadMode mode = *graph::symbolizePadMode(
      node.getChoice("mode", {"constant", "reflect", "edge", "wrap"}));
  if (!node.checkLength("pads", pads.size(), 2 * axes.size()))
    return node.builder;
  Exprs before(x.getRank()), after(x.getRank());
  for (auto [position, axis] : llvm::enumerate(axes)) {
    before[axis] = pads[position];
    after[axis] = pads[position + axes.size()];
    if (mode != PadMode::Wrap)
      continue;
    // What a negative amount crops does not come back at the other end.
    Expr front = max(0 - before[axis], 0), back = max(0 - after[axis], 0);
    x = slice(x, axis, front, x.getDim(axis) - front - back);
    before[axis] = before[axis] + front;
    after[axis] = after[axis] + back;
  }
  return pad(x, before, after, mode,
             node.has("value") ? scalarLike(x, node.getFloat("value", 0))
                               : node.input(2));
}

static Tensor buildCenterCropPad(Node &node) {
  Tensor x = node.input(0);
  Exprs sizes = node.readExprs(1), before(x.getRank()), after(x.getRank());
  Ints axes = readAxes(node, 2, x.getRank());
  node.checkLength("shape", sizes.size(), axes.size());
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    Expr growth = size - x.getDim(axis);
    before[axis] = max(growth, 0) / 2 - max(0 - growth, 0) / 2;
    after[axis] = growth - before[axis];
  }
  return pad(x, before, after, PadMode::Constant, node.builder);
}

ArrayRef<Operator> import::getLayoutOperators() {
  static constexpr Operator kRows[] = {
      {"CenterCropPad", buildCenterCropPad, 2, "axes"},
      {"Concat", buildConcat, 1, "axis"},
      {"Constant", buildConstant, 0,
       "value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", buildConstantOfShape, 1, "value"},
      {"DepthToSpace", buildBlockShuffle, 1, "blocksize mode"},
      {"Expand", buildExpand, 2},
      {"Flatten", buildFlatten, 1, "axis"},
      {"Pad", buildPad, 1, "mode pads value"},
      {"Range", buildRange, 3, "stash_type"},
      {"Reshape", buildReshape, 2, "allowzero"},
      {"Shape", buildShape, 1, "start end"},
      {"Size", buildSize},
      {"Slice", buildSlice, 1, "starts ends axes"},
      {"SpaceToDepth", buildBlockShuffle, 1, "blocksize mode"},
      {"Split", buildSplit, 1, "axis split num_outputs"},
      {"Squeeze", buildSqueeze, 1, "axes"},
      {"Tile", buildTile, 2},
      {"Transpose", buildTranspose, 1, "perm"},
      {"Unsqueeze", buildUnsqueeze, 1, "axes"}};
  return kRows;
}
