//===- BinOps.cpp - Values that meet in places ----------------------------===//

#include "HidetDialect/Task/IR/BinOps.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "HidetDialect/Task/IR/IndexScope.h"
#include "Task/IR/IndexSyntax.h"
#include "Task/IR/Registration.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
using graph::Scalar;

//===----------------------------------------------------------------------===//
// AccumulateOp
//===----------------------------------------------------------------------===//

LogicalResult AccumulateOp::verify() {
  BufferType input = getInput().getType(), values = getValues().getType();
  BufferType positions = getPositions().getType();
  Type element = input.getElementType();
  using enum graph::ReduceKind;
  if (!llvm::is_contained({Sum, Min, Max}, getKind()) ||
      !graph::getReducedType(getKind(), element))
    return emitOpError("has a kind that is unsupported for ") << element;
  ArrayRef<Expr> shape = input.getShape(), given = values.getShape();
  if (shape.size() != 3 || given.size() != 3 ||
      getOutput().getType() != input ||
      values != BufferType::get({shape[0], given[1], shape[2]}, element))
    return emitOpError("expects an input and an output of [outer, places, "
                       "inner], and values of [outer, count, inner]");
  ArrayRef<Expr> own = positions.getShape();
  if (!positions.getElementType().isInteger() || own.size() != 3 ||
      own[1] != given[1] || (own[0] != 1 && own[0] != given[0]) ||
      (own[2] != 1 && own[2] != given[2]))
    return emitOpError("has positions of type ")
           << positions << ", expected integers that broadcast to the values";
  return success();
}

TypedValue<BufferType> AccumulateOp::getDestination() { return getOutput(); }

Expr AccumulateOp::getReadsPerElement() {
  return getValues().getType().getShape()[1] * 2 + 1;
}

Exprs AccumulateOp::getPositionIndex(ArrayRef<Expr> index) {
  ArrayRef<Expr> shape = getPositions().getType().getShape();
  return {shape[0] == 1 ? 0 : index[0], index[1], shape[2] == 1 ? 0 : index[2]};
}

/// Looks through all values for those of this place.
Value AccumulateOp::buildElement(ImplicitLocOpBuilder &b, ValueRange index,
                                 FloatType accumulator) {
  IndexScope scope;
  Exprs at = scope.getExprs(index);
  Type element = getInput().getType().getElementType(), i64 = b.getI64Type();
  Type wide = element.isFloat() && !element.isF64() ? accumulator : element;
  auto read = [&](TypedValue<BufferType> buffer, ArrayRef<Expr> where) {
    return Scalar(b, scope.load(b, b.getLoc(), buffer, where),
                  buffer.getType().getElementType());
  };
  Value first = read(getInput(), at).castTo(wide).getValue();
  Scalar place(b, arith::IndexCastOp::create(b, i64, index[1]), i64);
  auto step = [&](OpBuilder &, Location, Value counter, ValueRange carried) {
    at[1] = scope.getExpr(counter);
    Scalar old(b, carried[0], wide);
    Scalar isHit =
        read(getPositions(), getPositionIndex(at)).castTo(i64) == place;
    Scalar next =
        graph::combine(getKind(), old, read(getValues(), at).castTo(wide));
    scf::YieldOp::create(b, select(isHit, next, old).getValue());
  };
  auto get = [&](const Expr &expr) {
    return scope.materialize(b, b.getLoc(), expr);
  };
  Value begin = get(0), end = get(getValues().getType().getShape()[1]);
  auto loop = scf::ForOp::create(b, begin, end, get(1), first, step);
  return Scalar(b, loop.getResult(0), wide).castTo(element).getValue();
}

//===----------------------------------------------------------------------===//
// AtomicOp
//===----------------------------------------------------------------------===//

LogicalResult AtomicOp::verify() {
  if (!(*this)->getParentOfType<KernelOp>() &&
      (*this)->getParentOfType<TaskOp>())
    return emitOpError("must be in an htask.kernel");
  if (failed(verifyReadable(*this, getTarget())) ||
      failed(verifyWritable(*this, getTarget())))
    return failure();
  Type type = getValue().getType();
  if (Type expected = getValueType(getTarget().getType()); type != expected)
    return emitOpError("has a value of type ")
           << type << ", expected " << expected;
  using enum arith::AtomicRMWKind;
  bool fits = type.isFloat()
                  ? getKind() == addf
                  : llvm::is_contained(
                        {addi, maxs, maxu, mins, minu, andi, ori}, getKind());
  if (!fits || type.getIntOrFloatBitWidth() < 32)
    return emitOpError("has the kind ")
           << arith::stringifyAtomicRMWKind(getKind()) << " on " << type
           << ", expected addf on f32 or f64, or an integer kind other than "
              "muli and xori on i32 or i64";
  return verifyIndex(*this, getTarget(), getIndex(), getVariables());
}

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/BinOps.cpp.inc"

void task::registerBinOps(Dialect &dialect) {
  graph::addOpsTo<AccumulateOp, AtomicOp>(dialect);
}
