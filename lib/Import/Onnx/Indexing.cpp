//===- Indexing.cpp - ONNX's operators that pick and place elements -------===//

#include "Import/Onnx/Node.h"

using namespace hidet;
using namespace hidet::import;

static Tensor buildGather(Node &node) {
  return gather(node.input(0), node.input(1),
                node.getAxis(0, node.input(0).getRank()));
}

static Tensor buildGatherElements(Node &node) {
  return gatherElements(node.input(0), node.input(1),
                        node.getAxis(0, node.input(0).getRank()));
}

static Tensor buildGatherNd(Node &node) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t shared = node.getInt("batch_dims", 0);
  node.requireConstant(indices.getDim(-1), "a tuple's length");
  for (int64_t axis : getAxes(0, std::min(shared, x.getRank())))
    x = requireDim(x, axis, indices.getDim(axis));
  return node.builder.build(
      "gather_nd", {x, indices},
      {{"batch_dims", node.builder.getI64IntegerAttr(shared)}});
}

static SmallVector<mlir::NamedAttribute> getScatterReduction(Node &node) {
  StringRef name =
      node.getChoice("reduction", {"none", "add", "mul", "max", "min"});
  if (name == "none")
    return {};
  ReduceKind kind = name == "add"   ? ReduceKind::Sum
                    : name == "mul" ? ReduceKind::Product
                                    : *graph::symbolizeReduceKind(name);
  return {{"reduction", node.builder.getI32IntegerAttr(int32_t(kind))}};
}

static Tensor buildScatterElements(Node &node) {
  Tensor x = node.input(0), indices = node.input(1);
  auto attributes = getScatterReduction(node);
  attributes.push_back(
      {"axis", node.builder.getI64IntegerAttr(node.getAxis(0, x.getRank()))});
  return node.builder.build(
      "scatter_elements",
      {x, indices, requireShape(node.input(2), indices.getShape())},
      attributes);
}

static Tensor buildScatterNd(Node &node) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t length = node.requireConstant(indices.getDim(-1), "a tuple's length");
  if (!node.checkRank(1, 1) || !node.checkRank(0, length))
    return node.builder;
  Exprs shape = join(ArrayRef<Expr>(indices.getShape()).drop_back(),
                     ArrayRef<Expr>(x.getShape()).drop_front(length));
  return node.builder.build("scatter_nd",
                            {x, indices, requireShape(node.input(2), shape)},
                            getScatterReduction(node));
}

/// Writes `update` into a cache, at a position of each batch entry's own.
static Tensor buildTensorScatter(Node &node) {
  Tensor cache = node.input(0), update = node.input(1);
  int64_t rank = cache.getRank(), axis = node.getAxis(-2, rank);
  Tensor positions = getPositions(update, axis);
  if (Tensor starts = node.input(2))
    positions =
        positions + alignTo(requireShape(starts, cache.getDim(0)), 0, rank);
  if (node.getChoice("mode", {"linear", "circular"}) == "circular")
    positions =
        apply("mod", {positions, scalarLike(positions, cache.getDim(axis))});
  return applyAlong("scatter_elements",
                    {cache, broadcast(positions, update.getShape()), update},
                    axis);
}

static Tensor buildReverseSequence(Node &node) {
  Tensor x = node.input(0);
  int64_t batch = node.normalizeAxis(node.getInt("batch_axis", 1), x.getRank());
  int64_t time = node.normalizeAxis(node.getInt("time_axis", 0), x.getRank());
  Tensor lengths =
      alignTo(requireShape(node.input(1), x.getDim(batch)), batch, x.getRank());
  Tensor positions = getPositions(x, time);
  positions = where(positions < lengths, lengths - 1 - positions, positions);
  return gatherElements(x, broadcast(positions, x.getShape()), time);
}

static Tensor buildOneHot(Node &node) {
  Tensor indices = cast(node.input(0), node.builder.getI64Type());
  int64_t axis = node.getAxis(-1, indices.getRank() + 1);
  // The depth may be a float.
  node.inputs[1] = castLike(node.input(1), indices);
  Exprs depths = node.readSizes(1);
  if (!node.checkLength("input #1", depths.size(), 1))
    return node.builder;
  Expr depth = depths.front();
  if (node.opset >= 11)
    indices = where(indices < 0, indices + scalarLike(indices, depth), indices);
  Tensor classes = alignTo(iota(node.builder, depth, indices.getElementType()),
                           axis, indices.getRank() + 1);
  Tensor values = requireShape(node.input(2), {2});
  return where(apply("equal", {unsqueeze(indices, axis), classes}),
               slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

/// How far each element of the last two axes is above the main diagonal.
static Tensor getDiagonals(Tensor x) {
  return getPositions(x, x.getRank() - 1) - getPositions(x, x.getRank() - 2);
}

static Tensor buildTrilu(Node &node) {
  Tensor x = node.input(0);
  if (!node.checkRank(0, 2))
    return node.builder;
  Operand k = node.input(1) ? Operand(reshape(node.input(1), {})) : 0;
  Tensor diagonals = getDiagonals(x);
  return where(node.getInt("upper", 1) ? diagonals >= k : diagonals <= k, x, 0);
}

static Tensor buildEyeLike(Node &node) {
  Tensor x = node.input(0);
  if (!node.checkRank(0, 2, 2))
    return node.builder;
  return cast(apply("equal", {getDiagonals(x), double(node.getInt("k", 0))}),
              node.getType("dtype", x.getElementType()));
}

static Tensor buildTopK(Node &node) {
  GraphBuilder &builder = node.builder;
  Tensor x = node.input(0);
  int64_t axis = node.getAxis(-1, x.getRank());
  Exprs counts = node.has("k") ? Exprs{node.getInt("k")} : node.readSizes(1);
  if (!node.checkLength("input #1", counts.size(), 1))
    return builder;
  const Expr &count = counts.front();
  bool isLargest = node.getInt("largest", 1);
  std::optional<int64_t> k = builder.tryConstant(count);
  Tensor indices =
      k ? builder.build("top_k", x,
                        {{"axis", builder.getI64IntegerAttr(axis)},
                         {"k", builder.getI64IntegerAttr(*k)},
                         {"smallest", builder.getBoolAttr(!isLargest)}})
        : sort(x, axis, count, isLargest);
  indices = slice(indices, axis, 0, count);
  node.setOutput(1, indices);
  return gatherElements(x, indices, axis);
}

static Tensor flatten(Tensor x) { return reshape(x, product(x.getShape())); }

static Tensor buildNonZero(Node &node) {
  Tensor x = node.input(0);
  Tensor offsets =
      findTrue(flatten(cast(x, node.builder.getI1Type())), node.type);
  if (x.getRank() == 0)
    return broadcast(scalarLike(offsets, Expr(0)), {0, offsets.getDim(0)});
  offsets = unsqueeze(offsets, 0);
  SmallVector<Tensor> rows;
  for (int64_t axis = x.getRank() - 1; axis > 0; --axis) {
    Tensor dim = scalarLike(offsets, max(x.getDim(axis), 1));
    rows.push_back(apply("rem", {offsets, dim}));
    offsets = offsets / dim;
  }
  rows.push_back(offsets);
  std::ranges::reverse(rows);
  return concat(rows, 0);
}

static Tensor buildCompress(Node &node) {
  Tensor x = node.has("axis") ? node.input(0) : flatten(node.input(0));
  int64_t axis = node.getAxis(0, x.getRank());
  if (!node.checkRank(1, 1, 1))
    return node.builder;
  // The shorter of the condition and the axis counts.
  Tensor mask = cast(node.input(1), node.builder.getI1Type());
  mask = slice(mask, 0, 0, min(mask.getDim(0), x.getDim(axis)));
  return gather(x, findTrue(mask, node.type), axis);
}

ArrayRef<Operator> import::getIndexingOperators() {
  static constexpr Operator kRows[] = {
      {"Compress", buildCompress, 2, "axis"},
      {"EyeLike", buildEyeLike, 1, "dtype k"},
      {"Gather", buildGather, 2, "axis"},
      {"GatherElements", buildGatherElements, 2, "axis"},
      {"GatherND", buildGatherNd, 2, "batch_dims"},
      {"NonZero", buildNonZero},
      {"OneHot", buildOneHot, 3, "axis"},
      {"ReverseSequence", buildReverseSequence, 2, "batch_axis time_axis"},
      {"Scatter", buildScatterElements, 3, "axis"},
      {"ScatterElements", buildScatterElements, 3, "axis reduction"},
      {"ScatterND", buildScatterNd, 3, "reduction"},
      {"TensorScatter", buildTensorScatter, 2, "axis mode"},
      {"TopK", buildTopK, 1, "axis k largest sorted"},
      {"Trilu", buildTrilu, 1, "upper"}};
  return kRows;
}
