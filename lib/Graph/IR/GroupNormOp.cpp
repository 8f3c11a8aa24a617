//===- GroupNormOp.cpp - A norm over groups of channels -------------------===//

#include "HidetDialect/Graph/IR/GroupNormOp.h"

#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static LogicalResult verifyGroupNorm(GroupNormOp::Adaptor op,
                                     EmitErrorFn emitError) {
  Exprs shape = shapeOf(op.getInput());
  if (shape.size() < 2)
    return emitError() << "has an input of rank " << shape.size()
                       << "; it needs a batch and channels";
  auto groups = int64_t(op.getGroups());
  if (groups < 1 || !shape.back().isMultipleOf(groups))
    return emitError() << "has " << groups << " groups; they must divide the "
                       << shape.back().str() << " channels";
  for (auto [number, operand] : llvm::enumerate(op.getOperands())) {
    if (Type element = getElementTypeOrSelf(operand); !element.isFloat())
      return emitError() << "operand #" << number << " has the element type "
                         << element << "; it must be a float";
    if (number > 0 && shapeOf(operand) != Exprs{shape.back()})
      return emitError() << "operand #" << number << " has the shape "
                         << formatShape(shapeOf(operand)) << "; it must be "
                         << formatShape(shape.back());
  }
  if (!op.getEpsilon().isFinite() || op.getEpsilon().convertToDouble() < 0)
    return emitError() << "has the epsilon "
                       << op.getEpsilon().convertToDouble()
                       << "; it must be finite and at least 0";
  return success();
}

Type GroupNormOp::inferType(Adaptor op, EmitErrorFn emitError) {
  return failed(verifyGroupNorm(op, emitError)) ? Type()
                                                : op.getInput().getType();
}

/// The form is `[batch, pixels * channels of a group, groups]`.
CanonicalForm GroupNormOp::getCanonicalForm() {
  Exprs shape = shapeOf(getInput()), at = makeVariables(3);
  ArrayRef<Expr> pixels = ArrayRef(shape).drop_front().drop_back();
  auto groups = int64_t(getGroups());
  Expr width = shape.back() / groups;
  Expr channel = at[2] * width + at[1] % width;
  View image{{shape.front(), product(pixels) * width, groups},
             join(join(at[0], delinearize(at[1] / width, pixels)), channel)};
  CanonicalForm form{{image}, image};
  form.operands.resize(getNumOperands(), {image.shape, {channel}});
  return form;
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/GroupNormOp.cpp.inc"

void graph::registerGroupNormOp(Dialect &dialect) {
  addOpsTo<GroupNormOp>(dialect);
}
