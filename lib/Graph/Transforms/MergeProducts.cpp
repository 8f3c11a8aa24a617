//===- MergeProducts.cpp - One product for Q, K and V ---------------------===//
//
// Products of one input with several weights become one product with the
// weights side by side, and slices of its result. No epilogue can follow a
// slice, so each product's bias and scale move in front of it:
//
//   (x wq + bq) * k,  x wk,  x wv + bv
//
// are slices of `(x [wq wk wv] + [bq -0 bv]) * [k 1 1]`, which rounds alike.
// Of wide products, the cast that follows the bias moves with it.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

namespace hidet::graph {
#define GEN_PASS_DEF_MERGEPRODUCTS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Each part starts at a multiple of this many columns, or in 16 bits it could
/// be read neither in vectors nor by TMA.
constexpr int64_t kAlignment = 8;
/// Joining the weights takes code for each part.
constexpr size_t kMaxParts = 8;
/// Enough for a rotary embedding between its views and casts.
constexpr int kMaxPrologueDepth = 14;

namespace {
/// An op that follows a product, and the weight that it applies.
struct Follower {
  Operation *op = nullptr;
  Value input, weight;
};

struct Part {
  MatmulOp product;
  Follower bias, scale;
  /// Of a wide product.
  CastOp rounding;

  bool isRoundedLate() const { return rounding != nullptr; }
  Expr getWidth() const { return shapeOf(product->getResult(0)).back(); }
};
} // namespace

/// The `OpT` that applies a weight to `value`, or to a view of it, if nothing
/// else uses them.
template <typename OpT>
static Follower findFollower(const GraphRewriter &b, Value value,
                             bool keepsChannels) {
  Expr width = shapeOf(value).back();
  while (value.hasOneUse() && onlyReorders(*value.user_begin())) {
    Operation *view = *value.user_begin();
    value = view->getResult(0);
    if (keepsChannels && (!isa<ReshapeOp>(view) || shapeOf(value).empty() ||
                          shapeOf(value).back() != width))
      return {};
  }
  if (!value.hasOneUse() || !isa<OpT>(*value.user_begin()))
    return {};
  Operation *op = *value.user_begin();
  for (auto [input, weight] : getBothOrders(op))
    if (input == value && b.isWeight(weight) && isPerChannel(weight, value) &&
        (keepsChannels || product(shapeOf(weight)) == 1))
      return {op, input, weight};
  return {};
}

/// Whether the users of `value` take a slice as well as a tensor of its own.
static bool isReadThroughViews(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return isa<ReshapeOp, TransposeOp, SliceOp, BroadcastOp>(user)
               ? isReadThroughViews(user->getResult(0))
               : isa<AnchorOpInterface, ConcatOp>(user);
  });
}

/// Whether `value` goes only into elementwise work that ends in one of `Ops`,
/// whose prologue it may become.
template <typename... Ops>
static bool leadsOnlyTo(Value value, int depth = 0) {
  return depth < kMaxPrologueDepth &&
         llvm::all_of(
             value.getUsers(),
             [&](Operation *user) {
               if (user->hasTrait<Pointwise>() ||
                   isa<ReshapeOp, TransposeOp, SliceOp, ConcatOp>(user))
                 return leadsOnlyTo<Ops...>(user->getResult(0), depth + 1);
               return isa<Ops...>(user);
             });
}

/// Completes `part`, and says whether it gains from being one. In a graph that
/// `decodes`, a kernel less is worth more than an epilogue.
static Decision examine(const GraphRewriter &b, Part &part, bool decodes) {
  Value last = part.product;
  part.bias = findFollower<AddOp>(b, last, /*keepsChannels=*/true);
  last = part.bias.op ? part.bias.op->getResult(0) : last;
  if (isWide(part.product)) {
    part.rounding =
        last.hasOneUse() ? dyn_cast<CastOp>(*last.user_begin()) : nullptr;
    if (!part.rounding || shapeOf(last) != shapeOf(part.product) ||
        (part.bias.op && part.bias.input != part.product) ||
        getElementTypeOrSelf(part.rounding.getResult()) !=
            getElementTypeOrSelf(part.product.getA()))
      return Decision::no("more than a bias comes before its rounding");
    last = part.rounding;
  }
  part.scale = findFollower<MulOp>(b, last, /*keepsChannels=*/false);
  last = part.scale.op ? part.scale.op->getResult(0) : last;

  if (last.use_empty())
    return Decision::no("nothing uses it");
  if (isShared(part.product.getB()))
    return Decision::no("its weights have other users");
  if (!part.getWidth().isMultipleOf(kAlignment))
    return Decision::no("its width would misalign the others");
  if (!isReadThroughViews(last) && !leadsOnlyTo<AttentionOp>(last) &&
      !(decodes && leadsOnlyTo<MatmulOp, RmsNormOp, LayerNormOp>(last)))
    return Decision::no("what follows would need a kernel of its own");
  return Decision::yes();
}

static bool hasWeights(const GraphRewriter &b, MatmulOp op) {
  return b.isWeight(op.getB()) && !b.isWeight(op.getA()) &&
         shapeOf(op.getB()).size() == 2 &&
         getElementTypeOrSelf(op.getB()).isFloat();
}

/// Applies to `merged` what the `follower` of each part applied to its own.
template <typename OpT>
static Value mergeFollowers(GraphRewriter &b, Value merged,
                            ArrayRef<Part> parts, Follower Part::*follower,
                            double neutral) {
  if (llvm::none_of(parts, [&](const Part &p) { return (p.*follower).op; }))
    return merged;
  Type element = getElementTypeOrSelf(merged);
  SmallVector<Value> rows;
  for (const Part &part : parts) {
    Value weight = (part.*follower).weight;
    weight = weight ? weight : b.scalar(neutral, element);
    rows.push_back(b.createOrFold<BroadcastOp>(
        getTensorType(part.getWidth(), element),
        b.reshape(weight, product(shapeOf(weight)))));
  }
  return OpT::create(b, merged, ConcatOp::create(b, rows, uint64_t(0)));
}

static void merge(GraphRewriter &b, ArrayRef<Part> parts) {
  MatmulOp first = parts.front().product;
  b.moveTo(first);
  auto weights = llvm::map_to_vector(
      parts, [](Part part) -> Value { return part.product.getB(); });
  Value joined =
      ConcatOp::create(b, weights, uint64_t(first.getTransposeB() ? 0 : 1));
  bool isAnyWide = llvm::any_of(parts, std::mem_fn(&Part::isRoundedLate));
  Value merged =
      MatmulOp::create(b, first.getA(), joined, first.getTransposeA(),
                       first.getTransposeB(), first.getMmaAttr(), isAnyWide);
  merged = mergeFollowers<AddOp>(b, merged, parts, &Part::bias, -0.0);
  merged = b.createOrFold<CastOp>(
      getTensorType(shapeOf(merged), getElementTypeOrSelf(joined)), merged);
  merged = mergeFollowers<MulOp>(b, merged, parts, &Part::scale, 1);

  Exprs starts(shapeOf(merged).size());
  for (Part part : parts) {
    b.decide(part.product, "merged with its siblings");
    for (const Follower &follower : {part.scale, part.bias})
      if (follower.op)
        b.replace(follower.op, follower.input);
    Exprs sizes = shapeOf(part.product);
    b.moveTo(part.product);
    b.replace(part.rounding ? part.rounding.getOperation() : part.product,
              SliceOp::create(b, merged, b.getAttr<ExprsAttr>(starts),
                              b.getAttr<ExprsAttr>(sizes), nullptr));
    starts.back() = starts.back() + sizes.back();
  }
}

namespace {
struct MergeProductsPass : graph::impl::MergeProductsBase<MergeProductsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

void MergeProductsPass::runOnOperation() {
  if (!getOperation().getBody().hasOneBlock())
    return;
  GraphRewriter b(getOperation(), remarks);
  llvm::MapVector<std::pair<Value, Attribute>, SmallVector<MatmulOp>> siblings;
  for (MatmulOp op : getOperation().getOps<MatmulOp>()) {
    NamedAttrList attributes(op->getAttrDictionary());
    attributes.erase(kWideAttrName);
    if (hasWeights(b, op))
      siblings[{op.getA(), b.getDictionaryAttr(attributes)}].push_back(op);
  }

  bool decodes =
      llvm::any_of(getOperation().getOps<AttentionOp>(),
                   [](AttentionOp op) { return !op.getCache().empty(); });
  for (ArrayRef<MatmulOp> products : llvm::make_second_range(siblings)) {
    if (products.size() < 2)
      continue;
    SmallVector<Part> parts;
    for (MatmulOp product : products) {
      Part part{product};
      Decision decision = examine(b, part, decodes);
      if (decision && part.bias.op && !isWide(product) &&
          llvm::any_of(products, isWide))
        decision =
            Decision::no("it is rounded before its bias, and they after");
      if (decision)
        parts.push_back(part);
      else
        b.decide(product, "merged with its siblings", decision);
    }
    for (ArrayRef<Part> rest = parts; rest.size() > 1;) {
      ArrayRef<Part> some = rest.take_front(kMaxParts);
      rest = rest.drop_front(some.size());
      merge(b, some);
    }
  }
}
