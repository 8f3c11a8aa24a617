//===- PairColumns.cpp - A gate as the epilogue of its product ------------===//

#include "Graph/IR/Pairs.h"
#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/BitcastOp.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include <numeric>

namespace hidet::graph {
#define GEN_PASS_DEF_PAIRCOLUMNS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Enough for a GELU that is spelled out.
constexpr size_t kMaxGateOps = 24;

using Halves = std::array<SliceOp, 2>;

/// The slices of the first and of the last columns, if they are all the users.
static std::optional<Halves> findHalves(Value value) {
  Expr width = shapeOf(value).back();
  while (value.hasOneUse() && isa<ReshapeOp>(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  Exprs sizes = shapeOf(value);
  if (sizes.empty() || sizes.back() != width || !width.isMultipleOf(2) ||
      !value.hasNUses(2))
    return std::nullopt;
  sizes.back() = width / 2;
  Halves halves;
  for (Operation *user : value.getUsers()) {
    auto slice = dyn_cast<SliceOp>(user);
    if (!slice || shapeOf(slice) != sizes)
      return std::nullopt;
    Exprs index = getIdentityIndex(sizes);
    std::optional<Exprs> read =
        cast<ComputeOpInterface>(user).getOperandIndex(0, index);
    for (SliceOp &half : halves) {
      if (read == index)
        half = slice;
      index.back() = index.back() + sizes.back();
    }
  }
  return halves[0] && halves[1] ? std::optional(halves) : std::nullopt;
}

/// `first`, and the elementwise ops and reshapes that follow from it.
static SetVector<Operation *> followElementwise(Operation *first) {
  SetVector<Operation *> ops;
  ops.insert(first);
  for (size_t next = 0; next < std::min(ops.size(), kMaxGateOps); ++next)
    for (Operation *user : ops[next]->getUsers())
      if (user->hasTrait<Pointwise>() || isa<ReshapeOp>(user))
        ops.insert(user);
  return ops;
}

static bool meetInGate(Halves halves) {
  SetVector<Operation *> first = followElementwise(halves[0]);
  return llvm::any_of(followElementwise(halves[1]),
                      [&](Operation *op) { return first.contains(op); });
}

static Decision canPair(const GraphRewriter &b, Operation *product) {
  Value weights = product->getOperand(1);
  auto mode = product->getAttrOfType<MmaAttr>("mma");
  if (!isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(weights)) ||
      isWide(product) || (mode && mode.getValue() == MmaMode::Simt))
    return Decision::no("it gives no f16 or bf16 from tensor cores");
  if (!b.isWeight(weights) || b.isWeight(product->getOperand(0)))
    return Decision::no("it is no product of an input and weights");
  if (isShared(weights))
    return Decision::no("its weights have other users");
  return Decision::yes();
}

/// Lets the elements of the two halves along `axis` alternate.
static Value interleave(GraphRewriter &b, Value weights, size_t axis) {
  Exprs shape = shapeOf(weights), halves = shape;
  halves[axis] = shape[axis] / 2;
  halves.insert(halves.begin() + axis, 2);
  SmallVector<int64_t> order(halves.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[axis + 1]);
  return b.reshape(TransposeOp::create(b, b.reshape(weights, halves), order),
                   shape);
}

static void pair(GraphRewriter &b, Operation *product, bool isTransposed,
                 Halves halves) {
  Value weights = product->getOperand(1);
  Exprs shape = shapeOf(product->getResult(0));
  shape.back() = shape.back() / 2;
  b.moveTo(product);
  Value interleaved =
      interleave(b, weights, shapeOf(weights).size() - (isTransposed ? 2 : 1));
  Operation *paired = b.clone(*product);
  paired->setOperand(1, interleaved);
  paired->setAttr(kPairedAttr, b.getUnitAttr());
  paired->getResult(0).setType(getTensorType(shape, b.getI32Type()));

  Value low = b.reshape(paired->getResult(0), shapeOf(halves[0]));
  Value high = ShiftRightOp::create(b, low, b.scalar(b.getI32IntegerAttr(16)));
  SmallVector<Value> columns;
  for (Value bits : {low, high})
    columns.push_back(BitcastOp::create(
        b, halves[0].getType(),
        CastOp::create(b, getTensorType(shapeOf(bits), b.getI16Type()), bits)));
  for (auto [half, column] : llvm::zip_equal(halves, columns))
    b.replace(half, column);
}

namespace {
struct PairColumnsPass : graph::impl::PairColumnsBase<PairColumnsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (!getOperation().getBody().hasOneBlock())
      return;
    GraphRewriter b(getOperation(), remarks);
    SmallVector<std::pair<Operation *, bool>> products;
    for (Operation &op : getOperation().front())
      if (isa<MatmulOp, GroupedMatmulOp>(op) &&
          shapeOf(op.getOperand(0)).size() >= 2 &&
          shapeOf(op.getOperand(1)).size() >= 2)
        products.emplace_back(&op, op.hasAttr("transpose_b"));
    for (auto [product, isTransposed] : products)
      if (std::optional<Halves> halves = findHalves(product->getResult(0));
          halves && meetInGate(*halves) &&
          b.decide(product, "paired for its gate", canPair(b, product)))
        pair(b, product, isTransposed, *halves);
  }
};
} // namespace
