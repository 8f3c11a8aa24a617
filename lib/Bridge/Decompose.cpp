//===- Decompose.cpp - Anchors, in the few that linalg has ----------------===//

#include "Bridge/Decompose.h"
#include "Bridge/Replace.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Graph/IR/GroupNormOp.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace hidet;
using namespace hidet::bridge;
using namespace hidet::import;
using mlir::Operation;

static bool isBasic(ReduceKind kind) {
  return llvm::is_contained(
      {ReduceKind::Sum, ReduceKind::Product, ReduceKind::Max, ReduceKind::Min},
      kind);
}

bool bridge::isBasicAnchor(Operation *op) {
  auto reduction = llvm::dyn_cast<graph::ReduceOp>(op);
  if (reduction ? !isBasic(reduction.getKind())
                : !llvm::isa<graph::MatmulOp>(op))
    return false;
  Type element = mlir::getElementTypeOrSelf(op->getOperand(0));
  return !element.isF16() && !element.isBF16();
}

/// The number of elements that are reduced to one, as an i64.
static Tensor count(Tensor x, ArrayRef<int64_t> axes) {
  Expr size = 1;
  for (int64_t axis : axes)
    size = size * x.getDim(axis);
  return x.getBuilder().scalar(size, x.getBuilder().getI64Type());
}

/// These keep the axes, with the size 1.
static Tensor sum(Tensor x, ArrayRef<int64_t> axes) {
  return reduce(ReduceKind::Sum, x, axes, /*keepDims=*/true);
}
static Tensor mean(Tensor x, ArrayRef<int64_t> axes) {
  return sum(x, axes) / castLike(count(x, axes), x);
}

static Tensor findPosition(graph::ReduceOp op, Tensor x) {
  ArrayRef<int64_t> axes = op.getAxes();
  Tensor best = reduce(op.getKind() == ReduceKind::ArgMax ? ReduceKind::Max
                                                          : ReduceKind::Min,
                       x, axes, /*keepDims=*/true);
  Tensor isBest = apply("equal", {x, best}) | apply("not_equal", {x, x});
  Tensor positions =
      x.getBuilder().scalar(Expr(0), x.getBuilder().getI64Type());
  for (int64_t axis : axes)
    positions = positions * scalarLike(positions, x.getDim(axis)) +
                getPositions(x, axis);
  if (op.getLastIndex())
    return reduce(ReduceKind::Max, where(isBest, positions, 0), axes);
  return reduce(ReduceKind::Min, where(isBest, positions, count(x, axes)),
                axes);
}

static Tensor buildReduction(graph::ReduceOp op, Tensor x) {
  ArrayRef<int64_t> axes = op.getAxes();
  if (isBasic(op.getKind()))
    return reduce(op.getKind(), x, axes);
  if (op.getKind() == ReduceKind::Mean)
    return mean(x.isFloat() ? x : cast(x, x.getBuilder().getI64Type()), axes);
  if (op.getKind() != ReduceKind::Variance)
    return findPosition(op, x);
  Tensor deviation = x - mean(x, axes);
  Tensor freedom =
      castLike(count(x, axes), x) - op.getCorrection().convertToDouble();
  return sum(deviation * deviation, axes) / apply("max", {freedom, 0});
}

static Tensor subtractMaximum(Tensor x, int64_t axis) {
  return x - reduce(ReduceKind::Max, x, axis, /*keepDims=*/true);
}

/// `affine` is a scale, and perhaps a bias.
template <typename NormOp>
static Tensor normalize(NormOp op, Tensor x, ArrayRef<int64_t> axes,
                        ArrayRef<Tensor> affine) {
  if (!std::is_same_v<NormOp, graph::RmsNormOp>)
    x = x - mean(x, axes);
  Tensor square = mean(x * x, axes) + op.getEpsilon().convertToDouble();
  Tensor scaled = x / apply("sqrt", {square}) * castLike(affine[0], x);
  return affine.size() > 1 ? scaled + castLike(affine[1], x) : scaled;
}

static Tensor normalizeGroups(graph::GroupNormOp op,
                              ArrayRef<Tensor> operands) {
  auto groups = int64_t(op.getGroups());
  auto split = llvm::map_to_vector(operands, [&](Tensor x) {
    return reshapeAxes(x, x.getRank() - 1, 1, {groups, x.getDim(-1) / groups});
  });
  Ints axes = getAxes(1, split[0].getRank());
  axes.erase(axes.end() - 2);
  return normalize(op, split[0], axes, ArrayRef(split).drop_front());
}

/// The operands and the result are f32 or wider.
static Tensor buildWide(Operation *anchor, ArrayRef<Tensor> operands) {
  Tensor x = operands.front();
  return llvm::TypeSwitch<Operation *, Tensor>(anchor)
      .Case([&](graph::MatmulOp op) {
        return matmul(x, operands[1], op.getTransposeA(), op.getTransposeB());
      })
      .Case([&](graph::ReduceOp op) { return buildReduction(op, x); })
      .Case([&](graph::SoftmaxOp op) {
        auto axis = int64_t(op.getAxis());
        Tensor powers = apply("exp", {subtractMaximum(x, axis)});
        return powers / sum(powers, axis);
      })
      .Case([&](graph::LogSoftmaxOp op) {
        auto axis = int64_t(op.getAxis());
        Tensor shifted = subtractMaximum(x, axis);
        return shifted - apply("log", {sum(apply("exp", {shifted}), axis)});
      })
      .Case<graph::LayerNormOp, graph::RmsNormOp>([&](auto op) {
        return normalize(op, x, getAxes(op.getAxis(), x.getRank()),
                         operands.drop_front());
      })
      .Case(
          [&](graph::GroupNormOp op) { return normalizeGroups(op, operands); })
      .Default([&](Operation *) {
        return x.getBuilder().fail("it has no decomposition");
      });
}

void bridge::decompose(Operation *op) {
  if (!llvm::isa<graph::AnchorOpInterface>(op) || isBasicAnchor(op))
    return;
  replace(op, [&](GraphBuilder &builder) -> Tensors {
    SmallVector<Tensor> operands;
    for (mlir::Value operand : op->getOperands())
      operands.push_back(widen({builder, operand}));
    Tensor result(builder, op->getResult(0));
    return {
        castLike(reshape(buildWide(op, operands), result.getShape()), result)};
  });
}
