//===- Extensions.cpp - Operators that ONNX lacks -------------------------===//
//
// A script can use these beside ONNX's own. No file can.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/Node.h"
#include "Import/Onnx/PagedAttention.h"
#include "Import/Onnx/Sampling.h"

using namespace hidet;
using namespace hidet::import;

static Tensor buildVariance(Node &node) {
  GraphBuilder &builder = node.builder;
  Ints axes = node.normalizeAxes(node.getInts("axes"), node.input(0).getRank());
  llvm::sort(axes);
  return builder.build(
      "reduce", node.input(0),
      {{"kind", builder.getI32IntegerAttr(int32_t(ReduceKind::Variance))},
       {"axes", builder.getDenseI64ArrayAttr(axes)},
       {"keep_dims", builder.getBoolAttr(node.getInt("keepdims", 1))},
       {"correction",
        builder.getF64FloatAttr(node.getFloat("correction", 0))}});
}

/// The positions of the elements in order.
static Tensor buildArgSort(Node &node) {
  int64_t axis = node.getAxis(-1, node.input(0).getRank());
  return sort(node.input(0), axis, node.input(0).getDim(axis),
              node.getInt("descending", 0));
}

static mlir::NamedAttribute getKind(Node &node, ArrayRef<StringRef> choices) {
  ReduceKind kind = graph::symbolizeReduceKind(node.getChoice("kind", choices))
                        .value_or(ReduceKind::Max);
  return {"kind", node.builder.getI32IntegerAttr(int32_t(kind))};
}

static Tensor buildCumulate(Node &node) {
  GraphBuilder &builder = node.builder;
  int64_t axis = node.getAxis(0, node.input(0).getRank());
  return builder.build("cumulate", node.input(0),
                       {getKind(node, {"product", "max", "min"}),
                        {"axis", builder.getI64IntegerAttr(axis)}});
}

/// The inputs are the operands of `hgraph.reduce_bags`.
static Tensor buildReduceBags(Node &node) {
  SmallVector<Tensor> operands = {node.input(0), node.input(1), node.input(2),
                                  node.input(3)};
  if (Tensor weights = node.input(4))
    operands.push_back(weights);
  return node.builder.build("reduce_bags", operands,
                            {getKind(node, {"sum", "product", "max", "min"})});
}

/// A slice that is not clamped. The second input is its start and its size.
static Tensor buildNarrow(Node &node) {
  Exprs range = node.readExprs(1);
  if (!node.checkLength("input #1", range.size(), 2))
    return node.builder;
  return slice(node.input(0), node.getAxis(0, node.input(0).getRank()),
               range[0], range[1], node.getInt("step", 1));
}

/// The first input, with the second in the place of a `Narrow` of it.
static Tensor buildUpdate(Node &node) {
  GraphBuilder &builder = node.builder;
  Tensor x = node.input(0), values = node.input(1);
  int64_t axis = node.getAxis(0, x.getRank());
  Exprs start = node.readExprs(2), shape = x.getShape(), starts(shape.size());
  if (!node.checkLength("input #2", start.size(), 1) || !x ||
      builder.hasFailed())
    return builder;
  Ints steps(shape.size(), 1);
  shape[axis] = values.getDim(axis);
  starts[axis] = start[0];
  steps[axis] = node.getInt("step", 1);
  values = requireShape(values, shape);
  // The passes that read a mask's formula come before those that know updates.
  if (starts[axis] == 0 && steps[axis] == 1 && values &&
      values.getValue().getType() == x.getValue().getType())
    return values;
  return builder.build("update", {x, values},
                       {{"axes", builder.getDenseI64ArrayAttr({})},
                        {"starts", builder.getExprsAttr(starts)},
                        {"steps", builder.getDenseI64ArrayAttr(steps)}});
}

/// Turns sizes into data. Arithmetic on sizes is exact, and a run is refused if
/// that could differ from the type's. On data it wraps and rounds as usual.
static Tensor buildOpaque(Node &node) {
  mlir::Value x = node.input(0).getValue();
  return {node.builder,
          graph::ReshapeOp::create(node.builder, x.getLoc(), x.getType(), x)};
}

static Tensor buildBitCast(Node &node) {
  Tensor x = node.input(0);
  return node.builder.build("bitcast", x, {}, x.getShape(), node.getType("to"));
}

static Tensor buildSearchSorted(Node &node) {
  return node.builder.build(
      "search", {node.input(0), node.input(1)},
      {{"right", node.builder.getBoolAttr(node.getInt("right", 0))}});
}

/// Indices that may not count from the end. The second input is their dim.
static Tensor buildPositions(Node &node) {
  Exprs dim = node.readExprs(1);
  if (!node.checkLength("input #1", dim.size(), 1))
    return node.builder;
  return node.builder.check(node.input(0), graph::CheckKind::Position, dim,
                            node.getString("user"));
}

/// Its input, a list of dims. A run in which one is negative is an error.
static Tensor buildRequire(Node &node) {
  for (const Expr &slack : node.readExprs(0))
    node.builder.getDims().require(slack, node.getString("reason"));
  return node.input(0);
}

/// The third input says where each group of rows ends.
static Tensor buildGroupedMatMul(Node &node) {
  Tensor a = node.input(0), b = node.input(1), ends = node.input(2);
  if (!node.checkRank(0, 2, 2) || !node.checkRank(1, 3, 3) ||
      !node.checkRank(2, 1, 1))
    return node.builder;
  return node.builder.build(
      "grouped_matmul",
      {a, requireShape(b, {b.getDim(0), a.getDim(1), b.getDim(2)}),
       requireShape(ends, b.getDim(0))});
}

/// The second input is the shape of the result, which has the first one's type.
static Tensor buildCallOutside(Node &node) {
  Tensor x = node.input(0);
  return node.builder.build(
      "call_outside", x,
      {{"name", node.builder.getStringAttr(node.getString("name"))}},
      node.readExprs(1), x.getElementType());
}

/// As in PyTorch, a causal query `i` sees the keys up to `i`, and a query that
/// sees no key gives zeros.
static Tensor buildScaledDotProductAttention(Node &node) {
  GraphBuilder &builder = node.builder;
  Tensor q = node.input(0), k = node.input(1), v = node.input(2);
  Tensor mask = node.input(3);
  bool isCausal = node.getInt("is_causal", 0);
  for (size_t position : {0, 1, 2})
    node.checkRank(position, 4, 4);
  if (mask && isCausal)
    node.fail("unsupported mask together with is_causal");
  k = requireShape(k, {q.getDim(0), k.getDim(1), k.getDim(2), q.getDim(3)});
  v = requireShape(v, {q.getDim(0), k.getDim(1), k.getDim(2), v.getDim(3)});
  if (isCausal && q.getDim(2) != k.getDim(2)) {
    mask = getPositions(k, 2);
    mask = reshape(mask, k.getDim(2)) <= getPositions(q, 2);
    isCausal = false;
  }
  SmallVector<Tensor> operands = {q, k, v};
  if (mask) {
    Exprs scores = {q.getDim(0), q.getDim(1), q.getDim(2), k.getDim(2)};
    builder.broadcastShapes(mask.getShape(), scores);
    mask = stretch(mask, scores);
    operands.push_back(mask);
  }
  double scale =
      node.has("scale")
          ? node.getFloat("scale", 1)
          : 1 / std::sqrt(node.requireConstant(q.getDim(3), "a head"));
  Tensor result = builder.build(
      "attention", operands,
      {{"operandSegmentSizes",
        builder.getDenseI32ArrayAttr({1, 1, 1, mask ? 1 : 0, 0})},
       {"scale", builder.getF64FloatAttr(scale)},
       {"causal", builder.getBoolAttr(isCausal)},
       {"unrounded", builder.getBoolAttr(mask && !mask.isBool())}});
  if (!node.input(3) || !node.checkRank(3, 1, 4))
    return result;
  Tensor isSeen = mask.isBool() ? mask : apply("not_equal", {mask, -kInfinity});
  Tensor seen = reduce(ReduceKind::Max, cast(isSeen, builder.getF32Type()),
                       mask.getRank() - 1, /*keepDims=*/true);
  return where(seen > 0, result, 0);
}

ArrayRef<Operator> import::getExtensionOperators() {
  static constexpr Operator kRows[] = {
      {"ArgSort", buildArgSort, 1, "axis descending"},
      {"BatchedGemm", buildBatchedGemm, 2, "alpha beta transA transB"},
      {"BitCast", buildBitCast, 1, "to"},
      {"CallOutside", buildCallOutside, 2, "name"},
      {"Cumulate", buildCumulate, 1, "axis kind"},
      {"Erfc", buildNamesake},
      {"Exp2", buildNamesake},
      {"Expm1", buildNamesake},
      {"FloorDiv", buildDivision, 2},
      {"GroupedMatMul", buildGroupedMatMul, 3},
      {"Log1p", buildNamesake},
      {"Narrow", buildNarrow, 2, "axis step"},
      {"NotEqual", buildNamesake, 2},
      {"Opaque", buildOpaque},
      {"PagedAttention", buildPagedAttention, 7, "cap causal scale window"},
      {"Positions", buildPositions, 2, "user"},
      {"ReduceBags", buildReduceBags, 4, "kind"},
      {"ReduceVariance", buildVariance, 1, "axes correction keepdims"},
      {"Require", buildRequire, 1, "reason"},
      {"Rsqrt", buildNamesake},
      {"Sample", buildSample, 2, "axes mode"},
      {"ScaledDotProductAttention", buildScaledDotProductAttention, 3,
       "is_causal scale"},
      {"SearchSorted", buildSearchSorted, 2, "right"},
      {"Trunc", buildNamesake},
      {"Update", buildUpdate, 3, "axis step"}};
  return kRows;
}
