//===- AttentionOps.cpp - The anchor of attention -------------------------===//

#include "Graph/IR/Registration.h"
#include "Task/IR/AttentionScores.h"
#include "Task/IR/Registration.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
using graph::Scalar;

static ArrayRef<Expr> getShape(Value buffer) {
  return cast<BufferType>(buffer.getType()).getShape();
}

static Type getElementType(Value buffer) {
  return cast<BufferType>(buffer.getType()).getElementType();
}

Scalar task::buildScore(ImplicitLocOpBuilder &builder, AttentionOp op,
                        Scalar product, ValueRange elements,
                        std::optional<double> otherScale) {
  double scale = otherScale.value_or(op.getScale().convertToDouble());
  graph::MaskRoles roles(op);
  if (roles.change) {
    Type given = product.getType();
    BlockArgument score = roles.change->getArgument(0);
    IRMapping values;
    values.map(score, (product * scale).castTo(score.getType()).getValue());
    values.map(roles.change->getArguments().drop_front(), elements);
    for (Operation &step : roles.change->without_terminator())
      builder.clone(step, values);
    product = Scalar(builder, values.lookup(roles.change->back().getOperand(0)),
                     score.getType())
                  .castTo(given);
    scale = 1;
  }
  ValueRange masks = elements.drop_front(roles.inputs.size());
  if (masks.empty())
    return product * scale;
  Scalar first(builder, masks[0], masks[0].getType());
  if (!first.isFloat()) {
    double fill = getFill(op);
    return op->hasAttr(graph::kAdditiveAttrName)
               ? fma(product, scale, select(first, product.constant(0), fill))
               : select(first, product * scale, fill);
  }
  Scalar bias = first.castTo(product.getType());
  Scalar sum = fma(product, scale, bias);
  if (!op->hasAttr(graph::kUnroundedAttrName))
    sum = sum.castTo(first.getType()).castTo(product.getType());
  if (masks.size() == 1)
    return sum;
  return select(Scalar(builder, masks[1], masks[1].getType()), sum, bias);
}

Value task::buildGuard(ImplicitLocOpBuilder &builder, AttentionOp op,
                       const Scalar &sum, Value results) {
  if (!op->hasAttr(graph::kGuardedAttrName))
    return results;
  Value zeros = arith::ConstantOp::create(
      builder, builder.getZeroAttr(results.getType()));
  return arith::SelectOp::create(builder, (sum > 0).getValue(), results, zeros);
}

LogicalResult AttentionOp::verify() {
  if (failed(graph::verifyMaskRoles(
          *this, llvm::map_to_vector(getMasks(), getElementType),
          getFill().has_value())))
    return failure();
  auto operands =
      llvm::map_to_vector(getOperands().drop_back(), [](Value buffer) {
        return graph::AttentionOperand{Exprs(getShape(buffer)),
                                       getElementType(buffer)};
      });
  if (failed(graph::verifyAttention(
          operands, getMasks().size(), getScale().convertToDouble(),
          getCausal(), graph::isPaged(*this), [&] { return emitOpError(); })))
    return failure();
  for (Value cached : getCache().take_front(graph::kCacheLengths))
    if (!isa<BlockArgument>(cached) || getParentOp().isReadOnly(cached))
      return emitOpError(
          "needs cached keys and values that are its task's state");
  graph::AttentionDims dims = getDims(*this);
  for (auto mask :
       llvm::map_range(getMasks().getTypes(), llvm::CastTo<BufferType>))
    if (auto expected =
            BufferType::get(dims.getScoreShape(), mask.getElementType());
        mask != expected)
      return emitOpError("has a mask of type ")
             << mask << ", expected " << expected;
  if (auto expected =
          BufferType::get(dims.getResultShape(), operands[0].element);
      getOutput().getType() != expected)
    return emitOpError("has an output of type ")
           << getOutput().getType() << ", expected " << expected;
  return success();
}

LogicalResult AttentionOp::verifyRegions() {
  graph::MaskRoles roles(*this);
  if (!roles.change)
    return success();
  SmallVector<Type> arguments = {
      graph::getScoreType(getElementType(getQuery()))};
  llvm::append_range(arguments, llvm::map_range(roles.inputs, getElementType));
  return graph::verifyChange(*this, *roles.change, arguments);
}

TypedValue<BufferType> AttentionOp::getDestination() { return getOutput(); }

Expr AttentionOp::getReadsPerElement() {
  graph::AttentionDims dims = getDims(*this);
  if (graph::isPaged(*this))
    dims.keys =
        getShape(getCache().front())[2] * getShape(getCache().front())[0];
  return dims.keys * (dims.depth * 4 + 1);
}

using Scalars = SmallVector<Scalar, 2>;
using LoopStep = function_ref<Scalars(const Expr &turn, const Scalars &)>;

static Scalars buildLoop(ImplicitLocOpBuilder &b, IndexScope &scope,
                         const Expr &count, const Scalars &initial,
                         LoopStep step) {
  auto wrap = [&](ValueRange values) {
    return llvm::map_to_vector<2>(
        values, [&](Value value) { return Scalar(b, value, value.getType()); });
  };
  auto unwrap = [](const Scalars &scalars) {
    return llvm::map_to_vector(scalars, std::mem_fn(&Scalar::getValue));
  };
  auto buildBody = [&](OpBuilder &, Location, Value counter,
                       ValueRange carried) {
    Scalars next = step(scope.getExpr(counter), wrap(carried));
    scf::YieldOp::create(b, unwrap(next));
  };
  Value begin = scope.materialize(b, b.getLoc(), 0);
  Value end = scope.materialize(b, b.getLoc(), count);
  Value one = scope.materialize(b, b.getLoc(), 1);
  return wrap(scf::ForOp::create(b, begin, end, one, unwrap(initial), buildBody)
                  .getResults());
}

/// Finds the greatest score in one pass over the keys, and sums in a second.
Value AttentionOp::buildElement(ImplicitLocOpBuilder &b, ValueRange index,
                                FloatType accumulator) {
  Location loc = b.getLoc();
  Type element = getOutput().getType().getElementType();
  Type wide = element.isF64() ? element : accumulator;
  graph::AttentionDims dims = getDims(*this);
  graph::MaskRoles roles(*this);
  IndexScope scope;
  Exprs at = scope.getExprs(index);
  Expr group = at[1] / dims.getHeadsPerGroup();

  auto isLess = [&](const Expr &lhs, const Expr &rhs) {
    Value left = scope.materialize(b, loc, lhs);
    Value right = scope.materialize(b, loc, rhs);
    return Scalar(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::slt, left, right),
        b.getI1Type());
  };
  auto load = [&](Value buffer, ArrayRef<Expr> position) {
    return Scalar(b, scope.load(b, loc, buffer, position),
                  getElementType(buffer))
        .castTo(wide);
  };
  Sequence sequence = Sequence::ofQuery(b, scope, *this, at[0], at[2]);
  auto let = [&](const Expr &expr) {
    return scope.getExpr(scope.materialize(b, loc, expr));
  };
  // Other threads may be writing the new rows, so those come from the operands.
  auto loadRow = [&](Value all, Value added, const Expr &key, const Expr &k) {
    auto loadEarlier = [&] {
      Exprs row = sequence.locate(group, key);
      return load(all, {row[0], row[1], row[2], k});
    };
    if (all == added)
      return loadEarlier();
    auto branch =
        scf::IfOp::create(b, wide, isLess(key, sequence.past).getValue(),
                          /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, loadEarlier().getValue());
    b.setInsertionPointToStart(branch.elseBlock());
    Expr row = let(sequence.firstRow + key - sequence.past);
    scf::YieldOp::create(b, load(added, {at[0], group, row, k}).getValue());
    return Scalar(b, branch.getResult(0), wide);
  };
  auto loop = [&](const Expr &count, const Scalars &initial, LoopStep step) {
    return buildLoop(b, scope, count, initial, step);
  };

  Scalar zero(b, arith::ConstantOp::create(b, b.getZeroAttr(wide)), wide);
  auto getScore = [&](const Expr &key) {
    auto addProduct = [&](const Expr &k, const Scalars &sum) {
      Scalar query = load(getQuery(), {at[0], at[1], at[2], k});
      return Scalars{
          fma(query, loadRow(sequence.keys, getKey(), key, k), sum[0])};
    };
    Scalar product = loop(dims.depth, {zero}, addProduct).front();
    Expr column = sequence.getMaskColumn(at[2], key);
    auto masks = llvm::map_to_vector(roles.all, [&](Value mask) {
      return scope.load(b, loc, mask, {at[0], at[1], at[2], column});
    });
    return buildScore(b, *this, product, masks);
  };

  // The queries of a sequence write its new rows in turn.
  auto append = [&](const Expr &turn, const Scalars &) {
    Expr own =
        let(max(at[2] - sequence.firstQuery, 0) + turn * sequence.queries);
    Exprs row = sequence.locate(group, sequence.past + own);
    for (auto [added, all] : {std::pair<Value, Value>(getKey(), sequence.keys),
                              {getValue(), sequence.values}})
      loop(getShape(all).back(), {}, [&](const Expr &k, const Scalars &) {
        scope.store(b, loc,
                    scope.load(b, loc, added,
                               {at[0], group, sequence.firstRow + own, k}),
                    all, {row[0], row[1], row[2], k});
        return Scalars();
      });
    return Scalars();
  };
  if (!getCache().empty()) {
    Expr left =
        sequence.count - sequence.past - max(at[2] - sequence.firstQuery, 0);
    loop(ceilDiv(let(max(left, 0)), sequence.queries), {}, append);
  }

  Expr begin = let(sequence.getBegin(at[2]));
  Expr seen = sequence.getEnd(at[2]) - begin;
  Scalar sink = roles.sinks ? load(roles.sinks, {at[0], at[1], at[2], 0})
                            : zero.constant(-kInfinity);
  Scalar top = loop(seen, {sink}, [&](const Expr &key, const Scalars &state) {
                 return Scalars{max(state[0], getScore(begin + key))};
               }).front();
  Scalars sums =
      loop(seen, {roles.sinks ? exp(sink - top) : zero, zero},
           [&](const Expr &key, const Scalars &state) {
             Scalar weight = exp(getScore(begin + key) - top);
             Scalar value =
                 loadRow(sequence.values, getValue(), begin + key, at[3]);
             return Scalars{state[0] + weight, fma(weight, value, state[1])};
           });
  Scalar result = select(isLess(0, sequence.count), sums[1] / sums[0], zero);
  return buildGuard(b, *this, sums[0], result.castTo(element).getValue());
}

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/AttentionOps.cpp.inc"

void task::registerAttentionOps(Dialect &dialect) {
  graph::addOpsTo<AttentionOp>(dialect);
}
