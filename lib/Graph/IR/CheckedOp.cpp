//===- CheckedOp.cpp - Conditions on data ---------------------------------===//

#include "HidetDialect/Graph/IR/CheckedOp.h"

#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/Scalar.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

LogicalResult graph::verifyCheck(Operation *op, CheckKind kind,
                                 ArrayRef<Expr> dims, Type element) {
  if (!element.isInteger() || element.isInteger(1))
    return op->emitOpError("checks elements of the type ")
           << element << "; it must be i8 to i64 or ui8 to ui64";
  if (dims.empty() != (kind == CheckKind::Divisor))
    return op->emitOpError(dims.empty()
                               ? "needs at least one dim"
                               : "checks a divisor, which has no dims");
  return success();
}

Value graph::buildIsUnfit(ImplicitLocOpBuilder &builder, CheckKind kind,
                          Value integer, Type element, Value dim) {
  Type i64 = builder.getI64Type();
  Scalar x = Scalar(builder, integer, element).castTo(i64);
  if (kind == CheckKind::Divisor)
    return (x == 0).getValue();
  Scalar end(builder, arith::IndexCastOp::create(builder, i64, dim), i64);
  // The greatest of ui64 have become negative.
  bool wraps = kind == CheckKind::Index && !element.isUnsignedInteger();
  return ((x < (wraps ? -end : 0)) | (x >= end)).getValue();
}

Expr graph::getDimAt(ArrayRef<Expr> dims, const Expr &offset) {
  Expr dim = dims.front(), turn = offset % std::ssize(dims);
  for (int64_t next : llvm::seq<int64_t>(1, std::ssize(dims)))
    dim = dim + (dims[next] - dims[next - 1]) * min(turn / next, 1);
  return dim;
}

LogicalResult CheckedOp::verify() {
  return verifyCheck(*this, getKind(), getDims().getExprs(),
                     getElementTypeOrSelf(getInput()));
}

Value CheckedOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  return builder.read(getInputMutable(), index);
}

std::optional<Exprs> CheckedOp::getOperandIndex(unsigned,
                                                ArrayRef<Expr> index) {
  return Exprs(index);
}

Cost CheckedOp::getCost() { return Cost::Free; }

#include "HidetDialect/Graph/IR/CheckKinds.cpp.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/CheckedOp.cpp.inc"

void graph::registerCheckedOp(Dialect &dialect) {
  addOpsTo<CheckedOp>(dialect);
}
