//===- Refine.cpp - Attention that came as one op -------------------------===//

#include "Graph/Transforms/Attention/Refine.h"

#include "Graph/IR/AttentionShapes.h"
#include "Graph/Transforms/Attention/Masks.h"

#include <numeric>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static void findGroups(GraphRewriter &b, AttentionOp op) {
  int64_t sharing =
      std::gcd(guessSharing(op.getKey()), guessSharing(op.getValue()));
  if (sharing == 1)
    return;
  auto find = [&](Value operand) {
    return findSource(b, operand, getElementTypeOrSelf(operand), sharing,
                      /*takesScale=*/false);
  };
  std::optional<Source> key = find(op.getKey()), value = find(op.getValue());
  if (!key || !value)
    return;
  op.getKeyMutable().set(key->tensor);
  op.getValueMutable().set(value->tensor);
}

static void simplifyMask(GraphRewriter &b, AttentionOp op) {
  MaskRoles roles(op);
  if (roles.masks.size() != 1 || op.getCausal() ||
      op->hasAttr(kAdditiveAttrName))
    return;
  Value mask = roles.masks.front();
  Type element = getElementTypeOrSelf(mask);
  Exprs scores = AttentionDims(shapeOf(op.getQuery()), shapeOf(op.getValue()))
                     .getScoreShape();
  MaskStep step{mask,
                BroadcastOp::create(b, getTensorType(scores, element), mask)};
  step.type = cast<FloatType>(
      element.isFloat() ? element
                        : getScoreType(getElementTypeOrSelf(op.getQuery())));
  if (!element.isFloat())
    step.fill = op.getFill() ? op.getFill()->convertToDouble()
                             : -std::numeric_limits<double>::infinity();

  Masks masks = combineMasks(b, Heads(b, scores), step);
  if (!masks.isCausal && !masks.isAdditive && !masks.tensors.empty())
    return;
  SmallVector<Value> operands(roles.inputs);
  operands.append(masks.tensors);
  if (roles.sinks)
    operands.push_back(roles.sinks);
  op.getMasksMutable().assign(operands);
  op.setCausal(masks.isCausal);
  op.setFillAttr(masks.fill);
  if (masks.isAdditive)
    op->setAttr(kAdditiveAttrName, b.getUnitAttr());
}

void graph::refineAttention(GraphRewriter &b, AttentionOp op) {
  if (!op.getCache().empty())
    return;
  findGroups(b, op);
  simplifyMask(b, op);
}
