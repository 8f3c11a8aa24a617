//===- Masks.cpp - The masks on scores, as operands -----------------------===//
//
// Steps that add and steps that replace, in any order, come to
//
//   visible ? score + bias : bias
//
// where `visible` says that no step replaces the score, and `bias` is what the
// steps make of a score of zero. To replace is not to add minus infinity: only
// the first gets rid of a NaN.
//
// Nor is a finite fill minus infinity: a query whose keys are all hidden by it
// attends to every one of them, those ahead included. So such a mask becomes
// `causal` only if nothing else can hide the query's own key.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/Attention/Masks.h"

#include "Graph/Transforms/Attention/Diagonal.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();
/// At or below this, adding a score to a fill does not change it.
constexpr double kAbsorbingFill = -1e30;
/// How deep sums of masks and conjunctions are taken apart.
constexpr int kMaxDepth = 4;

static double toDouble(Attribute element) {
  return cast<FloatAttr>(element).getValueAsDouble();
}

/// `fill` once the scales and casts after `step` have acted on it.
static double scaleFill(double fill, const MaskStep &step) {
  return toDouble(FloatAttr::get(step.type, fill * step.scale));
}

static Value negateIf(GraphRewriter &b, bool isNegated, Value condition) {
  return isNegated ? NotOp::create(b, condition) : condition;
}

/// Joins two tensors, of which either may be null.
template <typename OpT>
static Value combine(GraphRewriter &b, Value x, Value y) {
  if (x && y)
    return OpT::create(b, x, y);
  return x ? x : y;
}

namespace {
/// A bias that is `kept` where a condition holds, and `fill` elsewhere.
struct Choice {
  static std::optional<Choice> match(Value bias) {
    auto where = dropBroadcasts(bias).getDefiningOp<WhereOp>();
    if (!where)
      return std::nullopt;
    std::optional<double> x = getScalar(where.getX());
    std::optional<double> y = getScalar(where.getY());
    if (y && (!x || *y < *x))
      return Choice{where.getCondition(), false, where.getX(), *y};
    if (x)
      return Choice{where.getCondition(), true, where.getY(), *x};
    return std::nullopt;
  }

  Value condition;
  bool isNegated;
  Value kept;
  double fill;
};

/// A condition or a bias, without what it does to the keys ahead of a query.
struct Split {
  /// Null if it leaves all the other scores as they are.
  Value rest;
  /// Whether it treats the keys ahead differently from `rest`, and the most
  /// that it then gives them.
  bool isCausal = false;
  double ahead = 0;
};

/// A step that has an effect.
struct Term {
  MaskStep step;
  /// The bias, or the condition under which a score stays.
  Value tensor;
  Split split;

  bool replaces() const { return step.fill.has_value(); }
  double getFill() const { return scaleFill(step.fill.value_or(0), step); }
};
} // namespace

//===----------------------------------------------------------------------===//
// The causal part
//===----------------------------------------------------------------------===//

static Split splitCondition(GraphRewriter &b, Value condition, bool isNegated,
                            ArrayRef<Expr> scores, int depth = 0) {
  condition = dropBroadcasts(condition);
  if (std::optional<Sides> sides = findSides(condition, scores);
      sides && cast<BoolAttr>(sides->seen).getValue() != isNegated)
    return {.isCausal = sides->ahead != sides->seen};
  Operation *op = depth < kMaxDepth ? condition.getDefiningOp() : nullptr;
  if (isa_and_present<NotOp>(op))
    return splitCondition(b, op->getOperand(0), !isNegated, scores, depth + 1);
  if (isNegated ? !isa_and_present<OrOp>(op) : !isa_and_present<AndOp>(op))
    return {negateIf(b, isNegated, condition)};
  Split x = splitCondition(b, op->getOperand(0), isNegated, scores, depth + 1);
  Split y = splitCondition(b, op->getOperand(1), isNegated, scores, depth + 1);
  return {combine<AndOp>(b, x.rest, y.rest), x.isCausal || y.isCausal};
}

static Split splitBias(GraphRewriter &b, Value bias, ArrayRef<Expr> scores,
                       int depth = 0) {
  bias = dropBroadcasts(bias);
  if (std::optional<Sides> sides = findSides(bias, scores);
      sides && toDouble(sides->seen) == 0) {
    double ahead = toDouble(sides->ahead);
    return {.isCausal = ahead != 0, .ahead = ahead};
  }
  if (depth == kMaxDepth)
    return {bias};
  if (auto sum = bias.getDefiningOp<AddOp>()) {
    Split x = splitBias(b, sum.getX(), scores, depth + 1);
    Split y = splitBias(b, sum.getY(), scores, depth + 1);
    return {combine<AddOp>(b, x.rest, y.rest), x.isCausal || y.isCausal,
            x.ahead + y.ahead};
  }
  std::optional<Choice> choice = Choice::match(bias);
  if (!choice)
    return {bias};
  Split test = splitCondition(b, choice->condition, choice->isNegated, scores);
  Split split = splitBias(b, choice->kept, scores, depth + 1);
  if (test.rest) {
    Type element = getElementTypeOrSelf(bias);
    Value kept = split.rest ? split.rest : b.scalar(0, element);
    split.rest =
        WhereOp::create(b, test.rest, kept, b.scalar(choice->fill, element));
    split.ahead = std::max(choice->fill, split.ahead);
  }
  return test.isCausal ? Split{split.rest, true, choice->fill} : split;
}

static Term makeTerm(GraphRewriter &b, const MaskStep &step) {
  Exprs scores = shapeOf(step.result);
  if (!step.fill)
    return {step, dropBroadcasts(step.tensor),
            splitBias(b, step.tensor, scores)};
  Split split = splitCondition(b, step.tensor, step.fillsIfTrue, scores);
  split.ahead = *step.fill;
  return {step, negateIf(b, step.fillsIfTrue, dropBroadcasts(step.tensor)),
          split};
}

/// Whether `term` hides just the keys ahead, by a fill that no score can reach
/// unless it is itself at the end of its type's range.
static bool onlyHidesKeysAhead(const Term &term) {
  Exprs scores = shapeOf(term.step.result);
  double least =
      APFloat::getLargest(FloatType(term.step.type).getFloatSemantics(),
                          /*Negative=*/true)
          .convertToDouble();
  return !term.split.rest &&
         (scores.end()[-1] - scores.end()[-2]).isNonNegative() &&
         scaleFill(term.split.ahead, term.step) <=
             std::max(kAbsorbingFill, least);
}

/// Whether no key ahead of a query can get any weight.
static bool isCausal(ArrayRef<Term> terms) {
  for (const Term &term : llvm::reverse(terms)) {
    if (term.split.isCausal &&
        scaleFill(term.split.ahead, term.step) == kMinusInfinity)
      return true;
    // It may undo what the steps before it did.
    if (term.replaces() && term.getFill() != kMinusInfinity)
      break;
  }
  return !terms.empty() && llvm::all_of(terms, onlyHidesKeysAhead);
}

//===----------------------------------------------------------------------===//
// From terms to operands
//===----------------------------------------------------------------------===//

static Value view(const Heads &heads, Value tensor, const Term &term) {
  return heads.view(tensor, shapeOf(term.step.result));
}

/// Where no term replaces the score. Null if none ever does.
static Value buildVisible(GraphRewriter &b, const Heads &heads,
                          ArrayRef<Term> terms) {
  Value visible;
  for (const Term &term : terms)
    if (term.replaces())
      visible = combine<AndOp>(b, visible, view(heads, term.tensor, term));
  return visible;
}

/// What the terms make of a score of zero.
static Value buildBias(GraphRewriter &b, const Heads &heads,
                       ArrayRef<Term> terms) {
  Value sum;
  for (const Term &term : terms) {
    Type type = term.step.type;
    auto convert = [&](Value x) {
      return x ? b.createOrFold<CastOp>(getTensorType(shapeOf(x), type), x) : x;
    };
    Value own = view(heads, term.tensor, term);
    if (term.replaces()) {
      Value kept = sum ? convert(sum) : b.scalar(0, type);
      sum = WhereOp::create(b, own, kept, b.scalar(term.getFill(), type));
      continue;
    }
    if (term.step.scale != 1) {
      // In the wider of the two types, where the product is sure to fit.
      if (getElementTypeOrSelf(own).getIntOrFloatBitWidth() <
          type.getIntOrFloatBitWidth())
        own = convert(own);
      own = MulOp::create(b, own,
                          b.scalar(term.step.scale, getElementTypeOrSelf(own)));
    }
    sum = combine<AddOp>(b, convert(sum), convert(own));
  }
  return sum;
}

Masks graph::combineMasks(GraphRewriter &b, const Heads &heads,
                          ArrayRef<MaskStep> steps) {
  SmallVector<Term> terms;
  for (const MaskStep &step : steps)
    if (Term term = makeTerm(b, step); term.split.rest || term.split.isCausal)
      terms.push_back(term);
  Masks masks{.isCausal = isCausal(terms)};
  for (Term &term : terms)
    if (masks.isCausal || !term.split.isCausal)
      term.tensor = term.split.rest;
  llvm::erase_if(terms, [](const Term &term) { return !term.tensor; });
  if (terms.empty())
    return masks;

  auto withFill = [&](Value visible, double fill) {
    masks.tensors = {visible};
    masks.fill = fill == kMinusInfinity ? nullptr : b.getF64FloatAttr(fill);
    return masks;
  };
  const Term &first = terms.front();
  Value visible = buildVisible(b, heads, terms);
  if (llvm::all_of(terms, [&](const Term &term) {
        return term.replaces() && term.getFill() == first.getFill();
      }))
    return withFill(visible, first.getFill());

  // A condition takes fewer bytes than the bias that is made of it.
  if (std::optional<Choice> choice = Choice::match(first.tensor);
      terms.size() == 1 && choice && getScalar(choice->kept) == 0 &&
      scaleFill(choice->fill, first.step) <= kAbsorbingFill) {
    masks.isAdditive = true;
    return withFill(
        view(heads, negateIf(b, choice->isNegated, choice->condition), first),
        scaleFill(choice->fill, first.step));
  }
  masks.tensors = {buildBias(b, heads, terms)};
  if (visible)
    masks.tensors.push_back(visible);
  return masks;
}
