//===- ElementwiseOps.cpp - What the rows of the table share --------------===//

#include "HidetDialect/Graph/IR/ElementwiseOps.h"

#include "Graph/IR/Broadcasting.h"
#include "Graph/IR/Formulas.h"
#include "Graph/IR/PlainSyntax.h"
#include "HidetDialect/Graph/IR/Scalar.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

namespace {
enum class ElementKinds : uint8_t { Float, Integer, Number, Bits, Any };

enum class Role : uint8_t {
  /// The operands and the result have one element type.
  Plain,
  /// But the result holds `i1`.
  Predicate,
  /// But the first operand holds `i1`.
  Condition,
};
} // namespace

/// Describes `kinds` if `element` is none of them.
static std::optional<StringRef> findKindFault(Type element,
                                              ElementKinds kinds) {
  // `hidet-verify-graph` reports these, all of a graph at once.
  if (!isElementType(element))
    return std::nullopt;
  bool isFloat = element.isFloat(), isBool = element.isInteger(1);
  if (kinds == ElementKinds::Float && !isFloat)
    return "f16, bf16, f32 or f64";
  if (kinds == ElementKinds::Integer && (isFloat || isBool))
    return "i8 to i64 or ui8 to ui64";
  if (kinds == ElementKinds::Number && isBool)
    return "a float, i8 to i64 or ui8 to ui64";
  if (kinds == ElementKinds::Bits && isFloat)
    return "i1, i8 to i64 or ui8 to ui64";
  return std::nullopt;
}

static Type inferElementwise(ValueRange operands, ElementKinds kinds, Role role,
                             EmitErrorFn emitError) {
  Type boolean = IntegerType::get(operands[0].getContext(), 1);
  size_t first = role == Role::Condition ? 1 : 0;
  Type element = getElementTypeOrSelf(operands[first]);
  if (std::optional<StringRef> allowed = findKindFault(element, kinds)) {
    emitError() << "operand #" << first << " has the unsupported element type "
                << element << "; it must be " << *allowed;
    return {};
  }

  FailureOr<Exprs> shape = Exprs();
  for (auto [position, operand] : llvm::enumerate(operands)) {
    Type expected = position < first ? boolean : element;
    if (getElementTypeOrSelf(operand) != expected) {
      emitError() << "operand #" << position << " has the element type "
                  << getElementTypeOrSelf(operand) << "; it must be "
                  << expected << ", which hgraph.cast can make it";
      return {};
    }
    shape = broadcastShapes(*shape, getShape(operand.getType()), "shapes",
                            emitError);
    if (failed(shape))
      return {};
  }
  return getTensorType(*shape, role == Role::Predicate ? boolean : element);
}

static void buildElementwise(OperationState &state, ValueRange operands,
                             Role role) {
  state.addOperands(operands);
  Type type = inferElementwise(operands, ElementKinds::Any, role,
                               [&] { return emitError(state.location); });
  if (!type)
    mlir::detail::reportFatalInferReturnTypesError(state);
  state.addTypes(type);
}

//===----------------------------------------------------------------------===//
// Folders
//===----------------------------------------------------------------------===//

/// Drops an op whose second operand is `neutral`. The sign of a zero matters:
/// adding 0.0 turns -0.0 into 0.0.
static OpFoldResult foldNeutral(Operation *op, Attribute second,
                                double neutral) {
  auto splat = dyn_cast_if_present<SplatElementsAttr>(second);
  if (!splat || op->getOperand(0).getType() != op->getResult(0).getType())
    return {};
  auto element = splat.getSplatValue<Attribute>();
  auto real = dyn_cast<FloatAttr>(element);
  auto integer = dyn_cast<IntegerAttr>(element);
  if ((real && real.getValue().isExactlyValue(neutral)) ||
      (integer && integer.getValue() == static_cast<uint64_t>(neutral)))
    return op->getOperand(0);
  return {};
}

static Operation *getProducerOfSameKind(Operation *op) {
  Operation *producer = op->getOperand(0).getDefiningOp();
  return producer && producer->getName() == op->getName() ? producer : nullptr;
}

static OpFoldResult foldIdempotent(Operation *op) {
  return getProducerOfSameKind(op) ? op->getOperand(0) : OpFoldResult();
}

static OpFoldResult foldInvolution(Operation *op) {
  Operation *producer = getProducerOfSameKind(op);
  return producer ? producer->getOperand(0) : OpFoldResult();
}

//===----------------------------------------------------------------------===//
// Formulas
//===----------------------------------------------------------------------===//

template <size_t Count>
static std::array<Scalar, Count>
readOperands(ElementBuilder &builder, Operation *op, ArrayRef<Expr> index) {
  auto read = [&](OpOperand &operand) {
    return Scalar::read(builder, operand,
                        getBroadcastSourceIndex(operand, index));
  };
  return [&]<size_t... Positions>(std::index_sequence<Positions...>) {
    return std::array{read(op->getOpOperand(Positions))...};
  }(std::make_index_sequence<Count>());
}

static Value roundToResult(Scalar element, Operation *op) {
  return element.castTo(getElementTypeOrSelf(op->getResult(0))).getValue();
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSqrtHalf = std::numbers::sqrt2 / 2;

/// `base` is 2 or e.
static Scalar flushedPower(double base, Scalar power) {
  return flushIf(true, base == 2 ? exp2(power) : exp(power));
}

/// `x` and `base^-|power|`, for a formula that tends to their product as
/// `power` grows. Far out, `x` takes a share of the second, which would lose
/// bits as a subnormal.
static std::pair<Scalar, Scalar> factorTail(Scalar x, double base,
                                            Scalar power) {
  double share = x.getWidth();
  Scalar isFar = power > 2 * share;
  Scalar small = flushedPower(base, select(isFar, share - power, -abs(power)));
  double scale = base == 2 ? std::exp2(-share) : std::exp(-share);
  return {select(isFar, x * scale, x), small};
}

/// `x / (1 + base^power)`, for a result of the type `tensor`.
static Scalar gate(Scalar x, double base, Scalar power, Type tensor) {
  Type element = getElementTypeOrSelf(tensor);
  if (element.getIntOrFloatBitWidth() > 16) {
    // This form overflows nowhere, so it follows the result down to zero.
    auto [factor, small] = factorTail(x, base, power);
    return factor * approximateDiv(select(power > 0, small, 1), 1 + small);
  }
  // The approximate division takes a divisor above 2^126 for infinite. In f16
  // the result is zero long before that.
  Scalar grown = flushedPower(base, power);
  if (element.isF16())
    return approximateDiv(x, 1 + grown);
  return approximateDiv(x * 0.25, fma(grown, 0.25, 0.25));
}

static Scalar sigmoid(Scalar x, Type tensor) {
  return gate(x.constant(1), std::numbers::e, -x, tensor);
}

static Scalar silu(Scalar x, Type tensor) {
  return gate(x, std::numbers::e, -x, tensor);
}

// (1 + tanh(u)) / 2 is 1 / (1 + exp2(-2 * log2(e) * u)), which a GPU computes
// in two special-function instructions, and without cancellation for u < 0.
constexpr double kGeluLinear =
    -2 * std::numbers::log2e * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = kGeluLinear * 0.044715;

static Scalar geluTanh(Scalar x, Type tensor) {
  return gate(x, 2, x * fma(x * x, kGeluCubic, kGeluLinear), tensor);
}

/// In f32 the tail beyond |x| is 2 to the power of a polynomial, which takes
/// half the instructions of `erf`. The polynomial is a minimax fit that leaves
/// an absolute error of 5e-8, as rounding 1 + erf does, and falls for ever.
static Scalar normalCdf(Scalar x) {
  if (x.getWidth() == 64)
    return (1 + erf(x * kSqrtHalf)) * 0.5;
  Scalar distance = abs(x),
         power = fma(distance, -1.643999099e-6, 2.682812374e-5);
  for (double coefficient :
       {-1.344794873e-4, -2.432383772e-4, 7.178789470e-3, -5.256030336e-2,
        -4.591920674e-1, -1.151106477, -1.0})
    power = fma(power, distance, coefficient);
  Scalar tail = flushIf(true, exp2(power));
  return select(x < 0, tail, 1 - tail);
}

static Scalar softplus(Scalar x) { return max(x, 0) + log1p(exp(-abs(x))); }

static Scalar mish(Scalar x) {
  auto [factor, small] = factorTail(x, std::numbers::e, -x);
  return factor * tanh(max(x, 0) + log1p(small));
}

static Scalar hardSigmoid(Scalar x) {
  return min(max((x + 3) * (1.0 / 6), 0), 1);
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/ElementwiseOps.cpp.inc"

void GraphDialect::registerElementwiseOps() {
  addOperations<
#define GET_OP_LIST
#include "HidetDialect/Graph/IR/ElementwiseOps.cpp.inc"
      >();
}
