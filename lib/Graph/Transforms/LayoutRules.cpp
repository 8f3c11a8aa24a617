//===- LayoutRules.cpp - Fusions that would break vector accesses ---------===//

#include "Graph/Transforms/LayoutRules.h"

#include "Graph/IR/Shapes.h"
#include "Graph/Transforms/FusionRules.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/WindowOps.h"
#include "Support/FewRows.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The rows or columns of a usual tile. An operand is read once for each tile
/// along the other operand.
constexpr int64_t kTileLength = 128;
/// The elements that one thread loads together.
constexpr int64_t kLanes = 8;
constexpr int64_t kManyTerms = 1 << 24;

static bool isShort(const Expr &length, int64_t least) {
  return length.getConstant().value_or(least) < least;
}

bool graph::breaksRows(Operation *op) {
  auto transpose = dyn_cast<TransposeOp>(op);
  if (!transpose)
    return false;
  Exprs shape = getShape(transpose.getInput().getType());
  auto axes =
      llvm::filter_to_vector(transpose.getPermutation(),
                             [&](int64_t axis) { return shape[axis] != 1; });
  return !axes.empty() && axes.back() != *llvm::max_element(axes);
}

/// Whether the first `kLanes` steps of the variable `axis` visit adjacent
/// elements, if all symbols are large.
static bool hasRunsAlong(const Expr &offset, size_t axis) {
  constexpr int64_t kLargeSize = 1024;
  auto getOffset = [&](int64_t step) {
    return offset.substitute([&](const Expr::Atom &leaf) -> Expr {
      if (leaf.kind != Expr::Kind::Variable)
        return kLargeSize;
      return leaf.position == axis ? step : 0;
    });
  };
  return llvm::all_of(llvm::seq(kLanes), [&](int64_t step) {
    return getOffset(step) - getOffset(0) == step;
  });
}

/// Whether `matrix` is in runs at `read` of `tensor`, along either of its dims.
static bool hasRuns(const View &matrix, Value tensor, const Access &read) {
  if (!read.index)
    return true;
  Expr offset = linearize(*read.index, shapeOf(tensor));
  size_t rank = matrix.shape.size();
  return hasRunsAlong(offset, rank - 1) || hasRunsAlong(offset, rank - 2);
}

/// A copy of those would be as many times larger as a window has taps.
static bool showsWindows(Operation *op) {
  while (isa_and_present<ReshapeOp, TransposeOp, SliceOp, PadOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return isa_and_present<UnfoldOp>(op);
}

/// Each tile of a product loads its operands anew.
static Decision paysInProduct(const WeightAnalysis &weights, const Group &group,
                              ComputeOpInterface op) {
  auto product = dyn_cast<MatmulOp>(group.getFirst());
  // Another rule decides what is prepared at load.
  if (!product || weights.isWeight(op) || showsWindows(op))
    return Decision::yes();
  CanonicalForm form = product.getCanonicalForm();
  Expr rows = form.result.shape.end()[-2], columns = form.result.shape.back();
  // With few rows or terms, a second launch would cost more than any load.
  Expr terms = hidet::product(form.operands[0].shape) * columns;
  if (mayBeFew(rows, kTileLength) || isShort(terms, kManyTerms))
    return Decision::yes();
  for (const Access &access : group.findReads(op->getResult(0))) {
    if (!access.prologue)
      continue;
    bool isReread = *access.prologue == 1 || !mayBeFew(columns, kTileLength);
    bool branches = isa<ConcatOp>(op) && op->getNumOperands() > 2;
    // Asynchronous copies pad an image with zeros as they go.
    bool computes = op.getCost() != Cost::Free &&
                    (!isa<PadOp>(op) || *access.prologue == 1);
    if (computes && (isReread || branches))
      return Decision::no("the product loads a stored copy faster");
    const View &matrix = form.operands[*access.prologue];
    if (isa<TransposeOp>(op) && isReread &&
        hasRuns(matrix, op->getResult(0), access) &&
        !hasRuns(matrix, op->getOperand(0),
                 group.followBackward(op->getOpOperand(0), access)))
      return Decision::no("the product would load each element by itself");
  }
  return Decision::yes();
}

/// Whether `group` reads `value`, or views of it, as vectors of channels for
/// each tap of a window. The patches of an image of few channels are no such.
static bool isReadByTaps(const Group &group, Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (!group.contains(user))
      return false;
    if (isa<UnfoldOp>(user))
      return getShape(value.getType()).back().isMultipleOf(kLanes);
    return isa<DepthwiseConvOp, PoolOp>(user) ||
           (isa<ReshapeOp, SliceOp, TransposeOp>(user) &&
            isReadByTaps(group, user->getResult(0)));
  });
}

/// Whether `tensor` is a batch of matrices, and no view of a broadcast.
static bool isFullMatrix(Value tensor) {
  Exprs shape = getShape(tensor.getType());
  if (shape.size() < 2 || llvm::is_contained(ArrayRef(shape).take_back(2), 1))
    return false;
  while (
      isa_and_present<ReshapeOp, SliceOp, TransposeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return !tensor.getDefiningOp<BroadcastOp>();
}

/// Whether `op` gathers a mask or joins matrices into one, and that is small
/// enough to be stored. TMA can then bring it, for all that share it.
static bool assemblesMask(const Group &group, Operation *op,
                          const Access &access) {
  constexpr int64_t kMostElements = 1 << 26;
  auto attention = dyn_cast<AttentionOp>(group.getFirst());
  return attention && attention.getCache().empty() &&
         access.prologue > attention.getValueMutable().getOperandNumber() &&
         (isa<GatherOp, GatherElementsOp, GatherNdOp>(op) ||
          llvm::count_if(op->getOperands(), isFullMatrix) > 1) &&
         product(getShape(op->getResult(0).getType()))
                 .getConstant()
                 .value_or(INT64_MAX) <= kMostElements;
}

Decision graph::keepsLoadsWhole(const WeightAnalysis &weights,
                                const Group &group, ComputeOpInterface op) {
  if ((breaksRows(op) || (isa<BroadcastOp>(op) && group.hasAnchor())) &&
      isReadByTaps(group, op->getResult(0)))
    return Decision::no("windows are read faster from a channels-last copy");
  for (const Access &access : group.findReads(op->getResult(0)))
    if (assemblesMask(group, op, access))
      return Decision::no("attention reads a stored mask faster");
  return paysInProduct(weights, group, op);
}

Decision graph::keepsStoresWhole(const Group &group, ComputeOpInterface op) {
  if (isa<DepthwiseConvOp, PoolOp>(group.getFirst()) && breaksRows(op))
    return Decision::no("it would store each channel by itself");
  /// Below this, a second launch costs more than any store.
  constexpr int64_t kLargeElements = 1 << 18;
  if (!isa<TransposeOp>(op) || !group.hasAnchor())
    return Decision::yes();
  Exprs shape = shapeOf(op->getResult(0));
  ArrayRef<Expr> domain = group.getDomain();
  Expr offset = linearize(getEpilogueIndex(group, op), shape);
  if (domain.empty() || isShort(product(shape), kLargeElements) ||
      isShort(domain.back(), 2 * kLanes) ||
      hasRunsAlong(offset, domain.size() - 1))
    return Decision::yes();
  // A convolution's warps store adjacent pixels together, and its long sums
  // leave them the time.
  if (auto conv = dyn_cast<MatmulOp>(group.getFirst());
      conv && showsWindows(conv.getA().getDefiningOp()) && domain.size() > 1 &&
      !isShort(shapeOf(conv.getA()).back(), 4 * kTileLength) &&
      hasRunsAlong(offset, domain.size() - 2))
    return Decision::yes();
  return Decision::no("each element would be stored by itself");
}
