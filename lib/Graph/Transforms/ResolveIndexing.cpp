//===- ResolveIndexing.cpp - Top-k, scatters and concats at real sizes ----===//
//
// By their definitions, each element of these ops searches a whole operand, or
// all operands. The graphs here give the same results with less searching.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

namespace hidet::graph {
#define GEN_PASS_DEF_RESOLVEINDEXING
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// A search of fewer steps is faster than the further kernels would be.
constexpr int64_t kMinSteps = 256;
/// Stands in for a symbolic number of updates.
constexpr int64_t kTypicalCount = 2048;
/// The most operands of symbolic length that are joined in one step.
constexpr size_t kMaxSymbolicParts = 32;

static Value buildScalar(ImplicitLocOpBuilder &b, TypedAttr value) {
  return ConstantOp::create(
      b, cast<DenseIntOrFPElementsAttr>(DenseElementsAttr::get(
             RankedTensorType::get({}, value.getType()), value)));
}

static Value buildInteger(ImplicitLocOpBuilder &b, int64_t value) {
  return buildScalar(b, b.getI64IntegerAttr(value));
}

static Value buildIota(ImplicitLocOpBuilder &b, ArrayRef<Expr> shape,
                       uint64_t axis) {
  return IotaOp::create(b, getTensorType(shape, b.getI64Type()), axis);
}

/// `x` with `count` more elements at the end of `axis`.
static Value extend(ImplicitLocOpBuilder &b, Value x, size_t axis,
                    const Expr &count, Value value = {}) {
  Exprs before(shapeOf(x).size()), after = before;
  after[axis] = count;
  if (count == 0)
    return x;
  return PadOp::create(b, PadMode::Constant, x, value,
                       b.getAttr<ExprsAttr>(before),
                       b.getAttr<ExprsAttr>(after));
}

//===----------------------------------------------------------------------===//
// Top-k
//===----------------------------------------------------------------------===//

namespace {
/// Works on tensors of `[rows, length]`.
struct TopKBuilder {
  ImplicitLocOpBuilder &b;
  Expr rows;
  int64_t k;
  bool smallest;

  /// Whether `x` comes before `y` by its value alone.
  Value precedes(Value x, Value y) const {
    if (smallest)
      std::swap(x, y);
    Value isGreater = NotOp::create(b, LessEqualOp::create(b, x, y));
    return AndOp::create(b, isGreater, EqualOp::create(b, y, y));
  }

  /// The value that comes before no other.
  TypedAttr getLast(Type type) const {
    if (auto real = dyn_cast<FloatType>(type)) {
      const llvm::fltSemantics &format = real.getFloatSemantics();
      return FloatAttr::get(type, smallest ? APFloat::getQNaN(format)
                                           : APFloat::getInf(format, true));
    }
    unsigned width = type.getIntOrFloatBitWidth();
    APInt least = type.isUnsignedInteger() || width == 1
                      ? APInt::getZero(width)
                      : APInt::getSignedMinValue(width);
    return IntegerAttr::get(type, smallest ? ~least : least);
  }

  /// The `positions` of the first `k` of `values`. Each value finds its rank by
  /// counting those before it, which is quadratic, but parallel.
  Value selectByRank(Value values, Value positions) const {
    Expr length = shapeOf(values).back();
    auto own = [&](Value x) { return buildReshape(b, x, {rows, length, 1}); };
    auto all = [&](Value x) { return buildReshape(b, x, {rows, 1, length}); };
    auto reduce = [&](ReduceKind kind, Value x) -> Value {
      return ReduceOp::create(b, kind, x, ArrayRef<int64_t>{2});
    };
    Value x = own(values), others = all(values), places = all(positions);
    Value isEarlier = LessOp::create(b, places, own(positions));
    Value isNoWorse = NotOp::create(b, precedes(x, others));
    Value isBefore =
        WhereOp::create(b, isEarlier, isNoWorse, precedes(others, x));
    Value zero = buildInteger(b, 0), one = buildInteger(b, 1);
    Value ranks =
        all(reduce(ReduceKind::Sum, WhereOp::create(b, isBefore, one, zero)));
    Value isWanted = EqualOp::create(b, ranks, buildIota(b, {k, 1}, 0));
    return reduce(ReduceKind::Max, WhereOp::create(b, isWanted, places, zero));
  }

  /// The first `k` elements lie in the `k` chunks whose best come first. With
  /// chunks of `sqrt(length / k)`, both selections take `length * k` steps.
  Value select(Value values) const {
    int64_t length = shapeOf(values).back().getConstantTerm();
    auto size = int64_t(
        llvm::bit_floor(uint64_t(std::sqrt(double(length) / double(k)))));
    Expr count = ceilDiv(length, size);
    Value numbers = buildIota(b, {rows, count}, 1);
    if (size == 1)
      return selectByRank(values, numbers);

    values = extend(b, values, 1, count * size - length,
                    buildScalar(b, getLast(getElementTypeOrSelf(values))));
    Value chunks = buildReshape(b, values, {rows, count, size});
    Value best = GatherElementsOp::create(
        b, chunks, TopKOp::create(b, chunks, /*axis=*/2, /*k=*/1, smallest), 2);
    Value chosen = selectByRank(buildReshape(b, best, {rows, count}), numbers);
    Value width = buildInteger(b, size);
    Value starts =
        MulOp::create(b, buildReshape(b, chosen, {rows, k, 1}), width);
    Value positions = buildReshape(
        b, AddOp::create(b, starts, buildIota(b, {size}, 0)), {rows, k * size});
    return selectByRank(GatherElementsOp::create(b, values, positions, 1),
                        positions);
  }
};
} // namespace

static Value resolve(ImplicitLocOpBuilder &b, TopKOp op) {
  Exprs shape = shapeOf(op.getInput());
  auto k = int64_t(op.getK());
  int64_t length = shape[op.getAxis()].getConstant().value_or(0);
  if (k == 0 || length <= kMinSteps / k)
    return {};
  auto order = llvm::to_vector(llvm::seq(int64_t(shape.size())));
  std::swap(order[op.getAxis()], order.back());
  Exprs outer(applyPermutation(shape, order));
  outer.pop_back();

  TopKBuilder builder{b, product(outer), k, op.getSmallest()};
  Value lines = TransposeOp::create(b, op.getInput(), order);
  Value best = builder.select(buildReshape(b, lines, {builder.rows, length}));
  return TransposeOp::create(b, buildReshape(b, best, join(outer, Expr(k))),
                             order);
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

/// Scatters the numbers of the updates, one for a whole row, and then gathers
/// the rows by those.
static Value resolve(ImplicitLocOpBuilder &b, ScatterNdOp op) {
  Exprs dims = op.getIndexedDims(), shape = shapeOf(op.getInput());
  Expr width = product(ArrayRef(shape).drop_front(dims.size()));
  Expr count = product(ArrayRef<Expr>(shapeOf(op.getIndices())).drop_back());
  // With a reduction, the rows that updates hit are still searched.
  Expr spare = product(dims) - 2 * count.getConstant().value_or(kTypicalCount);
  bool savesLittle = op.getReduction() && !spare.isNonNegative();
  if (width == 1 || savesLittle || (kMinSteps / 16 - count).isNonNegative())
    return {};

  Value tuples =
      buildReshape(b, op.getIndices(), {count, int64_t(dims.size())});
  Value rows = buildReshape(b, op.getUpdates(), {count, width});
  Value none = buildInteger(b, -1);
  Value unhit =
      BroadcastOp::create(b, getTensorType(dims, b.getI64Type()), none);
  Value lastHits = ScatterNdOp::create(
      b, unhit, tuples, buildIota(b, {count}, 0), ReduceKindAttr());
  if (op.getReduction()) {
    // All updates of a row meet in the place of the last.
    Value old = buildReshape(
        b, GatherNdOp::create(b, op.getInput(), tuples, uint64_t(0)),
        {count, width});
    Value places = buildReshape(
        b, GatherNdOp::create(b, lastHits, tuples, uint64_t(0)), {count, 1});
    rows = ScatterNdOp::create(b, old, places, rows, op.getReductionAttr());
  }

  // A row that nothing hits reads the last, so there must be one.
  rows = extend(b, rows, 0, count.getConstant() ? 0 : 1);
  Value isHit = buildReshape(b, NotEqualOp::create(b, lastHits, none),
                             join(dims, Exprs(shape.size() - dims.size(), 1)));
  Value updated =
      buildReshape(b, GatherOp::create(b, rows, lastHits, uint64_t(0)), shape);
  return WhereOp::create(b, isHit, updated, op.getInput());
}

//===----------------------------------------------------------------------===//
// Concats
//===----------------------------------------------------------------------===//

/// Whether `op` only begins a longer concat.
static bool isContinued(ConcatOp op) {
  auto user = op->hasOneUse() ? dyn_cast<ConcatOp>(*op->user_begin()) : nullptr;
  return user && user.getAxis() == op.getAxis();
}

static SmallVector<Value> collectParts(ConcatOp op) {
  SmallVector<Value> parts, open{op.getResult()};
  while (!open.empty()) {
    Value part = open.pop_back_val();
    auto concat = part.getDefiningOp<ConcatOp>();
    if (concat && (concat == op || isContinued(concat)))
      llvm::append_range(open, llvm::reverse(concat.getInputs()));
    else
      parts.push_back(part);
  }
  return parts;
}

/// Each operand starts at the sum of the lengths before it. With symbols, those
/// sums make the code quadratic, so groups of operands are joined first.
static Value resolve(ImplicitLocOpBuilder &b, ConcatOp op) {
  if (shapeOf(op)[op.getAxis()].getTerms().size() <= kMaxSymbolicParts ||
      isContinued(op))
    return {};
  SmallVector<Value> parts = collectParts(op);
  if (parts.size() <= kMaxSymbolicParts)
    return {};
  auto size = size_t(std::sqrt(parts.size()));
  SmallVector<Value> groups;
  for (ValueRange rest = parts; !rest.empty();
       rest = rest.drop_front(std::min(size, rest.size())))
    groups.push_back(ConcatOp::create(b, rest.take_front(size), op.getAxis()));
  return ConcatOp::create(b, groups, op.getAxis());
}

namespace {
struct ResolveIndexingPass
    : graph::impl::ResolveIndexingBase<ResolveIndexingPass> {
  template <typename Op>
  void resolveAll() {
    for (Op op : llvm::to_vector(getOperation().getOps<Op>())) {
      ImplicitLocOpBuilder b(op.getLoc(), op);
      if (Value result = resolve(b, op)) {
        op.replaceAllUsesWith(result);
        op.erase();
      }
    }
  }

  void runOnOperation() override {
    resolveAll<TopKOp>();
    resolveAll<ScatterNdOp>();
    resolveAll<ConcatOp>();
    auto concats = llvm::to_vector(getOperation().getOps<ConcatOp>());
    for (ConcatOp op : llvm::reverse(concats))
      if (op->use_empty())
        op.erase();
  }
};
} // namespace
