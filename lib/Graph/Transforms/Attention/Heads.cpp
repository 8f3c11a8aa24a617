//===- Heads.cpp - Batches of matrices as [batch, heads] ------------------===//

#include "Graph/Transforms/Attention/Heads.h"

#include "HidetDialect/Graph/IR/ElementwiseOps.h"

#include <numeric>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// How many views lie between a projection and the product, at most.
constexpr int kMaxViews = 16;
/// A scale beyond this stays on its operand, whose range may depend on it.
constexpr double kMaxScale = 1024;

Heads::Heads(GraphRewriter &b, ArrayRef<Expr> scores) : b(b) {
  ArrayRef<Expr> batch = scores.drop_back(2);
  dims = {product(batch.take_front()),
          batch.empty() ? 1 : product(batch.drop_front())};
}

static Value broadcastBatch(GraphRewriter &b, Value tensor,
                            ArrayRef<Expr> scores) {
  Exprs shape =
      join(scores.drop_back(2), ArrayRef<Expr>(shapeOf(tensor)).take_back(2));
  return b.createOrFold<BroadcastOp>(
      getTensorType(shape, getElementTypeOrSelf(tensor)), tensor);
}

Value Heads::view(Value tensor, ArrayRef<Expr> scores) const {
  Exprs own = shapeOf(tensor);
  Exprs shape = join(Exprs(scores.size() - own.size(), 1), own);
  ArrayRef<Expr> matrix = ArrayRef(shape).take_back(2);
  if (product(ArrayRef(shape).drop_back(2)) == 1)
    return b.reshape(tensor, join({1, 1}, matrix));
  tensor = b.reshape(tensor, shape);
  if (scores.drop_back(2) == ArrayRef(dims))
    return tensor;
  return b.reshape(broadcastBatch(b, tensor, scores), join(dims, matrix));
}

Value Heads::viewOperand(Value operand, bool isTransposed,
                         ArrayRef<Expr> scores) const {
  Value full = view(broadcastBatch(b, operand, scores), scores);
  return isTransposed
             ? TransposeOp::create(b, full, ArrayRef<int64_t>{0, 1, 3, 2})
             : full;
}

Value graph::dropBroadcasts(Value tensor) {
  while (auto broadcast = tensor.getDefiningOp<BroadcastOp>())
    tensor = broadcast.getInput();
  return tensor;
}

std::optional<Source> graph::peelScale(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<MulOp, DivOp>(op))
    return std::nullopt;
  for (auto [x, factor] : getBothOrders(op)) {
    if (std::optional<double> scalar = getScalar(factor);
        scalar && x.getType() == value.getType())
      return Source{x, isa<MulOp>(op) ? *scalar : 1 / *scalar};
    if (isa<DivOp>(op))
      break;
  }
  return std::nullopt;
}

/// What `value` is a view, a wider cast or a moderate multiple of.
static std::optional<Source> stepBack(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<ReshapeOp, TransposeOp, BroadcastOp>(op))
    return Source{op->getOperand(0)};
  if (isa_and_present<CastOp>(op)) {
    Type from = getElementTypeOrSelf(op->getOperand(0));
    if (from.isFloat() &&
        from.getIntOrFloatBitWidth() <
            getElementTypeOrSelf(value).getIntOrFloatBitWidth())
      return Source{op->getOperand(0)};
  }
  std::optional<Source> scaled = peelScale(value);
  if (scaled && std::abs(scaled->scale) >= 1 / kMaxScale &&
      std::abs(scaled->scale) <= kMaxScale)
    return scaled;
  return std::nullopt;
}

int64_t graph::guessSharing(Value operand) {
  Value first = operand;
  for (int count = 0; count < kMaxViews; ++count)
    if (std::optional<Source> before = stepBack(first))
      first = before->tensor;
  Expr repeats = product(shapeOf(operand)) / product(shapeOf(first));
  return std::gcd(shapeOf(operand)[1].getConstant().value_or(1),
                  std::max<int64_t>(repeats.getConstant().value_or(1), 1));
}

/// For each dim of `shape`, its place in a tensor that is read at `index`, if
/// that is a transposition. `own` is the identity index of `shape`.
static std::optional<SmallVector<int64_t>> findPermutation(Value tensor,
                                                           ArrayRef<Expr> index,
                                                           ArrayRef<Expr> shape,
                                                           ArrayRef<Expr> own) {
  auto longAxes = llvm::filter_to_vector(
      llvm::seq<int64_t>(4), [&](int64_t axis) { return shape[axis] != 1; });
  SmallVector<int64_t> permutation = {0, 1, 2, 3};
  size_t found = 0;
  for (auto [dim, position] : llvm::zip_equal(shapeOf(tensor), index)) {
    if (dim == 1)
      continue;
    const Expr *same = llvm::find(own, position);
    if (same == own.end() || found == longAxes.size() ||
        shape[same - own.begin()] != dim)
      return std::nullopt;
    permutation[same - own.begin()] = longAxes[found++];
  }
  return found == longAxes.size() ? std::optional(permutation) : std::nullopt;
}

std::optional<Source> graph::findSource(GraphRewriter &b, Value operand,
                                        Type element, int64_t sharing,
                                        bool takesScale) {
  Exprs shape = shapeOf(operand);
  shape[1] = shape[1] / sharing;
  // The last variable counts the heads of a group.
  Exprs domain = join(shape, Expr(sharing)), own = getIdentityIndex(domain);
  Expr member = own.pop_back_val();
  Exprs index = {own[0], own[1] * sharing + member, own[2], own[3]};

  std::optional<Source> earliest;
  SmallVector<int64_t> permutation;
  Source at{operand};
  for (int count = 0; count < kMaxViews; ++count) {
    if (auto found = findPermutation(at.tensor, index, shape, own);
        found && getElementTypeOrSelf(at.tensor) == element)
      std::tie(earliest, permutation) = std::pair(at, *found);
    std::optional<Source> before = stepBack(at.tensor);
    if (!before || (before->scale != 1 && !takesScale))
      break;
    if (auto op = at.tensor.getDefiningOp<ComputeOpInterface>();
        !op->hasTrait<Pointwise>())
      index = simplifyIndex(*op.getOperandIndex(0, index), domain);
    at = {before->tensor, at.scale * before->scale};
  }
  if (!earliest)
    return std::nullopt;
  Exprs stored(shape.size());
  for (auto [dim, place] : llvm::zip_equal(shape, permutation))
    stored[place] = dim;
  earliest->tensor = b.reshape(earliest->tensor, stored);
  if (!llvm::is_sorted(permutation))
    earliest->tensor = TransposeOp::create(b, earliest->tensor, permutation);
  return earliest;
}
