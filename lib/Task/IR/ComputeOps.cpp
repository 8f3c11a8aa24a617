//===- ComputeOps.cpp - Prologues, epilogues and anchors ------------------===//

#include "HidetDialect/Task/IR/IndexScope.h"
#include "HidetDialect/Task/IR/TaskOps.h"
#include "Task/IR/Pairs.h"
#include "Task/IR/Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

//===----------------------------------------------------------------------===//
// Regions over the elements of a buffer
//===----------------------------------------------------------------------===//

namespace {
/// Whether a region gives the element at its index, or takes it.
enum class Element : uint8_t { Yielded, Taken };
} // namespace

static SmallVector<Type> getBodyArguments(BufferType type, Element element) {
  SmallVector<Type> types(type.getShape().size(),
                          IndexType::get(type.getContext()));
  if (element == Element::Taken)
    types.push_back(type.getValueType());
  return types;
}

static void addBody(OperationState &state, BufferType type, Element element) {
  Block &body = state.addRegion()->emplaceBlock();
  for (Type argument : getBodyArguments(type, element))
    body.addArgument(argument, state.location);
}

static LogicalResult verifyBody(Operation *op, BufferType type,
                                Element element) {
  Block &body = op->getRegion(0).front();
  SmallVector<Type> arguments = getBodyArguments(type, element), results;
  if (!llvm::equal(body.getArgumentTypes(), arguments))
    return op->emitOpError("has a body that takes (")
           << body.getArgumentTypes() << "), expected (" << arguments << ")";
  if (element == Element::Yielded)
    results.push_back(type.getValueType());
  TypeRange yielded = body.getTerminator()->getOperandTypes();
  if (!llvm::equal(yielded, results))
    return op->emitOpError("has a body that yields (")
           << yielded << "), expected (" << results << ")";
  return success();
}

void PrologueOp::build(OpBuilder &, OperationState &state, BufferType type) {
  state.addTypes(type);
  addBody(state, type, Element::Yielded);
}

LogicalResult PrologueOp::verifyRegions() {
  if (getWindows() && !Windows::find(getBuffer()))
    return emitOpError("has `windows` that do not fit its shape and its load");
  return verifyBody(*this, getType(), Element::Yielded);
}

void EpilogueOp::build(OpBuilder &, OperationState &state, BufferType type) {
  state.addTypes(type);
  addBody(state, type, Element::Taken);
}

LogicalResult EpilogueOp::verifyRegions() {
  return verifyBody(*this, getType(), Element::Taken);
}

//===----------------------------------------------------------------------===//
// ComputeOp
//===----------------------------------------------------------------------===//

void ComputeOp::build(OpBuilder &, OperationState &state, Value output) {
  state.addOperands(output);
  addBody(state, cast<BufferType>(output.getType()), Element::Yielded);
}

LogicalResult ComputeOp::verifyRegions() {
  return verifyBody(*this, getOutput().getType(), Element::Yielded);
}

TypedValue<BufferType> ComputeOp::getDestination() { return getOutput(); }

Value ComputeOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                              FloatType) {
  IRMapping mapping;
  mapping.map(getBody()->getArguments(), index);
  for (Operation &op : getBody()->without_terminator())
    builder.clone(op, mapping);
  return mapping.lookupOrDefault(getBody()->getTerminator()->getOperand(0));
}

/// A loop whose end depends on an index or on data counts as one step.
static Expr countReads(Block &block) {
  Expr reads = int64_t(llvm::range_size(block.getOps<LoadOp>()));
  for (auto loop : block.getOps<scf::ForOp>()) {
    Expr steps = IndexScope().getExpr(loop.getUpperBound());
    reads = reads + countReads(*loop.getBody()) *
                        (steps.contains(Expr::Kind::Variable) ? 1 : steps);
  }
  return reads;
}

Expr ComputeOp::getReadsPerElement() { return countReads(*getBody()); }

//===----------------------------------------------------------------------===//
// MatmulOp
//===----------------------------------------------------------------------===//

LogicalResult MatmulOp::verify() {
  BufferType a = getA().getType(), b = getB().getType(), c = getC().getType();
  size_t rank = c.getShape().size();
  if (rank < 2 || a.getShape().size() != rank)
    return emitOpError("needs buffers of one rank, at least 2");
  if (c.getElementType().isInteger(1))
    return emitOpError("has unsupported element type i1");
  Type element = c.getElementType();
  if (isPaired(*this) ||
      (element.isF32() && isa<Float16Type, BFloat16Type>(a.getElementType())))
    element = a.getElementType();
  Exprs shapeA(c.getShape()), shapeB(c.getShape());
  shapeA[rank - 1] = shapeB[rank - 2] = a.getShape().back();
  if (isPaired(*this))
    shapeB.back() = shapeB.back() * 2;
  if (getEnds()) {
    BufferType ends = getEnds().getType();
    Type integer = ends.getElementType();
    if (rank != 2 || ends.getShape().size() != 1 || ends.getShape()[0] == 0 ||
        !(integer.isSignlessInteger(32) || integer.isSignlessInteger(64)))
      return emitOpError("is grouped, and so needs matrices for `a` and `c`, "
                         "and a vector of at least one i32 or i64 for `ends`");
    shapeB.insert(shapeB.begin(), ends.getShape()[0]);
  }
  for (const auto &[found, shape] :
       {std::pair(a, shapeA), std::pair(b, shapeB)})
    if (auto expected = BufferType::get(shape, element); found != expected)
      return emitOpError("has an operand of type ")
             << found << ", expected " << expected;
  return success();
}

TypedValue<BufferType> MatmulOp::getDestination() { return getC(); }

Expr MatmulOp::getReadsPerElement() {
  return getA().getType().getShape().back() * (isPaired(*this) ? 4 : 2);
}

/// The first group that ends after `row`, or else the last.
static Value findGroup(ImplicitLocOpBuilder &builder,
                       TypedValue<BufferType> ends, Value row) {
  Location loc = builder.getLoc();
  IndexScope scope;
  Expr last = ends.getType().getShape().front() - 1;
  Value number = arith::IndexCastOp::create(builder, builder.getI64Type(), row);
  auto goBack = [&](OpBuilder &, Location, Value turn, ValueRange found) {
    Expr group = last - 1 - scope.getExpr(turn);
    Value end = convertScalarToDtype(
        builder, loc, scope.load(builder, loc, ends, group), number.getType(),
        /*isUnsignedCast=*/false);
    Value isBefore =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, number, end);
    Value position = scope.materialize(builder, loc, group);
    Value next = arith::SelectOp::create(builder, isBefore, position, found[0]);
    scf::YieldOp::create(builder, next);
  };
  Value first = scope.materialize(builder, loc, 0);
  Value end = scope.materialize(builder, loc, last);
  Value step = scope.materialize(builder, loc, 1);
  return scf::ForOp::create(builder, first, end, step, end, goBack)
      .getResult(0);
}

/// The element at `index` of the product, as if it were not paired.
static Value buildSum(MatmulOp op, ImplicitLocOpBuilder &builder,
                      ValueRange index, Type element, FloatType accumulator) {
  Location loc = builder.getLoc();
  Type sumType = element.isInteger() || element.isF64() ? element : accumulator;
  auto convert = [&](Value value, Type type) {
    return convertScalarToDtype(builder, loc, value, type,
                                /*isUnsignedCast=*/false);
  };

  IndexScope scope;
  Value group =
      op.getEnds() ? findGroup(builder, op.getEnds(), index[0]) : Value();
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(sumType));
  Value first = scope.materialize(builder, loc, 0);
  Value end =
      scope.materialize(builder, loc, op.getA().getType().getShape().back());
  Value step = scope.materialize(builder, loc, 1);
  auto addProduct = [&](OpBuilder &, Location, Value k, ValueRange sums) {
    Exprs indexA = scope.getExprs(index), indexB = indexA;
    indexA.back() = indexB[indexB.size() - 2] = scope.getExpr(k);
    if (group)
      indexB.insert(indexB.begin(), scope.getExpr(group));
    Value a = convert(scope.load(builder, loc, op.getA(), indexA), sumType);
    Value b = convert(scope.load(builder, loc, op.getB(), indexB), sumType);
    Value sum;
    if (element.isInteger())
      sum = arith::AddIOp::create(builder, sums[0],
                                  arith::MulIOp::create(builder, a, b));
    else
      sum = math::FmaOp::create(builder, a, b, sums[0]);
    scf::YieldOp::create(builder, sum);
  };
  auto loop = scf::ForOp::create(builder, first, end, step, zero, addProduct);
  return convert(loop.getResult(0), element);
}

Value task::buildPair(ImplicitLocOpBuilder &b, Value first, Value second) {
  auto widen = [&](Value half) -> Value {
    return arith::ExtUIOp::create(
        b, b.getI32Type(), arith::BitcastOp::create(b, b.getI16Type(), half));
  };
  Value low = widen(first), high = widen(second);
  Value distance = arith::ConstantIntOp::create(b, b.getI32Type(), 16);
  return arith::OrIOp::create(b, low, arith::ShLIOp::create(b, high, distance));
}

Value MatmulOp::buildElement(ImplicitLocOpBuilder &builder, ValueRange index,
                             FloatType accumulator) {
  if (!isPaired(*this))
    return buildSum(*this, builder, index, getC().getType().getValueType(),
                    accumulator);
  IndexScope scope;
  SmallVector<Value> at(index), halves;
  for (int64_t half : {0, 1}) {
    at.back() = scope.materialize(builder, builder.getLoc(),
                                  scope.getExpr(index.back()) * 2 + half);
    halves.push_back(buildSum(*this, builder, at,
                              getA().getType().getElementType(), accumulator));
  }
  return buildPair(builder, halves[0], halves[1]);
}
