//===- OrderOps.cpp - The definition of a sort ----------------------------===//
//
// It takes quadratic time, and serves only as the reference. `htask.cumulate`
// is defined beside `htask.scan`.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Task/IR/OrderOps.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "HidetDialect/Task/IR/IndexScope.h"
#include "Task/IR/Registration.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
using graph::Scalar;

namespace {
/// One line, in which an element finds its rank by counting those before it.
struct Line {
  SortOp op;
  ImplicitLocOpBuilder &b;
  Value outer, inner;
  IndexScope scope = {};

  Exprs getIndex(Value position) {
    return scope.getExprs(ValueRange{outer, position, inner});
  }
  Scalar widen(Value index) {
    Type i64 = b.getI64Type();
    return {b, arith::IndexCastOp::create(b, i64, index), i64};
  }
  Scalar getDim(TypedValue<BufferType> buffer) {
    return widen(
        scope.materialize(b, b.getLoc(), buffer.getType().getShape()[1]));
  }

  /// Sums `term` over the positions.
  Scalar sum(function_ref<Scalar(Value)> term) {
    auto step = [&](OpBuilder &, Location, Value position, ValueRange carried) {
      Scalar own = term(position).castTo(b.getI64Type());
      scf::YieldOp::create(
          b, (own + Scalar(b, carried[0], b.getI64Type())).getValue());
    };
    Value zero = scope.materialize(b, b.getLoc(), 0);
    Value one = scope.materialize(b, b.getLoc(), 1);
    Value end =
        scope.materialize(b, b.getLoc(), op.getInput().getType().getShape()[1]);
    Value none = widen(zero).getValue();
    return {b, scf::ForOp::create(b, zero, end, one, none, step).getResult(0),
            b.getI64Type()};
  }

  Scalar getRank(Value position) {
    auto read = [&](Value at) {
      return Scalar(b, scope.load(b, b.getLoc(), op.getInput(), getIndex(at)),
                    op.getInput().getType().getElementType())
          .widen();
    };
    auto precedes = [&](const Scalar &x, const Scalar &y) {
      return op.getDescending() ? graph::exceeds(x, y) : graph::exceeds(y, x);
    };
    Scalar own = read(position);
    return sum([&](Value at) {
      Scalar other = read(at), isEarlier = widen(at) < widen(position);
      Scalar isNoWorse = ~precedes(own, other);
      return select(isEarlier, isNoWorse, precedes(other, own));
    });
  }
};
} // namespace

LogicalResult SortOp::verify() {
  ArrayRef<Expr> shape = getInput().getType().getShape();
  BufferType output = getOutput().getType();
  if (shape.size() != 3 || output.getShape().size() != 3 ||
      output != BufferType::get({shape[0], output.getShape()[1], shape[2]},
                                IntegerType::get(getContext(), 64)))
    return emitOpError("expects an input of [outer, length, inner], and an "
                       "output of [outer, count, inner] that holds i64");
  return success();
}

TypedValue<BufferType> SortOp::getDestination() { return getOutput(); }
Expr SortOp::getReadsPerElement() { return getInput().getType().getShape()[1]; }

Value SortOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                           FloatType) {
  Line line{*this, builder, index[0], index[2]};
  auto term = [&](Value position) {
    Scalar rank = line.getRank(position),
           isWanted = rank == line.widen(index[1]);
    return select(isWanted, line.widen(position), 0);
  };
  return line.sum(term).getValue();
}

void SortOp::buildLine(ImplicitLocOpBuilder &b, ValueRange index, FloatType) {
  Line line{*this, b, index[0], index[1]};
  line.sum([&](Value position) {
    Scalar rank = line.getRank(position);
    Scalar isKept = rank < line.getDim(getOutput());
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(
        scf::IfOp::create(b, isKept.getValue(), /*withElseRegion=*/false)
            .thenBlock());
    Value place =
        arith::IndexCastOp::create(b, b.getIndexType(), rank.getValue());
    line.scope.store(b, b.getLoc(), line.widen(position).getValue(),
                     getOutput(), line.getIndex(place));
    return isKept;
  });
}

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/OrderOps.cpp.inc"

void task::registerOrderOps(Dialect &dialect) {
  graph::addOpsTo<SortOp, CumulateOp>(dialect);
}
