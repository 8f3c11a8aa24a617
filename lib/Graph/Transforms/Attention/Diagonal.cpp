//===- Diagonal.cpp - Tensors that only know the causal diagonal ----------===//
//
// Exporters spell a causal mask in many ways, so it is evaluated and not
// matched. At a symbolic index, a tensor of positions has an expression as its
// element. Comparing two of them gives the diagonal, and from there on each op
// is folded twice, once for each side.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/Attention/Diagonal.h"

#include "Graph/IR/Shapes.h"
#include "Graph/Transforms/ConstantFolder.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The ops that are visited for one tensor.
constexpr int kMaxVisits = 512;
/// Sums of positions and of constants up to this do not wrap in 32 bits.
constexpr int64_t kMaxConstant = 1 << 24;

namespace {
class Evaluator {
public:
  explicit Evaluator(ArrayRef<Expr> scores) : scores(scores) {
    Exprs index = getIdentityIndex(scores);
    diagonal =
        index.end()[-2] + scores.end()[-1] - scores.end()[-2] - index.back();
  }

  std::optional<Sides> getSides(Value tensor, ArrayRef<Expr> index);

private:
  std::optional<Expr> getInteger(Value tensor, ArrayRef<Expr> index);
  std::optional<Expr> getJoined(ConcatOp op, Exprs index);
  /// Where `op` finds its element in its first operand, if it only moves them.
  std::optional<Exprs> findSource(Operation *op, ArrayRef<Expr> index);
  std::optional<Sides> compare(Operation *op, ArrayRef<Expr> index);
  std::optional<Sides> fold(ComputeOpInterface op, ArrayRef<Expr> index);
  std::optional<Sides> readTriangle(DenseElementsAttr elements,
                                    ArrayRef<Expr> index) const;
  /// `inside` where `slack` is not negative, and else `outside`.
  std::optional<Sides> choose(const Expr &slack, TypedAttr inside,
                              TypedAttr outside) const;

  std::optional<Expr> getInteger(OpOperand &operand, ArrayRef<Expr> index) {
    return getInteger(operand.get(), getBroadcastSourceIndex(operand, index));
  }

  ArrayRef<Expr> scores;
  /// Not negative just where the query sees the key.
  Expr diagonal;
  int visits = 0;
};
} // namespace

//===----------------------------------------------------------------------===//
// Positions
//===----------------------------------------------------------------------===//

/// The element at `index`, if the elements rise evenly along each axis on
/// which it is not constant.
static std::optional<Expr> readRamp(DenseElementsAttr elements,
                                    ArrayRef<Expr> index) {
  if (elements.empty())
    return std::nullopt;
  auto values = elements.getValues<APInt>();
  auto at = [&](int64_t offset) { return values[offset].getSExtValue(); };
  for (int64_t offset : llvm::seq(elements.isSplat() ? 1 : elements.size()))
    if (at(offset) > kMaxConstant || at(offset) < -kMaxConstant)
      return std::nullopt;
  if (elements.isSplat())
    return at(0);

  ArrayRef<int64_t> shape = elements.getType().getShape();
  // The elements that are known to agree with `result`.
  SmallVector<int64_t> offsets = {0};
  for (auto [dim, position] : llvm::zip(shape, index)) {
    int64_t fixed = position.getConstant().value_or(0);
    if (fixed < 0 || fixed >= dim)
      return std::nullopt;
    offsets[0] = offsets[0] * dim + fixed;
  }
  int64_t stride = elements.size();
  Expr result = at(offsets[0]);
  for (auto [dim, position] : llvm::zip(shape, index)) {
    stride /= dim;
    if (dim == 1 || position.getConstant())
      continue;
    int64_t step = at(offsets[0] + stride) - at(offsets[0]);
    for (int64_t before : llvm::seq((dim - 1) * std::ssize(offsets))) {
      int64_t next = offsets[before] + stride;
      if (at(next) - at(offsets[before]) != step)
        return std::nullopt;
      offsets.push_back(next);
    }
    result = result + position * step;
  }
  return result;
}

std::optional<Exprs> Evaluator::findSource(Operation *op,
                                           ArrayRef<Expr> index) {
  if (isa<ReshapeOp, TransposeOp, BroadcastOp, SliceOp>(op))
    return simplifyIndex(
        *cast<ComputeOpInterface>(op).getOperandIndex(0, index), scores);
  auto gather = dyn_cast<GatherNdOp>(op);
  if (!gather || gather.getBatchDims() != 0 ||
      shapeOf(gather.getIndices()).size() != index.size() + 1)
    return std::nullopt;
  Exprs source;
  int64_t rank = std::ssize(shapeOf(gather.getInput()));
  if (shapeOf(gather.getIndices()).back() != rank)
    return std::nullopt;
  for (int64_t axis : llvm::seq(rank)) {
    std::optional<Expr> position =
        getInteger(gather.getIndices(), join(index, Expr(axis)));
    if (!position || !position->isNonNegative())
      return std::nullopt;
    source.push_back(*position);
  }
  return source;
}

/// A known position picks its input. Any other needs one formula for all
/// inputs: that of the last, which single elements before it may continue.
std::optional<Expr> Evaluator::getJoined(ConcatOp op, Exprs index) {
  size_t axis = op.getAxis();
  Expr position = index[axis], start;
  Value last = op.getInputs().back();
  Expr lastStart = shapeOf(op)[axis] - shapeOf(last)[axis];
  auto read = [&](Value input, const Expr &at) {
    index[axis] = at;
    return getInteger(input, index);
  };
  for (Value input : op.getInputs().drop_back()) {
    if (shapeOf(input)[axis] != 1)
      return std::nullopt;
    if (position == start)
      return read(input, 0);
    if (!position.getConstant() &&
        read(input, 0) != read(last, start - lastStart))
      return std::nullopt;
    start = start + 1;
  }
  return read(last, position - lastStart);
}

std::optional<Expr> Evaluator::getInteger(Value tensor, ArrayRef<Expr> index) {
  Operation *op = tensor.getDefiningOp();
  Type element = getElementTypeOrSelf(tensor);
  if (!op || ++visits > kMaxVisits ||
      !(element.isSignlessInteger(32) || element.isSignlessInteger(64)))
    return std::nullopt;
  if (auto iota = dyn_cast<IotaOp>(op))
    return index[iota.getAxis()];
  if (auto constant = dyn_cast<ConstantOp>(op))
    return readRamp(constant.getValue(), index);
  if (auto known = dyn_cast<EvaluateOp>(op);
      known && known.getExprs().getExprs().size() == 1)
    return known.getExprs().getExprs().front();
  if (auto concat = dyn_cast<ConcatOp>(op))
    return getJoined(concat, Exprs(index));
  if (std::optional<Exprs> source = findSource(op, index))
    return getInteger(op->getOperand(0), *source);
  if (isa<CastOp>(op))
    return getInteger(op->getOperand(0), index);
  if (!isa<AddOp, SubOp, MulOp>(op))
    return std::nullopt;
  std::optional<Expr> x = getInteger(op->getOpOperand(0), index);
  std::optional<Expr> y = getInteger(op->getOpOperand(1), index);
  if (!x || !y)
    return std::nullopt;
  return isa<AddOp>(op) ? *x + *y : isa<SubOp>(op) ? *x - *y : *x * *y;
}

//===----------------------------------------------------------------------===//
// Sides
//===----------------------------------------------------------------------===//

std::optional<Sides> Evaluator::choose(const Expr &slack, TypedAttr inside,
                                       TypedAttr outside) const {
  if (slack.isNonNegative())
    return Sides{inside, inside};
  if (isNegative(slack))
    return Sides{outside, outside};
  if (slack == diagonal)
    return Sides{inside, outside};
  if (-1 - slack == diagonal)
    return Sides{outside, inside};
  return std::nullopt;
}

/// Takes matrices that have one element up to some diagonal, and another above.
std::optional<Sides> Evaluator::readTriangle(DenseElementsAttr elements,
                                             ArrayRef<Expr> index) const {
  ArrayRef<int64_t> shape = elements.getType().getShape();
  if (shape.size() < 2 || elements.empty())
    return std::nullopt;
  int64_t rows = shape.end()[-2], columns = shape.back();
  Type bits = IntegerType::get(elements.getContext(),
                               elements.getType().getElementTypeBitWidth());
  auto values = elements.bitcast(bits).getValues<APInt>();
  int64_t lower = (rows - 1) * columns, upper = columns - 1;
  auto getHeight = [&](int64_t offset) {
    return offset % columns - offset / columns % rows;
  };
  int64_t top = getHeight(lower);
  for (int64_t offset : llvm::seq(rows * columns))
    if (values[offset] == values[lower])
      top = std::max(top, getHeight(offset));
  for (int64_t offset : llvm::seq(elements.size()))
    if (values[offset] != values[getHeight(offset) <= top ? lower : upper])
      return std::nullopt;
  auto attributes = elements.getValues<TypedAttr>();
  return choose(index.end()[-2] + top - index.back(), attributes[lower],
                attributes[upper]);
}

std::optional<Sides> Evaluator::compare(Operation *op, ArrayRef<Expr> index) {
  std::optional<Expr> x = getInteger(op->getOpOperand(0), index);
  std::optional<Expr> y = getInteger(op->getOpOperand(1), index);
  if (!x || !y)
    return std::nullopt;
  auto yes = cast<TypedAttr>(BoolAttr::get(op->getContext(), true));
  auto no = cast<TypedAttr>(BoolAttr::get(op->getContext(), false));
  if (isa<LessEqualOp, GreaterOp>(op))
    std::swap(x, y);
  if (isa<LessOp, GreaterOp, NotEqualOp>(op))
    std::swap(yes, no);
  if (!isa<EqualOp, NotEqualOp>(op))
    return choose(*x - *y, yes, no);
  return x == y ? std::optional(Sides{yes, yes}) : std::nullopt;
}

std::optional<Sides> Evaluator::fold(ComputeOpInterface op,
                                     ArrayRef<Expr> index) {
  SmallVector<Sides> operands;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Sides> sides =
        getSides(operand.get(), getBroadcastSourceIndex(operand, index));
    if (!sides)
      return std::nullopt;
    operands.push_back(*sides);
  }
  auto foldSide = [&](TypedAttr Sides::*side) {
    Block scratch;
    ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
    b.setInsertionPointToEnd(&scratch);
    auto scalars = llvm::map_to_vector(operands, [&](Sides sides) -> Value {
      Type type = getTensorType({}, (sides.*side).getType());
      return ConstantOp::create(
          b, cast<DenseIntOrFPElementsAttr>(DenseElementsAttr::get(
                 cast<ShapedType>(type), Attribute(sides.*side))));
    });
    Operation *copy = b.clone(*op);
    copy->setOperands(scalars);
    copy->getResult(0).setType(
        getTensorType({}, getElementTypeOrSelf(op->getResult(0))));
    DenseElementsAttr folded = foldConstants(cast<ComputeOpInterface>(copy));
    return folded ? folded.getSplatValue<TypedAttr>() : TypedAttr();
  };
  Sides result{foldSide(&Sides::seen), foldSide(&Sides::ahead)};
  return result.seen && result.ahead ? std::optional(result) : std::nullopt;
}

std::optional<Sides> Evaluator::getSides(Value tensor, ArrayRef<Expr> index) {
  Operation *op = tensor.getDefiningOp();
  if (!op || ++visits > kMaxVisits)
    return std::nullopt;
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    if (!constant.getValue().isSplat())
      return readTriangle(constant.getValue(), index);
    auto element = constant.getValue().getSplatValue<TypedAttr>();
    return Sides{element, element};
  }
  if (std::optional<Exprs> source = findSource(op, index))
    return getSides(op->getOperand(0), *source);

  // Sequences that are packed into one row are numbered by counting the jumps
  // in their positions. Plain positions have none.
  if (auto sums = dyn_cast<CumsumOp>(op)) {
    Exprs anywhere(index);
    anywhere[sums.getAxis()] = Expr::symbol("#" + std::to_string(visits));
    std::optional<Sides> terms = getSides(sums.getInput(), anywhere);
    Attribute zero = Builder(op).getZeroAttr(getElementTypeOrSelf(tensor));
    return terms && terms->seen == zero && terms->ahead == zero ? terms
                                                                : std::nullopt;
  }
  if (isa<LessOp, LessEqualOp, GreaterOp, GreaterEqualOp, EqualOp, NotEqualOp>(
          op))
    if (std::optional<Sides> sides = compare(op, index))
      return sides;
  return op->hasTrait<Pointwise>() ? fold(cast<ComputeOpInterface>(op), index)
                                   : std::nullopt;
}

std::optional<Sides> graph::findSides(Value tensor, ArrayRef<Expr> scores) {
  return Evaluator(scores).getSides(
      tensor, broadcastIndex(shapeOf(tensor), getIdentityIndex(scores)));
}
