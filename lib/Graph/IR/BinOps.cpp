//===- BinOps.cpp - Values that meet in places ----------------------------===//

#include "HidetDialect/Graph/IR/BinOps.h"

#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
/// Holds the operands of an op to its input, which is `[outer, any, inner]`.
struct Checker {
  Value input;
  EmitErrorFn emitError;

  LogicalResult checkInput(ReduceKind kind, bool allowsProduct) const {
    if (size_t rank = shapeOf(input).size(); rank != 3)
      return emitError() << "has an input of rank " << rank << "; it must be 3";
    using enum ReduceKind;
    Type element = getElementTypeOrSelf(input);
    if (llvm::is_contained({Sum, Min, Max, allowsProduct ? Product : Sum},
                           kind) &&
        getReducedType(kind, element))
      return success();
    return emitError() << "has the unsupported kind `"
                       << stringifyReduceKind(kind) << "` of " << element
                       << "; it must be min, max, or of numbers sum"
                       << (allowsProduct ? " or product" : "");
  }

  /// `middle` is the dim that it must have there, if that is known.
  LogicalResult checkShape(Value operand, StringRef name, bool mayBroadcast,
                           const std::optional<Expr> &middle = {}) const {
    Exprs found = shapeOf(operand), wanted = shapeOf(input);
    if (middle || found.size() == 3)
      wanted[1] = middle ? *middle : found[1];
    auto fits = [&](size_t axis) {
      return found[axis] == wanted[axis] || (mayBroadcast && found[axis] == 1);
    };
    if (found.size() == 3 && found[1] == wanted[1] && fits(0) && fits(2))
      return success();
    return emitError() << "has " << name << " of the shape "
                       << formatShape(found) << "; it must be "
                       << formatShape(wanted)
                       << (mayBroadcast ? ", perhaps with 1 at either end"
                                        : "");
  }

  LogicalResult checkIntegers(Value operand, StringRef name,
                              const std::optional<Expr> &middle = {}) const {
    Type element = getElementTypeOrSelf(operand);
    if (!element.isInteger() || element.isInteger(1))
      return emitError() << "has " << name << " of the element type " << element
                         << "; it must be i8 to i64 or ui8 to ui64";
    return checkShape(operand, name, /*mayBroadcast=*/true, middle);
  }

  /// With `mayWiden`, an input of f32 also takes f16 and bf16.
  LogicalResult checkElements(Value operand, StringRef name,
                              bool mayWiden) const {
    Type element = getElementTypeOrSelf(operand);
    if (mayWiden && getElementTypeOrSelf(input).isF32() &&
        (element.isF16() || element.isBF16()))
      return success();
    return verifySameElements(operand, name, input, emitError);
  }
};
} // namespace

Type AccumulateOp::inferType(Adaptor op, EmitErrorFn emitError) {
  Checker checker{op.getInput(), emitError};
  if (failed(checker.checkInput(op.getKind(), /*allowsProduct=*/false)) ||
      failed(checker.checkElements(op.getValues(), "`values`",
                                   /*mayWiden=*/false)) ||
      failed(checker.checkShape(op.getValues(), "`values`",
                                /*mayBroadcast=*/false)) ||
      failed(checker.checkIntegers(op.getPositions(), "`positions`",
                                   shapeOf(op.getValues())[1])))
    return {};
  return op.getInput().getType();
}

CanonicalForm AccumulateOp::getCanonicalForm() {
  CanonicalForm form;
  for (Value operand : getOperands())
    form.operands.push_back(
        {shapeOf(operand), getIdentityIndex(shapeOf(operand))});
  form.result = form.operands.front();
  return form;
}

Type ReduceBagsOp::inferType(Adaptor op, EmitErrorFn emitError) {
  Checker checker{op.getInput(), emitError};
  if (failed(checker.checkInput(op.getKind(), /*allowsProduct=*/true)) ||
      failed(
          checker.checkElements(op.getTable(), "`table`", /*mayWiden=*/true)) ||
      failed(checker.checkShape(op.getTable(), "`table`",
                                /*mayBroadcast=*/false)) ||
      failed(checker.checkIntegers(op.getIndices(), "`indices`")) ||
      failed(checker.checkIntegers(op.getBounds(), "`bounds`",
                                   shapeOf(op.getInput())[1] + 1)) ||
      (op.getWeights() &&
       (failed(checker.checkElements(op.getWeights(), "`weights`",
                                     /*mayWiden=*/true)) ||
        failed(checker.checkShape(op.getWeights(), "`weights`",
                                  /*mayBroadcast=*/true,
                                  shapeOf(op.getIndices())[1])))))
    return {};
  return op.getInput().getType();
}

Value ReduceBagsOp::buildElement(ElementBuilder &builder,
                                 ArrayRef<Expr> index) {
  ImplicitLocOpBuilder &b = builder.getBuilder();
  auto read = [&](OpOperand &operand, const Expr &middle) {
    Exprs shape = shapeOf(operand.get());
    return Scalar::read(
        builder, operand,
        {shape[0] == 1 ? 0 : index[0], middle, shape[2] == 1 ? 0 : index[2]});
  };
  auto toIndex = [&](const Scalar &number) {
    return builder.getExpr(
        arith::IndexCastOp::create(b, b.getIndexType(), number.getValue()));
  };
  auto clamp = [&](const Scalar &number, const Expr &most) {
    return max(min(number, evaluate(builder, most)), 0);
  };
  Expr rows = shapeOf(getTable())[1], count = shapeOf(getIndices())[1];
  auto readBound = [&](const Expr &bag) {
    // Nothing can be read of an empty table.
    return clamp(read(getBoundsMutable(), bag).castTo(b.getI64Type()),
                 count * min(rows, 1));
  };
  Scalar begin = readBound(index[1]), end = readBound(index[1] + 1);
  Expr first = toIndex(begin);
  auto step = [&](const Expr &counter, ArrayRef<Scalar> old) -> Scalars {
    Scalar row =
        read(getIndicesMutable(), first + counter).castTo(b.getI64Type());
    Scalar safe = clamp(row, rows - 1);
    Scalar term = read(getTableMutable(), toIndex(safe));
    if (getWeights())
      term = term * read(getWeightsMutable()[0], first + counter);
    return {select(safe == row, combine(getKind(), old[0], term), old[0])};
  };
  Expr steps = toIndex(max(end - begin, 0));
  return loop(builder, steps, read(getInputMutable(), index[1]), step)
      .front()
      .castTo(getElementTypeOrSelf(getResult()))
      .getValue();
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/BinOps.cpp.inc"

void graph::registerBinOps(Dialect &dialect) {
  addOpsTo<AccumulateOp, ReduceBagsOp>(dialect);
}
