//===- GatherOps.cpp - Ops that take positions from a tensor --------------===//
//
// A scatter, too, is written from its result's point of view: each element
// looks for the updates that are meant for it. That is the reference, and
// serves tiny scatters; `hidet-resolve-updates` replaces the others.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Elements.h"
#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

static LogicalResult verifyIndices(Value indices, EmitErrorFn emitError) {
  Type element = getElementTypeOrSelf(indices);
  if (element.isInteger() && !element.isInteger(1))
    return success();
  return emitError() << "has indices of the element type " << element
                     << "; it must be i8 to i64 or ui8 to ui64";
}

/// The position in `dim` that an index means, as an `i64`.
static Scalar readPosition(ElementBuilder &builder, OpOperand &indices,
                           ArrayRef<Expr> at, const Expr &dim) {
  Scalar index = Scalar::read(builder, indices, at)
                     .castTo(builder.getBuilder().getI64Type());
  return select(index < 0, index + evaluate(builder, dim), index);
}

/// The same, moved into `dim`, so that it is safe to read at.
static Expr readCoordinate(ElementBuilder &builder, OpOperand &indices,
                           ArrayRef<Expr> at, const Expr &dim) {
  Scalar position = readPosition(builder, indices, at, dim);
  Scalar inside = max(min(position, evaluate(builder, dim - 1)), 0);
  ImplicitLocOpBuilder &b = builder.getBuilder();
  return builder.getExpr(
      arith::IndexCastOp::create(b, b.getIndexType(), inside.getValue()));
}

/// No position is safe in an empty dim.
static Exprs requireElements(ReadsIndicesOpInterface op) {
  Expr reads = product(shapeOf(op->getResult(0)));
  Exprs slacks;
  for (const Expr &dim : op.getIndexedDims())
    slacks.push_back(max(dim - 1, 0 - reads));
  return keepUnproved(slacks);
}

LogicalResult CheckIndicesOp::verify() {
  if (getDims().getExprs().empty())
    return emitOpError("needs at least one dim");
  return verifyIndices(getIndices(), [&] { return emitOpError(); });
}

//===----------------------------------------------------------------------===//
// GatherOp
//===----------------------------------------------------------------------===//

Type GatherOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyAxis(op.getInput(), int64_t(op.getAxis()), emitError)) ||
      failed(verifyIndices(op.getIndices(), emitError)))
    return {};
  Exprs shape = shapeOf(op.getInput());
  Exprs front =
      join(ArrayRef(shape).take_front(op.getAxis()), shapeOf(op.getIndices()));
  return getTensorType(
      join(front, ArrayRef(shape).drop_front(op.getAxis() + 1)),
      getElementTypeOrSelf(op.getInput()));
}

Exprs GatherOp::getIndexedDims() { return {shapeOf(getInput())[getAxis()]}; }

Value GatherOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  size_t axis = getAxis(), rank = shapeOf(getIndices()).size();
  Expr position = readCoordinate(builder, getIndicesMutable(),
                                 index.slice(axis, rank), getIndexedDims()[0]);
  return builder.read(getInputMutable(),
                      join(join(index.take_front(axis), position),
                           index.drop_front(axis + rank)));
}

Cost GatherOp::getCost() { return Cost::Cheap; }

Exprs GatherOp::getRequirements() { return requireElements(*this); }

//===----------------------------------------------------------------------===//
// One index for each element
//===----------------------------------------------------------------------===//

/// How far the dims of the indices, but for the axis, stay within the input's.
template <typename Op>
static Exprs getElementSlacks(Op op) {
  Exprs slacks;
  for (auto [axis, dim, used] :
       llvm::enumerate(shapeOf(op.getInput()), shapeOf(op.getIndices())))
    if (axis != op.getAxis())
      slacks.push_back(dim - used);
  return keepUnproved(slacks);
}

template <typename Adaptor>
static LogicalResult verifyElementIndices(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyAxis(op.getInput(), int64_t(op.getAxis()), emitError)) ||
      failed(verifyIndices(op.getIndices(), emitError)))
    return failure();
  Exprs shape = shapeOf(op.getInput()), used = shapeOf(op.getIndices());
  if (shape.size() == used.size() &&
      llvm::none_of(getElementSlacks(op), isNegative))
    return success();
  return emitError() << "has indices of the shape " << formatShape(used)
                     << "; but for dim #" << op.getAxis()
                     << ", it must fit in the input's, " << formatShape(shape);
}

Type GatherElementsOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyElementIndices(op, emitError)))
    return {};
  return getTensorType(shapeOf(op.getIndices()),
                       getElementTypeOrSelf(op.getInput()));
}

Exprs GatherElementsOp::getIndexedDims() {
  return {shapeOf(getInput())[getAxis()]};
}

Value GatherElementsOp::buildElement(ElementBuilder &builder,
                                     ArrayRef<Expr> index) {
  Exprs source(index);
  source[getAxis()] =
      readCoordinate(builder, getIndicesMutable(), index, getIndexedDims()[0]);
  return builder.read(getInputMutable(), source);
}

std::optional<Exprs> GatherElementsOp::getOperandIndex(unsigned operand,
                                                       ArrayRef<Expr> index) {
  return operand == 0 ? std::nullopt : std::optional(Exprs(index));
}

std::optional<Exprs> GatherElementsOp::getResultIndex(unsigned operand,
                                                      ArrayRef<Expr> index) {
  return getOperandIndex(operand, index);
}

Cost GatherElementsOp::getCost() { return Cost::Cheap; }

Exprs GatherElementsOp::getRequirements() {
  return join(getElementSlacks(*this), requireElements(*this));
}

//===----------------------------------------------------------------------===//
// Tuples of indices
//===----------------------------------------------------------------------===//

static size_t getTupleSize(Value indices) {
  return shapeOf(indices).back().getConstantTerm();
}

/// The shape of the slices of `input` that `indices` names, all together.
static FailureOr<Exprs> getSlicesShape(Value input, Value indices,
                                       int64_t batchDims,
                                       EmitErrorFn emitError) {
  if (failed(verifyIndices(indices, emitError)))
    return failure();
  Exprs shape = shapeOf(input), tuples = shapeOf(indices);
  if (batchDims < 0 ||
      batchDims >= int64_t(std::min(shape.size(), tuples.size())))
    return emitError() << "has " << batchDims
                       << " batch dims; they must be at least 0 and below the "
                          "ranks of the input and the indices";
  int64_t size = tuples.back().getConstant().value_or(0);
  int64_t most = int64_t(shape.size()) - batchDims;
  if (size < 1 || size > most)
    return emitError() << "has tuples of " << tuples.back().str()
                       << " indices; that must be a constant from 1 to "
                       << most;
  if (!std::equal(shape.begin(), shape.begin() + batchDims, tuples.begin()))
    return emitError() << "has the shapes " << formatShape(shape) << " and "
                       << formatShape(tuples) << "; their first " << batchDims
                       << " dims must be equal";
  return join(ArrayRef(tuples).drop_back(),
              ArrayRef(shape).drop_front(batchDims + size));
}

Type GatherNdOp::inferType(Adaptor op, EmitErrorFn emitError) {
  FailureOr<Exprs> shape = getSlicesShape(
      op.getInput(), op.getIndices(), int64_t(op.getBatchDims()), emitError);
  if (failed(shape))
    return {};
  return getTensorType(*shape, getElementTypeOrSelf(op.getInput()));
}

Exprs GatherNdOp::getIndexedDims() {
  return Exprs(ArrayRef<Expr>(shapeOf(getInput()))
                   .slice(getBatchDims(), getTupleSize(getIndices())));
}

Value GatherNdOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  ArrayRef<Expr> tuple = index.take_front(shapeOf(getIndices()).size() - 1);
  Exprs source(index.take_front(getBatchDims()));
  for (auto [number, dim] : llvm::enumerate(getIndexedDims()))
    source.push_back(readCoordinate(builder, getIndicesMutable(),
                                    join(tuple, Expr(int64_t(number))), dim));
  return builder.read(getInputMutable(),
                      join(source, index.drop_front(tuple.size())));
}

Cost GatherNdOp::getCost() { return Cost::Cheap; }

Exprs GatherNdOp::getRequirements() { return requireElements(*this); }

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

template <typename Adaptor>
static Type inferScatter(Adaptor op, ArrayRef<Expr> updates,
                         EmitErrorFn emitError) {
  if (failed(verifySameElements(op.getUpdates(), "`updates`", op.getInput(),
                                emitError)))
    return {};
  if (Exprs found = shapeOf(op.getUpdates()); ArrayRef(found) != updates) {
    emitError() << "has updates of the shape " << formatShape(found)
                << "; it must be " << formatShape(updates);
    return {};
  }
  using enum ReduceKind;
  std::optional<ReduceKind> kind = op.getReduction();
  Type element = getElementTypeOrSelf(op.getInput());
  if (kind && (!llvm::is_contained({Sum, Product, Min, Max}, *kind) ||
               !getReducedType(*kind, element))) {
    emitError() << "has the unsupported reduction `"
                << stringifyReduceKind(*kind) << "` of " << element
                << "; it must be min, max, or of numbers sum or product";
    return {};
  }
  return op.getInput().getType();
}

/// Takes the element at `index` through `count` steps. `mayUpdate` gives it
/// after one step, by way of `Update`, which applies the update at an index.
using Update = function_ref<Scalar(ArrayRef<Expr>)>;
template <typename Op>
static Value
scatter(ElementBuilder &builder, Op op, ArrayRef<Expr> index, const Expr &count,
        function_ref<Scalar(const Expr &, Scalar, Update)> mayUpdate) {
  auto step = [&](const Expr &counter, ArrayRef<Scalar> old) -> Scalars {
    return {mayUpdate(counter, old[0], [&](ArrayRef<Expr> at) {
      Scalar update = Scalar::read(builder, op.getUpdatesMutable(), at);
      return op.getReduction() ? combine(*op.getReduction(), old[0], update)
                               : update;
    })};
  };
  Scalar input = Scalar::read(builder, op.getInputMutable(), index);
  return loop(builder, count, input, step)
      .front()
      .castTo(getElementTypeOrSelf(op.getResult()))
      .getValue();
}

Type ScatterElementsOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyElementIndices(op, emitError)))
    return {};
  return inferScatter(op, shapeOf(op.getIndices()), emitError);
}

Exprs ScatterElementsOp::getIndexedDims() {
  return {shapeOf(getInput())[getAxis()]};
}

Value ScatterElementsOp::buildElement(ElementBuilder &builder,
                                      ArrayRef<Expr> index) {
  Exprs shape = shapeOf(getInput()), used = shapeOf(getIndices()), at(index);
  size_t axis = getAxis();
  Bounds bounds;
  for (size_t other : llvm::seq(shape.size()))
    if (other != axis && used[other] != shape[other])
      at[other] = bounds.keepInside(at[other], used[other],
                                    /*mayPrecede=*/false, /*mayExceed=*/true);
  auto mayUpdate = [&](const Expr &counter, Scalar old, Update update) {
    at[axis] = counter;
    Scalar target = readPosition(builder, getIndicesMutable(), at, shape[axis]);
    Scalar isHit = target == evaluate(builder, index[axis]);
    return bounds.choose(builder, select(isHit, update(at), old), old);
  };
  // Where another dim of the indices is empty, there are no steps.
  return scatter(builder, *this, index, min(used[axis], product(used)),
                 mayUpdate);
}

Exprs ScatterElementsOp::getRequirements() { return getElementSlacks(*this); }

Type ScatterNdOp::inferType(Adaptor op, EmitErrorFn emitError) {
  FailureOr<Exprs> updates =
      getSlicesShape(op.getInput(), op.getIndices(), 0, emitError);
  return failed(updates) ? Type() : inferScatter(op, *updates, emitError);
}

Exprs ScatterNdOp::getIndexedDims() {
  Exprs dims = shapeOf(getInput());
  dims.truncate(getTupleSize(getIndices()));
  return dims;
}

Value ScatterNdOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Exprs tuples = shapeOf(getIndices()), dims = getIndexedDims();
  tuples.pop_back();
  auto mayUpdate = [&](const Expr &counter, Scalar old, Update update) {
    Exprs tuple = delinearize(counter, tuples);
    Scalar result = update(join(tuple, index.drop_front(dims.size())));
    for (auto [axis, dim] : llvm::enumerate(dims)) {
      Scalar target = readPosition(builder, getIndicesMutable(),
                                   join(tuple, Expr(int64_t(axis))), dim);
      result = select(target == evaluate(builder, index[axis]), result, old);
    }
    return result;
  };
  return scatter(builder, *this, index, product(tuples), mayUpdate);
}
