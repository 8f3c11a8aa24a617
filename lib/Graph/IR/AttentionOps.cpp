//===- AttentionOps.cpp - Attention ---------------------------------------===//

#include "HidetDialect/Graph/IR/AttentionOps.h"

#include "Graph/IR/AttentionShapes.h"
#include "Graph/IR/AttrTable.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static LogicalResult verifyOperand(StringRef name,
                                   const AttentionOperand &found,
                                   const AttentionOperand &expected,
                                   EmitErrorFn emitError) {
  if (found.shape == expected.shape && found.element == expected.element)
    return success();
  return emitError() << "operand `" << name << "` has the type "
                     << getTensorType(found.shape, found.element)
                     << "; it must be "
                     << getTensorType(expected.shape, expected.element);
}

static LogicalResult verifyMask(const AttentionOperand &mask,
                                ArrayRef<Expr> scores, EmitErrorFn emitError) {
  if (!mask.element.isFloat() && !mask.element.isInteger(1))
    return emitError() << "operand `mask` has the element type " << mask.element
                       << "; it must be a float or i1";
  bool fits = mask.shape.size() <= scores.size();
  for (auto [dim, full] :
       llvm::zip(llvm::reverse(mask.shape), llvm::reverse(scores)))
    fits &= dim == 1 || dim == full;
  if (!fits)
    return emitError() << "operand `mask` has the type "
                       << getTensorType(mask.shape, mask.element)
                       << "; it must broadcast to "
                       << getTensorType(scores, mask.element);
  return success();
}

static LogicalResult verifyCache(ArrayRef<AttentionOperand> cache,
                                 const AttentionDims &dims, Type element,
                                 EmitErrorFn emitError) {
  if (cache.size() != kNumCacheParts || cache[kCachedKeys].shape.size() != 4)
    return emitError() << "needs a cache of keys and values of rank 4, lengths "
                          "and a selection";
  if (dims.keys != dims.queries)
    return emitError() << "adds " << dims.keys.str() << " keys to its cache; "
                       << "it must add one for each of its "
                       << dims.queries.str() << " queries";
  Expr slots = cache[kCachedKeys].shape[0];
  Expr capacity = cache[kCachedKeys].shape[2];
  Type i32 = IntegerType::get(element.getContext(), 32);
  const std::pair<StringRef, AttentionOperand> expected[] = {
      {"cached keys", {{slots, dims.groups, capacity, dims.depth}, element}},
      {"cached values", {{slots, dims.groups, capacity, dims.width}, element}},
      {"lengths", {{slots}, i32}},
      {"selection", {{dims.batch}, i32}}};
  for (auto [found, part] : llvm::zip_equal(cache, expected))
    if (failed(verifyOperand(part.first, found, part.second, emitError)))
      return failure();
  return success();
}

LogicalResult graph::verifyAttention(ArrayRef<AttentionOperand> operands,
                                     size_t numMasks, double scale,
                                     bool hasFill, EmitErrorFn emitError) {
  const AttentionOperand &query = operands[0], &key = operands[1],
                         &value = operands[2];
  ArrayRef<AttentionOperand> masks = operands.slice(3, numMasks);
  for (auto [name, operand] : {std::pair("query", &query), {"value", &value}})
    if (operand->shape.size() != 4)
      return emitError() << "operand `" << name << "` has rank "
                         << operand->shape.size() << "; it must have rank 4";
  Type element = query.element;
  if (!element.isFloat())
    return emitError() << "operand `query` has the unsupported element type "
                       << element << "; it must be a float";
  if (!std::isfinite(scale))
    return emitError() << "has a `scale` that is not finite";
  if (numMasks > 1 && (numMasks > 2 || !masks[0].element.isFloat() ||
                       !masks[1].element.isInteger(1)))
    return emitError()
           << "has " << numMasks
           << " masks; it may have one, or one of floats and then one of i1";
  if (hasFill && numMasks == 2)
    return emitError()
           << "has a `fill`, but its mask of floats stands for that";
  if (hasFill && (masks.empty() || !masks[0].element.isInteger(1)))
    return emitError() << "has a `fill`, but no mask of i1";

  AttentionDims dims(query.shape, value.shape);
  if (dims.getHeadsPerGroup() * dims.groups != dims.heads)
    return emitError() << "has " << dims.heads.str() << " heads, which its "
                       << dims.groups.str() << " groups do not divide";
  auto withLast = [&](const Expr &last) {
    return AttentionOperand{{dims.batch, dims.groups, dims.keys, last},
                            element};
  };
  if (failed(verifyOperand("value", value, withLast(dims.width), emitError)) ||
      failed(verifyOperand("key", key, withLast(dims.depth), emitError)))
    return failure();
  if (ArrayRef cache = operands.drop_front(3 + numMasks); !cache.empty()) {
    if (failed(verifyCache(cache, dims, element, emitError)))
      return failure();
    dims.keys = cache[kCachedKeys].shape[2];
  }
  for (const AttentionOperand &mask : masks)
    if (failed(verifyMask(mask, dims.getScoreShape(), emitError)))
      return failure();
  return success();
}

Type AttentionOp::inferType(Adaptor op, EmitErrorFn emitError) {
  auto operands = llvm::map_to_vector(op.getOperands(), [](Value tensor) {
    return AttentionOperand{shapeOf(tensor), getElementTypeOrSelf(tensor)};
  });
  if (failed(verifyAttention(operands, op.getMasks().size(),
                             op.getScale().convertToDouble(),
                             op.getFill().has_value(), emitError)))
    return {};
  return getTensorType(
      AttentionDims(operands[0].shape, operands[2].shape).getResultShape(),
      operands[0].element);
}

LogicalResult AttentionOp::verify() {
  if (failed(verifyFlags(*this, {kAdditiveAttrName, kGuardedAttrName})))
    return failure();
  for (Value cached : getCache().take_front(kCacheLengths))
    if (!isa<StateType>(cached.getType()) &&
        (!isa<BlockArgument>(cached) || !cached.hasOneUse()))
      return emitOpError("writes its cached keys and values in place, so they "
                         "must be states, or arguments that nothing else uses");
  if (!getCache().empty() &&
      getCache()[kCachedKeys] == getCache()[kCachedValues])
    return emitOpError("caches its keys and its values in one state");
  return success();
}

void AttentionOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (auto [part, cached] : llvm::enumerate(getCacheMutable())) {
    if (part >= kCacheLengths)
      break;
    effects.emplace_back(MemoryEffects::Read::get(), &cached);
    effects.emplace_back(MemoryEffects::Write::get(), &cached);
  }
}

/// The tensors are as they are, except that the masks are broadcast.
CanonicalForm AttentionOp::getCanonicalForm() {
  auto getWhole = [](Value tensor) {
    return View{shapeOf(tensor), getIdentityIndex(shapeOf(tensor))};
  };
  CanonicalForm form{llvm::map_to_vector<2>(getOperands(), getWhole),
                     getWhole(getResult())};
  for (auto [position, mask] : llvm::enumerate(getMasks())) {
    Value values = getCache().empty() ? getValue() : getCache()[kCachedValues];
    Exprs scores =
        AttentionDims(shapeOf(getQuery()), shapeOf(values)).getScoreShape();
    form.operands[3 + position] = {
        scores, broadcastIndex(shapeOf(mask), getIdentityIndex(scores))};
  }
  return form;
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/AttentionOps.cpp.inc"

void graph::registerAttentionOps(Dialect &dialect) {
  addOpsTo<AttentionOp>(dialect);
}
