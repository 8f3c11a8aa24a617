//===- Anchors.cpp - The task's anchor for a graph's ----------------------===//

#include "Conversion/GraphToTask/Anchors.h"

#include "Conversion/GraphToTask/ScalarFunction.h"
#include "Conversion/GraphToTask/Templates.h"
#include "Graph/IR/AttentionShapes.h"
#include "Graph/IR/F16Sums.h"
#include "HidetDialect/Conversion/ToTaskInterface.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/BinOps.h"
#include "HidetDialect/Graph/IR/GroupNormOp.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/IR/OrderOps.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/BinOps.h"
#include "HidetDialect/Task/IR/OrderOps.h"
#include "HidetDialect/Task/IR/ReductionOps.h"
#include "Task/IR/AttentionExamples.h"
#include "Task/IR/Examples.h"

using namespace mlir;
using namespace hidet;
using task::NormKind;

#include "HidetDialect/Conversion/ToTaskInterface.cpp.inc"

namespace {
struct AnchorBuilder {
  ImplicitLocOpBuilder &b;
  ValueRange sources;
  Value destination;

  void build(graph::MatmulOp op) {
    graph::setF16Sums(task::MatmulOp::create(b, sources[0], sources[1],
                                             destination, op.getMma()),
                      graph::hasF16Sums(op));
  }

  void build(graph::GroupedMatmulOp op) {
    Expr groups = cast<task::BufferType>(sources[2].getType()).getShape()[0];
    if (!(groups - 1).isNonNegative())
      task::RequireOp::create(b, groups, task::Relation::AtLeast, 1);
    task::MatmulOp::create(b, sources[0], sources[1], destination, sources[2],
                           op.getMma().value_or(graph::MmaMode::Mma));
    // The tuner spreads the rows evenly over the groups.
    Expr rows =
        cast<task::BufferType>(sources[0].getType()).getShape().end()[-2];
    if (auto ends = dyn_cast<BlockArgument>(sources[2]))
      task::setExamples(
          cast<task::TaskOp>(b.getBlock()->getParentOp()),
          task::Example{ends.getArgNumber(),
                        {(Expr::variable(0) + 1) * rows / groups}});
  }

  void build(graph::AttentionOp op) {
    ValueRange cache = sources.take_back(op.getCache().size());
    if (!cache.empty()) {
      auto getPosition = [&](unsigned part) {
        return int32_t(cast<BlockArgument>(cache[part]).getArgNumber());
      };
      cast<task::TaskOp>(b.getBlock()->getParentOp())
          .setState(ArrayRef{getPosition(graph::kCachedKeys),
                             getPosition(graph::kCachedValues)});
      auto getDim = [](Value buffer, size_t dim) {
        return cast<task::BufferType>(buffer.getType()).getShape()[dim];
      };
      Expr queries = getDim(sources[0], 2);
      Exprs slacks = {getDim(cache.front(), 0) - 1};
      if (graph::isPaged(op)) {
        for (Value list : cache.drop_front(graph::kCacheTable))
          slacks.push_back(getDim(list, 0) - min(queries, 1));
        for (Value mask : sources.slice(3, op.getMasks().size()))
          slacks.push_back(getDim(mask, 3) - 1);
      } else {
        slacks.push_back(getDim(cache.front(), 2) - queries);
      }
      for (const Expr &slack : slacks)
        if (!slack.isNonNegative())
          task::RequireOp::create(b, slack, task::Relation::AtLeast, 0);
    }
    auto anchor = task::AttentionOp::create(
        b, sources[0], sources[1], sources[2],
        sources.slice(3, op.getMasks().size()), cache, destination,
        op.getScale(), op.getCausal(), op.getFillAttr(),
        op.getMma().value_or(graph::MmaMode::Mma), op->getNumRegions());
    for (StringRef name : graph::kAttentionFlags)
      if (op->hasAttr(name))
        anchor->setAttr(name, b.getUnitAttr());
    if (Attribute window = op->getAttr(graph::kWindowAttrName))
      anchor->setAttr(graph::kWindowAttrName, window);
    for (auto [from, to] : llvm::zip_equal(op.getScores(), anchor.getScores()))
      buildScalarFunction(from.front(), to);
    task::addCacheExamples(anchor);
  }

  void build(graph::ReduceOp op) {
    Expr length = cast<task::BufferType>(sources[0].getType()).getShape()[1];
    if (graph::givesPosition(op.getKind()) && !(length - 1).isNonNegative())
      task::RequireOp::create(b, length, task::Relation::AtLeast, 1);
    task::ReduceOp::create(b, op.getKind(), sources[0], destination,
                           op.getLastIndex(), op.getCorrection());
  }

  void normalize(NormKind kind, const APFloat &epsilon = APFloat(0.0)) {
    task::NormalizeOp::create(b, kind, sources[0], sources.drop_front(),
                              destination, epsilon);
  }
  void build(graph::SoftmaxOp) { normalize(NormKind::Softmax); }
  void build(graph::LogSoftmaxOp) { normalize(NormKind::LogSoftmax); }
  void build(graph::LayerNormOp op) {
    normalize(NormKind::LayerNorm, op.getEpsilon());
  }
  void build(graph::GroupNormOp op) {
    normalize(NormKind::LayerNorm, op.getEpsilon());
  }
  void build(graph::RmsNormOp op) {
    normalize(NormKind::RmsNorm, op.getEpsilon());
  }

  void build(graph::CumsumOp op) {
    task::ScanOp::create(b, sources[0], destination, op.getExclusive());
  }

  void build(graph::CumulateOp op) {
    task::CumulateOp::create(b, op.getKind(), sources[0], destination);
  }

  void build(graph::SortOp op) {
    task::SortOp::create(b, sources[0], destination, op.getDescending());
  }

  void build(graph::AccumulateOp op) {
    task::AccumulateOp::create(b, op.getKind(), sources[0], sources[1],
                               sources[2], destination);
  }

  void build(task::ApplyOp op) {
    instantiateTemplate(b, op, sources, destination);
  }
};
} // namespace

static Expr countTerms(graph::MatmulOp op) {
  return op.getCanonicalForm().operands.front().shape.back();
}

static Expr countTerms(graph::GroupedMatmulOp op) {
  return graph::getShape(op.getA().getType()).back();
}

/// Of both products. With a cache, its capacity counts as the keys.
static Expr countTerms(graph::AttentionOp op) {
  Value values = op.getCache().empty() ? op.getValue()
                                       : op.getCache()[graph::kCachedValues];
  graph::AttentionDims dims(graph::getShape(op.getQuery().getType()),
                            graph::getShape(values.getType()));
  if (graph::isPaged(op))
    dims.keys = dims.keys * graph::getShape(values.getType())[0];
  return dims.depth + dims.keys;
}

static Expr countTerms(task::ApplyOp op) {
  task::AnchorOpInterface definition =
      op.getTemplate().getDefinition().getAnchor();
  return ceilDiv(op.bindDims().apply(definition.getReadsPerElement()),
                 op->getNumOperands());
}

/// All may meet in one place.
static Expr countTerms(graph::AccumulateOp op) {
  return graph::getShape(op.getValues().getType())[1] + 1;
}

/// The others work along lines, in the form `[outer, reduced, inner]`.
template <typename LineOp>
static Expr countTerms(LineOp op) {
  return op.getCanonicalForm().operands.front().shape[1];
}

namespace {
template <typename Op>
struct Model : ToTaskOpInterface::ExternalModel<Model<Op>, Op> {
  LogicalResult buildAnchor(Operation *op, ImplicitLocOpBuilder &builder,
                            ValueRange sources, Value destination) const {
    AnchorBuilder{builder, sources, destination}.build(cast<Op>(op));
    return success();
  }
  Expr getSumLength(Operation *op) const { return countTerms(cast<Op>(op)); }
};
} // namespace

template <typename... Ops>
static void attachModels(MLIRContext *context) {
  (Ops::template attachInterface<Model<Ops>>(*context), ...);
}

void hidet::registerAnchorModels(DialectRegistry &registry) {
  registry.addExtension(
      +[](MLIRContext *context, graph::GraphDialect *, task::TaskDialect *) {
        attachModels<graph::GroupNormOp>(context);
        attachModels<graph::MatmulOp, graph::AttentionOp, graph::ReduceOp,
                     graph::SoftmaxOp, graph::LogSoftmaxOp, graph::LayerNormOp,
                     graph::RmsNormOp, graph::CumsumOp, task::ApplyOp>(context);
        attachModels<graph::AccumulateOp, graph::CumulateOp, graph::SortOp>(
            context);
        attachModels<graph::GroupedMatmulOp>(context);
      });
}

LogicalResult hidet::buildAnchor(ImplicitLocOpBuilder &builder,
                                 graph::AnchorOpInterface anchor,
                                 ValueRange sources, Value destination) {
  auto convertible = dyn_cast<ToTaskOpInterface>(*anchor);
  if (!convertible)
    return anchor.emitOpError("is an anchor without ToTaskOpInterface, so "
                              "nothing says what it becomes in a task");
  ImplicitLocOpBuilder located(anchor.getLoc(), builder);
  if (failed(convertible.buildAnchor(located, sources, destination)))
    return failure();
  task::AnchorOpInterface built =
      cast<task::TaskOp>(builder.getBlock()->getParentOp()).getAnchor();
  if (!built || built.getDestination() != destination)
    return anchor.emitOpError(
        "has a buildAnchor that built no anchor for its destination");
  return success();
}
