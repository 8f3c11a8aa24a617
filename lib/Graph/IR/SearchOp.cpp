//===- SearchOp.cpp - Binary search ---------------------------------------===//

#include "HidetDialect/Graph/IR/SearchOp.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

Type SearchOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifySameElements(op.getValues(), "values", op.getSorted(),
                                emitError)))
    return {};
  Exprs rows = shapeOf(op.getSorted()), shape = shapeOf(op.getValues());
  if (!rows.empty() &&
      ArrayRef(rows).drop_back() == ArrayRef(shape).take_front(rows.size() - 1))
    return getTensorType(shape,
                         IntegerType::get(op.getValues().getContext(), 64));
  emitError() << "has sorted rows of the shape " << formatShape(rows)
              << "; it must have a last dim, and before that only the first "
                 "dims of the values, "
              << formatShape(shape);
  return {};
}

/// At least the bits of `length`.
static Expr countHalvings(const Expr &length) {
  if (std::optional<int64_t> constant = length.getConstant())
    return llvm::bit_width(static_cast<uint64_t>(*constant));
  // No step may be made in an empty row, which has no element to read.
  return min(min(length, 16 + length / 65536), 40);
}

Value SearchOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  ImplicitLocOpBuilder &b = builder.getBuilder();
  Exprs rows = shapeOf(getSorted());
  Scalar value = Scalar::read(builder, getValuesMutable(), index);
  Scalar length = evaluate(builder, rows.back());
  auto halve = [&](const Expr &, ArrayRef<Scalar> range) -> Scalars {
    Scalar low = range[0], high = range[1], middle = (low + high) >> 1;
    Expr position = builder.getExpr(arith::IndexCastOp::create(
        b, b.getIndexType(), min(middle, length - 1).getValue()));
    Scalar probe =
        Scalar::read(builder, getSortedMutable(),
                     join(index.take_front(rows.size() - 1), position));
    Scalar isPassed = (low < high) & (getRight() ? ~exceeds(probe, value)
                                                 : exceeds(value, probe));
    return {select(isPassed, middle + 1, low), select(isPassed, high, middle)};
  };
  return loop(builder, countHalvings(rows.back()), {length.constant(0), length},
              halve)[0]
      .getValue();
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/SearchOp.cpp.inc"

void graph::registerSearchOp(Dialect &dialect) { addOpsTo<SearchOp>(dialect); }
