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
  return broadcast(value, node.readSizes(0));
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

/// Nothing if it has no expression.
static std::optional<Expr> countRange(Node &node, const Element &start,
                                      const Element &limit,
                                      const Element &delta) {
  std::optional<Expr> first = getExpr(start), end = getExpr(limit);
  std::optional<int64_t> step = getExpr(delta).value_or(0).getConstant();
  if (first && end && step.value_or(0) != 0)
    return ceilDiv(node.builder.getDims().clampBelow(
                       *step > 0 ? *end - *first : *first - *end, 0),
                   std::abs(*step));
  if (!getReal(start) || !getReal(limit) || !getReal(delta))
    return std::nullopt;
  double count =
      std::ceil((*getReal(limit) - *getReal(start)) / *getReal(delta));
  if (std::abs(count) < 0x1p53)
    return std::max<int64_t>(static_cast<int64_t>(count), 0);
  node.fail("unsupported range: its step is 0, or it has no end");
  return 0;
}

/// How many steps from `first` stay short of `last`. The step must not be 0.
static Tensor countSteps(Node &node, Tensor first, Tensor last, Tensor step) {
  step = node.builder.check(step, graph::CheckKind::Divisor, {}, node.type);
  return apply("max", {0 - apply("floor_div", {first - last, step}), 0});
}

static Tensor buildRangeInRun(Node &node) {
  GraphBuilder &builder = node.builder;
  Tensor start = node.pick(0, 0), delta = node.pick(2, 0);
  Type wide =
      start.isFloat() ? Type(builder.getF64Type()) : builder.getI64Type();
  Tensor first = cast(start, wide), last = cast(node.pick(1, 0), wide);
  Tensor step = cast(delta, wide);
  Tensor count =
      start.isFloat()
          ? where(apply("equal", {step, 0}), -1,
                  apply("max", {apply("ceil", {(last - first) / step}), 0}))
          : countSteps(node, first, last, step);
  Tensor positions = iota(builder, defineSizes(count, node.type).front(),
                          widen(start).getElementType());
  return castLike(positions * widen(delta) + widen(start), start);
}

static Tensor buildRange(Node &node) {
  SomeElements known;
  for (size_t position : {0, 1, 2})
    known.append(node.tryRead(position));
  if (!node.checkLength("the list of start, limit and delta", known.size(), 3))
    return node.builder;
  if (llvm::is_contained(known, std::nullopt))
    return buildRangeInRun(node);
  Elements values = {*known[0], *known[1], *known[2]};
  std::optional<Expr> count = countRange(node, values[0], values[1], values[2]);
  if (!count)
    return buildRangeInRun(node);
  Tensor start = widen(scalarLike(node.input(0), values[0]));
  Tensor result = iota(node.builder, *count, start.getElementType());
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

/// Fills in the entries of a shape that only a run knows. Each may be 0 or -1.
static Exprs completeShape(Node &node, ArrayRef<std::optional<Expr>> known,
                           bool copiesZeros) {
  Tensor x = node.input(0);
  auto number = [&](const Expr &value) {
    return node.builder.scalar(value, node.builder.getI64Type());
  };
  SmallVector<Tensor> open;
  Expr knownPart = 1;
  for (auto [position, each] : llvm::enumerate(known)) {
    auto axis = int64_t(position);
    knownPart = knownPart * each.value_or(1);
    if (each)
      continue;
    Tensor entry = cast(node.pick(1, axis), node.builder.getI64Type());
    if (copiesZeros && axis < x.getRank())
      entry = where(apply("equal", {entry, 0}), number(x.getDim(axis)), entry);
    open.push_back(entry);
  }
  if (!open.empty() && !llvm::is_contained(known, -1)) {
    // The product of the other entries, if just one is -1.
    Tensor rest = number(0 - knownPart);
    for (Tensor entry : open)
      rest = rest * entry;
    Tensor inferred =
        apply("div", {number(product(x.getShape())), apply("max", {rest, 1})});
    for (Tensor &entry : open)
      entry = where(apply("equal", {entry, -1}) & (rest > 0), inferred, entry);
  }
  Exprs sizes = defineSizes(open, node.type);
  const Expr *next = sizes.begin();
  return llvm::map_to_vector<4>(
      known, [&](const auto &each) { return each ? *each : *next++; });
}

static Tensor buildReshape(Node &node) {
  Tensor x = node.input(0);
  SmallVector<std::optional<Expr>> known = node.tryReadExprs(1);
  bool copiesZeros = !node.getInt("allowzero", 0);
  for (auto [axis, dim] : llvm::enumerate(known))
    if (dim == 0 && copiesZeros && node.checkRank(0, int64_t(axis) + 1))
      dim = x.getDim(int64_t(axis));
  if (copiesZeros)
    refuseCopiedZeros(x, llvm::map_to_vector(known, [](const auto &each) {
                        return each.value_or(1);
                      }));
  Exprs shape = completeShape(node, known, copiesZeros);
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
      x, node.builder.broadcastShapes(x.getShape(), node.readSizes(1)));
}

static Tensor buildTile(Node &node) {
  Tensor x = node.input(0);
  Exprs repeats = node.readSizes(1), spread, tiled, shape;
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
  Exprs sizes =
      node.has("split") ? toExprs(node.getInts("split")) : node.readSizes(1);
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

/// For axes, in input #3, that only a run knows: makes input `position`, which
/// has `rows` entries for each of them, have as many for each axis of input #0.
static void spreadOverAxes(Node &node, size_t position, int64_t rows,
                           int64_t absent) {
  GraphBuilder &builder = node.builder;
  Type i64 = builder.getI64Type();
  int64_t rank = node.input(0).getRank();
  Tensor axes = builder.check(cast(node.input(3), i64), graph::CheckKind::Index,
                              Expr(rank), node.type);
  if (!node.input(position) || !node.checkRank(3, 1, 1))
    return;
  Tensor lists =
      update(broadcast(builder.scalar(Expr(absent), i64), {rows, rank}),
             reshape(cast(node.input(position), i64), {rows, axes.getDim(0)}),
             where(axes < 0, axes + double(rank), axes), 1);
  node.inputs[position] = reshape(lists, Expr(rows * rank));
}

/// `x[start:end:step]` along `axis`, for scalars that only a run knows.
static Tensor sliceInRun(Node &node, Tensor x, int64_t axis, Tensor start,
                         Tensor end, Tensor step) {
  Tensor dim = scalarLike(start, x.getDim(axis));
  // Backward, a slice starts at the last element and ends before the first.
  Tensor shift = castLike(step < 0, dim);
  auto place = [&](Tensor bound, Operand least) {
    Tensor counted = bound + where(bound < 0, dim, 0);
    return apply("min", {apply("max", {counted, least}), dim - shift});
  };
  Tensor first = place(start, 0), last = place(end, 0 - shift);
  Expr count =
      defineSizes(countSteps(node, first, last, step), node.type).front();
  Tensor positions = iota(node.builder, count, dim.getElementType());
  return gather(x, positions * step + first, axis);
}

static Tensor buildSlice(Node &node) {
  using List = SmallVector<std::optional<Expr>>;
  auto read = [&](size_t position, StringRef name) {
    return node.has(name)
               ? llvm::to_vector_of<std::optional<Expr>>(node.getInts(name))
               : node.tryReadExprs(position);
  };
  List starts = read(1, "starts"), ends = read(2, "ends");
  if (llvm::is_contained(node.tryRead(3), std::nullopt)) {
    spreadOverAxes(node, 1, 1, 0);
    spreadOverAxes(node, 2, 1, INT64_MAX);
    spreadOverAxes(node, 4, 1, 1);
    node.inputs[3] = node.builder;
    return buildSlice(node);
  }
  Ints axes = readAxes(node, 3, starts.size());
  List steps = node.input(4) ? node.tryReadExprs(4) : List(starts.size(), 1);
  node.checkLength("ends", ends.size(), starts.size());
  node.checkLength("axes", axes.size(), starts.size());
  node.checkLength("steps", steps.size(), starts.size());
  if (node.hasFailed())
    return node.builder;
  Tensor x = node.input(0);
  Type i64 = node.builder.getI64Type();
  for (int64_t entry : llvm::seq(std::ssize(axes))) {
    std::optional<int64_t> step =
        steps[entry] ? node.builder.tryConstant(*steps[entry]) : std::nullopt;
    auto get = [&](size_t position, const List &list) {
      return list[entry] ? node.builder.scalar(*list[entry], i64)
                         : cast(node.pick(position, entry), i64);
    };
    x = starts[entry] && ends[entry] && step
            ? sliceClamped(x, axes[entry], *starts[entry], *ends[entry], *step)
            : sliceInRun(node, x, axes[entry], get(1, starts), get(2, ends),
                         get(4, steps));
  }
  return x;
}

static Tensor buildPad(Node &node) {
  Tensor x = node.input(0);
  bool hasPads = !node.tryRead(1).empty();
  if (hasPads && llvm::is_contained(node.tryRead(3), std::nullopt)) {
    spreadOverAxes(node, 1, 2, 0);
    node.inputs[3] = node.builder;
  }
  Exprs pads =
      node.has("pads") ? toExprs(node.getInts("pads")) : node.readOffsets(1);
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
  Exprs sizes = node.readSizes(1), before(x.getRank()), after(x.getRank());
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
