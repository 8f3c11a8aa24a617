//===- OrderOps.cpp - Sorts and running extremes --------------------------===//

#include "HidetDialect/Graph/IR/OrderOps.h"

#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// `tensor` as `[outer, along, inner]`.
static View getLines(Value tensor, size_t axis) {
  Exprs shape = shapeOf(tensor), at = makeVariables(3);
  ArrayRef<Expr> outer = ArrayRef(shape).take_front(axis);
  ArrayRef<Expr> inner = ArrayRef(shape).drop_front(axis + 1);
  return {
      {product(outer), shape[axis], product(inner)},
      join(join(delinearize(at[0], outer), at[1]), delinearize(at[2], inner))};
}

Type SortOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyAxis(op.getInput(), int64_t(op.getAxis()), emitError)))
    return {};
  Exprs shape = shapeOf(op.getInput());
  ArrayRef<Expr> first = op.getFirst().getExprs();
  Expr &dim = shape[op.getAxis()];
  if (first.size() != 1 || isNegative(first[0]) || isNegative(dim - first[0])) {
    emitError() << "asks for the first " << formatShape(first)
                << "; that must be one number from 0 to " << dim.str();
    return {};
  }
  dim = first[0];
  return getResultType(shape, IntegerType::get(op.getInput().getContext(), 64),
                       emitError);
}

CanonicalForm SortOp::getCanonicalForm() {
  return {{getLines(getInput(), getAxis())}, getLines(getResult(), getAxis())};
}

Type CumulateOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyAxis(op.getInput(), int64_t(op.getAxis()), emitError)))
    return {};
  using enum ReduceKind;
  Type element = getElementTypeOrSelf(op.getInput());
  if (llvm::is_contained({Product, Min, Max}, op.getKind()) &&
      getReducedType(op.getKind(), element))
    return op.getInput().getType();
  emitError() << "has the unsupported kind `"
              << stringifyReduceKind(op.getKind()) << "` of " << element
              << "; it must be min, max, or of numbers product";
  return {};
}

CanonicalForm CumulateOp::getCanonicalForm() {
  View lines = getLines(getInput(), getAxis());
  return {{lines}, lines};
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/OrderOps.cpp.inc"

void graph::registerOrderOps(Dialect &dialect) {
  addOpsTo<SortOp, CumulateOp>(dialect);
}
