//===- PackWeights.cpp - Stores weights as the CPU's matmul reads them ----===//

#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "Support/HostVectors.h"

#include <numeric>

namespace hidet::graph {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The narrowest panel whose rows are whole cache lines.
constexpr int64_t kMinWidth = 16;

namespace {
/// Lets the products that read one weight alike share its panels.
struct Packings {
  DenseSet<Value> readAlike;
  DenseMap<Value, Value> panels;
};
} // namespace

static Decision pays(Value weight, int64_t width, const Packings &packings) {
  if (width < kMinWidth)
    return Decision::no("its columns do not fill whole panels");
  if (isShared(weight) && !packings.readAlike.contains(weight))
    return Decision::no("they have another user, and would be held twice");
  return Decision::yes();
}

/// `n`, or more if the columns fill no whole panels, but are so many that zeros
/// in the last one cost little memory.
static Expr getStoredColumns(const Expr &n, int64_t widest) {
  if (n.isMultipleOf(kMinWidth) || n.getConstant().value_or(0) < 4 * widest)
    return n;
  return ceilDiv(n, widest) * widest;
}

static void pack(GraphRewriter &rewriter, MatmulOp op, int64_t widest,
                 Packings &packings) {
  Value b = op.getB();
  Exprs shape = shapeOf(b);
  Type element = getElementTypeOrSelf(b);
  if (!rewriter.isWeight(b) || rewriter.isWeight(op.getA()) ||
      shape.size() < 2 || product(shape) == 0 || getSplatElement(b) ||
      !isa<Float16Type, BFloat16Type, Float32Type>(element))
    return;
  bool isKMajor = op.getTransposeB();
  ArrayRef<Expr> batch = ArrayRef(shape).drop_back(2);
  Expr n = shape.end()[isKMajor ? -2 : -1], k = shape.end()[isKMajor ? -1 : -2];
  Expr columns = getStoredColumns(n, widest);
  int64_t width = std::gcd(columns.getKnownFactor(), widest);
  if ((n == width && !isKMajor) ||
      !rewriter.decide(op, "given packed weights", pays(b, width, packings)))
    return;

  auto zeros = rewriter.getAttr<ExprsAttr>(Exprs(shape.size()));
  Value &packed = packings.panels[b];
  if (!packed && columns != n) {
    Exprs after(shape.size());
    after.end()[isKMajor ? -2 : -1] = columns - n;
    b = PadOp::create(rewriter, PadMode::Constant, b, Value(), zeros,
                      rewriter.getAttr<ExprsAttr>(after));
  }

  // Of [batch, panels, K, width].
  constexpr std::array<int64_t, 4> kSwap = {0, 2, 1, 3}, kTurn = {0, 1, 3, 2};
  Expr count = product(batch), panels = columns / width;
  if (!packed) {
    Value split = isKMajor ? rewriter.reshape(b, {count, panels, width, k})
                           : rewriter.reshape(b, {count, k, panels, width});
    packed = TransposeOp::create(rewriter, split, isKMajor ? kTurn : kSwap);
  }
  auto view = TransposeOp::create(rewriter, packed, kSwap);
  view->setDiscardableAttr(kUnpacksAttr, rewriter.getUnitAttr());
  b = rewriter.reshape(view, join(batch, {k, columns}));
  if (columns != n)
    b = SliceOp::create(rewriter, b, zeros,
                        rewriter.getAttr<ExprsAttr>(join(batch, {k, n})),
                        /*steps=*/nullptr);
  rewriter.replace(
      op, MatmulOp::create(rewriter, op.getA(), b, op.getTransposeA(),
                           /*transposeB=*/false, op.getMmaAttr(), isWide(op)));
}

namespace {
struct PackWeightsPass : graph::impl::PackWeightsBase<PackWeightsPass> {
  using Base::Base;
  void runOnOperation() override {
    int64_t widest = width ? width : HostVectors::get().getPanelWidth();
    Packings packings;
    packings.readAlike = findReadAlike(getOperation());
    GraphRewriter::sweep(getOperation(), remarks,
                         [&](GraphRewriter &rewriter, Operation *op) {
                           if (auto matmul = dyn_cast<MatmulOp>(op))
                             pack(rewriter, matmul, widest, packings);
                         });
  }
};
} // namespace
