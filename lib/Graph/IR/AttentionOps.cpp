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
                                 bool isCausal, bool isPaged,
                                 EmitErrorFn emitError) {
  if (cache.size() != kNumCacheParts || cache[kCachedKeys].shape.size() != 4)
    return emitError() << "needs a cache of keys and values of rank 4, "
                       << (isPaged ? "a table and pages"
                                   : "lengths and a selection");
  if (dims.keys != dims.queries && (isCausal || !isPaged))
    return emitError() << "adds " << dims.keys.str() << " keys to its cache; "
                       << "it must add one for each of its "
                       << dims.queries.str() << " queries";
  Expr slots = cache[kCachedKeys].shape[0];
  Expr capacity = cache[kCachedKeys].shape[2];
  Type i32 = IntegerType::get(element.getContext(), 32);
  std::pair<StringRef, AttentionOperand> expected[] = {
      {"cached keys", {{slots, dims.groups, capacity, dims.depth}, element}},
      {"cached values", {{slots, dims.groups, capacity, dims.width}, element}},
      {"lengths", {{slots}, i32}},
      {"selection", {{dims.batch}, i32}}};
  if (isPaged) {
    if (dims.batch != 1)
      return emitError() << "is paged, so its batch must be 1, not "
                         << dims.batch.str();
    if (int64_t page = capacity.getConstant().value_or(0);
        page < 1 || page > kMaxPosition)
      return emitError() << "has pages of " << capacity.str()
                         << " rows; that must be a constant from 1 to "
                         << kMaxPosition;
    auto getLength = [&](CachePart part) {
      return cache[part].shape.empty() ? 1 : cache[part].shape.front();
    };
    expected[kCacheTable] = {
        "table", {{getLength(kCacheTable), int64_t(kNumTableColumns)}, i32}};
    expected[kCachePages] = {"pages", {{getLength(kCachePages)}, i32}};
  }
  for (auto [found, part] : llvm::zip_equal(cache, expected))
    if (failed(verifyOperand(part.first, found, part.second, emitError)))
      return failure();
  return success();
}

/// The last dim of the masks of a paged cache.
static Expr countDistances(ArrayRef<AttentionOperand> masks) {
  for (const AttentionOperand &mask : masks)
    if (!mask.shape.empty() && mask.shape.back() != 1)
      return mask.shape.back();
  return 1;
}

LogicalResult graph::verifyAttention(ArrayRef<AttentionOperand> operands,
                                     size_t numMasks, double scale,
                                     bool isCausal, bool isPaged,
                                     EmitErrorFn emitError) {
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
  if (ArrayRef cache = operands.drop_front(3 + numMasks);
      isPaged || !cache.empty()) {
    if (failed(verifyCache(cache, dims, element, isCausal, isPaged, emitError)))
      return failure();
    dims.keys = !isPaged   ? cache[kCachedKeys].shape[2]
                : isCausal ? countDistances(masks)
                           : 1;
  }
  for (const AttentionOperand &mask : masks)
    if (failed(verifyMask(mask, dims.getScoreShape(), emitError)))
      return failure();
  return success();
}

static LogicalResult verifyWindow(Operation *op) {
  Attribute window = op->getAttr(kWindowAttrName);
  if (!window)
    return success();
  auto number = dyn_cast<IntegerAttr>(window);
  if (!number || !number.getType().isSignlessInteger(64) ||
      number.getInt() < 1 || number.getInt() > kMaxPosition)
    return op->emitOpError("has `window` = ")
           << window << "; it must be an i64 from 1 to " << kMaxPosition;
  if (!isPaged(op) || !op->hasAttr("causal"))
    return op->emitOpError("has a `window`, so it must be paged and causal");
  return success();
}

LogicalResult graph::verifyMaskRoles(Operation *op, ArrayRef<Type> elements,
                                     bool hasFill) {
  if (failed(verifyFlags(op, kAttentionFlags, {kWindowAttrName})) ||
      failed(verifyWindow(op)))
    return failure();
  if (op->hasAttr(kSinksAttrName)) {
    if (elements.empty() || !elements.back().isFloat())
      return op->emitOpError(
          "has `sinks`, so the last operand after `mask` must be of floats");
    elements = elements.drop_back();
  }
  if (op->getNumRegions() > 1)
    return op->emitOpError("has ")
           << op->getNumRegions() << " regions; it may have one";
  for (Region &region : op->getRegions()) {
    size_t count = region.getNumArguments();
    if (count < 1 || count > elements.size() + 1)
      return op->emitOpError("has a region with ")
             << count << " arguments; it may have from 1 to "
             << elements.size() + 1;
    elements = elements.drop_front(count - 1);
  }
  size_t count = elements.size();
  if (count > 1 &&
      (count > 2 || !elements[0].isFloat() || !elements[1].isInteger(1)))
    return op->emitOpError("has ")
           << count
           << " masks; it may have one, or one of floats and then one of i1";
  if (hasFill && count == 2)
    return op->emitOpError(
        "has a `fill`, but its mask of floats stands for that");
  if (hasFill && (count == 0 || !elements[0].isInteger(1)))
    return op->emitOpError("has a `fill`, but no mask of i1");
  return success();
}

LogicalResult graph::verifyChange(Operation *op, Block &change,
                                  ArrayRef<Type> arguments) {
  if (!llvm::equal(change.getArgumentTypes(), arguments))
    return op->emitOpError("has a region that takes (")
           << TypeRange(change.getArgumentTypes()) << "); it must take ("
           << arguments << ")";
  if (!llvm::equal(change.back().getOperandTypes(), arguments.take_front()))
    return op->emitOpError("has a region that must yield one ")
           << arguments.front();
  return success();
}

Type AttentionOp::inferType(Adaptor op, EmitErrorFn emitError) {
  auto operands = llvm::map_to_vector(op.getOperands(), [](Value tensor) {
    return AttentionOperand{shapeOf(tensor), getElementTypeOrSelf(tensor)};
  });
  bool isPaged =
      op.getAttributes() && op.getAttributes().contains(kPagedAttrName);
  if (failed(verifyAttention(operands, op.getMasks().size(),
                             op.getScale().convertToDouble(), op.getCausal(),
                             isPaged, emitError)))
    return {};
  return getTensorType(
      AttentionDims(operands[0].shape, operands[2].shape).getResultShape(),
      operands[0].element);
}

LogicalResult AttentionOp::verify() {
  auto elements = llvm::map_to_vector(
      getMasks(), [](Value mask) { return getElementTypeOrSelf(mask); });
  if (failed(verifyMaskRoles(*this, elements, getFill().has_value())))
    return failure();
  if (Value sinks = MaskRoles(*this).sinks;
      sinks && !shapeOf(sinks).empty() && shapeOf(sinks).back() != 1)
    return emitOpError("has sinks of the type ")
           << sinks.getType() << "; their last dim must be 1";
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

LogicalResult AttentionOp::verifyRegions() {
  MaskRoles roles(*this);
  if (!roles.change)
    return success();
  for (Operation &op : *roles.change) {
    bool isScalar = llvm::all_of(op.getResults(), [](Value result) {
      return isa<RankedTensorType>(result.getType()) && shapeOf(result).empty();
    });
    if (!isa<YieldOp>(op) &&
        (!isScalar || !(isa<ConstantOp>(op) || op.hasTrait<Pointwise>())))
      return op.emitOpError("cannot change scores, as only elementwise ops and "
                            "constants of rank 0 can");
  }
  SmallVector<Type> arguments = {
      getTensorType({}, getScoreType(getElementTypeOrSelf(getQuery())))};
  for (Value input : roles.inputs)
    arguments.push_back(getTensorType({}, getElementTypeOrSelf(input)));
  return verifyChange(*this, *roles.change, arguments);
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
    Exprs scores = getAttentionDims(*this, [](Value tensor) {
                     return shapeOf(tensor);
                   }).getScoreShape();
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
