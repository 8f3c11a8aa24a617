//===- ReductionOps.cpp - Anchors that work along lines -------------------===//
//
// Their compute definitions, in which one thread loops over a line.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Registration.h"
#include "HidetDialect/Task/IR/OrderOps.h"
#include "Task/IR/Reducer.h"
#include "Task/IR/Registration.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// The error of a sum in sequence grows with its length, so a longer one, or
/// one of unknown length, is taken in f64.
constexpr int64_t kMaxNarrowSum = 1024;

static Expr getLength(LineOpInterface op) {
  return op.getInput().getType().getShape()[1];
}

namespace {
class SerialLine final : public Run {
public:
  SerialLine(LineOpInterface op, ImplicitLocOpBuilder &builder, Value outer,
             Value inner, FloatType accumulator)
      : b(builder), input(op.getInput()), length(getLength(op)),
        outer(scope.getExpr(outer)), inner(scope.getExpr(inner)) {
    if (length.getConstant().value_or(INT64_MAX) > kMaxNarrowSum)
      accumulator = b.getF64Type();
    reducer = Reducer::create(op, b, scope, accumulator);
  }

  Reducer *operator->() { return reducer.get(); }
  Expr getExpr(Value index) { return scope.getExpr(index); }
  Value load(Value buffer, const Expr &position) {
    return scope.load(b, b.getLoc(), buffer, {outer, position, inner});
  }
  void store(const Scalar &result, Value buffer, const Expr &position) {
    scope.store(b, b.getLoc(), reducer->round(result), buffer,
                {outer, position, inner});
  }
  /// Makes the line end before `position`.
  void cut(const Expr &position) { length = position; }

  /// Carries a state from each position to the next.
  State loop(const State &initial,
             function_ref<State(const Expr &, const State &)> step) {
    auto buildBody = [&](OpBuilder &, Location, Value position,
                         ValueRange carried) {
      State next = step(getExpr(position), reducer->restore(carried, initial));
      scf::YieldOp::create(b, getValues(next));
    };
    Value begin = scope.materialize(b, b.getLoc(), 0);
    Value end = scope.materialize(b, b.getLoc(), length);
    Value one = scope.materialize(b, b.getLoc(), 1);
    auto op =
        scf::ForOp::create(b, begin, end, one, getValues(initial), buildBody);
    return reducer->restore(op.getResults(), initial);
  }

  State fold(const Monoid &monoid, Term term) override {
    return loop(monoid.identity, [&](const Expr &position, const State &state) {
      return monoid.combine(state, term(load(input, position), position));
    });
  }
  Scalar count(const Scalar &like) override {
    return reducer->convert(length, like);
  }
  State conclude() { return reducer->conclude(reducer->summarize(*this)); }

private:
  ImplicitLocOpBuilder &b;
  IndexScope scope;
  Value input;
  Expr length, outer, inner;
  std::unique_ptr<Reducer> reducer;
};
} // namespace

static LogicalResult verifyInput(LineOpInterface op) {
  if (size_t rank = op.getInput().getType().getShape().size(); rank != 3)
    return op.emitOpError("has an input of rank ")
           << rank << ", expected [outer, reduced, inner]";
  return success();
}

/// `element` is null if the input's element type is unsupported.
static LogicalResult verifyOutput(AnchorOpInterface op, ArrayRef<Expr> shape,
                                  Type element) {
  if (!element)
    return op.emitOpError("has an input of an unsupported element type");
  if (auto expected = BufferType::get(shape, element);
      op.getDestination().getType() != expected)
    return op.emitOpError("has an output of type ")
           << op.getDestination().getType() << ", expected " << expected;
  return success();
}

//===----------------------------------------------------------------------===//
// ReduceOp
//===----------------------------------------------------------------------===//

LogicalResult ReduceOp::verify() {
  if (failed(verifyInput(*this)))
    return failure();
  BufferType input = getInput().getType();
  return verifyOutput(*this, {input.getShape()[0], input.getShape()[2]},
                      graph::getReducedType(getKind(), input.getElementType()));
}

TypedValue<BufferType> ReduceOp::getDestination() { return getOutput(); }
Expr ReduceOp::getReadsPerElement() { return getLength(*this); }

Value ReduceOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                             FloatType accumulator) {
  SerialLine line(*this, builder, index[0], index[1], accumulator);
  return line->round(line.conclude()[0]);
}

void ReduceOp::buildLine(ImplicitLocOpBuilder &builder, ValueRange index,
                         FloatType accumulator) {
  IndexScope scope;
  scope.store(builder, builder.getLoc(),
              buildElement(builder, index, accumulator), getOutput(),
              scope.getExprs(index));
}

//===----------------------------------------------------------------------===//
// NormalizeOp
//===----------------------------------------------------------------------===//

LogicalResult NormalizeOp::verify() {
  if (failed(verifyInput(*this)))
    return failure();
  BufferType input = getInput().getType();
  if (getAffine().size() > 2)
    return emitOpError("has more than a scale and a bias");
  for (Type operand : getAffine().getTypes())
    if (auto type = cast<BufferType>(operand);
        type.getShape() != input.getShape() || !type.getElementType().isFloat())
      return emitOpError("has a scale or bias of type ")
             << type << ", expected floats in the shape of the input";
  return verifyOutput(*this, input.getShape(),
                      dyn_cast<FloatType>(input.getElementType()));
}

TypedValue<BufferType> NormalizeOp::getDestination() { return getOutput(); }
Expr NormalizeOp::getReadsPerElement() { return getLength(*this) * 3; }

static Scalar normalizeAt(NormalizeOp op, SerialLine &line,
                          const State &conclusion, const Expr &position) {
  SmallVector<Value> affine;
  for (Value buffer : op.getAffine())
    affine.push_back(line.load(buffer, position));
  return line->normalize(conclusion, line.load(op.getInput(), position),
                         affine);
}

Value NormalizeOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                                FloatType accumulator) {
  SerialLine line(*this, builder, index[0], index[2], accumulator);
  return line->round(
      normalizeAt(*this, line, line.conclude(), line.getExpr(index[1])));
}

void NormalizeOp::buildLine(ImplicitLocOpBuilder &builder, ValueRange index,
                            FloatType accumulator) {
  SerialLine line(*this, builder, index[0], index[1], accumulator);
  State conclusion = line.conclude();
  line.loop({}, [&](const Expr &position, const State &) {
    line.store(normalizeAt(*this, line, conclusion, position), getOutput(),
               position);
    return State();
  });
}

//===----------------------------------------------------------------------===//
// ScanOp and CumulateOp
//===----------------------------------------------------------------------===//

LogicalResult ScanOp::verify() {
  if (failed(verifyInput(*this)))
    return failure();
  BufferType input = getInput().getType();
  return verifyOutput(
      *this, input.getShape(),
      graph::getReducedType(graph::ReduceKind::Sum, input.getElementType()));
}

TypedValue<BufferType> ScanOp::getDestination() { return getOutput(); }
Expr ScanOp::getReadsPerElement() { return getLength(*this); }

static Value scanUpTo(LineOpInterface op, ImplicitLocOpBuilder &builder,
                      ValueRange index, FloatType accumulator) {
  SerialLine line(op, builder, index[0], index[2], accumulator);
  line.cut(line.getExpr(index[1]) + (isExclusiveScan(op) ? 0 : 1));
  return line->round(line.conclude()[0]);
}

static void scanLine(LineOpInterface op, ImplicitLocOpBuilder &builder,
                     ValueRange index, FloatType accumulator) {
  SerialLine line(op, builder, index[0], index[1], accumulator);
  Monoid monoid = line->getMonoid();
  line.loop(monoid.identity, [&](const Expr &position, const State &before) {
    State next = monoid.combine(
        before, {line->read(line.load(op.getInput(), position))});
    line.store(isExclusiveScan(op) ? before[0] : next[0],
               cast<AnchorOpInterface>(*op).getDestination(), position);
    return next;
  });
}

Value ScanOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                           FloatType accumulator) {
  return scanUpTo(*this, builder, index, accumulator);
}

void ScanOp::buildLine(ImplicitLocOpBuilder &builder, ValueRange index,
                       FloatType accumulator) {
  scanLine(*this, builder, index, accumulator);
}

LogicalResult CumulateOp::verify() {
  if (failed(verifyInput(*this)))
    return failure();
  using enum graph::ReduceKind;
  if (!llvm::is_contained({Product, Min, Max}, getKind()))
    return emitOpError("has an unsupported kind, expected product, min or max");
  BufferType input = getInput().getType();
  return verifyOutput(*this, input.getShape(),
                      graph::getReducedType(getKind(), input.getElementType()));
}

TypedValue<BufferType> CumulateOp::getDestination() { return getOutput(); }
Expr CumulateOp::getReadsPerElement() { return getLength(*this); }

Value CumulateOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                               FloatType accumulator) {
  return scanUpTo(*this, builder, index, accumulator);
}

void CumulateOp::buildLine(ImplicitLocOpBuilder &builder, ValueRange index,
                           FloatType accumulator) {
  scanLine(*this, builder, index, accumulator);
}

bool task::isScan(Operation *anchor) { return isa<ScanOp, CumulateOp>(anchor); }

bool task::isExclusiveScan(Operation *anchor) {
  auto scan = dyn_cast<ScanOp>(anchor);
  return scan && scan.getExclusive();
}

#include "HidetDialect/Task/IR/ReductionEnums.cpp.inc"
#include "HidetDialect/Task/IR/ReductionInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/ReductionOps.cpp.inc"

void task::registerReductionOps(Dialect &dialect) {
  graph::addOpsTo<
#define GET_OP_LIST
#include "HidetDialect/Task/IR/ReductionOps.cpp.inc"
      >(dialect);
}
