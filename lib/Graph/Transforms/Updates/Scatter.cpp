//===- Scatter.cpp - A scatter as an update -------------------------------===//

#include "Graph/Transforms/Updates/Scatter.h"

#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/OrderOps.h"

#include "llvm/ADT/SmallBitVector.h"

#include <set>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// How far back the making of positions is followed.
constexpr unsigned kMaxDepth = 12;
/// So many updates compare their positions in pairs, which takes one kernel;
/// and so many meet by a search.
constexpr int64_t kMaxCompared = 256, kMaxSearched = 16;

static std::optional<size_t> getVariable(const Expr &expr) {
  const Expr::Atom *atom = expr.getAtom();
  if (!atom || atom->kind != Expr::Kind::Variable)
    return std::nullopt;
  return atom->position;
}

static bool uses(ArrayRef<Expr> index, size_t variable) {
  bool found = false;
  for (const Expr &coordinate : index)
    coordinate.forEachLeaf([&](const Expr::Atom &leaf) {
      found |= leaf.kind == Expr::Kind::Variable && leaf.position == variable;
    });
  return found;
}

//===----------------------------------------------------------------------===//
// Columns
//===----------------------------------------------------------------------===//

Scatter::Scatter(GraphRewriter &b, const RangeAnalysis &ranges,
                 ReadsIndicesOpInterface op, bool inOrder)
    : b(b), op(op), inOrder(inOrder), shape(shapeOf(op->getOperand(2))),
      dims(op.getIndexedDims()) {
  Value indices = op.getIndices();
  if (auto elements = dyn_cast<ScatterElementsOp>(*op)) {
    reduction = elements.getReduction();
    first = elements.getAxis();
    addColumn(ranges, indices, indices);
    return;
  }
  reduction = cast<ScatterNdOp>(*op).getReduction();
  numAxes = shapeOf(indices).size() - 1;
  SmallVector<Value> parts{indices};
  if (auto concat = indices.getDefiningOp<ConcatOp>();
      concat && concat.getAxis() == numAxes)
    parts = concat.getInputs();
  for (Value part : parts) {
    Exprs starts(numAxes + 1), sizes = shapeOf(part);
    int64_t width = std::exchange(sizes.back(), 1).getConstantTerm();
    for (int64_t column : llvm::seq(width)) {
      starts.back() = column;
      addColumn(ranges, part,
                width == 1
                    ? part
                    : SliceOp::create(b, part, b.getAttr<ExprsAttr>(starts),
                                      b.getAttr<ExprsAttr>(sizes),
                                      DenseI64ArrayAttr()));
    }
  }
}

/// Looks through broadcasts. `positions` are a part of `known`.
void Scatter::addColumn(const RangeAnalysis &ranges, Value known,
                        Value positions) {
  Exprs lows = ranges.get(known).lows, domain = shapeOf(positions);
  Exprs index = getIdentityIndex(domain);
  Column column{positions, index,
                lows.empty() ||
                    !llvm::all_of(lows, std::mem_fn(&Expr::isNonNegative))};
  while (isa_and_present<BroadcastOp, ReshapeOp, TransposeOp>(
      positions.getDefiningOp())) {
    auto view = positions.getDefiningOp<ComputeOpInterface>();
    index = simplifyIndex(*view.getOperandIndex(0, index), domain);
    positions = view->getOperand(0);
    if (llvm::equal(index, shapeOf(positions),
                    [&](const Expr &coordinate, const Expr &dim) {
                      std::optional<size_t> axis = getVariable(coordinate);
                      return dim == (axis ? domain[*axis] : 1);
                    })) {
      column.source = positions;
      column.index = index;
    }
  }
  columns.push_back(column);
}

Expr Scatter::getCount() const {
  return product(ArrayRef(shape).slice(first, numAxes));
}

//===----------------------------------------------------------------------===//
// Positions that differ by construction
//===----------------------------------------------------------------------===//

namespace {
/// While all other variables stay, no two values of `variable` give the same
/// integer. The integers then lie among `span` consecutive ones.
struct Progression {
  size_t variable;
  Expr span;
};
} // namespace

static std::optional<Progression> findInList(ArrayRef<Expr> elements,
                                             ArrayRef<Expr> index) {
  auto varying =
      llvm::filter_to_vector(index, [](const Expr &each) { return each != 0; });
  if (varying.size() != 1 || !getVariable(varying[0]))
    return std::nullopt;
  std::set<int64_t> offsets;
  for (const Expr &element : elements) {
    std::optional<int64_t> offset = (element - elements[0]).getConstant();
    if (!offset || !offsets.insert(*offset).second)
      return std::nullopt;
  }
  if (offsets.empty())
    return std::nullopt;
  return Progression{*getVariable(varying[0]),
                     Expr(*offsets.rbegin()) - *offsets.begin() + 1};
}

static std::optional<Progression>
findProgression(Value integers, ArrayRef<Expr> index, unsigned depth = 0) {
  Operation *op = integers.getDefiningOp();
  // Narrower ones may wrap.
  if (!op || depth > kMaxDepth || !getElementTypeOrSelf(integers).isInteger(64))
    return std::nullopt;
  auto along = [&](size_t axis, Value spanned) -> std::optional<Progression> {
    std::optional<size_t> variable = getVariable(index[axis]);
    Exprs others(index);
    others[axis] = 0;
    if (!variable || uses(others, *variable))
      return std::nullopt;
    return Progression{*variable, shapeOf(spanned)[axis]};
  };
  if (auto iota = dyn_cast<IotaOp>(op))
    return along(iota.getAxis(), iota);
  if (auto top = dyn_cast<TopKOp>(op))
    return along(top.getAxis(), top.getInput());
  if (auto sort = dyn_cast<SortOp>(op))
    return along(sort.getAxis(), sort.getInput());
  if (auto evaluate = dyn_cast<EvaluateOp>(op))
    return findInList(evaluate.getExprs().getExprs(), index);
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    if (constant.getValue().isSplat())
      return std::nullopt;
    Exprs elements;
    for (const APInt &element : constant.getValue().getValues<APInt>())
      elements.push_back(element.getSExtValue());
    return findInList(elements, index);
  }
  if (!isa<AddOp, SubOp, CheckedOp, BroadcastOp, ReshapeOp, TransposeOp>(op))
    return std::nullopt;

  SmallVector<Exprs, 2> reads;
  for (unsigned operand : llvm::seq(op->getNumOperands()))
    reads.push_back(
        *cast<ComputeOpInterface>(op).getOperandIndex(operand, index));
  for (auto [operand, read] : llvm::enumerate(reads))
    if (auto found = findProgression(op->getOperand(operand), read, depth + 1);
        found &&
        (reads.size() == 1 || !uses(reads[1 - operand], found->variable)))
      return found;
  return std::nullopt;
}

bool Scatter::isUnique() const {
  // The axes in which two updates that have one place may differ.
  llvm::SmallBitVector open(shape.size());
  for (size_t axis : llvm::seq(first, first + numAxes))
    open[axis] = shape[axis] != 1;
  for (size_t round = 0; round < columns.size(); ++round) {
    for (auto [column, dim] : llvm::zip_equal(columns, dims)) {
      auto found = findProgression(column.source, column.index);
      // An index that counts from the end could meet one that does not.
      if (!found ||
          (column.mayBeNegative && !(dim - found->span).isNonNegative()))
        continue;
      if (llvm::all_of(open.set_bits(), [&](size_t axis) {
            return axis == found->variable || !uses(column.index, axis);
          }))
        open.reset(found->variable);
    }
  }
  return open.none();
}

//===----------------------------------------------------------------------===//
// The placement
//===----------------------------------------------------------------------===//

Value Scatter::buildPositions(const Column &column, const Expr &dim) {
  AxisGroups groups(shape.size());
  for (auto [axis, coordinate] : llvm::enumerate(column.index))
    if (std::optional<size_t> variable = getVariable(coordinate))
      groups[*variable].push_back(int64_t(axis));
  Value positions = widenPositions(b, regroup(b, column.source, groups));
  if (!column.mayBeNegative)
    return positions;
  Value wraps = LessOp::create(b, positions, buildNumber(b, 0));
  return WhereOp::create(
      b, wraps, AddOp::create(b, positions, buildNumber(b, dim)), positions);
}

/// `shape` with `middle` in the place of `count` dims from `first` on.
static Exprs splice(ArrayRef<Expr> shape, size_t first, size_t count,
                    ArrayRef<Expr> middle) {
  return join(join(shape.take_front(first), middle),
              shape.drop_front(first + count));
}

Value Scatter::flatten(Value tensor) {
  Exprs own = splice(shapeOf(tensor), first, numAxes,
                     ArrayRef(shape).slice(first, numAxes));
  return b.reshape(broadcastTo(b, tensor, own),
                   splice(own, first, numAxes, getCount()));
}

/// The shape of `flat`, with each side of `axis` either all 1 or as in `full`.
static Exprs fillSides(Exprs flat, ArrayRef<Expr> full, size_t axis) {
  auto fill = [](MutableArrayRef<Expr> own, ArrayRef<Expr> all) {
    if (product(own) != 1)
      llvm::copy(all, own.begin());
  };
  MutableArrayRef<Expr> dims = flat;
  fill(dims.take_front(axis), full.take_front(axis));
  fill(dims.drop_front(axis + 1), full.take_back(dims.size() - axis - 1));
  return flat;
}

Value Scatter::makeLines(Value tensor) {
  Value flat = flatten(tensor);
  Exprs own = fillSides(shapeOf(flat), shape, first);
  return b.reshape(broadcastTo(b, flat, own),
                   {product(ArrayRef(own).take_front(first)), own[first],
                    product(ArrayRef(own).drop_front(first + 1))});
}

SmallVector<Value> Scatter::buildAllPositions() {
  SmallVector<Value> positions;
  for (auto [column, dim] : llvm::zip_equal(columns, dims))
    positions.push_back(buildPositions(column, dim));
  return positions;
}

/// The row-major offset of `coordinates` in `dims`.
static Value buildOffset(GraphRewriter &b, ArrayRef<Value> coordinates,
                         ArrayRef<Expr> dims) {
  Value offset = coordinates.front();
  for (auto [coordinate, dim] :
       llvm::drop_begin(llvm::zip_equal(coordinates, dims)))
    offset = AddOp::create(b, MulOp::create(b, offset, buildNumber(b, dim)),
                           coordinate);
  return offset;
}

Bins Scatter::makeBins(ArrayRef<Value> positions) {
  return {makeLines(buildOffset(b, positions, dims)), getNumPlaces()};
}

Value Scatter::compute() {
  Value input = op->getOperand(0), updates = op->getOperand(2);
  Exprs whole = shapeOf(input);
  SmallVector<Value> positions = buildAllPositions();
  Bins bins;
  if (splice(shape, first, numAxes, dims) == whole) {
    bins = makeBins(positions);
    updates = makeLines(updates);
  } else {
    // The updates span only a part of the other dims, so those count as places.
    SmallVector<Value> coordinates;
    for (auto [axis, dim] : llvm::enumerate(shape))
      coordinates.push_back(axis == first
                                ? positions.front()
                                : buildCount(b, dim, axis, shape.size()));
    Value offsets = broadcastTo(b, buildOffset(b, coordinates, whole), shape);
    bins = {b.reshape(offsets, {1, product(shape), 1}), product(whole)};
    updates = b.reshape(updates, shapeOf(bins.positions));
  }
  Exprs lines = shapeOf(updates);
  lines[1] = bins.places;
  return b.reshape(
      bins.apply(b, b.reshape(input, lines), updates, reduction, inOrder),
      whole);
}

/// For each update, the number of the last that has its place. It is flat.
Value Scatter::findLastOfEach(ArrayRef<Value> positions) {
  // Many places take longer to clear than some more pairs to compare.
  if (std::optional<int64_t> count = getCount().getConstant();
      count && (*count <= kMaxCompared ||
                *count <= getNumPlaces().getConstant().value_or(0) / *count))
    return searchLastOfEach(positions);
  Bins bins = makeBins(positions);
  Value last = GatherElementsOp::create(b, bins.findLast(b), bins.positions, 1);
  Exprs lines = shapeOf(last), flat = splice(shape, first, numAxes, getCount());
  for (auto [axis, dim] : llvm::enumerate(flat))
    if (axis != first && lines[axis < first ? 0 : 2] == 1)
      dim = 1;
  return b.reshape(last, flat);
}

Value Scatter::searchLastOfEach(ArrayRef<Value> positions) {
  Expr count = getCount();
  Value isSame;
  for (Value flat : llvm::map_to_vector(
           positions, [&](Value each) { return flatten(each); })) {
    Value own = b.reshape(flat, splice(shapeOf(flat), first, 1, {count, 1}));
    Value all = b.reshape(flat, splice(shapeOf(flat), first, 1, {1, count}));
    Value equal = EqualOp::create(b, own, all);
    isSame = isSame ? AndOp::create(b, isSame, equal) : equal;
  }
  Value numbers = buildCount(b, count, first + 1, shapeOf(isSame).size());
  return ReduceOp::create(
      b, ReduceKind::Max,
      WhereOp::create(b, isSame, numbers, buildNumber(b, 0)),
      ArrayRef{int64_t(first + 1)});
}

Value Scatter::gatherOld() {
  Value input = op->getOperand(0);
  if (isa<ScatterNdOp>(op))
    return GatherNdOp::create(b, input, op.getIndices(), uint64_t(0));
  return GatherElementsOp::create(b, input, op.getIndices(), first);
}

static Value combine(GraphRewriter &b, ReduceKind kind, Value x, Value y) {
  switch (kind) {
  case ReduceKind::Max:
    return MaxOp::create(b, x, y);
  case ReduceKind::Min:
    return MinOp::create(b, x, y);
  case ReduceKind::Product:
    return MulOp::create(b, x, y);
  default:
    return AddOp::create(b, x, y);
  }
}

Placement Scatter::place() {
  Placement placement{op->getOperand(2), {}};
  SmallVector<Value> positions = buildAllPositions();
  for (size_t axis : llvm::seq(first))
    placement.coordinates.push_back({.along = axis});
  for (Value each : positions)
    placement.coordinates.push_back({.positions = each});
  for (size_t axis : llvm::seq(first + numAxes, shape.size()))
    placement.coordinates.push_back({.along = axis});

  if (isUnique()) {
    if (reduction)
      placement.values = combine(b, *reduction, gatherOld(), placement.values);
    return placement;
  }
  Value last = findLastOfEach(positions);
  Exprs flat = shapeOf(last);
  placement.isStored = b.reshape(
      EqualOp::create(b, last, buildCount(b, getCount(), first, flat.size())),
      splice(flat, first, 1, ArrayRef(shape).slice(first, numAxes)));
  if (!reduction)
    return placement;
  Value met;
  if (getCount().getConstant().value_or(INT64_MAX) <= kMaxSearched) {
    Value old = flatten(gatherOld());
    met = ScatterElementsOp::create(
        b, old, broadcastTo(b, last, shapeOf(old)), flatten(placement.values),
        first, ReduceKindAttr::get(b.getContext(), *reduction));
  } else {
    Exprs own = splice(flat, first, 1, ArrayRef(shape).slice(first, numAxes));
    Bins bins{makeLines(b.reshape(last, own)), getCount()};
    Value old = makeLines(gatherOld());
    met = bins.apply(b, old, makeLines(placement.values), reduction, inOrder);
  }
  placement.values = b.reshape(met, shape);
  return placement;
}
