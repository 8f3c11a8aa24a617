//===- Placement.cpp - Where the values of an update go -------------------===//

#include "Graph/Transforms/Updates/Placement.h"

#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/StateOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

using Coordinate = Placement::Coordinate;

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static ViewChain findChain(Value tensor, Value end, bool withSlices) {
  ViewChain chain{tensor, {}};
  while (chain.root != end) {
    Operation *view = chain.root.getDefiningOp();
    if (!onlyReorders(view) && !(withSlices && isa_and_present<SliceOp>(view)))
      break;
    // No position could say that a value is left out of a scalar.
    if (!isa<ReshapeOp>(view) && shapeOf(chain.root).empty())
      break;
    chain.views.push_back(view);
    chain.root = view->getOperand(0);
  }
  return chain;
}

ViewChain ViewChain::findReordering(Value tensor) {
  return findChain(tensor, {}, /*withSlices=*/false);
}

ViewChain ViewChain::find(Value tensor, Value end) {
  return findChain(tensor, end, /*withSlices=*/true);
}

Exprs ViewChain::follow(Exprs index) const {
  for (Operation *view : views)
    index = *cast<ComputeOpInterface>(view).getOperandIndex(0, index);
  return index;
}

Value ViewChain::rebuild(GraphRewriter &b, Value newRoot) const {
  for (Operation *view : llvm::reverse(views)) {
    Operation *copy = view->clone();
    copy->setOperand(0, newRoot);
    newRoot = b.insert(copy)->getResult(0);
  }
  return newRoot;
}

bool graph::isLasting(Value tensor) {
  while (isa_and_present<ReshapeOp, TransposeOp, SliceOp, UpdateOp, ScatterNdOp,
                         ScatterElementsOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  if (Operation *source = tensor.getDefiningOp())
    return isa<ReadOp>(source);
  // The body of a loop has become a function of its own.
  auto function =
      dyn_cast<func::FuncOp>(tensor.getParentBlock()->getParentOp());
  return function && function.isPrivate();
}

//===----------------------------------------------------------------------===//
// Small builders
//===----------------------------------------------------------------------===//

Value graph::regroup(GraphRewriter &b, Value tensor, const AxisGroups &groups) {
  Exprs shape = shapeOf(tensor), joined;
  SmallVector<int64_t> order;
  for (ArrayRef<int64_t> group : groups) {
    Expr &size = joined.emplace_back(1);
    for (int64_t axis : group)
      size = size * shape[axis];
    llvm::copy_if(group, std::back_inserter(order),
                  [&](int64_t axis) { return shape[axis] != 1; });
  }
  if (!llvm::is_sorted(order)) {
    for (auto [axis, dim] : llvm::enumerate(shape))
      if (dim == 1)
        order.push_back(int64_t(axis));
    tensor = TransposeOp::create(b, tensor, order);
  }
  return b.reshape(tensor, joined);
}

Value graph::buildNumber(GraphRewriter &b, const Expr &number) {
  if (std::optional<int64_t> constant = number.getConstant())
    return b.scalar(b.getI64IntegerAttr(*constant));
  return EvaluateOp::create(b, getTensorType({}, b.getI64Type()),
                            b.getAttr<ExprsAttr>(Exprs{number}));
}

Value graph::buildCount(GraphRewriter &b, const Expr &count, size_t axis,
                        size_t rank) {
  Exprs shape(rank, 1);
  shape[axis] = count;
  return IotaOp::create(b, getTensorType(shape, b.getI64Type()), axis);
}

Value graph::widenPositions(GraphRewriter &b, Value integers) {
  Type type = getTensorType(shapeOf(integers), b.getI64Type());
  return type == integers.getType() ? integers
                                    : CastOp::create(b, type, integers);
}

Value graph::broadcastTo(GraphRewriter &b, Value tensor, ArrayRef<Expr> shape) {
  Type type = getTensorType(shape, getElementTypeOrSelf(tensor));
  return type == tensor.getType() ? tensor
                                  : BroadcastOp::create(b, type, tensor);
}

/// `start + positions * step`.
static Value scale(GraphRewriter &b, Value positions, const Expr &start,
                   const Expr &step) {
  if (step != 1)
    positions = MulOp::create(b, positions, buildNumber(b, step));
  return start == 0 ? positions
                    : AddOp::create(b, positions, buildNumber(b, start));
}

//===----------------------------------------------------------------------===//
// Through views
//===----------------------------------------------------------------------===//

Placement Placement::of(GraphRewriter &b, UpdateOp op) {
  Placement placement{op.getValues(), {}};
  for (auto [axis, start, step] :
       llvm::enumerate(op.getStarts().getExprs(), op.getSteps()))
    placement.coordinates.push_back({start, axis, step});
  for (auto [axis, positions] : llvm::zip(op.getAxes(), op.getPositions()))
    placement.coordinates[axis] = {.positions = widenPositions(b, positions)};
  return placement;
}

static Value buildPositions(GraphRewriter &b, const Placement &placement,
                            const Coordinate &coordinate) {
  if (coordinate.positions)
    return coordinate.positions;
  Exprs shape = shapeOf(placement.values);
  if (!coordinate.along)
    return b.reshape(buildNumber(b, coordinate.start), Exprs(shape.size(), 1));
  size_t axis = *coordinate.along;
  return scale(b, buildCount(b, shape[axis], axis, shape.size()),
               coordinate.start, coordinate.step);
}

/// A position outside a view may well lie inside the tensor that it shows.
static void keepWithin(GraphRewriter &b, Placement &placement,
                       const Coordinate &coordinate, const Expr &dim) {
  if (!coordinate.positions)
    return;
  Value fits = AndOp::create(
      b, GreaterEqualOp::create(b, coordinate.positions, buildNumber(b, 0)),
      LessOp::create(b, coordinate.positions, buildNumber(b, dim)));
  placement.isStored =
      placement.isStored ? AndOp::create(b, placement.isStored, fits) : fits;
}

static void carry(GraphRewriter &b, Placement &placement, SliceOp slice) {
  for (auto [axis, coordinate, start, size, dim] :
       llvm::enumerate(placement.coordinates, slice.getStarts().getExprs(),
                       shapeOf(slice), shapeOf(slice.getInput()))) {
    int64_t step = slice.getSteps() ? (*slice.getSteps())[axis] : 1;
    if (start == 0 && step == 1 && size == dim)
      continue;
    keepWithin(b, placement, coordinate, size);
    if (coordinate.positions) {
      coordinate.positions = scale(b, coordinate.positions, start, step);
    } else {
      coordinate.start = start + coordinate.start * step;
      // Only a step that is never taken can overflow.
      if (llvm::MulOverflow(coordinate.step, step, coordinate.step))
        coordinate.step = 1;
    }
  }
}

/// The dims that both shapes begin or end with keep their coordinates. Those
/// between them go by way of an offset.
static void carry(GraphRewriter &b, Placement &placement, ReshapeOp reshape) {
  Exprs from = shapeOf(reshape), to = shapeOf(reshape.getInput());
  auto findLongAxes = [](ArrayRef<Expr> shape) {
    return llvm::filter_to_vector(
        llvm::seq(shape.size()), [&](size_t axis) { return shape[axis] != 1; });
  };
  SmallVector<size_t> fromAxes = findLongAxes(from), toAxes = findLongAxes(to);
  ArrayRef<size_t> sources = fromAxes, targets = toAxes;
  SmallVector<Coordinate, 4> old = std::exchange(
      placement.coordinates, SmallVector<Coordinate, 4>(to.size()));
  auto keeps = [&](size_t source, size_t target) {
    if (from[source] != to[target])
      return false;
    placement.coordinates[target] = std::exchange(old[source], {});
    return true;
  };
  while (!sources.empty() && !targets.empty() &&
         keeps(sources.front(), targets.front())) {
    sources = sources.drop_front();
    targets = targets.drop_front();
  }
  while (!sources.empty() && !targets.empty() &&
         keeps(sources.back(), targets.back())) {
    sources = sources.drop_back();
    targets = targets.drop_back();
  }

  for (auto [coordinate, dim] : llvm::zip_equal(old, from))
    keepWithin(b, placement, coordinate, dim);
  Value offset = buildPositions(b, placement, {});
  for (size_t source : sources)
    offset = AddOp::create(b, scale(b, offset, 0, from[source]),
                           buildPositions(b, placement, old[source]));
  for (size_t target : llvm::reverse(targets)) {
    Value dim = buildNumber(b, to[target]);
    placement.coordinates[target].positions =
        target == targets.front() ? offset : ModOp::create(b, offset, dim);
    offset = FloorDivOp::create(b, offset, dim);
  }
}

//===----------------------------------------------------------------------===//
// The update
//===----------------------------------------------------------------------===//

/// The axes of the values along which no coordinate advances.
static SmallVector<int64_t> findFreeAxes(const Placement &placement) {
  SmallVector<int64_t> axes;
  for (auto [axis, dim] : llvm::enumerate(shapeOf(placement.values)))
    if (dim != 1 &&
        !llvm::is_contained(llvm::map_range(placement.coordinates,
                                            std::mem_fn(&Coordinate::along)),
                            axis))
      axes.push_back(int64_t(axis));
  return axes;
}

static Value apply(GraphRewriter &b, Placement &placement, Value tensor) {
  MutableArrayRef<Coordinate> coordinates = placement.coordinates;
  auto hasPositions = [](const Coordinate &each) {
    return bool(each.positions);
  };
  if (llvm::none_of(coordinates, hasPositions) &&
      (placement.isStored || !findFreeAxes(placement).empty()))
    coordinates[0] = {.positions =
                          buildPositions(b, placement, coordinates[0])};
  if (placement.isStored) {
    Value &first = llvm::find_if(coordinates, hasPositions)->positions;
    first = WhereOp::create(b, placement.isStored, first, buildNumber(b, -1));
  }

  // Each axis with positions takes a free axis, and the last takes the rest.
  SmallVector<int64_t> free = findFreeAxes(placement), axes, steps;
  ArrayRef<int64_t> rest = free;
  auto count = size_t(llvm::count_if(coordinates, hasPositions));
  AxisGroups groups(coordinates.size());
  Exprs starts;
  for (auto [axis, coordinate, group] : llvm::enumerate(coordinates, groups)) {
    starts.push_back(coordinate.start);
    steps.push_back(coordinate.step);
    if (coordinate.along)
      group.push_back(int64_t(*coordinate.along));
    if (!coordinate.positions)
      continue;
    axes.push_back(int64_t(axis));
    llvm::append_range(group, axes.size() < count ? rest.take_front() : rest);
    rest = rest.drop_front(group.size());
  }

  Exprs shape = shapeOf(placement.values);
  SmallVector<Value> lists;
  for (int64_t axis : axes) {
    Value positions = coordinates[axis].positions;
    Exprs own = shapeOf(positions);
    for (ArrayRef<int64_t> group : groups)
      if (llvm::any_of(group, [&](int64_t each) { return own[each] != 1; }))
        for (int64_t each : group)
          own[each] = shape[each];
    lists.push_back(regroup(b, broadcastTo(b, positions, own), groups));
  }
  return UpdateOp::create(b, tensor, regroup(b, placement.values, groups),
                          lists, axes, b.getAttr<ExprsAttr>(starts), steps);
}

Value Placement::applyToRoot(GraphRewriter &b, const ViewChain &chain) && {
  // A reshape of a tensor in memory is that memory.
  ArrayRef<Operation *> views = chain.views;
  Value target = chain.root;
  for (; !views.empty() && isa<ReshapeOp>(views.back());
       views = views.drop_back())
    target = views.back()->getResult(0);

  for (Operation *view : views) {
    if (auto slice = dyn_cast<SliceOp>(view))
      carry(b, *this, slice);
    else if (auto reshape = dyn_cast<ReshapeOp>(view))
      carry(b, *this, reshape);
    else
      applyPermutationToVector(
          coordinates,
          invertPermutationVector(cast<TransposeOp>(view).getPermutation()));
  }
  return b.reshape(apply(b, *this, target), shapeOf(chain.root));
}
