//===- Bins.cpp - Scatters in linear time ---------------------------------===//

#include "Graph/Transforms/Updates/Bins.h"

#include "Graph/Transforms/Updates/Placement.h"
#include "HidetDialect/Graph/IR/BinOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/OrderOps.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// A type that can number the updates.
static Type getCounterType(GraphRewriter &b, Value positions) {
  bool isShort =
      shapeOf(positions)[1].getConstant().value_or(INT64_MAX) <= INT32_MAX;
  return b.getIntegerType(isShort ? 32 : 64);
}

/// A tensor of `number`, shaped as `positions` but for its middle dim.
static Value fill(GraphRewriter &b, Value positions, const Expr &middle,
                  int64_t number) {
  Exprs shape = shapeOf(positions);
  shape[1] = middle;
  return broadcastTo(
      b, b.scalar(b.getIntegerAttr(getCounterType(b, positions), number)),
      shape);
}

Value Bins::findLast(GraphRewriter &b) const {
  Value numbers = IotaOp::create(
      b, getTensorType(shapeOf(positions), getCounterType(b, positions)), 1);
  return widenPositions(b, AccumulateOp::create(b, ReduceKind::Max,
                                                fill(b, positions, places, -1),
                                                positions, numbers));
}

/// A stable sort lists the updates of each place, in their order.
static Value applyInOrder(GraphRewriter &b, const Bins &bins, Value input,
                          Value values, ReduceKind kind) {
  Expr count = shapeOf(bins.positions)[1];
  Value one = buildNumber(b, 1);
  Value keys = ClampOp::create(b, bins.positions, buildNumber(b, 0),
                               buildNumber(b, bins.places));
  Value order = SortOp::create(b, keys, b.getAttr<ExprsAttr>(Exprs{count}),
                               /*axis=*/1, /*descending=*/false);
  Value sizes = AccumulateOp::create(
      b, ReduceKind::Sum, fill(b, keys, bins.places + 1, 0),
      AddOp::create(b, keys, one), fill(b, keys, count, 1));
  Value bounds = CumsumOp::create(b, sizes, /*axis=*/1, /*exclusive=*/false,
                                  /*reverse=*/false);
  return ReduceBagsOp::create(b, kind, input, values, order, bounds,
                              /*weights=*/Value());
}

Value Bins::apply(GraphRewriter &b, Value input, Value values,
                  std::optional<ReduceKind> reduction, bool inOrder) const {
  bool sumsFloats =
      reduction == ReduceKind::Sum && getElementTypeOrSelf(input).isFloat();
  if (reduction == ReduceKind::Product || (sumsFloats && inOrder))
    return applyInOrder(b, *this, input, values, *reduction);
  if (reduction)
    return AccumulateOp::create(b, *reduction, input, positions, values);

  // A place that nothing hits reads the last value, so there must be one.
  if (!(shapeOf(values)[1] - 1).isNonNegative())
    values = PadOp::create(b, PadMode::Constant, values, Value(),
                           b.getAttr<ExprsAttr>(Exprs(3)),
                           b.getAttr<ExprsAttr>(Exprs{0, 1, 0}));
  Value last = findLast(b);
  Value updated = GatherElementsOp::create(
      b, values, broadcastTo(b, last, shapeOf(input)), 1);
  return WhereOp::create(b, LessOp::create(b, last, buildNumber(b, 0)), input,
                         updated);
}
