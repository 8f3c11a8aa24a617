//===- ResolveUpdates.cpp - What is written in place, and what is computed ===//
//
// A scatter or a concat computes each element of its result. It can be fused,
// but costs as much as the whole tensor. An update costs as much as its values,
// but takes a kernel of its own, and its input must be in memory.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/Updates/Scatter.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

namespace hidet::graph {
#define GEN_PASS_DEF_RESOLVEUPDATES
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Less work than this takes no longer than a further kernel.
constexpr double kMinWork = 1 << 16;
/// A tensor is much larger than a part of it if it is this many times as large.
constexpr double kMinRatio = 4;
/// No element searches through more updates than this.
constexpr int64_t kMaxSteps = 64;
/// Stands in for each symbol.
constexpr int64_t kTypicalSize = 1024;

static double estimate(const Expr &size) {
  return double(size.substitute([](const Expr::Atom &) {
                      return std::optional<Expr>(kTypicalSize);
                    })
                    .getConstant()
                    .value_or(INT64_MAX));
}

static double estimateSize(Value tensor) {
  return estimate(product(shapeOf(tensor)));
}

/// For an op that is replaced by others, which may ask less of the sizes.
static void keepRequirements(GraphRewriter &b, Operation *op) {
  if (Exprs slacks = collectRequirements(op); !slacks.empty())
    RequireOp::create(b, b.getAttr<ExprsAttr>(slacks),
                      "an update must lie within its tensor");
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

/// As it is, a scatter takes `count` steps for each element of its input.
static bool isTiny(const Scatter &scatter, Value input) {
  std::optional<int64_t> count = scatter.getCount().getConstant();
  return count && *count <= kMaxSteps && !isLasting(input) &&
         estimateSize(input) * double(*count) < kMinWork;
}

static Decision paysAsUpdate(const Scatter &scatter, Value input) {
  Expr count = scatter.getCount(), places = scatter.getNumPlaces();
  bool lasts = isLasting(input);
  // For an update, the values of a reduction pass through several kernels.
  bool isDear = scatter.reduces() && !lasts;
  if (scatter.isUnique() ||
      (estimate(places) >=
           kMinRatio * (isDear ? kMinRatio : 1) * estimate(count) &&
       (!isDear || count.getConstant())))
    return Decision::yes();
  // With an open count, only a small state, such as a histogram, is computed.
  if (lasts && !(count - places).isNonNegative() &&
      (count.getConstant() || estimateSize(input) * kMinRatio >= kMinWork))
    return Decision::yes();
  return Decision::no("it may have about as many updates as places, or more");
}

static Value resolve(GraphRewriter &b, const RangeAnalysis &ranges,
                     ReadsIndicesOpInterface op, bool inOrder) {
  Value input = op->getOperand(0);
  Scatter scatter(b, ranges, op, inOrder);
  bool stays = isTiny(scatter, input) || product(shapeOf(input)) == 0;
  bool isUpdate = b.decide(op, "made an update",
                           stays ? Decision::no("it is small")
                           : b.isWeight(op->getResult(0))
                               ? Decision::no("it is done once, at load")
                               : paysAsUpdate(scatter, input));
  if (stays)
    return {};
  keepRequirements(b, op);
  if (!isUpdate)
    return scatter.compute();
  ViewChain chain = ViewChain::findReordering(input);
  return chain.rebuild(b, scatter.place().applyToRoot(b, chain));
}

//===----------------------------------------------------------------------===//
// Views around updates
//===----------------------------------------------------------------------===//

/// Whether two indices into `tensor` agree for all of `domain`.
static bool isSamePlace(ArrayRef<Expr> x, ArrayRef<Expr> y, Value tensor,
                        ArrayRef<Expr> domain) {
  Exprs shape = shapeOf(tensor);
  auto getOffset = [&](ArrayRef<Expr> index) {
    return linearize(simplifyIndex(index, domain), shape);
  };
  return simplifyIndex(getOffset(x) - getOffset(y), domain)[0] == 0;
}

/// Takes the update to the root of `chain`, which shows its input.
static Value moveToRoot(GraphRewriter &b, UpdateOp op, const ViewChain &chain) {
  OpBuilder::InsertionGuard guard(b);
  b.moveTo(op);
  keepRequirements(b, op);
  Value root = Placement::of(b, op).applyToRoot(b, chain);
  op.replaceAllUsesWith(chain.rebuild(b, root));
  return root;
}

/// A write through a slice arrives as an update of the slice, which a second
/// update puts back. Gives the new root of `outer`, if `op` is such a second.
static Value foldWriteBack(GraphRewriter &b, UpdateOp op,
                           const ViewChain &outer) {
  Exprs domain = shapeOf(op.getValues()), index = getIdentityIndex(domain);
  Exprs target;
  for (auto [start, step, offset] :
       llvm::zip_equal(op.getStarts().getExprs(), op.getSteps(), index))
    target.push_back(start + offset * step);
  auto comesFromTarget = [&](const ViewChain &chain, const Exprs &at) {
    return chain.root == outer.root &&
           isSamePlace(chain.follow(at), outer.follow(target), outer.root,
                       domain);
  };
  if (comesFromTarget(ViewChain::find(op.getValues(), outer.root), index))
    return outer.root;

  ViewChain between = ViewChain::findReordering(op.getValues());
  auto inner = between.root.getDefiningOp<UpdateOp>();
  if (!inner)
    return {};
  ViewChain chain = ViewChain::find(inner.getInput(), outer.root);
  return comesFromTarget(chain, between.follow(index))
             ? moveToRoot(b, inner, chain)
             : Value();
}

static Value resolve(GraphRewriter &b, UpdateOp op) {
  ViewChain chain = ViewChain::findReordering(op.getInput());
  if (Value root =
          op.getAxes().empty() ? foldWriteBack(b, op, chain) : Value()) {
    keepRequirements(b, op);
    return chain.rebuild(b, root);
  }
  if (!llvm::all_of(chain.views, llvm::IsaPred<ReshapeOp>))
    moveToRoot(b, op, chain);
  return {};
}

/// The views that follow an update often undo those that it has passed.
static Value cancelViews(GraphRewriter &b, Value view) {
  ViewChain chain = ViewChain::findReordering(view);
  if (chain.views.size() < 2 || !chain.root.getDefiningOp<UpdateOp>())
    return {};
  Exprs shape = shapeOf(view), index = getIdentityIndex(shape);
  if (!isSamePlace(chain.follow(index),
                   reshapeIndex(index, shape, shapeOf(chain.root)), chain.root,
                   shape))
    return {};
  return b.reshape(chain.root, shape);
}

//===----------------------------------------------------------------------===//
// Updates of slices as compute ops
//===----------------------------------------------------------------------===//

static Value slice(GraphRewriter &b, Value tensor, size_t axis,
                   const Expr &start, const Expr &size, int64_t step = 1) {
  Exprs sizes = shapeOf(tensor), starts(sizes.size());
  SmallVector<int64_t> steps(sizes.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  steps[axis] = step;
  return SliceOp::create(b, tensor, b.getAttr<ExprsAttr>(starts),
                         b.getAttr<ExprsAttr>(sizes),
                         step == 1 ? nullptr : b.getDenseI64ArrayAttr(steps));
}

/// `part`, laid over `tensor` along `axis`.
static Value overlay(GraphRewriter &b, Value tensor, Value part, size_t axis,
                     const Expr &start, int64_t step) {
  Exprs shape = shapeOf(tensor);
  const Expr &dim = shape[axis];
  Expr size = shapeOf(part)[axis];
  if (step == 1 || size == 1) {
    SmallVector<Value> parts{part};
    if (start != 0)
      parts.insert(parts.begin(), slice(b, tensor, axis, 0, start));
    if (Expr end = start + size; end != dim)
      parts.push_back(slice(b, tensor, axis, end, dim - end));
    return parts.size() == 1 ? part : ConcatOp::create(b, parts, axis);
  }
  Value zero = buildNumber(b, 0), stride = buildNumber(b, step);
  Value offsets =
      SubOp::create(b, buildCount(b, dim, 0, 1), buildNumber(b, start));
  Value quotients = FloorDivOp::create(b, offsets, stride);
  Value sources = ClampOp::create(b, quotients, zero, buildNumber(b, size - 1));
  Value isHit = EqualOp::create(b, MulOp::create(b, sources, stride), offsets);
  Exprs aligned(shape.size() - axis, 1);
  aligned[0] = dim;
  isHit = b.reshape(isHit, aligned);
  return WhereOp::create(b, isHit, GatherOp::create(b, part, sources, axis),
                         tensor);
}

/// The result of `op` on `tensor`, which is its slice before `axis`.
static Value compute(GraphRewriter &b, UpdateOp op, Value tensor, size_t axis) {
  if (axis == op.getSteps().size())
    return op.getValues();
  Expr start = op.getStarts().getExprs()[axis];
  Expr size = shapeOf(op.getValues())[axis];
  int64_t step = op.getSteps()[axis];
  if (start == 0 && step == 1 && size == shapeOf(tensor)[axis])
    return compute(b, op, tensor, axis + 1);
  Value part =
      compute(b, op, slice(b, tensor, axis, start, size, step), axis + 1);
  return overlay(b, tensor, part, axis, start, step);
}

static bool canCompute(UpdateOp op) {
  // An empty part may start anywhere, and no gather can read it.
  for (auto [dim, size, start, step] :
       llvm::zip_equal(shapeOf(op.getInput()), shapeOf(op.getValues()),
                       op.getStarts().getExprs(), op.getSteps()))
    if (!(size - 1).isNonNegative() &&
        (step != 1 || !start.isNonNegative() || !(dim - start).isNonNegative()))
      return false;
  return op.getAxes().empty();
}

static bool paysToCompute(UpdateOp op) {
  if (op.getValues().getType() == op.getInput().getType())
    return true;
  double size = estimateSize(op.getInput());
  return !isLasting(op.getInput()) &&
         (size < kMinWork || size < kMinRatio * estimateSize(op.getValues()));
}

static Value computeIf(GraphRewriter &b, UpdateOp op, bool pays) {
  if (!pays || !canCompute(op))
    return {};
  b.decide(op, "computed, so that it can be fused");
  keepRequirements(b, op);
  return compute(b, op, op.getInput(), 0);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

namespace {
struct ResolveUpdatesPass
    : graph::impl::ResolveUpdatesBase<ResolveUpdatesPass> {
  using Base::Base;

  /// Erases nothing before its end, as analyses know ops by their addresses.
  void sweep(function_ref<Value(GraphRewriter &, Operation *)> rewrite) {
    GraphRewriter::sweep(getOperation(), remarks,
                         [&](GraphRewriter &b, Operation *op) {
                           b.reconsider(op);
                           if (Value result = rewrite(b, op))
                             op->getResult(0).replaceAllUsesWith(result);
                         });
    for (Operation &op :
         llvm::make_early_inc_range(llvm::reverse(getOperation().front())))
      if (isOpTriviallyDead(&op))
        op.erase();
  }

  void runOnOperation() override {
    if (llvm::none_of(
            getOperation().getOps(),
            llvm::IsaPred<UpdateOp, ScatterNdOp, ScatterElementsOp>) ||
        !getOperation().getBody().hasOneBlock())
      return markAllAnalysesPreserved();
    RangeAnalysis ranges;
    for (Operation &op : getOperation().getOps())
      ranges.add(&op);

    sweep([&](GraphRewriter &b, Operation *op) -> Value {
      if (isa<ScatterNdOp, ScatterElementsOp>(op))
        return resolve(b, ranges, cast<ReadsIndicesOpInterface>(op), inOrder);
      auto update = dyn_cast<UpdateOp>(op);
      if (!update)
        return cancelViews(b, op->getResult(0));
      Value weight = computeIf(b, update,
                               b.isWeight(update.getInput()) &&
                                   b.isWeight(update.getValues()));
      return weight ? weight : resolve(b, update);
    });
    sweep([](GraphRewriter &b, Operation *op) {
      auto update = dyn_cast<UpdateOp>(op);
      return update ? computeIf(b, update, paysToCompute(update))
                    : cancelViews(b, op->getResult(0));
    });
  }
};
} // namespace
