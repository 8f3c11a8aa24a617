//===- IndexingOps.cpp - Tensors from shapes, joined and padded -----------===//

#include "HidetDialect/Graph/IR/IndexingOps.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

//===----------------------------------------------------------------------===//
// IotaOp and EvaluateOp
//===----------------------------------------------------------------------===//

LogicalResult IotaOp::verify() {
  return verifyAxis(getResult(), int64_t(getAxis()),
                    [&] { return emitOpError(); });
}

Value IotaOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  return evaluate(builder, index[getAxis()])
      .castTo(getElementTypeOrSelf(getResult()))
      .getValue();
}

Cost IotaOp::getCost() { return Cost::Cheap; }

Exprs IotaOp::getRequirements() { return keepUnproved(shapeOf(getResult())); }

LogicalResult EvaluateOp::verify() {
  Exprs shape = shapeOf(getResult());
  size_t count = getExprs().getExprs().size();
  if (product(shape) != int64_t(count))
    return emitOpError("has ")
           << count << " expressions; it needs one for each element of "
           << formatShape(shape);
  return success();
}

Value EvaluateOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Scalar position = evaluate(builder, linearize(index, shapeOf(getResult())));
  Scalar result = position.constant(0);
  for (auto [number, expr] : llvm::enumerate(getExprs().getExprs()))
    result =
        select(position == double(number), evaluate(builder, expr), result);
  return result.castTo(getElementTypeOrSelf(getResult())).getValue();
}

Cost EvaluateOp::getCost() { return Cost::Cheap; }

/// A kernel would wrap around, but the runtime refuses what overflows.
Exprs EvaluateOp::getRequirements() {
  Exprs slacks;
  for (const Expr &expr : getExprs().getExprs())
    if (!expr.getConstant())
      slacks.push_back(INT64_MAX - max(expr, Expr(0)));
  return keepUnproved(slacks);
}

//===----------------------------------------------------------------------===//
// ConcatOp and PadOp
//===----------------------------------------------------------------------===//

/// The widest vector that a kernel loads.
constexpr int64_t kMaxLanes = 16;

namespace {
/// Where an operand that lies over a part of its owner's result is read.
struct Overlay {
  /// The operand's first element is at `corner`, and `index` is the result's.
  Overlay(OpOperand &operand, ArrayRef<Expr> corner, ArrayRef<Expr> index);
  /// The operand's element if it covers the index, and else `below`.
  Scalar read(ElementBuilder &builder, Scalar below) const;

  OpOperand &operand;
  Exprs source;
  Bounds bounds;
  /// 0 if the operand is empty, and else 1.
  Expr isThere = 1;
};
} // namespace

Overlay::Overlay(OpOperand &operand, ArrayRef<Expr> corner,
                 ArrayRef<Expr> index)
    : operand(operand) {
  for (auto [position, start, size, extent] :
       llvm::zip_equal(index, corner, shapeOf(operand.get()),
                       shapeOf(operand.getOwner()->getResult(0)))) {
    // Whole runs move inside, so that adjacent elements stay adjacent.
    int64_t run = std::gcd(
        std::gcd(start.getKnownFactor(), size.getKnownFactor()), kMaxLanes);
    Expr moved = bounds.keepInside((position - start) / run, size / run,
                                   !(0 - start).isNonNegative(),
                                   !(start + size - extent).isNonNegative());
    source.push_back(moved * run + position % run);
    if (size != extent)
      isThere = min(isThere, size);
  }
}

Scalar Overlay::read(ElementBuilder &builder, Scalar below) const {
  // An empty tensor has no inside. Unlike a branch, a loop can be widened.
  auto step = [&](const Expr &, ArrayRef<Scalar>) -> Scalars {
    return {
        bounds.choose(builder, readUnchanged(builder, operand, source), below)};
  };
  return loop(builder, isThere, below, step).front();
}

Type ConcatOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (op.getInputs().empty()) {
    emitError() << "needs at least one input";
    return {};
  }
  Value first = op.getInputs().front();
  size_t axis = op.getAxis();
  if (failed(verifyAxis(first, int64_t(axis), emitError)))
    return {};
  Exprs shape = shapeOf(first);
  for (Value input : op.getInputs().drop_front()) {
    if (failed(verifySameElements(input, "an operand", first, emitError)))
      return {};
    Exprs found = shapeOf(input), expected = shape;
    if (found.size() == shape.size())
      expected[axis] = found[axis];
    if (found != expected) {
      emitError() << "joins " << formatShape(shapeOf(first)) << " and "
                  << formatShape(found) << "; they may differ only in dim #"
                  << axis;
      return {};
    }
    shape[axis] = shape[axis] + found[axis];
  }
  return getResultType(shape, getElementTypeOrSelf(first), emitError);
}

static Overlay place(ConcatOp op, unsigned operand, ArrayRef<Expr> index) {
  Exprs corner(index.size());
  for (Value earlier : op.getInputs().take_front(operand))
    corner[op.getAxis()] =
        corner[op.getAxis()] + shapeOf(earlier)[op.getAxis()];
  return {op->getOpOperand(operand), corner, index};
}

Value ConcatOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Scalar result = makeZero(builder, getElementTypeOrSelf(getResult()));
  for (unsigned operand : llvm::seq(getNumOperands()))
    result = place(*this, operand, index).read(builder, result);
  return result.getValue();
}

std::optional<Exprs> ConcatOp::getOperandIndex(unsigned operand,
                                               ArrayRef<Expr> index) {
  return place(*this, operand, index).source;
}

Cost ConcatOp::getCost() { return Cost::Cheap; }

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  auto filled = llvm::filter_to_vector(
      getInputs(), [&](Value input) { return shapeOf(input)[getAxis()] != 0; });
  return filled.size() == 1 ? filled.front() : OpFoldResult();
}

static LogicalResult verifyPadValue(PadOp::Adaptor op, EmitErrorFn emitError) {
  if (op.getMode() != PadMode::Constant)
    return emitError() << "has a value, which only the mode `constant` takes";
  if (Exprs shape = shapeOf(op.getValue()); !shape.empty())
    return emitError() << "has a value of the shape " << formatShape(shape)
                       << "; it must have rank 0";
  return verifySameElements(op.getValue(), "the value", op.getInput(),
                            emitError);
}

Type PadOp::inferType(Adaptor op, EmitErrorFn emitError) {
  Exprs shape = shapeOf(op.getInput());
  ArrayRef<Expr> before = op.getBefore().getExprs();
  ArrayRef<Expr> after = op.getAfter().getExprs();
  if (failed(verifyLength("pads before", before.size(), shape.size(),
                          emitError)) ||
      failed(
          verifyLength("pads after", after.size(), shape.size(), emitError)) ||
      (op.getValue() && failed(verifyPadValue(op, emitError))))
    return {};
  for (auto [dim, low, high] : llvm::zip_equal(shape, before, after))
    dim = low + dim + high;
  return getResultType(shape, getElementTypeOrSelf(op.getInput()), emitError);
}

/// The position within `size` whose element stands at `position`.
static Expr mapInside(PadMode mode, const Expr &position, const Expr &size) {
  if (mode == PadMode::Edge)
    return max(min(position, size - 1), 0);
  if (mode == PadMode::Wrap)
    return position % size;
  Expr period = max(2 * size - 2, 1), phase = position % period;
  return min(phase, period - phase);
}

Value PadOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  if (getMode() != PadMode::Constant)
    return builder.read(getInputMutable(), *getOperandIndex(0, index));
  Scalar value = getValue()
                     ? readUnchanged(builder, getValueMutable()[0], {})
                     : makeZero(builder, getElementTypeOrSelf(getResult()));
  return Overlay(getInputMutable(), getBefore().getExprs(), index)
      .read(builder, value)
      .getValue();
}

std::optional<Exprs> PadOp::getOperandIndex(unsigned operand,
                                            ArrayRef<Expr> index) {
  if (operand != 0)
    return Exprs();
  if (getMode() == PadMode::Constant)
    return Overlay(getInputMutable(), getBefore().getExprs(), index).source;
  Exprs source;
  for (auto [position, size, before, after] :
       llvm::zip_equal(index, shapeOf(getInput()), getBefore().getExprs(),
                       getAfter().getExprs()))
    source.push_back(before == 0 && after == 0
                         ? position
                         : mapInside(getMode(), position - before, size));
  return source;
}

Cost PadOp::getCost() { return Cost::Cheap; }

Exprs PadOp::getRequirements() {
  Exprs shape = shapeOf(getResult()), slacks = shape;
  if (getMode() != PadMode::Constant)
    for (auto [size, extent] : llvm::zip_equal(shapeOf(getInput()), shape))
      if (size != extent)
        slacks.push_back(max(size - 1, 0 - product(shape)));
  return keepUnproved(slacks);
}

//===----------------------------------------------------------------------===//
// TopKOp
//===----------------------------------------------------------------------===//

Type TopKOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyAxis(op.getInput(), int64_t(op.getAxis()), emitError)))
    return {};
  Exprs shape = shapeOf(op.getInput());
  auto k = int64_t(op.getK());
  Expr &dim = shape[op.getAxis()];
  if (k < 0 || isNegative(dim - k)) {
    emitError() << "has k = " << k << "; it must be from 0 to " << dim.str();
    return {};
  }
  dim = k;
  return getTensorType(shape, IntegerType::get(op.getInput().getContext(), 64));
}

/// The element that comes next in order, and its position. `last` is the same
/// of the one before, with the position -1 if there is none.
static Scalars findNext(ElementBuilder &builder, TopKOp op, Exprs index,
                        ArrayRef<Scalar> last) {
  auto precedes = [&](Scalar x, Scalar y) {
    return op.getSmallest() ? exceeds(y, x) : exceeds(x, y);
  };
  auto consider = [&](const Expr &counter, ArrayRef<Scalar> best) -> Scalars {
    index[op.getAxis()] = counter;
    Scalar x = Scalar::read(builder, op.getInputMutable(), index);
    Scalar position = evaluate(builder, counter);
    Scalar isLeft = (last[1] < 0) | precedes(last[0], x) |
                    (~precedes(x, last[0]) & (position > last[1]));
    Scalar wins = isLeft & ((best[1] < 0) | precedes(x, best[0]));
    return {select(wins, x, best[0]), select(wins, position, best[1])};
  };
  Expr length = shapeOf(op.getInput())[op.getAxis()];
  return loop(builder, length, {last[0], last[1].constant(-1)}, consider);
}

Value TopKOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Scalar rank = evaluate(builder, index[getAxis()]);
  auto pass = [&](const Expr &counter, ArrayRef<Scalar> last) -> Scalars {
    Scalars next = findNext(builder, *this, Exprs(index), last);
    return {next[0],
            select(evaluate(builder, counter) <= rank, next[1], last[1])};
  };
  Scalar any = makeZero(builder, getElementTypeOrSelf(getInput())).widen();
  return loop(builder, int64_t(getK()), {any, rank.constant(-1)}, pass)
      .back()
      .getValue();
}

Exprs TopKOp::getRequirements() {
  return keepUnproved({shapeOf(getInput())[getAxis()] - int64_t(getK())});
}

#include "HidetDialect/Graph/IR/IndexingInterfaces.cpp.inc"
#include "HidetDialect/Graph/IR/PadModes.cpp.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/IndexingOps.cpp.inc"

void graph::registerIndexingOps(Dialect &dialect) {
  addOpsTo<
#define GET_OP_LIST
#include "HidetDialect/Graph/IR/IndexingOps.cpp.inc"
      >(dialect);
}
