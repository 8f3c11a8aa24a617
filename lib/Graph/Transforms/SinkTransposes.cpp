//===- SinkTransposes.cpp - Moves transposes toward the outputs -----------===//
//
// `op(transpose(x))` becomes `transpose(op'(x))`, where `op'` has the axes of
// `x`. Two transposes that meet then fold.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/GroupNormOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/SampleOp.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace hidet::graph {
#define GEN_PASS_DEF_SINKTRANSPOSES
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
/// A transpose on its way past one op.
class Passage {
public:
  /// Finds one among `operands`, if all the others can do without it for free.
  static std::optional<Passage> find(ValueRange operands, size_t rank) {
    for (Value operand : operands) {
      auto transpose = operand.getDefiningOp<TransposeOp>();
      if (!transpose || transpose.getPermutation().size() != rank)
        continue;
      Passage passage(transpose.getPermutation());
      if (llvm::all_of(operands, [&](Value other) {
            return passage.findSource(other) || passage.keepsOrder(other);
          }))
        return passage;
    }
    return std::nullopt;
  }
  static std::optional<Passage> find(Value input) {
    return find(input, shapeOf(input).size());
  }

  /// An axis, a list by axis and an operand, as they are before the transpose.
  int64_t undo(uint64_t axis) const { return permutation[axis]; }
  template <typename T>
  SmallVector<T> undoList(ArrayRef<T> list) const {
    return applyPermutation(list, invertPermutationVector(permutation));
  }
  ExprsAttr undo(ExprsAttr list) const {
    return ExprsAttr::get(list.getContext(), Exprs(undoList(list.getExprs())));
  }
  Value undo(OpBuilder &builder, Value operand) const {
    if (Value source = findSource(operand))
      return source;
    if (shapeOf(operand).empty())
      return operand;
    Type type = getTensorType(undoList<Expr>(getFullShape(operand)),
                              getElementTypeOrSelf(operand));
    return ReshapeOp::create(builder, operand.getLoc(), type, operand);
  }
  SmallVector<Value> undoAll(OpBuilder &builder, ValueRange operands) const {
    return llvm::map_to_vector(
        operands, [&](Value operand) { return undo(builder, operand); });
  }

  /// Replaces `op` by the transpose of `moved`, which lacks the axes `dropped`.
  LogicalResult finish(PatternRewriter &rewriter, Operation *op, Value moved,
                       ArrayRef<int64_t> dropped = {}) const {
    SmallVector<int64_t> rest;
    for (int64_t axis : permutation)
      if (!llvm::is_contained(dropped, axis))
        rest.push_back(axis - llvm::count_if(dropped, [&](int64_t other) {
                         return other < axis;
                       }));
    rewriter.replaceOpWithNewOp<TransposeOp>(op, moved, rest);
    return success();
  }

private:
  explicit Passage(ArrayRef<int64_t> permutation) : permutation(permutation) {}

  Value findSource(Value operand) const {
    auto transpose = operand.getDefiningOp<TransposeOp>();
    return transpose && transpose.getPermutation() == permutation
               ? transpose.getInput()
               : Value();
  }

  Exprs getFullShape(Value operand) const {
    Exprs shape = shapeOf(operand);
    return join(Exprs(permutation.size() - shape.size(), 1), shape);
  }

  /// Whether transposing `operand` is a reshape, as of a bias.
  bool keepsOrder(Value operand) const {
    SmallVector<int64_t> axes;
    for (auto [dim, axis] : llvm::zip_equal(getFullShape(operand), permutation))
      if (dim != 1)
        axes.push_back(axis);
    return llvm::is_sorted(axes);
  }

  ArrayRef<int64_t> permutation;
};

struct PassPointwise : OpTraitRewritePattern<Pointwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    Exprs shape = shapeOf(op->getResult(0));
    auto passage = Passage::find(op->getOperands(), shape.size());
    if (!passage)
      return failure();
    SmallVector<Value> operands = passage->undoAll(rewriter, op->getOperands());
    Operation *moved = op->clone();
    moved->setOperands(operands);
    Value result = moved->getResult(0);
    result.setType(getTensorType(passage->undoList<Expr>(shape),
                                 getElementTypeOrSelf(result)));
    rewriter.insert(moved);
    return passage->finish(rewriter, op, result);
  }
};
} // namespace

static LogicalResult passConcat(ConcatOp op, PatternRewriter &rewriter) {
  // A decoder's past keys and values keep their layout, to become a cache.
  if (Value first = op.getInputs().front();
      isa<BlockArgument>(first) && !shapeOf(first)[op.getAxis()].getConstant())
    return failure();
  auto passage = Passage::find(op.getInputs(), shapeOf(op).size());
  if (!passage)
    return failure();
  return passage->finish(
      rewriter, op,
      ConcatOp::create(rewriter, op.getLoc(),
                       passage->undoAll(rewriter, op.getInputs()),
                       uint64_t(passage->undo(op.getAxis()))));
}

static LogicalResult passPad(PadOp op, PatternRewriter &rewriter) {
  auto passage = Passage::find(op.getInput());
  if (!passage)
    return failure();
  return passage->finish(rewriter, op,
                         PadOp::create(rewriter, op.getLoc(), op.getMode(),
                                       passage->undo(rewriter, op.getInput()),
                                       op.getValue(),
                                       passage->undo(op.getBefore()),
                                       passage->undo(op.getAfter())));
}

static LogicalResult passSlice(SliceOp op, PatternRewriter &rewriter) {
  auto passage = Passage::find(op.getInput());
  if (!passage)
    return failure();
  DenseI64ArrayAttr steps;
  if (op.getSteps())
    steps = rewriter.getDenseI64ArrayAttr(passage->undoList(*op.getSteps()));
  return passage->finish(rewriter, op,
                         SliceOp::create(rewriter, op.getLoc(),
                                         passage->undo(rewriter, op.getInput()),
                                         passage->undo(op.getStarts()),
                                         passage->undo(op.getSizes()), steps));
}

static LogicalResult passGather(GatherOp op, PatternRewriter &rewriter) {
  auto passage = Passage::find(op.getInput());
  if (!passage || shapeOf(op.getIndices()).size() != 1)
    return failure();
  return passage->finish(
      rewriter, op,
      GatherOp::create(rewriter, op.getLoc(),
                       passage->undo(rewriter, op.getInput()), op.getIndices(),
                       uint64_t(passage->undo(op.getAxis()))));
}

static LogicalResult passSample(SampleOp op, PatternRewriter &rewriter) {
  auto passage = Passage::find(op->getOperands(), shapeOf(op).size());
  if (!passage)
    return failure();
  auto axes = llvm::map_to_vector(op.getAxes(), [&](int64_t axis) {
    return passage->undo(uint64_t(axis));
  });
  Value input = passage->undo(rewriter, op.getInput());
  return passage->finish(
      rewriter, op,
      SampleOp::create(rewriter, op.getLoc(), op.getInterpolationAttr(), input,
                       passage->undoAll(rewriter, op.getCoordinates()),
                       rewriter.getDenseI64ArrayAttr(axes), op.getOutsideAttr(),
                       op.getSlopeAttr()));
}

/// The permutation that makes a channels-last image a channels-first one.
static SmallVector<int64_t> getChannelsFirst(size_t rank) {
  auto order = llvm::to_vector(llvm::seq(int64_t(rank)));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

/// `factor`, which broadcasts to `shape`, as `[groups or 1, width or 1]`.
/// Nothing if it varies within a channel.
static std::optional<Exprs> getChannelShape(Value factor, ArrayRef<Expr> shape,
                                            const Expr &width) {
  Exprs own = shapeOf(factor);
  own = join(Exprs(shape.size() - own.size(), 1), own);
  Exprs channels = {own[1], shape[2] == width ? own[2] : 1};
  return product(channels) == product(own) ? std::optional(channels)
                                           : std::nullopt;
}

/// A norm of `[batch, groups, ...]`, made of a channels-last image.
static LogicalResult passNorm(LayerNormOp op, PatternRewriter &rewriter) {
  Value input = op.getInput();
  while (auto reshape = input.getDefiningOp<ReshapeOp>())
    input = reshape.getInput();
  auto transpose = input.getDefiningOp<TransposeOp>();
  if (!transpose || op.getAxis() != 2 || shapeOf(input).size() < 3)
    return failure();
  Exprs shape = shapeOf(op), image = shapeOf(transpose.getInput());
  SmallVector<int64_t> order = getChannelsFirst(image.size());
  int64_t groups = shape[1].getConstant().value_or(0);
  if (transpose.getPermutation() != ArrayRef(order) || shape[0] != image[0] ||
      groups < 1 || !image.back().getConstant() || image.back() == 0 ||
      !image.back().isMultipleOf(groups))
    return failure();
  Expr width = image.back() / groups;
  ValueRange affine = op->getOperands().drop_front();
  if (!llvm::all_of(affine, [&](Value factor) {
        return getChannelShape(factor, shape, width).has_value();
      }))
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  std::array<Value, 2> factors;
  for (auto [factor, flat] : llvm::zip(affine, factors)) {
    Value all = BroadcastOp::create(
        b, getTensorType({groups, width}, getElementTypeOrSelf(factor)),
        buildReshape(b, factor, *getChannelShape(factor, shape, width)));
    flat = buildReshape(b, all, image.back());
  }
  Value moved =
      GroupNormOp::create(b, transpose.getInput(), factors[0], factors[1],
                          b.getI64IntegerAttr(groups), op.getEpsilonAttr());
  rewriter.replaceOp(
      op, buildReshape(b, TransposeOp::create(b, moved, order), shape));
  return success();
}

static LogicalResult passReduce(ReduceOp op, PatternRewriter &rewriter) {
  auto passage = Passage::find(op.getInput());
  if (!passage)
    return failure();
  auto axes = llvm::map_to_vector(op.getAxes(), [&](int64_t axis) {
    return passage->undo(uint64_t(axis));
  });
  // A position depends on the order of the axes.
  if (givesPosition(op.getKind()) && !llvm::is_sorted(axes))
    return failure();
  llvm::sort(axes);
  Value moved = ReduceOp::create(rewriter, op.getLoc(), op.getKind(),
                                 passage->undo(rewriter, op.getInput()), axes,
                                 op.getKeepDims(), op.getLastIndex(),
                                 op.getCorrection().convertToDouble());
  return passage->finish(rewriter, op, moved,
                         op.getKeepDims() ? ArrayRef<int64_t>() : axes);
}

/// For each dim of the result, the input's dims that it joins; nothing if the
/// reshape splits one.
static std::optional<SmallVector<SmallVector<int64_t>>>
findJoinedDims(ReshapeOp op) {
  Exprs from = shapeOf(op.getInput());
  SmallVector<SmallVector<int64_t>> groups;
  size_t next = 0;
  for (const Expr &dim : shapeOf(op)) {
    SmallVector<int64_t> &group = groups.emplace_back();
    Expr size = 1;
    for (; next < from.size() && (size != dim || from[next] == 1); ++next) {
      size = size * from[next];
      group.push_back(int64_t(next));
    }
    if (size != dim)
      return std::nullopt;
  }
  return next == from.size() ? std::optional(groups) : std::nullopt;
}

/// A transpose of joined dims is one of the dims themselves. It then folds with
/// a transpose before it, or lets the reshapes around it fold.
static LogicalResult overtakeReshape(TransposeOp op,
                                     PatternRewriter &rewriter) {
  auto reshape = op.getInput().getDefiningOp<ReshapeOp>();
  if (!reshape || !(reshape.getInput().getDefiningOp<TransposeOp>() ||
                    llvm::all_of(op->getUsers(), llvm::IsaPred<ReshapeOp>)))
    return failure();
  auto groups = findJoinedDims(reshape);
  if (!groups)
    return failure();
  SmallVector<int64_t> permutation;
  for (int64_t axis : op.getPermutation())
    permutation.append((*groups)[axis]);
  Value moved = TransposeOp::create(rewriter, op.getLoc(), reshape.getInput(),
                                    permutation);
  rewriter.replaceOpWithNewOp<ReshapeOp>(op, op.getResult().getType(), moved);
  return success();
}

/// Tokens that become a channels-first image are a channels-last one already.
static LogicalResult passSplit(ReshapeOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<TransposeOp>();
  Exprs from = shapeOf(op.getInput()), to = shapeOf(op);
  // A batch of one may have lost its dim.
  if (from.size() == 2)
    from.insert(from.begin(), 1);
  auto swapsLast = [](ArrayRef<int64_t> order) {
    return order.equals({1, 0}) || order.equals({0, 2, 1});
  };
  // `overtakeReshape` would undo this for a join, or before another reshape.
  if (!transpose || !swapsLast(transpose.getPermutation()) || to.size() < 4 ||
      to[0] != from[0] || to[1] != from[1] || findJoinedDims(op) ||
      llvm::all_of(op->getUsers(), llvm::IsaPred<ReshapeOp>))
    return failure();
  std::rotate(to.begin() + 1, to.begin() + 2, to.end());
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  rewriter.replaceOpWithNewOp<TransposeOp>(
      op, buildReshape(b, transpose.getInput(), to),
      getChannelsFirst(to.size()));
  return success();
}

namespace {
struct SinkTransposesPass
    : graph::impl::SinkTransposesBase<SinkTransposesPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<PassPointwise>(&getContext());
    patterns.add(passConcat).add(passPad).add(passSlice);
    patterns.add(passSample).add(passNorm).add(passSplit);
    patterns.add(passGather).add(passReduce).add(overtakeReshape);
    if (failed(applyPatternsGreedily(
            getOperation(), std::move(patterns),
            GreedyRewriteConfig().setUseTopDownTraversal())))
      signalPassFailure();
  }
};
} // namespace
