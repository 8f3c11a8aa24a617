//===- Widening.cpp - Inline a scalar function across lanes ---------------===//

#include "Task/Transforms/Widening.h"
#include "Task/Transforms/AccessAnalysis.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

static bool isConstant(Operation *op) {
  return op->hasTrait<OpTrait::ConstantLike>();
}

/// Whether an index is an expression, as opposed to data.
static bool isExpression(Value index) {
  Operation *op = index.getDefiningOp();
  return !op || isConstant(op) || isa<IndexOp>(op);
}

/// The values of `body` that may differ between lanes.
static DenseSet<Value> findVarying(Block &body, ArrayRef<Expr> index,
                                   int64_t lanes) {
  DenseSet<Value> varying(llvm::from_range, body.getArguments());
  for (auto [argument, coordinate] : llvm::zip(body.getArguments(), index))
    if (!simplifyLanes(coordinate, lanes).contains(Expr::Kind::Lane))
      varying.erase(argument);
  body.walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop)
      varying.insert_range(loop.getRegionIterArgs());
    if (loop || llvm::any_of(op->getOperands(), [&](Value operand) {
          return varying.contains(operand);
        }))
      varying.insert_range(op->getResults());
  });
  return varying;
}

bool task::canWiden(Block &body, ArrayRef<Expr> index, int64_t lanes) {
  DenseSet<Value> varying = findVarying(body, index, lanes);
  auto isKnown = [&](Value index) {
    return isExpression(index) || !varying.contains(index);
  };
  auto check = [&](Operation *op) {
    bool isFine = TypeSwitch<Operation *, bool>(op)
                      .Case<IndexOp, LoadOp, StoreOp>([&](auto access) {
                        return llvm::all_of(access.getVariables(), isKnown);
                      })
                      .Case([&](scf::ForOp loop) {
                        return !varying.contains(loop.getLowerBound()) &&
                               !varying.contains(loop.getUpperBound()) &&
                               !varying.contains(loop.getStep()) &&
                               llvm::none_of(loop.getResultTypes(),
                                             llvm::IsaPred<IndexType>);
                      })
                      .Case([&](scf::IfOp branch) {
                        return !varying.contains(branch.getCondition()) &&
                               !branch.elseBlock();
                      })
                      .Case<YieldOp, scf::YieldOp>([](auto) { return true; })
                      .Default([](Operation *other) {
                        return isConstant(other) ||
                               other->hasTrait<OpTrait::Vectorizable>();
                      });
    return isFine ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !body.walk(check).wasInterrupted();
}

namespace {

/// Copies ops. Indices become expressions; any other value becomes a vector if
/// it differs between lanes, and otherwise stays a scalar.
class Widener {
public:
  Widener(OpBuilder &builder, IndexScope &scope, std::optional<int64_t> lanes)
      : builder(builder), scope(scope), lanes(lanes) {}

  void bind(Value index, const Expr &expr) {
    exprs[index] = simplifyLanes(expr, lanes.value_or(1));
  }
  void bind(Value from, Value to) { values.map(from, to); }

  /// Returns what `body` yields, on all lanes.
  SmallVector<Value> copy(Block &body) {
    for (Operation &op : body.without_terminator())
      TypeSwitch<Operation *>(&op)
          .Case<IndexOp, LoadOp, StoreOp, scf::ForOp, scf::IfOp>(
              [&](auto known) { copy(known); })
          .Default([&](Operation *other) { copyElementwise(other); });
    return getWide(body.getTerminator()->getOperands());
  }

private:
  Exprs getIndex(ValueRange variables, ArrayRef<Expr> index) {
    Exprs arguments, result;
    for (Value variable : variables)
      arguments.push_back(exprs.contains(variable)
                              ? exprs.at(variable)
                              : scope.getExpr(get(variable)));
    for (const Expr &expr : index)
      result.push_back(simplifyLanes(expr.substituteVariables(arguments),
                                     lanes.value_or(1)));
    return result;
  }

  Value get(Value value) {
    if (!exprs.contains(value))
      return values.lookupOrDefault(value);
    const Expr &expr = exprs.at(value);
    Location loc = value.getLoc();
    if (!lanes || !expr.contains(Expr::Kind::Lane))
      return scope.materialize(builder, loc, expr);
    SmallVector<Value> elements;
    for (int64_t lane : llvm::seq(*lanes))
      elements.push_back(
          scope.materialize(builder, loc, expr.substituteLane(lane)));
    return vector::FromElementsOp::create(builder, loc, widen(value.getType()),
                                          elements);
  }

  Type widen(Type type) const {
    return lanes && !isa<VectorType>(type) ? VectorType::get(*lanes, type)
                                           : type;
  }

  Value widen(Value value) {
    return builder.createOrFold<vector::BroadcastOp>(
        value.getLoc(), widen(value.getType()), value);
  }

  SmallVector<Value> getWide(ValueRange range) {
    return llvm::map_to_vector(range, [&](Value value) {
      return lanes ? widen(get(value)) : get(value);
    });
  }

  void copy(IndexOp op) {
    bind(op, getIndex(op.getVariables(), op.getExprs()).front());
  }

  void copy(LoadOp op) {
    Exprs index = getIndex(op.getVariables(), op.getIndex());
    bool varies = llvm::any_of(index, [](const Expr &coordinate) {
      return coordinate.contains(Expr::Kind::Lane);
    });
    bind(op, scope.load(builder, op.getLoc(), op.getSource(), index,
                        varies ? lanes : std::nullopt));
  }

  void copy(StoreOp op) {
    Value value = getWide(op.getValue()).front();
    scope.store(builder, op.getLoc(), value, op.getTarget(),
                getIndex(op.getVariables(), op.getIndex()));
  }

  void copy(scf::ForOp loop) {
    auto copyBody = [&](OpBuilder &, Location loc, Value counter,
                        ValueRange carried) {
      bind(loop.getInductionVar(), counter);
      values.map(loop.getRegionIterArgs(), carried);
      SmallVector<Value> results = copy(*loop.getBody());
      scf::YieldOp::create(builder, loc, results);
    };
    Value begin = get(loop.getLowerBound()), end = get(loop.getUpperBound());
    Value step = get(loop.getStep());
    SmallVector<Value> initial = getWide(loop.getInitArgs());
    auto copied = scf::ForOp::create(builder, loop.getLoc(), begin, end, step,
                                     initial, copyBody);
    values.map(loop.getResults(), copied.getResults());
  }

  void copy(scf::IfOp branch) {
    scf::IfOp::create(builder, branch.getLoc(), get(branch.getCondition()),
                      [&](OpBuilder &, Location loc) {
                        copy(*branch.thenBlock());
                        scf::YieldOp::create(builder, loc);
                      });
  }

  void copyElementwise(Operation *op) {
    SmallVector<Value> operands = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return get(value); });
    bool varies = llvm::any_of(ValueRange(operands).getTypes(),
                               llvm::IsaPred<VectorType>);
    if (varies)
      for (Value &operand : operands)
        operand = widen(operand);
    Operation *copied = builder.clone(*op);
    copied->setOperands(operands);
    if (varies)
      for (Value result : copied->getResults())
        result.setType(widen(result.getType()));
    values.map(op->getResults(), copied->getResults());
  }

  OpBuilder &builder;
  IndexScope &scope;
  std::optional<int64_t> lanes;
  DenseMap<Value, Expr> exprs;
  IRMapping values;
};

} // namespace

/// Copies `body` as it is, for one lane.
static Value inlineLane(OpBuilder &builder, IndexScope &scope, Block &body,
                        ArrayRef<Expr> index, int64_t lane, Value element) {
  Location loc = body.getTerminator()->getLoc();
  IRMapping values;
  for (auto [argument, coordinate] : llvm::zip(body.getArguments(), index))
    values.map(argument, scope.materialize(builder, loc,
                                           coordinate.substituteLane(lane)));
  if (element && isa<VectorType>(element.getType()))
    element = vector::ExtractOp::create(builder, loc, element, lane);
  if (element)
    values.map(body.getArguments().back(), element);
  for (Operation &op : body.without_terminator())
    builder.clone(op, values);
  ValueRange yielded = body.getTerminator()->getOperands();
  return yielded.empty() ? Value() : values.lookupOrDefault(yielded.front());
}

Value task::inlineWidened(OpBuilder &builder, IndexScope &scope, Block &body,
                          ArrayRef<Expr> index, std::optional<int64_t> lanes,
                          Value element) {
  if (canWiden(body, index, lanes.value_or(1))) {
    Widener widener(builder, scope, lanes);
    for (auto [argument, coordinate] : llvm::zip(body.getArguments(), index))
      widener.bind(argument, coordinate);
    if (element)
      widener.bind(body.getArguments().back(), element);
    SmallVector<Value> results = widener.copy(body);
    return results.empty() ? Value() : results.front();
  }

  SmallVector<Value> results;
  for (int64_t lane : llvm::seq(lanes.value_or(1)))
    results.push_back(inlineLane(builder, scope, body, index, lane, element));
  Value first = results.front();
  if (!first || !lanes)
    return first;
  return vector::FromElementsOp::create(
      builder, first.getLoc(), VectorType::get(*lanes, first.getType()),
      results);
}
