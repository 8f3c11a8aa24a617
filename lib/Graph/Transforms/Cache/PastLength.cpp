//===- PastLength.cpp - A past length for each sequence -------------------===//
//
// An exported decoder has one `past` for its whole batch, and computes from it
// tensors that all sequences share: positions, angles, masks. Here each of
// those is *lifted*: it gets the batch as a new first dim, which it keeps until
// an op broadcasts it into a tensor that has the batch already.
//
// A dim `past + seq`, which only masks have, grows to the cache's capacity.
// That is sound as long as no op mixes the elements along it.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/Cache/Decoder.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static Expr replace(const Expr &expr, const Expr &symbol, const Expr &value) {
  return expr.substitute([&](const Expr::Atom &leaf) {
    return leaf.name == symbol.getAtom()->name ? std::optional(value)
                                               : std::nullopt;
  });
}

static bool mentions(ArrayRef<Expr> exprs, const Expr &symbol) {
  return symbol.getAtom() && llvm::any_of(exprs, [&](const Expr &expr) {
           return replace(expr, symbol, 0) != expr;
         });
}

static void setShape(Value value, ArrayRef<Expr> shape) {
  value.setType(getTensorType(shape, getElementTypeOrSelf(value)));
}

static Exprs dropOnes(Exprs shape) {
  llvm::erase(shape, Expr(1));
  return shape;
}

namespace {
class Lifter {
public:
  Lifter(const DecoderDims &dims, Value lengths)
      : dims(dims), lengths(lengths),
        b(lengths.getLoc(), lengths.getContext()) {}

  void moveTo(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  }
  void gatherInsteadOf(SliceOp slice);
  void hideUnusedKeys(ReduceOp reduce);
  LogicalResult convert(Operation *op);

private:
  ExprsAttr getAttr(ArrayRef<Expr> exprs) {
    return b.getAttr<ExprsAttr>(Exprs(exprs));
  }
  Exprs getOriginalShape(Value value) const {
    return Exprs(
        ArrayRef<Expr>(shapeOf(value)).drop_front(lifted.contains(value)));
  }
  Exprs widen(ArrayRef<Expr> exprs) const;
  bool keepsKeysApart(Operation *op) const;
  LogicalResult liftEvaluate(EvaluateOp op);
  LogicalResult align(OpOperand &operand, ArrayRef<Expr> shape);
  LogicalResult liftBroadcasting(Operation *op);
  LogicalResult liftLayout(Operation *op);
  void markLifted(Value result) {
    setShape(result, join(dims.batch, shapeOf(result)));
    lifted.insert(result);
  }

  const DecoderDims &dims;
  Value lengths;
  ImplicitLocOpBuilder b;
  DenseSet<Value> lifted;
  /// Ops along the keys that do not notice when there are more of those.
  DenseSet<Operation *> indifferent;
};
} // namespace

/// For the dims whose start depends on `past`, as of a table of angles.
void Lifter::gatherInsteadOf(SliceOp slice) {
  Exprs starts(slice.getStarts().getExprs()),
      sizes(slice.getSizes().getExprs());
  auto moves = [&](const Expr &start) { return mentions(start, dims.past); };
  size_t axis = llvm::find_if(starts, moves) - starts.begin();
  if (llvm::count_if(starts, moves) != 1 ||
      (slice.getSteps() && (*slice.getSteps())[axis] != 1))
    return;
  Value first = EvaluateOp::create(b, getTensorType({}, b.getI64Type()),
                                   getAttr(std::exchange(starts[axis], 0)));
  Value offsets =
      IotaOp::create(b, getTensorType(sizes[axis], b.getI64Type()), 0);
  sizes[axis] = shapeOf(slice.getInput())[axis];
  Value table = SliceOp::create(b, slice.getInput(), getAttr(starts),
                                getAttr(sizes), slice.getStepsAttr());
  auto gather =
      GatherOp::create(b, table, AddOp::create(b, offsets, first), axis);
  indifferent.insert(gather);
  slice.replaceAllUsesWith(gather.getResult());
  slice.erase();
}

/// For the maximum of a mask, which tells whether a row sees any key.
void Lifter::hideUnusedKeys(ReduceOp reduce) {
  Exprs shape = shapeOf(reduce.getInput());
  Expr keys = dims.past + dims.seq;
  Type element = getElementTypeOrSelf(reduce.getInput());
  if (reduce.getKind() != ReduceKind::Max || !element.isFloat() ||
      llvm::count(shape, keys) != 1 || shape.back() != keys)
    return;
  Value isUsed = LessOp::create(
      b, IotaOp::create(b, getTensorType(keys, b.getI64Type()), 0),
      EvaluateOp::create(b, getTensorType({}, b.getI64Type()), getAttr(keys)));
  Attribute least =
      b.getFloatAttr(element, -std::numeric_limits<double>::infinity());
  Value hidden = ConstantOp::create(
      b, cast<DenseIntOrFPElementsAttr>(
             DenseElementsAttr::get(getTensorType({}, element), least)));
  reduce.getInputMutable().assign(
      WhereOp::create(b, isUsed, reduce.getInput(), hidden));
  indifferent.insert(reduce);
}

Exprs Lifter::widen(ArrayRef<Expr> exprs) const {
  Exprs result(exprs);
  llvm::replace(result, dims.past + dims.seq, dims.capacity);
  return result;
}

bool Lifter::keepsKeysApart(Operation *op) const {
  auto hasKeys = [&](Value value) {
    return llvm::is_contained(shapeOf(value), dims.capacity);
  };
  if (llvm::none_of(op->getOperands(), hasKeys) || op->hasTrait<Pointwise>() ||
      isa<BroadcastOp, TransposeOp, SliceOp>(op) || indifferent.contains(op))
    return true;
  if (auto attention = dyn_cast<AttentionOp>(op))
    return llvm::none_of(op->getOperands().take_front(3), hasKeys);
  if (auto gather = dyn_cast<GatherOp>(op))
    return !hasKeys(gather.getInput());
  return isa<ReshapeOp>(op) && dropOnes(getOriginalShape(op->getOperand(0))) ==
                                   dropOnes(shapeOf(op->getResult(0)));
}

LogicalResult Lifter::liftEvaluate(EvaluateOp op) {
  Exprs slopes, offsets, shape = shapeOf(op);
  for (const Expr &expr : op.getExprs().getExprs()) {
    offsets.push_back(replace(expr, dims.past, 0));
    slopes.push_back(replace(expr, dims.past, 1) - offsets.back());
    if (expr != slopes.back() * dims.past + offsets.back())
      return refuseCache(op) << "is not linear in the past length";
  }
  auto evaluate = [&](ArrayRef<Expr> exprs) {
    return EvaluateOp::create(b, getTensorType(shape, b.getI64Type()),
                              getAttr(exprs));
  };
  // A batch of one sequence needs no dim.
  Exprs batch(dims.batch == 1 ? 0 : 1, dims.batch);
  Value value = buildReshape(b, lengths, join(batch, Exprs(shape.size(), 1)));
  if (op.getExprs().getExprs() != ArrayRef(dims.past))
    value = AddOp::create(b, MulOp::create(b, value, evaluate(slopes)),
                          evaluate(offsets));
  value = b.createOrFold<CastOp>(
      getTensorType(join(batch, shape), getElementTypeOrSelf(op.getResult())),
      value);
  if (!batch.empty())
    lifted.insert(value);
  op.replaceAllUsesWith(value);
  op.erase();
  return success();
}

/// Puts the batch of a lifted operand where `shape` has it, or else before it.
LogicalResult Lifter::align(OpOperand &operand, ArrayRef<Expr> shape) {
  if (!lifted.contains(operand.get()))
    return success();
  Exprs own = getOriginalShape(operand.get());
  own = join(Exprs(shape.size() - own.size(), 1), own);
  size_t axis = llvm::find(shape, dims.batch) - shape.begin();
  if (!mentions(shape, dims.batch))
    own = join(dims.batch, own);
  else if (axis < shape.size() &&
           product(ArrayRef(own).take_front(axis + 1)) == 1)
    own[axis] = dims.batch;
  else
    return refuseCache(operand.getOwner())
           << "depends on the past length, but its shape " << formatShape(shape)
           << " does not begin with the batch";
  operand.set(buildReshape(b, operand.get(), own));
  return success();
}

LogicalResult Lifter::liftBroadcasting(Operation *op) {
  Exprs shape = shapeOf(op->getResult(0));
  for (OpOperand &operand : op->getOpOperands())
    if (failed(align(operand, shape)))
      return failure();
  if (!mentions(shape, dims.batch))
    markLifted(op->getResult(0));
  return success();
}

LogicalResult Lifter::liftLayout(Operation *op) {
  auto prepend = [](int64_t first, ArrayRef<int64_t> rest, int64_t shift = 0) {
    SmallVector<int64_t> all{first};
    for (int64_t each : rest)
      all.push_back(each + shift);
    return all;
  };
  Value result = op->getResult(0);
  if (auto transpose = dyn_cast<TransposeOp>(op)) {
    transpose.setPermutation(prepend(0, transpose.getPermutation(), 1));
  } else if (auto slice = dyn_cast<SliceOp>(op)) {
    slice.setStartsAttr(getAttr(join(Expr(0), slice.getStarts().getExprs())));
    slice.setSizesAttr(getAttr(join(dims.batch, slice.getSizes().getExprs())));
    if (auto steps = slice.getSteps())
      slice.setStepsAttr(b.getDenseI64ArrayAttr(prepend(1, *steps)));
  } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
    reduce.setAxes(
        ArrayRef<int64_t>(prepend(0, reduce.getAxes(), 1)).drop_front());
  } else if (auto concat = dyn_cast<ConcatOp>(op)) {
    concat.setAxis(concat.getAxis() + 1);
    for (OpOperand &operand : op->getOpOperands())
      if (Value part = operand.get(); !lifted.contains(part))
        operand.set(
            BroadcastOp::create(b,
                                getTensorType(join(dims.batch, shapeOf(part)),
                                              getElementTypeOrSelf(part)),
                                part));
  } else if (auto gather = dyn_cast<GatherOp>(op);
             gather && !lifted.contains(gather.getInput())) {
    // The batch comes with the indices, and is then moved to the front.
    Value slices = GatherOp::create(b, gather.getInput(), gather.getIndices(),
                                    gather.getAxis());
    auto order = llvm::to_vector(llvm::seq(std::ssize(shapeOf(slices))));
    std::rotate(order.begin(), order.begin() + gather.getAxis(),
                order.begin() + gather.getAxis() + 1);
    Value moved = b.createOrFold<TransposeOp>(slices, order);
    lifted.insert(moved);
    result.replaceAllUsesWith(moved);
    op->erase();
    return success();
  } else if (!isa<ReshapeOp>(op)) {
    return failure();
  }
  markLifted(result);
  return success();
}

LogicalResult Lifter::convert(Operation *op) {
  if (auto evaluate = dyn_cast<EvaluateOp>(op);
      evaluate && mentions(evaluate.getExprs().getExprs(), dims.past))
    return liftEvaluate(evaluate);
  if (auto slice = dyn_cast<SliceOp>(op))
    slice.setSizesAttr(getAttr(widen(slice.getSizes().getExprs())));
  // A bound must hold for an empty cache and for a full one.
  if (auto require = dyn_cast<RequireOp>(op)) {
    Exprs slacks;
    for (const Expr &slack : require.getSlacks().getExprs())
      slacks.push_back(
          min(replace(slack, dims.past, 0),
              replace(slack, dims.past, max(dims.capacity - dims.seq, 0))));
    require.setSlacksAttr(getAttr(slacks));
  }
  bool usesPast = false;
  for (Value result : op->getResults()) {
    setShape(result, widen(shapeOf(result)));
    usesPast |= mentions(shapeOf(result), dims.past);
  }
  op->getAttrDictionary().walk([&](ExprsAttr exprs) {
    usesPast |= mentions(exprs.getExprs(), dims.past);
  });
  if (usesPast)
    return refuseCache(op) << "has a size or an offset that depends on `"
                           << dims.past.str() << "`";
  if (!keepsKeysApart(op))
    return refuseCache(op)
           << "works along the past and the new tokens together";

  auto isLifted = [&](Value value) { return lifted.contains(value); };
  if (llvm::none_of(op->getOperands(), isLifted))
    return success();
  if (auto attention = dyn_cast<AttentionOp>(op);
      attention && llvm::none_of(op->getOperands().take_front(3), isLifted))
    return success(
        llvm::all_of(attention.getMasksMutable(), [&](OpOperand &mask) {
          return succeeded(align(mask, shapeOf(attention.getQuery())));
        }));
  auto isMatrix = [&](Value value) {
    return getOriginalShape(value).size() >= 2;
  };
  if (op->hasTrait<Pointwise>() || isa<BroadcastOp>(op) ||
      (isa<MatmulOp>(op) && llvm::all_of(op->getOperands(), isMatrix) &&
       !mentions(ArrayRef<Expr>(shapeOf(op->getResult(0))).take_back(2),
                 dims.batch)))
    return liftBroadcasting(op);
  if (op->getNumResults() == 1 &&
      !mentions(shapeOf(op->getResult(0)), dims.batch) &&
      succeeded(liftLayout(op)))
    return success();
  return refuseCache(op)
         << "depends on the past length, and cannot be computed "
            "for each sequence apart";
}

LogicalResult graph::replacePastLength(Block &body, const DecoderDims &dims,
                                       Value lengths) {
  Lifter lifter(dims, lengths);
  for (Operation &op : llvm::make_early_inc_range(body)) {
    lifter.moveTo(&op);
    if (auto slice = dyn_cast<SliceOp>(op))
      lifter.gatherInsteadOf(slice);
    else if (auto reduce = dyn_cast<ReduceOp>(op))
      lifter.hideUnusedKeys(reduce);
  }
  for (Operation &op : llvm::make_early_inc_range(body)) {
    lifter.moveTo(&op);
    if (failed(lifter.convert(&op)))
      return failure();
  }
  return success();
}
