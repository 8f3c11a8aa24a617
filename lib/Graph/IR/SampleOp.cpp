//===- SampleOp.cpp - Resizing and grid sampling --------------------------===//

#include "HidetDialect/Graph/IR/SampleOp.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static LogicalResult verifyOperands(SampleOp::Adaptor op,
                                    EmitErrorFn emitError) {
  // The element's code grows with a power of this.
  constexpr size_t kMaxAxes = 3;
  ArrayRef<int64_t> axes = op.getAxes();
  if (axes.empty() || axes.size() > kMaxAxes ||
      axes.size() != op.getCoordinates().size())
    return emitError() << "has " << axes.size() << " axes and "
                       << op.getCoordinates().size()
                       << " tensors of coordinates; it needs 1 to " << kMaxAxes
                       << " of both";
  size_t rank = shapeOf(op.getInput()).size();
  for (auto [axis, coordinates] : llvm::zip(axes, op.getCoordinates())) {
    if (failed(verifyAxis(op.getInput(), axis, emitError)))
      return failure();
    if (llvm::count(axes, axis) > 1)
      return emitError() << "has the axis " << axis << " more than once";
    if (!isa<Float32Type, Float64Type>(getElementTypeOrSelf(coordinates)) ||
        shapeOf(coordinates).size() != rank)
      return emitError() << "has coordinates of the type "
                         << coordinates.getType()
                         << "; they must be f32 or f64, of rank " << rank;
  }
  if (Type element = getElementTypeOrSelf(op.getInput());
      op.getInterpolation() != Interpolation::Nearest && !element.isFloat())
    return emitError() << "blends elements of the type " << element
                       << "; it must be a float";
  return success();
}

Type SampleOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyOperands(op, emitError)))
    return {};
  Exprs input = shapeOf(op.getInput()), shape = input;
  for (int64_t axis : op.getAxes())
    shape[axis] = 1;
  for (Value coordinates : op.getCoordinates()) {
    for (auto [axis, dim] : llvm::enumerate(shapeOf(coordinates))) {
      if (shape[axis] == 1 && llvm::is_contained(op.getAxes(), int64_t(axis)))
        shape[axis] = dim;
      if (dim == 1 || dim == shape[axis])
        continue;
      emitError() << "has coordinates of the shape "
                  << formatShape(shapeOf(coordinates)) << "; dim #" << axis
                  << " must be 1 or " << shape[axis].str();
      return {};
    }
  }
  return getTensorType(shape, getElementTypeOrSelf(op.getInput()));
}

namespace {
/// One of the elements along an axis that go into a result.
struct Tap {
  Expr position;
  std::optional<Scalar> weight;
  /// Absent if the element counts wherever the tap lies.
  std::optional<Scalar> isInside;
};
using Taps = SmallVector<Tap, 4>;
} // namespace

/// The weights of the elements around a coordinate that is `part` past one.
static SmallVector<Scalar, 4> getWeights(SampleOp op, Scalar part) {
  if (op.getInterpolation() == Interpolation::Linear)
    return {1 - part, part};
  double slope = op.getSlope().convertToDouble();
  auto near = [&](Scalar x) {
    return ((slope + 2) * x - (slope + 3)) * x * x + 1;
  };
  auto far = [&](Scalar x) { return (((x - 5) * x + 8) * x - 4) * slope; };
  return {far(1 + part), near(part), near(1 - part), far(2 - part)};
}

/// `position` is a float that holds an integer, and so is `last`.
static Scalar reflect(Scalar position, Scalar last, Outside outside) {
  Scalar extra = last.constant(outside == Outside::Symmetric ? 1 : 0);
  Scalar period = max((last + extra) * 2, 1);
  Scalar within = position - floor(position / period) * period;
  return min(within, period - extra - within);
}

static Taps listTaps(ElementBuilder &builder, SampleOp op, Scalar coordinate,
                     const Expr &size) {
  ImplicitLocOpBuilder &b = builder.getBuilder();
  Scalar end = evaluate(builder, size - 1).castTo(b.getI32Type());
  Scalar whole = floor(coordinate), last = end.castTo(whole.getType());
  auto locate = [&](Scalar position) {
    Tap tap;
    if (op.getOutside() == Outside::Zeros)
      tap.isInside = (position >= 0) & (position <= last);
    else if (op.getOutside() != Outside::Edge)
      position = reflect(position, last, op.getOutside());
    // The cast saturates, and makes 0 of NaN.
    Scalar inside = max(min(position.castTo(end.getType()), end), 0);
    tap.position = builder.getExpr(
        arith::IndexCastOp::create(b, b.getIndexType(), inside.getValue()));
    return tap;
  };
  if (op.getInterpolation() == Interpolation::Nearest)
    return {locate(whole)};

  Type sums =
      makeZero(builder, getElementTypeOrSelf(op.getInput())).widen().getType();
  SmallVector<Scalar, 4> weights = getWeights(op, coordinate - whole);
  int64_t offset = 1 - std::ssize(weights) / 2;
  Taps taps;
  for (const Scalar &weight : weights) {
    Tap &tap =
        taps.emplace_back(locate(offset ? whole + double(offset) : whole));
    tap.weight = weight.castTo(sums);
    ++offset;
  }
  return taps;
}

/// Blends along the last `taps.size()` axes of `op`.
static Scalar blend(ElementBuilder &builder, SampleOp op, Exprs index,
                    ArrayRef<Taps> taps) {
  if (taps.empty()) {
    Scalar x = readUnchanged(builder, op.getInputMutable(), index);
    return op.getInterpolation() == Interpolation::Nearest ? x : x.widen();
  }
  std::optional<Scalar> sum;
  for (const Tap &tap : taps.front()) {
    index[op.getAxes().take_back(taps.size()).front()] = tap.position;
    Scalar term = blend(builder, op, index, taps.drop_front());
    if (tap.weight)
      term = sum ? fma(term, *tap.weight, *sum) : term * *tap.weight;
    sum = tap.isInside
              ? select(*tap.isInside, term, sum ? *sum : term.constant(0))
              : term;
  }
  return *sum;
}

/// Moves a point whose taps all lie outside to before the first element. The
/// reads that a warp throws away then touch only one cache line.
static void gatherStrays(ElementBuilder &builder, SampleOp op,
                         MutableArrayRef<Scalar> coordinates) {
  double reach = op.getInterpolation() == Interpolation::Cubic ? 2 : 1;
  std::optional<Scalar> isNear;
  for (auto [axis, x] : llvm::zip_equal(op.getAxes(), coordinates)) {
    Scalar size =
        evaluate(builder, shapeOf(op.getInput())[axis]).castTo(x.getType());
    Scalar isWithin = (x >= -reach) & (x <= size + (reach - 1));
    isNear = isNear ? *isNear & isWithin : isWithin;
  }
  for (Scalar &x : coordinates)
    x = select(*isNear, x, -2 * reach);
}

Value SampleOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Exprs shape = shapeOf(getInput());
  SmallVector<Scalar, 3> coordinates;
  for (OpOperand &operand : getCoordinatesMutable())
    coordinates.push_back(Scalar::read(
        builder, operand, getBroadcastSourceIndex(operand, index)));
  if (getOutside() == Outside::Zeros)
    gatherStrays(builder, *this, coordinates);
  SmallVector<Taps, 3> taps;
  for (auto [axis, coordinate] : llvm::zip_equal(getAxes(), coordinates))
    taps.push_back(listTaps(builder, *this, coordinate, shape[axis]));
  return blend(builder, *this, Exprs(index), taps)
      .castTo(getElementTypeOrSelf(getResult()))
      .getValue();
}

std::optional<Exprs> SampleOp::getOperandIndex(unsigned operand,
                                               ArrayRef<Expr> index) {
  if (operand == 0)
    return std::nullopt;
  return getBroadcastSourceIndex(getOperation()->getOpOperand(operand), index);
}

Cost SampleOp::getCost() {
  return getInterpolation() == Interpolation::Nearest ? Cost::Cheap
                                                      : Cost::Expensive;
}

/// No position is safe in an empty dim, and positions have 32 bits.
Exprs SampleOp::getRequirements() {
  Expr reads = product(shapeOf(getResult()));
  Exprs slacks;
  for (int64_t axis : getAxes()) {
    Expr size = shapeOf(getInput())[axis];
    slacks.append({max(size - 1, 0 - reads), INT32_MAX - size});
  }
  return keepUnproved(slacks);
}

#include "HidetDialect/Graph/IR/SampleModes.cpp.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/SampleOp.cpp.inc"

void graph::registerSampleOp(Dialect &dialect) { addOpsTo<SampleOp>(dialect); }
