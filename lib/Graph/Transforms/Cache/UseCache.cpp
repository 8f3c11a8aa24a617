//===- UseCache.cpp - From past and present to a cache --------------------===//

#include "Graph/IR/AttentionShapes.h"
#include "Graph/Transforms/Attention/Diagonal.h"
#include "Graph/Transforms/Cache/Decoder.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/IR/TypeUtilities.h"

namespace hidet::graph {
#define GEN_PASS_DEF_USECACHE
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
class CacheBuilder {
public:
  explicit CacheBuilder(func::FuncOp entry)
      : entry(entry), body(entry.front()), oldInputs(body.getNumArguments()),
        b(ImplicitLocOpBuilder::atBlockBegin(entry.getLoc(), &body)) {}

  LogicalResult run();

private:
  LogicalResult findDims(AttentionOp attention);
  Value addInput(const Twine &name, ArrayRef<Expr> shape, Type element);
  LogicalResult useCache(AttentionOp attention, size_t layer);
  LogicalResult replaceInputs();
  LogicalResult replaceOutputs();

  func::FuncOp entry;
  Block &body;
  unsigned oldInputs;
  ImplicitLocOpBuilder b;
  DecoderDims dims;
  Expr slots = Expr::symbol("slots");
  Value tokens, selection, lengths;
  DenseSet<Value> presents;
};
} // namespace

static bool isSymbol(const Expr &expr) {
  return expr.getAtom() && expr.getAtom()->kind == Expr::Kind::Symbol;
}

LogicalResult CacheBuilder::findDims(AttentionOp attention) {
  Exprs shape = shapeOf(attention.getQuery());
  dims = {shape[0], shape[2], shapeOf(attention.getKey())[2] - shape[2],
          Expr::symbol("capacity")};
  Exprs all{dims.batch, dims.seq, dims.past, dims.capacity, slots};
  if ((dims.batch == 1 || isSymbol(dims.batch)) &&
      (dims.seq == 1 || isSymbol(dims.seq)) && isSymbol(dims.past) &&
      llvm::all_of(all, [&](const Expr &dim) {
        return dim == 1 || llvm::count(all, dim) == 1;
      }))
    return success();
  return refuseCache(attention)
         << "has the batch, the new and the past length "
         << formatShape(ArrayRef(all).take_front(3))
         << "; export the model with its past keys and values as inputs, and "
            "with three symbols for these, other than `slots` and `capacity`";
}

Value CacheBuilder::addInput(const Twine &name, ArrayRef<Expr> shape,
                             Type element) {
  NamedAttribute attribute(GraphDialect::kNameAttrName, b.getStringAttr(name));
  (void)entry.insertArgument(body.getNumArguments(),
                             getTensorType(shape, element),
                             b.getDictionaryAttr(attribute), entry.getLoc());
  return body.getArguments().back();
}

/// Whether `mask` provably hides from each query all the keys up to its own.
static bool hidesEarlierKeys(AttentionOp op, Value mask) {
  AttentionDims dims(shapeOf(op.getQuery()), shapeOf(op.getValue()));
  std::optional<Sides> sides = findSides(mask, dims.getScoreShape());
  if (!sides)
    return false;
  auto bias = dyn_cast<FloatAttr>(sides->seen);
  return bias ? bias.getValueAsDouble() < 0
              : !cast<BoolAttr>(sides->seen).getValue();
}

LogicalResult CacheBuilder::useCache(AttentionOp attention, size_t layer) {
  MaskRoles roles(attention);
  if (!attention.getCausal() && roles.all.empty() && dims.seq != 1)
    return refuseCache(attention) << "lets a token see later ones";
  if (llvm::any_of(roles.masks, [&](Value mask) {
        return hidesEarlierKeys(attention, mask);
      }))
    return refuseCache(attention)
           << "hides every key if the padding mask is all ones; that mask must "
              "have 1 for a token and 0 for padding";
  SmallVector<Value> cache;
  for (auto [name, operand] : {std::pair("keys", &attention.getKeyMutable()),
                               {"values", &attention.getValueMutable()}}) {
    ConcatOp present = matchPresent(operand->get());
    if (!present || !presents.insert(present).second)
      return refuseCache(attention) << "has " << name
                                    << " that are not an input of their own "
                                       "with the new ones appended";
    Exprs shape = shapeOf(present->getOperand(0));
    if (shape[0] != dims.batch || shape[2] != dims.past ||
        shapeOf(present->getOperand(1))[2] != dims.seq)
      return refuseCache(present) << "has other lengths than the first layer";
    Value cached = addInput("cache." + Twine(name) + "." + Twine(layer),
                            {slots, shape[1], dims.capacity, shape[3]},
                            getElementTypeOrSelf(present.getResult()));
    cached.setType(StateType::get(cast<RankedTensorType>(cached.getType())));
    entry.setArgAttr(body.getNumArguments() - 1, GraphDialect::kManagedAttrName,
                     b.getUnitAttr());
    cache.push_back(cached);
    operand->set(present->getOperand(1));
  }
  cache.append({lengths, selection});
  attention.getCacheMutable().assign(cache);
  return success();
}

LogicalResult CacheBuilder::replaceOutputs() {
  Operation *end = body.getTerminator();
  auto others = llvm::filter_to_vector(end->getOperands(), [&](Value output) {
    return !presents.contains(output);
  });
  Exprs shape = others.size() == 1 ? shapeOf(others[0]) : Exprs();
  if (shape.size() < 2 || shape.front() != dims.batch ||
      !shape.back().getConstant() || !getElementTypeOrSelf(others[0]).isFloat())
    return refuseCache(end)
           << "must give, beside keys and values, only the logits";
  Exprs last{dims.batch, shape.back()};
  b.setInsertionPoint(end);
  b.setLoc(others[0].getLoc());
  if (product(shape) == product(last))
    end->setOperands(buildReshape(b, others[0], last));
  else if (shape == Exprs{dims.batch, dims.seq, shape.back()})
    end->setOperands(takeLastPosition(b, dims, others[0]));
  else
    return refuseCache(end)
           << "gives logits of the shape " << formatShape(shape);
  eraseUnused(body);
  return success();
}

LogicalResult CacheBuilder::replaceInputs() {
  b.setLoc(entry.getLoc());
  bool hasTokens = false;
  for (BlockArgument input : body.getArguments().take_front(oldInputs)) {
    if (input.use_empty())
      continue;
    auto name = entry.getArgAttrOfType<StringAttr>(input.getArgNumber(),
                                                   GraphDialect::kNameAttrName);
    bool isPerToken = getElementTypeOrSelf(input).isInteger() &&
                      shapeOf(input) == shapeOf(tokens);
    b.setInsertionPointToStart(&body);
    if (isPerToken && name && name == "position_ids") {
      Type element = getElementTypeOrSelf(input);
      Value first = EvaluateOp::create(b, getTensorType({}, element),
                                       b.getAttr<ExprsAttr>(Exprs{dims.past}));
      input.replaceAllUsesWith(
          AddOp::create(b, IotaOp::create(b, input.getType(), 1), first));
    } else if (isPerToken && !std::exchange(hasTokens, true)) {
      input.replaceAllUsesWith(b.createOrFold<CastOp>(input.getType(), tokens));
    } else {
      Operation *user = *input.user_begin();
      if (user->getNumResults() == 1 && presents.contains(user->getResult(0)))
        return refuseCache(*user->user_begin())
               << "reads past keys or values outside of attention";
      return refuseCache(user)
             << "reads input " << input.getArgNumber()
             << (name ? " '" + name.str() + "'" : "")
             << ", which is none of the tokens, `position_ids`, a padding mask "
                "and the past of an attention";
    }
  }
  eraseUnused(body);
  if (!hasTokens)
    return refuseCache(entry)
           << "has no input of tokens, " << formatShape(shapeOf(tokens));
  return success();
}

LogicalResult CacheBuilder::run() {
  auto attentions = llvm::to_vector(body.getOps<AttentionOp>());
  if (llvm::any_of(attentions,
                   [](AttentionOp op) { return !op.getCache().empty(); }))
    return success();
  if (attentions.empty()) {
    auto softmaxes = body.getOps<SoftmaxOp>();
    return softmaxes.empty() ? refuseCache(entry) << "has no attention"
                             : refuseCache(*softmaxes.begin())
                                   << "is not recognized as attention";
  }
  if (failed(findDims(attentions.front())))
    return failure();
  tokens = addInput("tokens", {dims.batch, dims.seq}, b.getI64Type());
  selection = addInput("cache.selection", dims.batch, b.getI32Type());
  lengths = addInput("cache.lengths", slots, b.getI32Type());
  for (auto [layer, attention] : llvm::enumerate(attentions))
    if (failed(useCache(attention, layer)))
      return failure();
  if (failed(replaceOutputs()) || failed(replaceInputs()))
    return failure();

  b.setInsertionPointToStart(&body);
  Value own =
      CastOp::create(b, getTensorType(dims.batch, b.getI64Type()),
                     GatherOp::create(b, lengths, selection, uint64_t(0)));
  if (failed(replacePastLength(body, dims, own)))
    return failure();
  eraseUnused(body);
  BitVector old(body.getNumArguments());
  (void)entry.eraseArguments(old.set(0, oldInputs));
  entry.removeResAttrsAttr();
  entry.setType(b.getFunctionType(body.getArgumentTypes(),
                                  body.getTerminator()->getOperandTypes()));
  return success();
}

namespace {
struct UseCachePass : graph::impl::UseCacheBase<UseCachePass> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findEntry(getOperation());
    if (failed(entry) || failed(CacheBuilder(*entry).run()))
      signalPassFailure();
  }
};
} // namespace
