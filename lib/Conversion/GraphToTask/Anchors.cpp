//===- Anchors.cpp - The task's anchor for a graph's ----------------------===//

#include "Conversion/GraphToTask/Anchors.h"

#include "Conversion/GraphToTask/Templates.h"
#include "Graph/IR/AttentionShapes.h"
#include "Graph/IR/F16Sums.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/ReductionOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace hidet;
using task::NormKind;

namespace {
struct AnchorBuilder {
  ImplicitLocOpBuilder b;
  ValueRange sources;
  Value destination;

  void build(graph::MatmulOp op) {
    graph::setF16Sums(task::MatmulOp::create(b, sources[0], sources[1],
                                             destination, op.getMma()),
                      graph::hasF16Sums(op));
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
      ArrayRef<Expr> shape =
          cast<task::BufferType>(cache.front().getType()).getShape();
      Expr queries = cast<task::BufferType>(sources[0].getType()).getShape()[2];
      for (const Expr &slack : {shape[0] - 1, shape[2] - queries})
        if (!slack.isNonNegative())
          task::RequireOp::create(b, slack, task::Relation::AtLeast, 0);
    }
    auto anchor = task::AttentionOp::create(
        b, sources[0], sources[1], sources[2],
        sources.slice(3, op.getMasks().size()), cache, destination,
        op.getScale(), op.getCausal(), op.getFillAttr(),
        op.getMma().value_or(graph::MmaMode::Mma));
    for (StringRef name : {graph::kAdditiveAttrName, graph::kGuardedAttrName})
      if (op->hasAttr(name))
        anchor->setAttr(name, b.getUnitAttr());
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
  void build(graph::RmsNormOp op) {
    normalize(NormKind::RmsNorm, op.getEpsilon());
  }

  void build(graph::CumsumOp op) {
    task::ScanOp::create(b, sources[0], destination, op.getExclusive());
  }

  void build(task::ApplyOp op) {
    instantiateTemplate(b, op, sources, destination);
  }
};
} // namespace

LogicalResult hidet::buildAnchor(ImplicitLocOpBuilder &builder,
                                 graph::AnchorOpInterface anchor,
                                 ValueRange sources, Value destination) {
  AnchorBuilder anchors{{anchor.getLoc(), builder}, sources, destination};
  return TypeSwitch<Operation *, LogicalResult>(anchor)
      .Case<graph::MatmulOp, graph::AttentionOp, graph::ReduceOp,
            graph::SoftmaxOp, graph::LogSoftmaxOp, graph::LayerNormOp,
            graph::RmsNormOp, graph::CumsumOp, task::ApplyOp>([&](auto op) {
        anchors.build(op);
        return success();
      })
      .Default([](Operation *op) {
        return op->emitOpError("is an unsupported anchor");
      });
}
