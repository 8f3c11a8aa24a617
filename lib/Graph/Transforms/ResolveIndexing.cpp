//===- ResolveIndexing.cpp - Top-k, sorts and concats at real sizes -------===//
//
// By their definitions, each element of a top-k or a concat searches a whole
// operand, or all operands. The graphs here give the same results with less
// searching.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Shapes.h"
#include "Graph/Transforms/Ranges.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/OrderOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/IR/TypeUtilities.h"

namespace hidet::graph {
#define GEN_PASS_DEF_RESOLVEINDEXING
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// A search of no more steps is as fast as a sort.
constexpr int64_t kMaxSteps = 32;
/// The most operands of symbolic length that are joined in one step.
constexpr size_t kMaxSymbolicParts = 32;

//===----------------------------------------------------------------------===//
// Top-k and sorts
//===----------------------------------------------------------------------===//

static Value resolve(ImplicitLocOpBuilder &b, TopKOp op) {
  auto k = int64_t(op.getK());
  Expr length = shapeOf(op.getInput())[op.getAxis()];
  if (k == 0 || length.getConstant().value_or(INT64_MAX) <= kMaxSteps / k)
    return {};
  // To an arg min, NaN is the least.
  bool isFloat = getElementTypeOrSelf(op.getInput()).isFloat();
  if (k == 1 && !(op.getSmallest() && isFloat))
    return ReduceOp::create(
        b, op.getSmallest() ? ReduceKind::ArgMin : ReduceKind::ArgMax,
        op.getInput(), ArrayRef{int64_t(op.getAxis())}, /*keepDims=*/true);
  return SortOp::create(b, op.getInput(), b.getAttr<ExprsAttr>(Exprs{k}),
                        op.getAxis(), !op.getSmallest());
}

/// A sort takes time for each byte of its elements, and integers often are
/// positions among a few.
static void narrowKeys(SortOp op, const Interval &range) {
  Type element = getElementTypeOrSelf(op.getInput());
  auto lieWithin = [](ArrayRef<Expr> bounds, int64_t least, int64_t most) {
    return !bounds.empty() && llvm::all_of(bounds, [&](const Expr &bound) {
      std::optional<int64_t> number = bound.getConstant();
      return number && *number >= least && *number <= most;
    });
  };
  for (unsigned width = 8;
       element.isInteger() && width < element.getIntOrFloatBitWidth();
       width *= 2) {
    bool isUnsigned = lieWithin(range.lows, 0, INT64_MAX);
    int64_t least = isUnsigned ? 0 : llvm::minIntN(width);
    int64_t most = least + int64_t(llvm::maxUIntN(width));
    if (!lieWithin(range.lows, least, most) ||
        !lieWithin(range.highs, least, most))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Type narrow = isUnsigned ? b.getIntegerType(width, /*isSigned=*/false)
                             : b.getIntegerType(width);
    return op.getInputMutable().assign(CastOp::create(
        b, getTensorType(shapeOf(op.getInput()), narrow), op.getInput()));
  }
}

static void narrowKeys(func::FuncOp function) {
  if (function.getOps<SortOp>().empty())
    return;
  RangeAnalysis ranges;
  for (Operation &op : function.getOps()) {
    ranges.add(&op);
    if (auto sort = dyn_cast<SortOp>(op))
      narrowKeys(sort, ranges.get(sort.getInput()));
  }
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
    narrowKeys(getOperation());
    resolveAll<ConcatOp>();
    auto concats = llvm::to_vector(getOperation().getOps<ConcatOp>());
    for (ConcatOp op : llvm::reverse(concats))
      if (op->use_empty())
        op.erase();
  }
};
} // namespace
