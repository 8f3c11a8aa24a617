//===- Distance.cpp - An anchor from outside ------------------------------===//
//
// `demo.distance` is the anchor of a group in the graph, and
// `demo.distance_into` that of its task. No template knows the latter, so it
// gets the plain schedule.
//
//===----------------------------------------------------------------------===//

#include "Demo.h"

#include "HidetDialect/Task/IR/IndexScope.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace demo;
using namespace hidet;
using namespace mlir;
using graph::getShape;

static LogicalResult verifyShapes(Operation *op, ArrayRef<Expr> x,
                                  ArrayRef<Expr> y, ArrayRef<Expr> result) {
  if (x.size() != 2 || y.size() != 2 || result.size() != 2 || x[1] != y[1] ||
      result[0] != x[0] || result[1] != y[0])
    return op->emitOpError("needs the shapes [M, K], [N, K] and [M, N]");
  return success();
}

//===----------------------------------------------------------------------===//
// In the graph
//===----------------------------------------------------------------------===//

LogicalResult DistanceOp::verify() {
  return verifyShapes(*this, getShape(getX().getType()),
                      getShape(getY().getType()), getShape(getType()));
}

static graph::View getWhole(Value tensor) {
  Exprs shape = getShape(tensor.getType());
  return {shape, graph::getIdentityIndex(shape)};
}

graph::CanonicalForm DistanceOp::getCanonicalForm() {
  return {{getWhole(getX()), getWhole(getY())}, getWhole(getResult())};
}

LogicalResult DistanceOp::buildAnchor(ImplicitLocOpBuilder &builder,
                                      ValueRange sources, Value destination) {
  DistanceIntoOp::create(builder, sources[0], sources[1], destination);
  return success();
}

Expr DistanceOp::getSumLength() { return getShape(getX().getType())[1]; }

//===----------------------------------------------------------------------===//
// In a task
//===----------------------------------------------------------------------===//

LogicalResult DistanceIntoOp::verify() {
  for (Type buffer : getOperandTypes())
    if (!cast<task::BufferType>(buffer).getElementType().isF32())
      return emitOpError("takes only buffers of f32");
  return verifyShapes(*this, getX().getType().getShape(),
                      getY().getType().getShape(),
                      getOutput().getType().getShape());
}

TypedValue<task::BufferType> DistanceIntoOp::getDestination() {
  return getOutput();
}

Expr DistanceIntoOp::getReadsPerElement() {
  return 2 * getX().getType().getShape()[1];
}

Value DistanceIntoOp::buildElement(ImplicitLocOpBuilder &b, ValueRange index,
                                   FloatType accumulator) {
  Location loc = b.getLoc();
  task::IndexScope scope;
  auto addTerm = [&](OpBuilder &, Location, Value k, ValueRange sum) {
    auto load = [&](Value matrix, Value row) {
      Value element = scope.load(b, loc, matrix, scope.getExprs({row, k}));
      return convertScalarToDtype(b, loc, element, accumulator, false);
    };
    Value x = load(getX(), index[0]), y = load(getY(), index[1]);
    Value term = math::AbsFOp::create(b, arith::SubFOp::create(b, x, y));
    scf::YieldOp::create(b, Value(arith::AddFOp::create(b, sum[0], term)));
  };
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(accumulator));
  Value begin = scope.materialize(b, loc, 0),
        one = scope.materialize(b, loc, 1);
  Value end = scope.materialize(b, loc, getX().getType().getShape()[1]);
  auto loop = scf::ForOp::create(b, begin, end, one, zero, addTerm);
  return convertScalarToDtype(b, loc, loop.getResult(0), b.getF32Type(), false);
}
