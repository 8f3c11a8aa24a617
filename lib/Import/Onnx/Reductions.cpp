//===- Reductions.cpp - ONNX's reductions, softmaxes and losses -----------===//

#include "Import/Onnx/Node.h"

using namespace hidet;
using namespace hidet::import;

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

namespace {
/// Reduces over the axes that a node names.
struct Reducer {
  explicit Reducer(Node &node) : keepDims(node.getInt("keepdims", 1)) {
    int64_t rank = node.input(0).getRank();
    axes = node.normalizeAxes(node.readIntsOr(1, "axes"), rank);
    if (axes.empty() && !node.getInt("noop_with_empty_axes", 0))
      axes = getAxes(0, rank);
  }
  Tensor operator()(ReduceKind kind, Tensor x) const {
    return reduce(kind, x, axes, keepDims);
  }
  Tensor sum(Tensor x) const { return (*this)(ReduceKind::Sum, x); }

  Ints axes;
  bool keepDims;
};
} // namespace

template <ReduceKind kind>
static Tensor buildReduce(Node &node) {
  return Reducer(node)(kind, node.input(0));
}

static Tensor buildL1(Node &node) {
  return Reducer(node).sum(apply("abs", {node.input(0)}));
}

static Tensor buildSumSquare(Node &node) {
  Tensor x = widen(node.input(0));
  return castLike(Reducer(node).sum(x * x), node.input(0));
}

static Tensor buildL2(Node &node) {
  Tensor x = toFloat(node.input(0));
  return castLike(apply("sqrt", {Reducer(node).sum(x * x)}), node.input(0));
}

static Tensor buildLogSum(Node &node) {
  return castLike(apply("log", {Reducer(node).sum(toFloat(node.input(0)))}),
                  node.input(0));
}

static Tensor buildLogSumExp(Node &node) {
  Reducer reducer(node);
  Tensor x = toFloat(node.input(0));
  Tensor top = reduce(ReduceKind::Max, x, reducer.axes, /*keepDims=*/true);
  top = where(apply("is_inf", {top}), 0, top);
  Tensor rest = apply("log", {reducer.sum(apply("exp", {x - top}))});
  return castLike(rest + reshape(top, rest.getShape()), node.input(0));
}

template <ReduceKind kind>
static Tensor buildArg(Node &node) {
  GraphBuilder &builder = node.builder;
  int64_t axis = node.getAxis(0, node.input(0).getRank());
  return builder.build(
      "reduce", node.input(0),
      {{"kind", builder.getI32IntegerAttr(int32_t(kind))},
       {"axes", builder.getDenseI64ArrayAttr(axis)},
       {"keep_dims", builder.getBoolAttr(node.getInt("keepdims", 1))},
       {"last_index",
        builder.getBoolAttr(node.getInt("select_last_index", 0))}});
}

template <ReduceKind kind>
static Tensor buildGlobalPool(Node &node) {
  node.checkRank(0, 3);
  return reduce(kind, node.input(0), getAxes(2, node.input(0).getRank()),
                /*keepDims=*/true);
}

static Tensor buildCumSum(Node &node) {
  GraphBuilder &builder = node.builder;
  int64_t axis = node.normalizeAxis(node.readInt(1), node.input(0).getRank());
  return builder.build(
      "cumsum", node.input(0),
      {{"axis", builder.getI64IntegerAttr(axis)},
       {"exclusive", builder.getBoolAttr(node.getInt("exclusive", 0))},
       {"reverse", builder.getBoolAttr(node.getInt("reverse", 0))}});
}

//===----------------------------------------------------------------------===//
// Softmaxes and losses
//===----------------------------------------------------------------------===//

/// `Softmax`, `LogSoftmax` and `Hardmax`.
static Tensor buildSoftmax(Node &node) {
  Tensor x = node.input(0);
  Exprs shape = x.getShape();
  int64_t axis = node.getAxis(node.opset < 13 ? 1 : -1, x.getRank());
  // Before opset 13, all the axes from `axis` on were taken as one.
  if (node.opset < 13)
    x = reshapeAxes(x, axis, x.getRank() - axis,
                    product(ArrayRef(shape).drop_front(axis)));
  if (node.type != "Hardmax")
    return reshape(
        applyAlong(node.type == "Softmax" ? "softmax" : "log_softmax", x, axis),
        shape);
  Tensor top = reduce(ReduceKind::ArgMax, x, axis, /*keepDims=*/true);
  return reshape(castLike(apply("equal", {getPositions(x, axis), top}), x),
                 shape);
}

/// Of `[batch, classes, positions...]`.
static Tensor buildLoss(Node &node, Tensor logProbabilities) {
  Tensor targets = node.input(1);
  Exprs shape = logProbabilities.getShape();
  if (!node.checkRank(0, 2))
    return node.builder;
  shape.erase(shape.begin() + 1);
  targets = requireShape(targets, shape);
  Tensor counts =
      broadcast(node.builder.scalar(Expr(1), node.builder.getI1Type()), shape);
  if (node.has("ignore_index"))
    counts = apply("not_equal",
                   {targets, scalarLike(targets, node.getInt("ignore_index"))});
  targets = where(counts, targets, 0);

  Tensor losses = apply(
      "neg",
      {widen(reshape(gatherElements(logProbabilities, unsqueeze(targets, 1), 1),
                     shape))});
  Tensor weights = node.input(2) ? widen(gather(node.input(2), targets, 0))
                                 : scalarLike(losses, 1.0);
  losses = where(counts, losses * weights, 0);
  StringRef mode = node.getChoice("reduction", {"mean", "sum", "none"});
  Ints all = getAxes(0, losses.getRank());
  if (mode != "none")
    losses = reduce(ReduceKind::Sum, losses, all);
  if (mode == "mean")
    losses = losses / reduce(ReduceKind::Sum, where(counts, weights, 0), all);
  return castLike(losses, node.input(0));
}

static Tensor buildCrossEntropy(Node &node) {
  Tensor logProbabilities = applyAlong("log_softmax", widen(node.input(0)), 1);
  node.setOutput(1, castLike(logProbabilities, node.input(0)));
  return buildLoss(node, logProbabilities);
}

ArrayRef<Operator> import::getReductionOperators() {
  using enum ReduceKind;
  constexpr StringRef kOfArg = "axis keepdims select_last_index";
  constexpr StringRef kOfReduce = "axes keepdims noop_with_empty_axes";
  static constexpr Operator kRows[] = {
      {"ArgMax", buildArg<ArgMax>, 1, kOfArg},
      {"ArgMin", buildArg<ArgMin>, 1, kOfArg},
      {"CumSum", buildCumSum, 2, "exclusive reverse"},
      {"GlobalAveragePool", buildGlobalPool<Mean>},
      {"GlobalMaxPool", buildGlobalPool<Max>},
      {"Hardmax", buildSoftmax, 1, "axis"},
      {"LogSoftmax", buildSoftmax, 1, "axis"},
      {"NegativeLogLikelihoodLoss",
       [](Node &node) { return buildLoss(node, node.input(0)); }, 2,
       "ignore_index reduction"},
      {"ReduceL1", buildL1, 1, kOfReduce},
      {"ReduceL2", buildL2, 1, kOfReduce},
      {"ReduceLogSum", buildLogSum, 1, kOfReduce},
      {"ReduceLogSumExp", buildLogSumExp, 1, kOfReduce},
      {"ReduceMax", buildReduce<Max>, 1, kOfReduce},
      {"ReduceMean", buildReduce<Mean>, 1, kOfReduce},
      {"ReduceMin", buildReduce<Min>, 1, kOfReduce},
      {"ReduceProd", buildReduce<Product>, 1, kOfReduce},
      {"ReduceSum", buildReduce<Sum>, 1, kOfReduce},
      {"ReduceSumSquare", buildSumSquare, 1, kOfReduce},
      {"Softmax", buildSoftmax, 1, "axis"},
      {"SoftmaxCrossEntropyLoss", buildCrossEntropy, 2,
       "ignore_index reduction"}};
  return kRows;
}
