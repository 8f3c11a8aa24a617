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

graph::AttentionDims task::getDims(AttentionOp op) {
  return {getShape(op.getQuery()),
          getShape(op.getCache().empty()
                       ? op.getValue()
                       : op.getCache()[graph::kCachedValues])};
}

Sequence::Sequence(ImplicitLocOpBuilder &b, IndexScope &scope, AttentionOp op,
                   const Expr &batch)
    : keys(op.getKey()), values(op.getValue()), slot(batch) {
  graph::AttentionDims dims = getDims(op);
  past = dims.keys - dims.queries;
  if (OperandRange cache = op.getCache(); !cache.empty()) {
    auto read = [&](graph::CachePart part, const Expr &at, const Expr &most) {
      Scalar found(b, scope.load(b, b.getLoc(), cache[part], {at}),
                   b.getI32Type());
      Expr index = scope.getExpr(arith::IndexCastOp::create(
          b, b.getIndexType(), max(found, 0).getValue()));
      return scope.getExpr(scope.materialize(b, b.getLoc(), min(index, most)));
    };
    keys = cache[graph::kCachedKeys];
    values = cache[graph::kCachedValues];
    slot = read(graph::kCacheSelection, batch, getShape(keys)[0] - 1);
    past = read(graph::kCacheLengths, slot, past);
  }
  count = past + dims.queries;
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
  if (failed(graph::verifyAttention(operands, getMasks().size(),
                                    getScale().convertToDouble(),
                                    [&] { return emitOpError(); })))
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
  return dims.keys * (dims.depth * 4 + 1);
}

/// Finds the greatest score in one pass over the keys, and sums in a second.
Value AttentionOp::buildElement(ImplicitLocOpBuilder &b, ValueRange index,
                                FloatType accumulator) {
  using Scalars = SmallVector<Scalar, 2>;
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
  Sequence sequence(b, scope, *this, at[0]);
  // Other threads may be writing the new rows, so those come from the operands.
  auto loadRow = [&](Value all, Value added, const Expr &key, const Expr &k) {
    Scalar earlier = load(all, {sequence.slot, group, key, k});
    if (all == added)
      return earlier;
    Scalar later = load(added, {at[0], group, max(key - sequence.past, 0), k});
    return select(isLess(key, sequence.past), earlier, later);
  };
  auto wrap = [&](ValueRange values) {
    return llvm::map_to_vector<2>(
        values, [&](Value value) { return Scalar(b, value, wide); });
  };
  auto unwrap = [](const Scalars &scalars) {
    return llvm::map_to_vector(scalars, std::mem_fn(&Scalar::getValue));
  };
  auto loop = [&](const Expr &count, const Scalars &initial,
                  function_ref<Scalars(const Expr &, const Scalars &)> step) {
    auto buildBody = [&](OpBuilder &, Location, Value counter,
                         ValueRange carried) {
      Scalars next = step(scope.getExpr(counter), wrap(carried));
      scf::YieldOp::create(b, unwrap(next));
    };
    Value begin = scope.materialize(b, loc, 0);
    Value end = scope.materialize(b, loc, count);
    Value one = scope.materialize(b, loc, 1);
    return wrap(
        scf::ForOp::create(b, begin, end, one, unwrap(initial), buildBody)
            .getResults());
  };

  Scalar zero(b, arith::ConstantOp::create(b, b.getZeroAttr(wide)), wide);
  auto getScore = [&](const Expr &key) {
    auto addProduct = [&](const Expr &k, const Scalars &sum) {
      Scalar query = load(getQuery(), {at[0], at[1], at[2], k});
      return Scalars{
          fma(query, loadRow(sequence.keys, getKey(), key, k), sum[0])};
    };
    Scalar product = loop(dims.depth, {zero}, addProduct).front();
    auto masks = llvm::map_to_vector(roles.all, [&](Value mask) {
      return scope.load(b, loc, mask, {at[0], at[1], at[2], key});
    });
    return buildScore(b, *this, product, masks);
  };

  auto append = [&](Value added, Value all) {
    loop(getShape(all).back(), {}, [&](const Expr &k, const Scalars &) {
      scope.store(b, loc, scope.load(b, loc, added, {at[0], group, at[2], k}),
                  all, {sequence.slot, group, sequence.past + at[2], k});
      return Scalars();
    });
  };
  if (!getCache().empty()) {
    append(getKey(), sequence.keys);
    append(getValue(), sequence.values);
  }

  Expr seen = getCausal() ? sequence.past + at[2] + 1 : sequence.count;
  Scalar sink = roles.sinks ? load(roles.sinks, {at[0], at[1], at[2], 0})
                            : zero.constant(-kInfinity);
  Scalar top = loop(seen, {sink}, [&](const Expr &key, const Scalars &state) {
                 return Scalars{max(state[0], getScore(key))};
               }).front();
  Scalars sums =
      loop(seen, {roles.sinks ? exp(sink - top) : zero, zero},
           [&](const Expr &key, const Scalars &state) {
             Scalar weight = exp(getScore(key) - top);
             Scalar value = loadRow(sequence.values, getValue(), key, at[3]);
             return Scalars{state[0] + weight, fma(weight, value, state[1])};
           });
  Scalar result = select(isLess(0, dims.keys), sums[1] / sums[0], zero);
  return buildGuard(b, *this, sums[0], result.castTo(element).getValue());
}

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/AttentionOps.cpp.inc"

void task::registerAttentionOps(Dialect &dialect) {
  graph::addOpsTo<AttentionOp>(dialect);
}
