//===- Fuse.cpp - Gathers ops into fusion groups --------------------------===//
//
// Fusion is three sweeps, each of which offers every op once to its patterns:
//
//  1. Forward, each anchor starts a group, and consumers join as its epilogue.
//     So does each op that loops over its operands, such as a pool.
//  2. Backward, the views that end an epilogue are left to their users.
//  3. Backward, each op that is left joins its users or starts a group. By
//     then all its users are placed, so one decision is enough.
//
// At the end, updates in a row are merged.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/FusionRules.h"
#include "Graph/Transforms/LayoutRules.h"
#include "Graph/Transforms/RepeatedChecks.h"
#include "Graph/Transforms/SiblingUpdates.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/Rewrite/PatternApplicator.h"

namespace hidet::graph {
#define GEN_PASS_DEF_FUSE
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Puts a copy of `op`, which costs nothing, in `group`.
static void copyInto(RewriterBase &rewriter, Grouping &grouping, Group &group,
                     Operation *op) {
  rewriter.setInsertionPoint(op);
  Operation *copy = rewriter.clone(*op);
  grouping.noteCopy(copy, op);
  for (Operation &member : group.getBody())
    rewriter.modifyOpInPlace(&member, [&] {
      member.replaceUsesOfWith(op->getResult(0), copy->getResult(0));
    });
  group.addProducer(rewriter, copy);
}

namespace {
/// A pattern that asks the rules, and can tell what they answered.
template <typename Base>
class FusionPattern : public Base {
public:
  FusionPattern(MLIRContext *context, Grouping &grouping,
                const WeightAnalysis &weights, bool remarks)
      : Base(context), grouping(grouping), weights(weights), remarks(remarks) {}

protected:
  void remark(Operation *op, const Twine &text) const {
    if (remarks)
      emitRemark(op->getLoc()) << op->getName() << " " << text;
  }

  /// Whether `op` becomes part of `group`, given the `decision` of the rules
  /// for its role. Reports the answer.
  bool decide(Operation *op, const Group &group, StringRef role,
              Decision decision) const {
    if (decision && !grouping.isInTime(op, group.getOp()))
      decision = Decision::no("it must read a tensor before its update");
    if (decision)
      decision = sparesUpdatedTensor(group, op);
    if (decision)
      decision = paysAtRunTime(weights, group, op);
    StringRef name = group.getFirst()->getName().getStringRef();
    if (decision)
      remark(op, "fused with " + name + " as " + role);
    else
      remark(op, "not fused with " + name + ": " + decision.getReason());
    return bool(decision);
  }

  Decision paysAbove(const Group &group, ComputeOpInterface op) const {
    Decision pays = paysAsProducer(group, op);
    return pays ? keepsLoadsWhole(weights, group, op) : pays;
  }

  Grouping &grouping;
  const WeightAnalysis &weights;
  bool remarks;
};

using ComputePattern =
    FusionPattern<OpInterfaceRewritePattern<ComputeOpInterface>>;

struct OpenAtAnchor
    : FusionPattern<OpInterfaceRewritePattern<AnchorOpInterface>> {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(AnchorOpInterface anchor,
                                PatternRewriter &rewriter) const override {
    grouping.open(rewriter, anchor);
    return success();
  }
};

struct OpenAtLoop : ComputePattern {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(ComputeOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (!paysToLead(op))
      return failure();
    grouping.open(rewriter, op);
    return success();
  }
};

struct FuseEpilogue : ComputePattern {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(ComputeOpInterface op,
                                PatternRewriter &rewriter) const override {
    SmallVector<Group *> sources = grouping.getGroups(llvm::map_range(
        op->getOperands(), [](Value value) { return value.getDefiningOp(); }));
    // The last goes first, since the results of the others are ready by then.
    for (Group *group : llvm::reverse(sources)) {
      Decision legal = isLegalAsEpilogue(grouping, *group, op);
      Decision pays = legal ? paysAsEpilogue(*group, op) : legal;
      if (!decide(op, *group, "its epilogue",
                  pays ? keepsStoresWhole(*group, op) : pays))
        continue;
      grouping.applyMove(rewriter, *grouping.findMove(*group, op), *group, op);
      group->addConsumer(rewriter, op, getEpilogueIndex(*group, op));
      return success();
    }
    return failure();
  }
};

struct ReleaseTrailingView : ComputePattern {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(ComputeOpInterface op,
                                PatternRewriter &rewriter) const override {
    Group *group = grouping.getGroup(op);
    if (!group || op.getCost() != Cost::Free || !paysToRelease(*group, op))
      return failure();
    remark(op, "taken out of the epilogue again: it costs its users nothing");
    group->release(rewriter, op);
    return success();
  }
};

struct CopySplat : FusionPattern<OpRewritePattern<ConstantOp>> {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(ConstantOp op,
                                PatternRewriter &rewriter) const override {
    SmallVector<Group *> users = grouping.getGroups(op->getUsers());
    if (users.empty() || !getSplatElement(op))
      return failure();
    for (Group *group : users)
      if (sparesUpdatedTensor(*group, op))
        copyInto(rewriter, grouping, *group, op);
    if (op->use_empty())
      rewriter.eraseOp(op);
    return success();
  }
};

struct CopyView : ComputePattern {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(ComputeOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (op.getCost() != Cost::Free)
      return failure();
    for (Group *group : grouping.getGroups(op->getUsers()))
      if (decide(op, *group, "a view", paysAbove(*group, op)))
        copyInto(rewriter, grouping, *group, op);

    if (op->use_empty())
      rewriter.eraseOp(op);
    else if (isa<ReshapeOp>(op))
      // Out of the way, so that a later group may compute its input.
      grouping.sink(rewriter, op);
    else
      grouping.open(rewriter, op);
    return success();
  }
};

/// Moves an op into the group of its first user. That never makes a cycle, and
/// the other users can take it from there.
struct FuseProducer : ComputePattern {
  using FusionPattern::FusionPattern;

  LogicalResult matchAndRewrite(ComputeOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (op.getCost() == Cost::Free)
      return failure();
    mergeUsers(rewriter, op);
    Group *group = grouping.getGroup(grouping.getFirstUser(op));
    if (group && accepts(*group, op))
      group->addProducer(rewriter, op);
    else
      grouping.open(rewriter, op);
    return success();
  }

private:
  bool accepts(const Group &group, ComputeOpInterface op) const {
    Decision legal = isLegalAsProducer(group, op);
    StringRef role = "a producer";
    if (group.isUsedOutside(op->getResult(0)))
      role = "a producer and a further output";
    else if (group.findReads(op->getResult(0)).front().prologue)
      role = "its prologue";
    return decide(op, group, role, legal ? paysAbove(group, op) : legal);
  }

  /// Makes one group, with several outputs, of the anchorless users of `op`.
  void mergeUsers(RewriterBase &rewriter, Operation *op) const {
    SmallVector<Group *> users = grouping.getGroups(op->getUsers());
    llvm::erase_if(users, [](Group *group) { return group->hasAnchor(); });
    Group *group = nullptr;
    for (Group *later : users)
      if (!group || !tryMerging(rewriter, *group, *later, op->getResult(0)))
        group = later;
  }

  bool tryMerging(RewriterBase &rewriter, Group &group, Group &later,
                  Value shared) const {
    Decision legal = isLegalToMerge(grouping, group, later, shared);
    if (!decide(later.getFirst(), group, "a further output",
                legal ? paysToMerge(group, later) : legal))
      return false;
    grouping.applyMove(rewriter, *grouping.findMove(group, later.getOp()),
                       group, later.getOp());
    grouping.merge(rewriter, group, later);
    return true;
  }
};

struct FusePass : graph::impl::FuseBase<FusePass> {
  using Base::Base;
  void runOnOperation() override;

private:
  template <typename... Patterns, typename Range>
  void sweep(PatternRewriter &rewriter, Grouping &grouping,
             const WeightAnalysis &weights, Range &&ops) {
    RewritePatternSet patterns(&getContext());
    patterns.add<Patterns...>(&getContext(), grouping, weights,
                              remarks.getValue());
    FrozenRewritePatternSet frozen(std::move(patterns));
    PatternApplicator applicator(frozen);
    applicator.applyDefaultCostModel();
    for (Operation *op : ops)
      (void)applicator.matchAndRewrite(op, rewriter);
  }
};
} // namespace

static SmallVector<Operation *> listOps(Block &block) {
  return llvm::to_vector(llvm::make_pointer_range(block));
}

/// Dead ops would leave groups without outputs.
static void eraseDeadOps(RewriterBase &rewriter, Block &block) {
  SmallVector<Operation *> ops = listOps(block);
  for (Operation *op : llvm::reverse(ops)) {
    if (isOpTriviallyDead(op) ||
        (isa<AnchorOpInterface, ComputeOpInterface>(op) && op->use_empty() &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<StateType>)))
      rewriter.eraseOp(op);
  }
}

void FusePass::runOnOperation() {
  if (!getOperation().getBody().hasOneBlock())
    return;
  Block &block = getOperation().front();
  PatternRewriter rewriter(&getContext());
  eraseDeadOps(rewriter, block);

  WeightAnalysis weights(block);
  Grouping grouping(block);
  SmallVector<Operation *> ops = listOps(block);
  sweep<OpenAtAnchor, OpenAtLoop, FuseEpilogue>(rewriter, grouping, weights,
                                                ops);
  sweep<ReleaseTrailingView>(rewriter, grouping, weights, llvm::reverse(ops));

  grouping.renumber();
  ops = listOps(block);
  sweep<CopySplat, CopyView, FuseProducer>(rewriter, grouping, weights,
                                           llvm::reverse(ops));
  grouping.close(rewriter);
  mergeSiblingUpdates(block, weights);
  dropRepeatedChecks(block);
}
