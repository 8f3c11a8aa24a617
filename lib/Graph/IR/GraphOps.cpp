//===- GraphOps.cpp - Sources, casts and fusion groups --------------------===//

#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/Scalar.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/GraphOps.cpp.inc"

void GraphDialect::registerOperations() {
  addOperations<
#define GET_OP_LIST
#include "HidetDialect/Graph/IR/GraphOps.cpp.inc"
      >();
  registerElementwiseOps();
}

//===----------------------------------------------------------------------===//
// ConstantOp and ParameterOp
//===----------------------------------------------------------------------===//

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

Operation *GraphDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  auto elements = dyn_cast<DenseIntOrFPElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  return ConstantOp::create(builder, loc, elements);
}

TypedAttr graph::getSplatElement(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !constant.getValue().isSplat())
    return {};
  DenseElementsAttr elements = constant.getValue();
  return elements.bitcast(getScalarType(value.getType()))
      .getSplatValue<TypedAttr>();
}

LogicalResult ParameterOp::verify() {
  if (getName().empty())
    return emitOpError("has an empty name");
  if (!cast<ShapedType>(getResult().getType()).hasStaticShape())
    return emitOpError("has the shape ")
           << formatShape(getShape(getResult().getType()))
           << "; that of a parameter must be static";
  return success();
}

//===----------------------------------------------------------------------===//
// CastOp
//===----------------------------------------------------------------------===//

LogicalResult CastOp::verify() {
  Exprs from = getShape(getInput().getType());
  Exprs to = getShape(getResult().getType());
  if (from != to)
    return emitOpError("result has the shape ")
           << formatShape(to) << "; it must be " << formatShape(from)
           << ", as that of the input";
  return success();
}

Value CastOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  return Scalar::read(builder, getInputMutable(), index)
      .castTo(getElementTypeOrSelf(getResult()))
      .getValue();
}

std::optional<Exprs> CastOp::getOperandIndex(unsigned, ArrayRef<Expr> index) {
  return Exprs(index);
}

std::optional<Exprs> CastOp::getResultIndex(unsigned, ArrayRef<Expr> index) {
  return Exprs(index);
}

Cost CastOp::getCost() { return Cost::Cheap; }

/// Whether a cast keeps each value, and stays among floats or among integers.
/// One that crosses over would change the rule of the next: integers wrap where
/// floats saturate.
static bool onlyWidens(CastOp op) {
  Type from = getElementTypeOrSelf(op.getInput());
  Type to = getElementTypeOrSelf(op.getResult());
  if (!isElementType(from) || !isElementType(to) ||
      from.isFloat() != to.isFloat())
    return false;
  bool losesSign =
      to.isUnsignedInteger() && !from.isUnsignedInteger() && !from.isInteger(1);
  return !losesSign &&
         from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  if (getInput().getType() == getResult().getType())
    return getInput();
  auto producer = getInput().getDefiningOp<CastOp>();
  if (!producer || !onlyWidens(producer))
    return {};
  getInputMutable().set(producer.getInput());
  return getResult();
}

//===----------------------------------------------------------------------===//
// FusionOp
//===----------------------------------------------------------------------===//

LogicalResult FusionOp::verifyRegions() {
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getOutputs().empty())
    return emitOpError("must end with an hgraph.yield of at least one value");
  if (yield.getOutputs().getTypes() != getResultTypes())
    return emitOpError("yields ")
           << yield.getOutputs().getTypes() << ", but its results are "
           << getResultTypes();
  for (auto [position, output] : llvm::enumerate(yield.getOutputs()))
    if (output.getParentBlock() != getBody())
      return emitOpError("result #")
             << position << " comes from outside; it must be computed inside";

  unsigned anchors = 0;
  SmallVector<Exprs> updated;
  for (Operation &op : getBody()->without_terminator()) {
    anchors += isa<AnchorOpInterface>(op);
    if (auto update = dyn_cast<UpdateOp>(op))
      updated.push_back(getShape(update.getValues().getType()));
    if (!isa<AnchorOpInterface, ComputeOpInterface>(op) &&
        !(isa<ConstantOp>(op) && getSplatElement(op.getResult(0))))
      return op.emitOpError("cannot be in a fusion group, which holds only "
                            "compute ops, splat constants and an anchor");
  }
  if (anchors > 1 && (anchors > updated.size() || !llvm::all_equal(updated)))
    return emitOpError("holds ") << anchors
                                 << " anchors; it may hold one, or only "
                                    "updates whose values have one shape";
  return success();
}
