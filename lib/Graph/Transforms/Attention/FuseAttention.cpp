//===- FuseAttention.cpp - Finds attention that is spelled out ------------===//
//
// The match starts at the second product, and goes back over
//
//   product -> other ops -> scales and masks -> softmax -> guards -> product
//
// with casts and reshapes of the batch dims anywhere between. The other ops are
// elementwise, and become the region `scores`. A column that is joined to the
// scores before the softmax, and dropped after it, holds the sinks.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/AttentionShapes.h"
#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/Attention/Masks.h"
#include "Graph/Transforms/Attention/Refine.h"
#include "Graph/Transforms/Attention/ScoreChange.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cfloat>
#include <numeric>

namespace hidet::graph {
#define GEN_PASS_DEF_FUSEATTENTION
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The most ops between the two products.
constexpr size_t kMaxSteps = 16;

namespace {
/// The ops between two products, as far as they are found.
struct Chain {
  /// The chain that goes on from `value` to a softmax, and as far as it can.
  std::optional<Chain> throughWeights(Value value) const;
  /// The same from the input of the softmax.
  std::optional<Chain> throughSinks(Value value) const;
  /// The chain that goes on from `value` to the first product. With `all` the
  /// ops on that way, it leaves to a region what is no scale and no mask.
  std::optional<Chain> throughScores(Value value, const ScoreChange *all) const;

  Decision check(MatmulOp second) const;

  /// From the last to the first, as are the masks.
  SmallVector<Value> values;
  SmallVector<MaskStep, 2> masks;
  double scale = 1;
  /// The narrowest type that the scores have once they are scaled.
  Type narrowest;
  SoftmaxOp softmax;
  MatmulOp first;
  std::optional<ScoreChange> change;
  /// The ops that add and drop the column of sinks.
  ConcatOp join;
  SliceOp cut;
  SubOp shift;
  /// The op by which weights that are NaN become zeros.
  IsNanOp nanTest;
  /// Those by which a condition makes zeros of whole rows.
  SmallVector<WhereOp, 1> rowGuards;
};
} // namespace

/// Whether `op` takes all columns but the last.
static bool dropsLastColumn(SliceOp op) {
  Exprs shape = shapeOf(op.getInput());
  if (shape.empty())
    return false;
  shape.back() = shape.back() - 1;
  Exprs index = getIdentityIndex(shape);
  return shapeOf(op) == shape &&
         cast<ComputeOpInterface>(*op).getOperandIndex(0, index) == index;
}

/// The op that gives `value` as `x - max(x)`, which a softmax does not notice.
static SubOp matchShift(Value value) {
  auto shift = value.getDefiningOp<SubOp>();
  auto top = shift ? shift.getY().getDefiningOp<ReduceOp>() : nullptr;
  if (!top || top.getKind() != ReduceKind::Max || !top.getKeepDims() ||
      top.getInput() != shift.getX() ||
      top.getAxes() != ArrayRef(std::ssize(shapeOf(value)) - 1))
    return nullptr;
  return shift;
}

std::optional<Chain> Chain::throughWeights(Value value) const {
  if (values.size() == kMaxSteps)
    return std::nullopt;
  Chain next = *this;
  next.values.push_back(value);
  if (Value input = peelConversion(value))
    return next.throughWeights(input);
  next.softmax = value.getDefiningOp<SoftmaxOp>();
  if (next.softmax)
    return next.throughSinks(next.softmax.getInput()).value_or(next);
  if (auto slice = value.getDefiningOp<SliceOp>();
      slice && !cut && dropsLastColumn(slice)) {
    next.cut = slice;
    return next.throughWeights(slice.getInput());
  }

  auto where = value.getDefiningOp<WhereOp>();
  if (!where || getScalar(where.getX()) != 0 ||
      where.getY().getType() != value.getType())
    return std::nullopt;
  auto test = where.getCondition().getDefiningOp<IsNanOp>();
  Exprs condition = shapeOf(where.getCondition());
  if (test && test.getX() == where.getY())
    next.nanTest = test;
  else if (condition.empty() || condition.back() == 1)
    next.rowGuards.push_back(where);
  else
    return std::nullopt;
  return next.throughWeights(where.getY());
}

std::optional<Chain> Chain::throughSinks(Value value) const {
  Chain next = *this;
  for (Value at = value; at && next.values.size() < kMaxSteps;
       at = peelConversion(at)) {
    next.values.push_back(at);
    // One that left out the sinks would change their weight.
    if (SubOp found = matchShift(at); found && !shift && !join) {
      next.shift = found;
      return next.throughSinks(found.getX());
    }
    if (auto found = at.getDefiningOp<ConcatOp>();
        found && cut && !join && found.getNumOperands() == 2 &&
        found.getAxis() + 1 == shapeOf(at).size() &&
        shapeOf(found.getOperand(1)).back() == 1) {
      next.join = found;
      return next.throughSinks(found.getOperand(0));
    }
  }
  if (cut && !join)
    return std::nullopt;

  // With sinks, a bias goes to the region, so that a mask after it stays small.
  std::optional<Chain> plain =
      join ? std::nullopt : throughScores(value, /*all=*/nullptr);
  auto isUsedOnce = [](Value each) { return each.hasOneUse(); };
  if (plain &&
      llvm::all_of(ArrayRef(plain->values).drop_front(values.size() + 1),
                   isUsedOnce))
    return plain;
  std::optional<ScoreChange> all = ScoreChange::find(value);
  return all ? throughScores(value, &*all) : plain;
}

std::optional<Chain> Chain::throughScores(Value value,
                                          const ScoreChange *all) const {
  if (values.size() == kMaxSteps)
    return std::nullopt;
  Chain next = *this;
  next.values.push_back(value);
  if (Type own = getElementTypeOrSelf(value);
      !narrowest || (scale == 1 && own.getIntOrFloatBitWidth() <
                                       narrowest.getIntOrFloatBitWidth()))
    next.narrowest = own;
  next.first = value.getDefiningOp<MatmulOp>();
  if (next.first)
    return next;
  if (Value input = peelConversion(value))
    return next.throughScores(input, all);
  if (std::optional<Source> scaled = peelScale(value)) {
    next.scale *= scaled->scale;
    return next.throughScores(scaled->tensor, all);
  }

  auto through = [&](Value scores, MaskStep step) -> std::optional<Chain> {
    if (scores.getType() != value.getType())
      return std::nullopt;
    bool isReplaced = !masks.empty() && masks.back().fill;
    if (all && (!all->isDerived(scores) || all->isDerived(step.tensor) ||
                (isReplaced && !step.fill)))
      return std::nullopt;
    Chain masked = next;
    step.result = value;
    step.scale = scale;
    step.type = cast<FloatType>(next.narrowest);
    masked.masks.push_back(step);
    return masked.throughScores(scores, all);
  };
  std::optional<Chain> found;
  if (auto where = value.getDefiningOp<WhereOp>()) {
    if (std::optional<double> fill = getScalar(where.getY()))
      found = through(where.getX(), {where.getCondition(), {}, fill});
    else if (std::optional<double> other = getScalar(where.getX()))
      found = through(where.getY(),
                      {where.getCondition(), {}, other, /*fillsIfTrue=*/true});
  }
  if (auto sum = value.getDefiningOp<AddOp>())
    for (auto [scores, bias] : getBothOrders(sum))
      found = found ? found : through(scores, {bias, {}, {}});
  if (found || !all)
    return found;
  next.change = ScoreChange::find(value);
  if (!next.change)
    return std::nullopt;
  next.first = next.change->getProduct();
  return next;
}

Decision Chain::check(MatmulOp second) const {
  if (!first)
    return Decision::no(
        "its scores are not just a product with elementwise changes");
  auto isMatrix = [](Value tensor) { return shapeOf(tensor).size() >= 2; };
  if (!llvm::all_of(first->getOperands(), isMatrix) ||
      !llvm::all_of(second->getOperands(), isMatrix))
    return Decision::no("an operand is a vector");
  Exprs weights = shapeOf(second.getA()), result = shapeOf(second);
  if (SoftmaxOp op = softmax;
      second.getTransposeA() || op.getAxis() + 1 != shapeOf(op).size())
    return Decision::no("the softmax does not run over the keys");
  if (ArrayRef(weights).drop_back() != ArrayRef(result).drop_back())
    return Decision::no("the values have more batch dims than the weights");
  if (MatmulOp(first).getMmaAttr() != second.getMmaAttr())
    return Decision::no("the two products differ in `mma`");
  if (isWide(second))
    return Decision::no("its result is wider than its values");

  Type element = getElementTypeOrSelf(second.getB());
  for (Value value : values) {
    Operation *reader = nullptr;
    if (nanTest && nanTest->getOperand(0) == value)
      reader = nanTest;
    else if (shift && shift->getOperand(0) == value)
      reader = shift->getOperand(1).getDefiningOp();
    if (reader ? !value.hasNUses(2) || !reader->hasOneUse()
               : !value.hasOneUse())
      return Decision::no("its scores or weights have other users");
    if (Type own = getElementTypeOrSelf(value);
        own != element &&
        own.getIntOrFloatBitWidth() <= element.getIntOrFloatBitWidth())
      return Decision::no("it rounds its scores more than its operands");
  }
  return change ? change->check(element) : Decision::yes();
}

namespace {
struct Operands {
  /// Without the scales and the copies of heads. Nothing if their types differ.
  static std::optional<Operands> find(GraphRewriter &b, const Heads &heads,
                                      MatmulOp first, MatmulOp second);
  Source query, key, value;
};
} // namespace

std::optional<Operands> Operands::find(GraphRewriter &b, const Heads &heads,
                                       MatmulOp first, MatmulOp second) {
  Exprs scores = shapeOf(first), weights = shapeOf(second.getA());
  Value q = heads.viewOperand(first.getA(), first.getTransposeA(), scores);
  Value k = heads.viewOperand(first.getB(), !first.getTransposeB(), scores);
  Value v = heads.viewOperand(second.getB(), second.getTransposeB(), weights);
  Type element = getElementTypeOrSelf(v);
  auto query = findSource(b, q, element, /*sharing=*/1, /*takesScale=*/true);
  for (int64_t sharing :
       {std::gcd(guessSharing(k), guessSharing(v)), int64_t(1)}) {
    auto key = findSource(b, k, element, sharing, /*takesScale=*/true);
    auto value = findSource(b, v, element, sharing, /*takesScale=*/false);
    if (query && key && value)
      return Operands{*query, *key, *value};
  }
  return std::nullopt;
}

/// Whether f32 holds the product of all scales, as it does each of them.
static Decision fitsKernel(double scale) {
  double size = std::abs(scale);
  return size == 0 || (size >= FLT_MIN && size <= FLT_MAX)
             ? Decision::yes()
             : Decision::no("its scale is beyond the range of f32");
}

/// A row of weights that is zero gives a row of results that is.
static Value applyGuards(GraphRewriter &b, const Heads &heads,
                         const Chain &chain, Value result) {
  Value zero = b.scalar(0, getElementTypeOrSelf(result));
  for (WhereOp guard : chain.rowGuards)
    result = WhereOp::create(
        b, heads.view(guard.getCondition(), shapeOf(guard)), zero, result);
  return result;
}

static void fuse(GraphRewriter &b, MatmulOp second) {
  constexpr StringLiteral kWhat = "fused into attention";
  std::optional<Chain> chain = Chain().throughWeights(second.getA());
  if (!chain)
    return;
  if (Decision legal = chain->check(second); !legal) {
    b.decide(second, kWhat, legal);
    return;
  }

  // Masks show the heads where the products have them in their batch.
  Heads heads(b,
              shapeOf(*llvm::max_element(chain->values, [](Value x, Value y) {
                return shapeOf(x).size() < shapeOf(y).size();
              })));
  std::optional<Operands> operands =
      Operands::find(b, heads, chain->first, second);
  if (!operands) {
    b.decide(
        second, kWhat,
        Decision::no("its queries or keys are more precise than its values"));
    return;
  }
  ScoreChange::Function function{chain->scale};
  if (chain->change)
    function = chain->change->build(
        b, heads, getScoreType(getElementTypeOrSelf(second.getB())),
        chain->scale);
  double scale = function.scale * operands->query.scale * operands->key.scale;
  if (!b.decide(second, kWhat, fitsKernel(scale)))
    return;

  Masks masks =
      combineMasks(b, heads, llvm::to_vector(llvm::reverse(chain->masks)));
  SmallVector<Value> tensors = function.inputs;
  tensors.append(masks.tensors);
  if (ConcatOp join = chain->join)
    tensors.push_back(
        heads.view(dropBroadcasts(join.getOperand(1)), shapeOf(join)));
  auto attention = AttentionOp::create(
      b, operands->query.tensor, operands->key.tensor, operands->value.tensor,
      tensors, /*cache=*/ValueRange(), b.getF64FloatAttr(scale),
      masks.isCausal ? b.getUnitAttr() : UnitAttr(), masks.fill,
      second.getMmaAttr(), /*scoresCount=*/function.body ? 1 : 0);
  if (function.body)
    attention.getScores().front().push_back(function.body.release());
  if (chain->join)
    attention->setAttr(kSinksAttrName, b.getUnitAttr());
  if (masks.isAdditive)
    attention->setAttr(kAdditiveAttrName, b.getUnitAttr());
  if (chain->nanTest)
    attention->setAttr(kGuardedAttrName, b.getUnitAttr());
  Value result = applyGuards(b, heads, *chain, attention);
  b.replace(second, b.reshape(result, shapeOf(second)));
}

namespace {
struct FuseAttentionPass : graph::impl::FuseAttentionBase<FuseAttentionPass> {
  using Base::Base;
  void runOnOperation() override {
    GraphRewriter::sweep(getOperation(), remarks,
                         [](GraphRewriter &b, Operation *op) {
                           if (auto matmul = dyn_cast<MatmulOp>(op))
                             fuse(b, matmul);
                           else if (auto whole = dyn_cast<AttentionOp>(op))
                             refineAttention(b, whole);
                         });
    // Views and masks are built before it is known which are needed.
    for (Block &block : getOperation())
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
        if (isOpTriviallyDead(&op))
          op.erase();
  }
};
} // namespace
