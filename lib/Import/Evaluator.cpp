//===- Evaluator.cpp - Small tensors, at compile time ---------------------===//

#include "Import/Evaluator.h"

#include "HidetDialect/Graph/IR/IndexingOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;
using namespace hidet::import;

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

std::optional<int64_t> import::getInteger(const Element &element) {
  const Expr *expr = std::get_if<Expr>(&element);
  if (!expr)
    return std::nullopt;
  return *expr == Expr(INT64_MIN) ? INT64_MIN : expr->getConstant();
}

std::optional<double> import::getReal(const Element &element) {
  if (const double *real = std::get_if<double>(&element))
    return *real;
  return getInteger(element);
}

std::optional<Expr> import::getExpr(const Element &element) {
  if (const Expr *expr = std::get_if<Expr>(&element))
    return *expr;
  double real = std::get<double>(element);
  if (real != std::trunc(real) || std::abs(real) > 0x1p53)
    return std::nullopt;
  return Expr(static_cast<int64_t>(real));
}

static std::optional<Element> fromBits(const APInt &bits, Type type) {
  if (type.isSignlessInteger() && !type.isInteger(1))
    return Expr(bits.getSExtValue());
  if (bits.getZExtValue() > INT64_MAX)
    return std::nullopt;
  return Expr(static_cast<int64_t>(bits.getZExtValue()));
}

std::optional<Element> import::convert(const Element &element, Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  std::optional<double> real = getReal(element);
  std::optional<int64_t> integer = getInteger(element);
  if (!real) {
    // A run checks that dims fit in the types that exporters use for them.
    const Expr &expr = std::get<Expr>(element);
    if (width == 1)
      return min(max(expr, 0 - expr), 1);
    if (width < 32 || (type.isUnsignedInteger() && !expr.isNonNegative()))
      return std::nullopt;
    return element;
  }
  if (width == 1)
    return Expr(*real != 0);
  if (auto floatType = dyn_cast<FloatType>(type)) {
    // Beyond this, an integer could be rounded twice.
    if (integer && std::abs(*real) > (width < 32 ? 0x1p24 : 0x1p53))
      return std::nullopt;
    APFloat rounded(*real);
    bool isInexact = false;
    rounded.convert(floatType.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                    &isInexact);
    return rounded.convertToDouble();
  }
  if (integer)
    return fromBits(APInt(64, *integer, true).trunc(width), type);
  APSInt saturated(width, type.isUnsignedInteger());
  bool isExact = false;
  APFloat(*real).convertToInteger(saturated, APFloat::rmTowardZero, &isExact);
  return fromBits(saturated, type);
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// The ops that mean the same on doubles and on integers.
template <typename T>
static std::optional<Element> order(StringRef name, T x, T y) {
  return llvm::StringSwitch<std::optional<Element>>(name)
      .Case("equal", Expr(x == y))
      .Case("not_equal", Expr(x != y))
      .Case("less", Expr(x < y))
      .Case("less_equal", Expr(x <= y))
      .Case("greater", Expr(x > y))
      .Case("greater_equal", Expr(x >= y))
      .Default(std::nullopt);
}

/// Only ops that are correctly rounded, for which a double is as good as f32.
static std::optional<Element> computeReals(StringRef name, double x, double y) {
  if (name == "pow" && y == 0.5 && x > 0)
    return std::sqrt(x);
  bool isOrdered = x < y || x > y || (x == y && x != 0);
  return llvm::StringSwitch<std::optional<Element>>(name)
      .Case("add", x + y)
      .Case("sub", x - y)
      .Case("mul", x * y)
      .Case("div", x / y)
      .Case("neg", -x)
      .Case("abs", std::abs(x))
      .Case("reciprocal", 1 / x)
      .Case("sqrt", std::sqrt(x))
      .Case("floor", std::floor(x))
      .Case("ceil", std::ceil(x))
      .Case("round", std::nearbyint(x))
      .Case("max", isOrdered ? std::optional(std::max(x, y)) : std::nullopt)
      .Case("min", isOrdered ? std::optional(std::min(x, y)) : std::nullopt)
      .Default(order(name, x, y));
}

static bool isDivision(StringRef name) {
  return llvm::is_contained({"div", "rem", "floor_div", "mod"}, name);
}

static std::optional<Element> computeIntegers(StringRef name, int64_t x,
                                              int64_t y) {
  if (y == 0 && isDivision(name))
    return std::nullopt;
  APInt a(64, x, true), b(64, y, true);
  auto toElement = [](const APInt &bits) { return Expr(bits.getSExtValue()); };
  APInt quotient = y ? a.sdiv(b) : b, rest = y ? a.srem(b) : b;
  bool roundsUp = !rest.isZero() && rest.isNegative() != b.isNegative();
  return llvm::StringSwitch<std::optional<Element>>(name)
      .Case("add", toElement(a + b))
      .Case("sub", toElement(a - b))
      .Case("mul", toElement(a * b))
      .Case("div", toElement(quotient))
      .Case("floor_div", toElement(roundsUp ? quotient - 1 : quotient))
      .Case("rem", toElement(rest))
      .Case("mod", toElement(roundsUp ? rest + b : rest))
      .Case("neg", toElement(-a))
      .Case("abs", toElement(a.abs()))
      .Case("max", Expr(std::max(x, y)))
      .Case("min", Expr(std::min(x, y)))
      .Case("and", toElement(a & b))
      .Case("or", toElement(a | b))
      .Case("xor", toElement(a ^ b))
      .Default(order(name, x, y));
}

void Evaluator::requireWithin(const Expr &value, int64_t most,
                              Type type) const {
  std::string reason =
      llvm::formatv("unsupported sizes: a value does not fit in {0}", type);
  dims.require(most - value, reason);
  dims.require(value + most + 1, reason);
}

/// An expression is not rounded as a float is, which shows once the float
/// becomes an integer. Powers of two go into the exponent, and take no digits.
void Evaluator::requireExact(const Expr &value, Type floatType,
                             bool allowsScaling) const {
  if (value == 0)
    return;
  int64_t factor = value.getKnownFactor();
  unsigned digits = cast<FloatType>(floatType).getFPMantissaWidth();
  requireWithin(allowsScaling ? value / (factor & -factor) : value,
                (int64_t(1) << digits) - 1, floatType);
}

void Evaluator::requireDivisor(const Expr &divisor) const {
  Expr size = dims.isNonNegative(divisor) ? divisor : max(divisor, 0 - divisor);
  dims.require(size - 1, "a size is divided by 0");
}

/// A truth that depends on the symbols is an expression that is 0 or 1.
std::optional<Expr> Evaluator::computeSymbolic(StringRef name, const Expr &x,
                                               const Expr &y,
                                               bool isFloat) const {
  if (isDivision(name)) {
    if (isFloat || y == 0)
      return std::nullopt;
    requireDivisor(y);
    Expr quotient =
        name == "div" || name == "rem" ? dims.divideTruncating(x, y) : x / y;
    return name.ends_with("div") ? quotient : x - quotient * y;
  }
  if (name == "max" || name == "abs")
    return dims.getGreatest(x, name == "max" ? y : 0 - x);
  if (name == "min")
    return dims.getLeast(x, y);

  // The guess is that the symbols are large.
  auto isLess = [&](const Expr &a, const Expr &b) {
    Expr gap = a - b;
    return dims.testNegative(gap,
                             (gap.getConstantTerm() - gap).isNonNegative());
  };
  if (name == "less" || name == "greater_equal")
    return name == "less" ? isLess(x, y) : 1 - isLess(x, y);
  if (name == "greater" || name == "less_equal")
    return name == "greater" ? isLess(y, x) : 1 - isLess(y, x);
  if (name == "equal" || name == "not_equal") {
    Expr below = isLess(x, y), differs = dims.getGreatest(below, isLess(y, x));
    return name == "equal" ? 1 - differs : differs;
  }
  return llvm::StringSwitch<std::optional<Expr>>(name)
      .Case("add", x + y)
      .Case("sub", x - y)
      .Case("mul", x * y)
      .Case("neg", 0 - x)
      .Cases({"floor", "ceil", "round"}, x)
      .Default(std::nullopt);
}

/// Keeps a hostile chain of products from growing without bounds.
std::optional<Element>
Evaluator::ifModest(const std::optional<Expr> &expr) const {
  if (!expr || expr->contains(Expr::Kind::Overflow) || dims.isTooLong(*expr))
    return std::nullopt;
  return *expr;
}

std::optional<Element> Evaluator::select(const Expr &condition,
                                         const Element &x,
                                         const Element &y) const {
  if (condition.getConstant())
    return condition == 0 ? y : x;
  std::optional<Expr> a = getExpr(x), b = getExpr(y);
  return a && b ? ifModest(*b + condition * (*a - *b)) : std::nullopt;
}

/// `type` is that of the result.
std::optional<Element> Evaluator::compute(StringRef name,
                                          ArrayRef<Element> operands,
                                          Type type) const {
  const Element &x = operands.front(), &y = operands.back();
  if (name == "where")
    return select(std::get<Expr>(x), operands[1], y);
  if (name == "cast")
    return convert(x, type);
  if (name == "clamp") {
    std::optional<Element> raised = compute("max", {x, operands[1]}, type);
    return raised ? compute("min", {*raised, y}, type) : std::nullopt;
  }
  if (name == "pow" && getReal(y) == 2)
    return compute("mul", {x, x}, type);
  if (type.isInteger(1) && name == "not")
    return 1 - std::get<Expr>(x);
  if (type.isInteger(1) && (name == "and" || name == "or"))
    name = name == "and" ? "min" : "max";

  std::optional<Element> result;
  if (getInteger(x) && getInteger(y)) {
    result = computeIntegers(name, *getInteger(x), *getInteger(y));
  } else if (getReal(x) && getReal(y)) {
    result = computeReals(name, *getReal(x), *getReal(y));
  } else if (getExpr(x) && getExpr(y)) {
    result = ifModest(
        computeSymbolic(name, *getExpr(x), *getExpr(y), type.isFloat()));
    if (type.isInteger(1))
      return result;
  }
  return result ? convert(*result, type) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static Exprs shapeOf(Value value) { return getShape(value.getType()); }

bool Evaluator::isSmall(Type type) {
  std::optional<int64_t> count = product(getShape(type)).getConstant();
  return cast<ShapedType>(type).hasStaticShape() && count &&
         *count <= kMaxElements;
}

const Elements *Evaluator::lookup(Value value) const {
  auto found = known.find(value);
  return found == known.end() ? nullptr : &found->second;
}

void Evaluator::define(Value value, Elements elements) {
  known[value] = std::move(elements);
}

void Evaluator::define(Value value, DenseElementsAttr constant) {
  Elements elements;
  if (constant.getElementType().isFloat()) {
    for (const APFloat &real : constant.getValues<APFloat>())
      elements.push_back(real.convertToDouble());
    return define(value, elements);
  }
  for (const APInt &bits : constant.getValues<APInt>()) {
    std::optional<Element> element = fromBits(bits, constant.getElementType());
    if (!element)
      return;
    elements.push_back(*element);
  }
  define(value, elements);
}

std::optional<Element> Evaluator::read(Value value,
                                       ArrayRef<Expr> index) const {
  const Elements *elements = lookup(value);
  std::optional<int64_t> offset =
      linearize(index, shapeOf(value)).getConstant();
  if (!offset || *offset < 0)
    return std::nullopt;
  if (elements && *offset < std::ssize(*elements))
    return (*elements)[*offset];
  auto found = notes.find({value, *offset});
  return found == notes.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Element> Evaluator::readGathered(Operation *op,
                                               ArrayRef<Expr> index) const {
  auto gather = cast<GatherOp>(op);
  size_t axis = gather.getAxis(), rank = shapeOf(gather.getIndices()).size();
  std::optional<Element> entry =
      read(gather.getIndices(), index.slice(axis, rank));
  std::optional<int64_t> position = entry ? getInteger(*entry) : std::nullopt;
  std::optional<int64_t> dim = shapeOf(gather.getInput())[axis].getConstant();
  if (!position || !dim || *position < -*dim || *position >= *dim)
    return std::nullopt;
  Exprs source(index.take_front(axis));
  source.push_back(*position < 0 ? *position + *dim : *position);
  llvm::append_range(source, index.drop_front(axis + rank));
  return read(gather.getInput(), source);
}

/// The operand and the index from which a view or a concat copies an element.
static std::optional<std::pair<Value, Exprs>> findSource(Operation *op,
                                                         ArrayRef<Expr> index) {
  if (isa<ReshapeOp, TransposeOp, BroadcastOp, SliceOp>(op))
    return {{op->getOperand(0),
             *cast<ComputeOpInterface>(op).getOperandIndex(0, index)}};
  auto concat = dyn_cast<ConcatOp>(op);
  if (!concat)
    return std::nullopt;
  size_t axis = concat.getAxis();
  Exprs source(index);
  for (Value input : op->getOperands()) {
    std::optional<int64_t> beyond =
        (source[axis] - shapeOf(input)[axis]).getConstant();
    if (!beyond)
      break;
    if (*beyond < 0)
      return {{input, source}};
    source[axis] = *beyond;
  }
  return std::nullopt;
}

/// Of all the elements of a tensor of integers, as in the size of a shape.
std::optional<Element> Evaluator::reduce(Operation *op) const {
  const Elements *elements = lookup(op->getOperand(0));
  auto type = cast<ShapedType>(op->getResult(0).getType());
  ReduceKind kind = cast<ReduceOp>(op).getKind();
  StringRef name = kind == ReduceKind::Sum       ? "add"
                   : kind == ReduceKind::Product ? "mul"
                                                 : stringifyReduceKind(kind);
  if (!elements || elements->empty() || type.getNumElements() != 1 ||
      type.getElementType().isFloat() || givesPosition(kind))
    return std::nullopt;
  std::optional<Element> result = elements->front();
  for (const Element &element : llvm::drop_begin(*elements))
    if (result)
      result = compute(name, {*result, element}, type.getElementType());
  return result;
}

/// `floor(h / 2.0)` and `cast(h * 1.5)`, whose operand has no element.
std::optional<Element> Evaluator::roundRatio(Operation *op,
                                             ArrayRef<Expr> index) const {
  StringRef name = op->getName().stripDialect();
  Type type = getElementTypeOrSelf(op->getResult(0));
  bool truncates = name == "cast" && (type.isInteger(32) || type.isInteger(64));
  auto ratio = op->getOperand(0).getDefiningOp<ComputeOpInterface>();
  Type floatType = getElementTypeOrSelf(op->getOperand(0));
  if (!(truncates || name == "floor" || name == "ceil") || !ratio ||
      !(floatType.isF32() || floatType.isF64()))
    return std::nullopt;
  bool divides = ratio->getName().stripDialect() == "div";
  if (!divides && ratio->getName().stripDialect() != "mul")
    return std::nullopt;
  auto x = read(ratio->getOperand(0), *ratio.getOperandIndex(0, index));
  auto y = read(ratio->getOperand(1), *ratio.getOperandIndex(1, index));
  if (!divides && x && getReal(*x))
    std::swap(x, y);
  if (!x || !y || !getExpr(*x))
    return std::nullopt;
  // Only a factor with few binary digits gives the same in floats.
  constexpr int64_t kUnit = 256;
  std::optional<Expr> factor =
      getReal(*y) ? getExpr(*getReal(*y) * kUnit) : *getExpr(*y) * kUnit;
  if (!factor || factor == 0)
    return std::nullopt;
  int64_t common = std::gcd(factor->getKnownFactor(), kUnit);
  Expr numerator = kUnit / common, denominator = *factor / common;
  if (!divides)
    std::swap(numerator, denominator);
  numerator = numerator * *getExpr(*x);
  requireDivisor(denominator);
  // An inexact quotient of a larger number could be rounded to an integer.
  requireExact(numerator, floatType,
               llvm::isPowerOf2_64(denominator.getConstant().value_or(0)) ||
                   numerator % denominator == 0);
  return ifModest(truncates ? dims.divideTruncating(numerator, denominator)
                  : name == "ceil" ? ceilDiv(numerator, denominator)
                                   : numerator / denominator);
}

std::optional<Element> Evaluator::evaluateElement(Operation *op,
                                                  ArrayRef<Expr> index) const {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (auto iota = dyn_cast<IotaOp>(op))
    return convert(index[iota.getAxis()], type);
  if (isa<GatherOp>(op))
    return readGathered(op, index);
  if (auto source = findSource(op, index))
    return read(source->first, source->second);
  if (isa<ReduceOp>(op))
    return reduce(op);
  if (!op->hasTrait<Pointwise>())
    return std::nullopt;

  Elements operands;
  for (auto [position, operand] : llvm::enumerate(op->getOperands())) {
    std::optional<Element> element =
        read(operand,
             *cast<ComputeOpInterface>(op).getOperandIndex(position, index));
    if (!element)
      return roundRatio(op, index);
    operands.push_back(*element);
  }
  std::optional<Element> result =
      compute(op->getName().stripDialect(), operands, type);
  Type source = getElementTypeOrSelf(op->getOperands().back());
  if (result && source.isFloat() && !type.isFloat())
    for (const Element &operand : operands)
      if (!getReal(operand))
        requireExact(*getExpr(operand), source, /*allowsScaling=*/true);
  return result;
}

std::optional<Element> Evaluator::evaluateAt(Operation *op,
                                             int64_t offset) const {
  Type type = getElementTypeOrSelf(op->getResult(0));
  std::optional<Element> element =
      evaluateElement(op, delinearize(offset, shapeOf(op->getResult(0))));
  if (!element)
    return std::nullopt;
  if (!getReal(*element) && type.isInteger(32))
    requireWithin(*getExpr(*element), INT32_MAX, type);
  // Symbols may have cancelled out, and left a float as an integer.
  return getReal(*element) && type.isFloat() ? Element(*getReal(*element))
                                             : *element;
}

static auto getOffsets(Value value) {
  return llvm::seq(cast<ShapedType>(value.getType()).getNumElements());
}

std::optional<Elements> Evaluator::evaluate(Operation *op) const {
  if (!isSmall(op->getResult(0).getType()))
    return std::nullopt;
  Elements elements;
  for (int64_t offset : getOffsets(op->getResult(0))) {
    std::optional<Element> element = evaluateAt(op, offset);
    if (!element)
      return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

//===----------------------------------------------------------------------===//
// Single elements
//===----------------------------------------------------------------------===//

SomeElements Evaluator::lookupSome(Value value) const {
  return llvm::map_to_vector<4>(getOffsets(value), [&](int64_t offset) {
    return read(value, delinearize(offset, shapeOf(value)));
  });
}

void Evaluator::evaluateSome(Operation *op) {
  for (int64_t offset : getOffsets(op->getResult(0))) {
    Slot slot(op->getResult(0), offset);
    if (notes.contains(slot))
      continue;
    if (std::optional<Element> element = evaluateAt(op, offset)) {
      notes.try_emplace(slot, *element);
      tentative.push_back(slot);
    }
  }
}

void Evaluator::note(Value value, int64_t offset, const Element &element) {
  while (isSmall(value.getType()) &&
         notes.try_emplace({value, offset}, element).second) {
    tentative.emplace_back(value, offset);
    Operation *op = value.getDefiningOp();
    auto source =
        op ? findSource(op, delinearize(offset, shapeOf(value))) : std::nullopt;
    if (!source)
      return;
    value = source->first;
    std::optional<int64_t> next =
        linearize(source->second, shapeOf(value)).getConstant();
    if (!next)
      return;
    offset = *next;
  }
}

void Evaluator::forgetTentative(size_t first) {
  for (const Slot &slot : llvm::drop_begin(tentative, first)) {
    if (slot.second == kAll)
      known.erase(slot.first);
    else
      notes.erase(slot);
  }
  tentative.resize(first);
}
