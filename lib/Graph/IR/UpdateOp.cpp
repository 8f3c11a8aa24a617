//===- UpdateOp.cpp - Writing a part of a tensor --------------------------===//

#include "HidetDialect/Graph/IR/UpdateOp.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// How far the first and the last element along each dim that has no positions
/// stay within the input. With no elements, they need not.
template <typename Op>
static Exprs getSlacks(Op op) {
  Exprs shape = shapeOf(op.getInput()), part = shapeOf(op.getValues()), slacks;
  for (auto [axis, dim, size, start, step] :
       llvm::enumerate(shape, part, op.getStarts().getExprs(), op.getSteps())) {
    if (llvm::is_contained(op.getAxes(), int64_t(axis)))
      continue;
    Expr last = start + (size - 1) * step;
    for (const Expr &slack :
         {step > 0 ? start : last, dim - 1 - (step > 0 ? last : start)})
      if (!slack.isNonNegative())
        slacks.push_back(max(slack, 0 - size));
  }
  return keepUnproved(slacks);
}

static LogicalResult verifyPositions(UpdateOp::Adaptor op,
                                     EmitErrorFn emitError) {
  if (op.getAxes().size() != op.getPositions().size())
    return emitError() << "has " << op.getAxes().size() << " axes, but "
                       << op.getPositions().size() << " tensors of positions";
  Exprs part = shapeOf(op.getValues());
  for (auto [axis, positions] : llvm::zip(op.getAxes(), op.getPositions())) {
    if (failed(verifyAxis(op.getInput(), axis, emitError)))
      return failure();
    if (llvm::count(op.getAxes(), axis) > 1 ||
        op.getStarts().getExprs()[axis] != 0 || op.getSteps()[axis] != 1)
      return emitError() << "must list the axis " << axis
                         << " once, with the start 0 and the step 1";
    Type element = getElementTypeOrSelf(positions);
    if (!element.isInteger() || element.isInteger(1))
      return emitError() << "has positions of the element type " << element
                         << "; it must be i8 to i64 or ui8 to ui64";
    Exprs shape = shapeOf(positions);
    if (!llvm::equal(shape, part, [](const Expr &dim, const Expr &full) {
          return dim == 1 || dim == full;
        }))
      return emitError() << "has positions of the shape " << formatShape(shape)
                         << "; each dim must be 1 or that of "
                         << formatShape(part);
  }
  return success();
}

Type UpdateOp::inferType(Adaptor op, EmitErrorFn emitError) {
  size_t rank = shapeOf(op.getInput()).size();
  if (failed(verifySameElements(op.getValues(), "`values`", op.getInput(),
                                emitError)) ||
      failed(verifyLength("the shape of values", shapeOf(op.getValues()).size(),
                          rank, emitError)) ||
      failed(verifyLength("starts", op.getStarts().getExprs().size(), rank,
                          emitError)) ||
      failed(verifyLength("steps", op.getSteps().size(), rank, emitError)) ||
      failed(verifyPositions(op, emitError)))
    return {};
  if (llvm::is_contained(op.getSteps(), 0)) {
    emitError() << "has a step of 0; it must be positive or negative";
    return {};
  }
  if (llvm::any_of(getSlacks(op), [](const Expr &slack) {
        return isNegative(slack) || slack.contains(Expr::Kind::Overflow);
      })) {
    emitError() << "is out of bounds: " << formatShape(shapeOf(op.getValues()))
                << " elements from " << formatShape(op.getStarts().getExprs())
                << " do not fit in " << formatShape(shapeOf(op.getInput()));
    return {};
  }
  return op.getInput().getType();
}

Exprs UpdateOp::getRequirements() { return getSlacks(*this); }

/// Its loop is over `values`, and reads nothing of the input.
CanonicalForm UpdateOp::getCanonicalForm() {
  Exprs shape = shapeOf(getInput()), part = shapeOf(getValues());
  View whole{shape, getIdentityIndex(shape)};
  CanonicalForm form{{whole}, whole};
  for (Value operand : llvm::drop_begin(getOperands()))
    form.operands.push_back(
        {part, broadcastIndex(shapeOf(operand), getIdentityIndex(part))});
  return form;
}

UpdateOp::Place UpdateOp::buildPlace(ElementBuilder &builder,
                                     ArrayRef<Expr> index) {
  ImplicitLocOpBuilder &b = builder.getBuilder();
  Place place;
  for (auto [start, step, offset] :
       llvm::zip_equal(getStarts().getExprs(), getSteps(), index))
    place.index.push_back(start + offset * step);
  for (auto [axis, operand] : llvm::zip(getAxes(), getPositionsMutable())) {
    Scalar position =
        Scalar::read(builder, operand,
                     broadcastIndex(shapeOf(operand.get()), index))
            .castTo(b.getI64Type());
    Scalar fits = (position >= 0) &
                  (position < evaluate(builder, shapeOf(getInput())[axis]));
    if (place.isStored)
      fits = fits & Scalar(b, place.isStored, b.getI1Type());
    place.isStored = fits.getValue();
    place.index[axis] = builder.getExpr(
        arith::IndexCastOp::create(b, b.getIndexType(), position.getValue()));
  }
  return place;
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/UpdateOp.cpp.inc"

void graph::registerUpdateOp(Dialect &dialect) { addOpsTo<UpdateOp>(dialect); }
