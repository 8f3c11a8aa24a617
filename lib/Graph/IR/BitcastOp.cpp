//===- BitcastOp.cpp - Elements as their bits -----------------------------===//

#include "HidetDialect/Graph/IR/BitcastOp.h"

#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

LogicalResult BitcastOp::verify() {
  if (shapeOf(getInput()) != shapeOf(getResult()))
    return emitOpError("result has the shape ")
           << formatShape(shapeOf(getResult())) << "; it must be "
           << formatShape(shapeOf(getInput())) << ", as that of the input";
  Type from = getElementTypeOrSelf(getInput());
  Type to = getElementTypeOrSelf(getResult());
  // `hidet-verify-graph` reports the types that a graph cannot have.
  if (!isElementType(from) || !isElementType(to) ||
      (from.getIntOrFloatBitWidth() == to.getIntOrFloatBitWidth() &&
       !to.isInteger(1)))
    return success();
  return emitOpError("reads ") << from << " as " << to
                               << "; they must have one width, of 8 to 64 bits";
}

Value BitcastOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  return builder.getBuilder().createOrFold<arith::BitcastOp>(
      getScalarType(getType()), builder.read(getInputMutable(), index));
}

std::optional<Exprs> BitcastOp::getOperandIndex(unsigned,
                                                ArrayRef<Expr> index) {
  return Exprs(index);
}

std::optional<Exprs> BitcastOp::getResultIndex(unsigned, ArrayRef<Expr> index) {
  return Exprs(index);
}

Cost BitcastOp::getCost() { return Cost::Cheap; }

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/BitcastOp.cpp.inc"

void graph::registerBitcastOp(Dialect &dialect) {
  addOpsTo<BitcastOp>(dialect);
}
