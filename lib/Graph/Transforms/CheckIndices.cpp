//===- CheckIndices.cpp - Makes an index out of range an error ------------===//

#include "Graph/IR/Shapes.h"
#include "Graph/Transforms/Ranges.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/IR/Iterators.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hidet::graph {
#define GEN_PASS_DEF_CHECKINDICES
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Whether there are `bounds`, and each is fit.
static bool all(ArrayRef<Expr> bounds, function_ref<bool(const Expr &)> isFit) {
  return !bounds.empty() && llvm::all_of(bounds, isFit);
}

/// The dim is taken not to be empty: a gather from it is refused by its shapes.
static bool isWithin(const Interval &range, CheckKind kind, const Expr &dim) {
  auto isAtMost = [&](const Expr &x, const Expr &y) {
    return (y - x).isNonNegative() || (y - x - (dim - 1)).isNonNegative();
  };
  Expr least = kind == CheckKind::Index ? 0 - dim : 0;
  return all(range.lows,
             [&](const Expr &low) {
               return isAtMost(0, low) || isAtMost(least, low);
             }) &&
         all(range.highs,
             [&](const Expr &high) { return isAtMost(high, dim - 1); });
}

static bool excludesZero(const Interval &range) {
  return all(range.highs, isNegative) ||
         all(range.lows, [](const Expr &low) { return isNegative(0 - low); });
}

static bool showsBroadcast(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return bool(value.getDefiningOp<BroadcastOp>());
}

namespace {
struct Check {
  CheckKind kind;
  Exprs dims;
  StringRef user;
};

class Checker {
public:
  explicit Checker(MLIRContext *context) : builder(context) {}
  void visit(Operation *op);

private:
  bool isProved(Value value, const Check &check) const;
  Value apply(Value value, const Check &check, Location loc);
  Value applyToOperands(Operation *op, function_ref<Value(OpOperand &)> apply);
  void checkEnds(GroupedMatmulOp op);

  OpBuilder builder;
  RangeAnalysis ranges;
  DenseMap<std::tuple<Value, CheckKind, Attribute>, Value> made;
};
} // namespace

bool Checker::isProved(Value value, const Check &check) const {
  auto holdsFor = [&](const Interval &range, ArrayRef<Expr> dims) {
    return dims.empty() ? excludesZero(range)
                        : llvm::all_of(dims, [&](const Expr &dim) {
                            return isWithin(range, check.kind, dim);
                          });
  };
  auto checked = value.getDefiningOp<CheckedOp>();
  return holdsFor(ranges.get(value), check.dims) ||
         (checked && checked.getKind() == check.kind &&
          checked.getDims().getExprs() == ArrayRef(check.dims));
}

/// The result of `op`, or of a copy if `apply` changes an operand.
Value Checker::applyToOperands(Operation *op,
                               function_ref<Value(OpOperand &)> apply) {
  auto operands = llvm::map_to_vector(op->getOpOperands(), apply);
  if (llvm::equal(operands, op->getOperands()))
    return op->getResult(0);
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  ranges.add(copy);
  return copy->getResult(0);
}

/// Checks as few elements as it can: the parts of tuples by themselves, and
/// what is broadcast only once.
Value Checker::apply(Value value, const Check &check, Location loc) {
  if (isProved(value, check))
    return value;
  auto dims = builder.getAttr<ExprsAttr>(check.dims);
  if (Value earlier = made.lookup({value, check.kind, dims}))
    return earlier;

  Value result;
  auto tuples = value.getDefiningOp<ConcatOp>();
  if (check.dims.size() > 1 && tuples &&
      tuples.getAxis() + 1 == shapeOf(value).size() &&
      shapeOf(value).back() == std::ssize(check.dims)) {
    ArrayRef<Expr> rest = check.dims;
    result = applyToOperands(tuples, [&](OpOperand &part) {
      size_t count = shapeOf(part.get()).back().getConstantTerm();
      Exprs own(std::exchange(rest, rest.drop_front(count)).take_front(count));
      return count ? apply(part.get(), {check.kind, own, check.user}, loc)
                   : part.get();
    });
  } else if (check.dims.size() <= 1 && showsBroadcast(value)) {
    result = applyToOperands(value.getDefiningOp(), [&](OpOperand &input) {
      return apply(input.get(), check, loc);
    });
  } else {
    result =
        CheckedOp::create(builder, loc, check.kind, value, dims, check.user);
    ranges.add(result.getDefiningOp());
  }
  return made[{value, check.kind, dims}] = result;
}

/// An end that falls is replaced by the size of its group, which is negative.
void Checker::checkEnds(GroupedMatmulOp op) {
  Value ends = op.getEnds();
  Check check{CheckKind::Position,
              {shapeOf(op.getA()).front() + 1},
              "grouped_matmul, whose offsets may neither fall nor exceed the "
              "number of rows,"};
  if (auto checked = ends.getDefiningOp<CheckedOp>();
      checked && checked.getUser() == check.user)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), builder);
  auto list = [&](const Expr &only) {
    return b.getAttr<ExprsAttr>(Exprs{only});
  };
  Value earlier = SliceOp::create(b, ends, list(0), list(shapeOf(ends)[0] - 1),
                                  /*steps=*/nullptr);
  Value starts =
      PadOp::create(b, PadMode::Constant, earlier, Value(), list(1), list(0));
  Value falls = LessOp::create(b, ends, starts);
  Value sizes = SubOp::create(b, ends, starts);
  Value tested = WhereOp::create(b, falls, sizes, ends);
  op.getEndsMutable().assign(CheckedOp::create(
      b, check.kind, tested, b.getAttr<ExprsAttr>(check.dims), check.user));
}

void Checker::visit(Operation *op) {
  builder.setInsertionPoint(op);
  if (auto group = dyn_cast<FusionOp>(op)) {
    llvm::SaveAndRestore outside(made);
    for (Operation &member : group.getBody()->without_terminator())
      visit(&member);
  }
  // A group may have to yield its own.
  if (auto checked = dyn_cast<CheckedOp>(op);
      checked && !isa<FusionOp>(op->getParentOp())) {
    Check check{checked.getKind(), Exprs(checked.getDims().getExprs()),
                checked.getUser()};
    checked.replaceAllUsesWith(apply(checked.getInput(), check, op->getLoc()));
    return checked.erase();
  }
  if (auto grouped = dyn_cast<GroupedMatmulOp>(op))
    checkEnds(grouped);
  if (auto reader = dyn_cast<ReadsIndicesOpInterface>(op))
    op->setOperand(1, apply(reader.getIndices(),
                            {CheckKind::Index, reader.getIndexedDims(),
                             op->getName().stripDialect()},
                            op->getLoc()));
  ranges.add(op);
}

namespace {
struct CheckIndicesPass : graph::impl::CheckIndicesBase<CheckIndicesPass> {
  void runOnOperation() override {
    Checker checker(&getContext());
    for (Operation &op : llvm::make_early_inc_range(getOperation().getOps()))
      checker.visit(&op);
    // The copies have taken the place of some views.
    getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>(
        [](Operation *op) {
          if (isa<BroadcastOp, ConcatOp, ReshapeOp>(op) && op->use_empty())
            op->erase();
        });
  }
};
} // namespace
