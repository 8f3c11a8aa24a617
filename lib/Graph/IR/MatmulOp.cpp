//===- MatmulOp.cpp - The matrix product ----------------------------------===//

#include "Graph/IR/AttrTable.h"
#include "Graph/IR/Pairs.h"
#include "Graph/IR/PlainSyntax.h"
#include "Graph/IR/Shapes.h"
#include "Graph/IR/WideSums.h"
#include "HidetDialect/Graph/IR/GraphOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
/// An operand as a batch of matrices, whichever way it is laid out.
class Factor {
public:
  /// `innerIsLast` tells whether the summed dim comes last in a matrix.
  Factor(Value value, bool innerIsLast)
      : shape(getShape(value.getType())), innerIsLast(innerIsLast) {}

  bool isVector() const { return shape.size() == 1; }
  ArrayRef<Expr> getBatch() const {
    return ArrayRef(shape).drop_back(isVector() ? 1 : 2);
  }
  /// K.
  Expr getInner() const {
    return shape.end()[isVector() || innerIsLast ? -1 : -2];
  }
  /// M or N.
  Expr getOuter() const {
    return isVector() ? 1 : shape.end()[innerIsLast ? -2 : -1];
  }

  /// The index of an element; `batch` indexes the broadcast batch dims.
  Exprs getIndex(ArrayRef<Expr> batch, const Expr &outer,
                 const Expr &inner) const {
    if (isVector())
      return {inner};
    Exprs index = broadcastIndex(getBatch(), batch);
    index.append({innerIsLast ? outer : inner, innerIsLast ? inner : outer});
    return index;
  }

private:
  Exprs shape;
  bool innerIsLast;
};
} // namespace

/// The dims or the index of the result, to which a vector adds nothing.
static Exprs joinResult(const Factor &a, const Factor &b, ArrayRef<Expr> batch,
                        const Expr &row, const Expr &column) {
  Exprs result(batch);
  if (!a.isVector())
    result.push_back(row);
  if (!b.isVector())
    result.push_back(column);
  return result;
}

static LogicalResult verifyRank(Value operand, StringRef name, bool transposed,
                                EmitErrorFn emitError) {
  int64_t rank = cast<ShapedType>(operand.getType()).getRank();
  if (rank >= (transposed ? 2 : 1))
    return success();
  return emitError() << "operand `" << name << "` has rank " << rank
                     << "; it needs at least "
                     << (transposed ? "2 to be transposed" : "1");
}

static LogicalResult verifyElements(Type a, Type b, EmitErrorFn emitError) {
  if (a != b)
    return emitError() << "operand `b` has the element type " << b
                       << "; it must be " << a << ", as that of `a`";
  if (a.isInteger(1))
    return emitError() << "operands have the unsupported element type " << a
                       << "; it must be a float, i8 to i64 or ui8 to ui64";
  return success();
}

Type graph::getPairedType(Exprs shape, Type element, DictionaryAttr attributes,
                          EmitErrorFn emitError) {
  if (!attributes || !attributes.contains(kPairedAttr))
    return getTensorType(shape, element);
  if (shape.size() < 2 || !shape.back().isMultipleOf(2) ||
      !isa<Float16Type, BFloat16Type>(element)) {
    emitError() << "cannot pair the columns of "
                << getTensorType(shape, element)
                << "; it must be a matrix of f16 or bf16, of an even width";
    return {};
  }
  shape.back() = shape.back() / 2;
  return getTensorType(shape, IntegerType::get(element.getContext(), 32));
}

Type MatmulOp::inferType(Adaptor op, EmitErrorFn emitError) {
  Type element = getElementTypeOrSelf(op.getA());
  if (failed(verifyRank(op.getA(), "a", op.getTransposeA(), emitError)) ||
      failed(verifyRank(op.getB(), "b", op.getTransposeB(), emitError)) ||
      failed(
          verifyElements(element, getElementTypeOrSelf(op.getB()), emitError)))
    return {};

  Factor a(op.getA(), !op.getTransposeA()), b(op.getB(), op.getTransposeB());
  if (a.getInner() != b.getInner()) {
    emitError() << "sums over a dim of " << a.getInner().str()
                << " in `a` and of " << b.getInner().str()
                << " in `b`; they must be equal";
    return {};
  }
  FailureOr<Exprs> batch =
      broadcastShapes(a.getBatch(), b.getBatch(), "batch dims", emitError);
  if (failed(batch))
    return {};
  return getPairedType(joinResult(a, b, *batch, a.getOuter(), b.getOuter()),
                       getProductType(element, op.getAttributes()),
                       op.getAttributes(), emitError);
}

LogicalResult MatmulOp::verify() { return verifyFlags(*this, {kWideAttrName}); }

/// The form is `[batch..., M, K] x [batch..., K, N]`, with equal batch dims.
CanonicalForm MatmulOp::getCanonicalForm() {
  Factor a(getA(), !getTransposeA()), b(getB(), getTransposeB());
  size_t batchRank = std::max(a.getBatch().size(), b.getBatch().size());
  Exprs batch(ArrayRef(getShape(getResult().getType())).take_front(batchRank));
  Expr m = a.getOuter(), n = b.getOuter(), k = a.getInner();
  Expr width = isPaired(*this) ? n / 2 : n;

  // Products that share one `b` are a single taller product, which fills its
  // tiles better and reads `b` less often.
  if (b.getBatch().empty() && !getTransposeA()) {
    Expr first = Expr::variable(0), second = Expr::variable(1);
    Exprs rows = join(batch, m), rowIndex = delinearize(first, rows);
    Expr row = rowIndex.pop_back_val();
    return {{{{product(rows), k}, a.getIndex(rowIndex, row, second)},
             {{k, n}, b.getIndex({}, second, first)}},
            {{product(rows), width}, joinResult(a, b, rowIndex, row, second)}};
  }

  Exprs batchIndex = makeVariables(batchRank);
  Expr first = Expr::variable(batchRank),
       second = Expr::variable(batchRank + 1);
  return {
      {{join(batch, {m, k}), a.getIndex(batchIndex, first, second)},
       {join(batch, {k, n}), b.getIndex(batchIndex, second, first)}},
      {join(batch, {m, width}), joinResult(a, b, batchIndex, first, second)}};
}

void MatmulOp::build(OpBuilder &builder, OperationState &state, Value a,
                     Value b, bool transposeA, bool transposeB, MmaAttr mma,
                     bool wide) {
  state.addOperands({a, b});
  auto &properties = state.getOrAddProperties<Properties>();
  properties.setTransposeA(transposeA ? builder.getUnitAttr() : nullptr);
  properties.setTransposeB(transposeB ? builder.getUnitAttr() : nullptr);
  properties.setMma(mma);
  if (wide)
    state.addAttribute(kWideAttrName, builder.getUnitAttr());
  if (failed(inferReturnTypes(builder.getContext(), state.location,
                              state.operands,
                              builder.getDictionaryAttr(state.attributes),
                              state.getRawProperties(), {}, state.types)))
    mlir::detail::reportFatalInferReturnTypesError(state);
}

ParseResult MatmulOp::parse(OpAsmParser &parser, OperationState &state) {
  return parsePlainOp(parser, state);
}

void MatmulOp::print(OpAsmPrinter &printer) { printPlainOp(printer, *this); }
