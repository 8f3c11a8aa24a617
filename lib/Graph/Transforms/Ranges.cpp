//===- Ranges.cpp - The values that a tensor can hold ---------------------===//

#include "Graph/Transforms/Ranges.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/OrderOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// A longer list of bounds is given up.
constexpr size_t kMaxBounds = 4;
/// A greater number is no bound. All up to it are exact in a double.
constexpr double kMaxMagnitude = 0x1p52;

//===----------------------------------------------------------------------===//
// Arithmetic on ranges
//===----------------------------------------------------------------------===//

static bool isAtMost(const Expr &value, ArrayRef<Expr> highs) {
  return llvm::any_of(
      highs, [&](const Expr &high) { return (high - value).isNonNegative(); });
}

/// Whether that is proved of the greatest of each.
static bool isAtMost(ArrayRef<Expr> values, ArrayRef<Expr> highs) {
  return !values.empty() && llvm::all_of(values, [&](const Expr &value) {
    return isAtMost(value, highs);
  });
}

/// Drops the bounds that cannot be the greatest.
static Exprs prune(ArrayRef<Expr> highs) {
  Exprs kept;
  for (const Expr &high : highs) {
    if (isAtMost(high, kept))
      continue;
    llvm::erase_if(kept, [&](const Expr &old) { return isAtMost(old, high); });
    kept.push_back(high);
    if (kept.size() > kMaxBounds)
      return {};
  }
  return kept;
}

static Exprs negate(Exprs bounds) {
  for (Expr &bound : bounds)
    bound = 0 - bound;
  return bounds;
}

static Interval negate(const Interval &x) {
  return {negate(x.highs), negate(x.lows)};
}

/// Applies a rule for upper bounds to both ends.
static Interval
atBothEnds(const Interval &x, const Interval &y,
           function_ref<Exprs(const Exprs &, const Exprs &)> rule) {
  return {negate(rule(negate(x.lows), negate(y.lows))), rule(x.highs, y.highs)};
}

static Interval unite(const Interval &x, const Interval &y) {
  return atBothEnds(x, y, [](const Exprs &a, const Exprs &b) {
    return a.empty() || b.empty() ? Exprs() : prune(join(a, b));
  });
}

static Interval getSum(const Interval &x, const Interval &y) {
  return atBothEnds(x, y, [](const Exprs &a, const Exprs &b) {
    Exprs sums;
    for (const Expr &first : a)
      for (const Expr &second : b)
        sums.push_back(first + second);
    return prune(sums);
  });
}

/// Either operand's upper bounds hold. In doubt the second is the limit.
static Interval getLesser(const Interval &x, const Interval &y) {
  return {unite(x, y).lows,
          y.highs.empty() || isAtMost(x.highs, y.highs) ? x.highs : y.highs};
}

static Interval getGreater(const Interval &x, const Interval &y) {
  return negate(getLesser(negate(x), negate(y)));
}

static bool isNonNegative(const Interval &x) {
  return isAtMost(negate(x.lows), Expr(0));
}

/// Applies a function that rises with `x`, given a `y` of one value that is not
/// negative.
static Interval scale(Interval x, const Interval &y,
                      function_ref<Expr(const Expr &, const Expr &)> function) {
  if (y.lows.size() != 1 || y.lows != y.highs || !isNonNegative(y))
    return {};
  for (Expr &bound : llvm::concat<Expr>(x.lows, x.highs))
    bound = function(bound, y.lows.front());
  return x;
}

/// By 0 it is 0.
static Interval getRemainders(const Interval &divisors) {
  if (!isNonNegative(divisors) || divisors.highs.empty())
    return {};
  return unite({{0}, getSum(divisors, {{-1}, {-1}}).highs}, {{0}, {0}});
}

//===----------------------------------------------------------------------===//
// Types and constants
//===----------------------------------------------------------------------===//

static Interval getInterval(Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  bool isUnsigned = element.isUnsignedInteger() || width == 1;
  if (element.isFloat() || width == 64)
    return {Exprs(isUnsigned, 0), {}};
  int64_t least = isUnsigned ? 0 : llvm::minIntN(width);
  return {{least}, {least + int64_t(llvm::maxUIntN(width))}};
}

/// The range of exact results `x` once they are `element`s, and may wrap.
static Interval wrap(const Interval &x, Type element) {
  Interval all = getInterval(element);
  auto fits = [](const Exprs &highs, const Exprs &limit) {
    return limit.empty() ? !highs.empty() : isAtMost(highs, limit);
  };
  return element.isInteger() && fits(x.highs, all.highs) &&
                 fits(negate(x.lows), negate(all.lows))
             ? x
             : all;
}

static Interval getInterval(DenseIntOrFPElementsAttr elements) {
  Type type = elements.getElementType();
  bool isSigned = !type.isUnsignedInteger() && !type.isInteger(1);
  // Floats matter only as the limits of a clamp.
  if (elements.empty() || (type.isFloat() && !elements.isSplat()))
    return getInterval(type);
  double least = INFINITY, greatest = -INFINITY;
  for (int64_t i : llvm::seq(elements.isSplat() ? 1 : elements.size())) {
    double value = type.isFloat()
                       ? elements.getValues<APFloat>()[i].convertToDouble()
                       : elements.getValues<APInt>()[i].roundToDouble(isSigned);
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  if (!(std::abs(least) <= kMaxMagnitude &&
        std::abs(greatest) <= kMaxMagnitude))
    return getInterval(type);
  return {{int64_t(std::floor(least))}, {int64_t(std::ceil(greatest))}};
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static Interval getPositions(const Expr &dim) { return {{0}, {dim - 1}}; }

Interval RangeAnalysis::infer(Operation *op) const {
  Type element = getElementTypeOrSelf(op->getResult(0));
  auto in = [&](unsigned operand) { return get(op->getOperand(operand)); };
  auto exact = [&](const Interval &range) { return wrap(range, element); };
  return TypeSwitch<Operation *, Interval>(op)
      .Case(
          [&](ConstantOp constant) { return getInterval(constant.getValue()); })
      .Case([&](IotaOp iota) {
        return exact(getPositions(shapeOf(iota)[iota.getAxis()]));
      })
      .Case([&](EvaluateOp evaluate) {
        Exprs values(evaluate.getExprs().getExprs());
        return exact({negate(prune(negate(values))), prune(values)});
      })
      .Case<TopKOp, SortOp>([&](auto top) {
        return getPositions(shapeOf(top.getInput())[top.getAxis()]);
      })
      .Case([&](ReduceOp reduce) {
        ReduceKind kind = reduce.getKind();
        if (kind != ReduceKind::ArgMax && kind != ReduceKind::ArgMin)
          return getInterval(element);
        Expr count = 1;
        for (int64_t axis : reduce.getAxes())
          count = count * shapeOf(reduce.getInput())[axis];
        return exact(getPositions(count));
      })
      .Case([&](CheckedOp checked) {
        ArrayRef<Expr> dims = checked.getDims().getExprs();
        if (dims.size() != 1)
          return in(0);
        Expr least = checked.getKind() == CheckKind::Index ? 0 - dims[0] : 0;
        return Interval{isNonNegative(in(0)) ? Exprs{0} : Exprs{least},
                        {dims[0] - 1}};
      })
      .Case([&](CastOp cast) {
        // A NaN becomes 0.
        bool isFloat = getElementTypeOrSelf(cast.getInput()).isFloat();
        return element.isInteger(1)
                   ? getInterval(element)
                   : exact(isFloat ? unite(in(0), {{0}, {0}}) : in(0));
      })
      .Case<BroadcastOp, ReshapeOp, SliceOp, TransposeOp, GatherOp,
            GatherElementsOp, GatherNdOp, CeilOp, FloorOp, RoundOp, TruncOp>(
          [&](auto) { return in(0); })
      .Case([&](ConcatOp) {
        Interval all = in(0);
        for (Value part : op->getOperands().drop_front())
          all = unite(all, get(part));
        return all;
      })
      .Case([&](WhereOp) { return unite(in(1), in(2)); })
      .Case([&](MinOp) { return getLesser(in(0), in(1)); })
      .Case([&](MaxOp) { return getGreater(in(0), in(1)); })
      .Case([&](ClampOp) { return getLesser(getGreater(in(0), in(1)), in(2)); })
      .Case([&](ReluOp) { return getGreater(in(0), {{0}, {0}}); })
      .Case([&](NegOp) { return exact(negate(in(0))); })
      .Case([&](AddOp) { return exact(getSum(in(0), in(1))); })
      .Case([&](SubOp) { return exact(getSum(in(0), negate(in(1)))); })
      .Case([&](MulOp) {
        bool isSwapped = in(1).lows != in(1).highs;
        return exact(scale(in(isSwapped), in(!isSwapped), std::multiplies()));
      })
      .Case<DivOp, FloorDivOp>([&](auto) {
        bool roundsDown = isa<FloorDivOp>(op) || isNonNegative(in(0));
        return exact(roundsDown ? scale(in(0), in(1), std::divides())
                                : Interval());
      })
      .Case<ModOp, RemOp>([&](auto) {
        Interval rests = getRemainders(in(1));
        bool maySign = isa<RemOp>(op) && !isNonNegative(in(0));
        return exact(maySign ? unite(rests, negate(rests)) : rests);
      })
      .Default([&](auto) { return getInterval(element); });
}

void RangeAnalysis::add(Operation *op) {
  if (auto group = dyn_cast<FusionOp>(op)) {
    for (auto [result, inside] : llvm::zip_equal(
             group.getResults(), group.getBody()->back().getOperands()))
      ranges.try_emplace(result, get(inside));
    return;
  }
  if (!isa_and_present<GraphDialect>(op->getDialect()) ||
      op->getNumResults() != 1)
    return;
  Interval range = infer(op);
  ranges[op->getResult(0)] = std::move(range);
}

Interval RangeAnalysis::get(Value tensor) const {
  auto found = ranges.find(tensor);
  return found != ranges.end() ? found->second
                               : getInterval(getElementTypeOrSelf(tensor));
}
