//===- ResolveConvolutions.cpp - Convolution as implicit GEMM -------------===//
//
// All that stands around the matmul is views, so no column is ever stored: they
// become its prologue and its epilogue.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Shapes.h"
#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/Phases.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/WindowOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace hidet::graph {
#define GEN_PASS_DEF_RESOLVECONVOLUTIONS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static ArrayRef<int64_t> getWindow(ConvOp op) {
  return cast<ShapedType>(op.getWeight().getType())
      .getShape()
      .drop_front()
      .drop_back();
}

//===----------------------------------------------------------------------===//
// Padding
//===----------------------------------------------------------------------===//

/// The pads of a convolution that does the work of a pad, whose `outer` pads
/// include the batch and the channels. Null if either cuts the image.
static ExprsAttr addPads(ExprsAttr own, ArrayRef<Expr> outer) {
  if (outer.front() != 0 || outer.back() != 0)
    return {};
  Exprs sums;
  for (auto [first, second] : llvm::zip(own.getExprs(), outer.drop_front())) {
    if (!first.isNonNegative() || !second.isNonNegative())
      return {};
    sums.push_back(first + second);
  }
  return ExprsAttr::get(own.getContext(), sums);
}

static void absorbPad(ConvOp op) {
  auto pad = op.getInput().getDefiningOp<PadOp>();
  if (!pad || pad.getMode() != PadMode::Constant || op.getTransposed() ||
      (pad.getValue() && !matchPattern(pad.getValue(), m_AnyZeroFloat())))
    return;
  ExprsAttr before = addPads(op.getBefore(), pad.getBefore().getExprs());
  ExprsAttr after = addPads(op.getAfter(), pad.getAfter().getExprs());
  if (!before || !after)
    return;
  op.getInputMutable().set(pad.getInput());
  op.setBeforeAttr(before);
  op.setAfterAttr(after);
}

/// Unlike the patches that a vision transformer cuts an image into.
static bool windowsOverlap(ConvOp op) {
  return llvm::any_of(llvm::zip_equal(getWindow(op), op.getStrides()),
                      [&](auto axis) {
                        auto [taps, stride] = axis;
                        return taps > (op.getTransposed() ? 1 : stride);
                      });
}

/// Makes channels of the taps along the last axes, as far as `most` allows.
static void foldTaps(ImplicitLocOpBuilder &b, ConvOp op, int64_t most) {
  Exprs weight = shapeOf(op.getWeight());
  size_t rank = getWindow(op).size();
  // What the convolution does along an axis goes to the unfold, or stays.
  SmallVector<int64_t> window(rank, 1), strides = window, dilations = window;
  SmallVector<int64_t> ownStrides(op.getStrides());
  SmallVector<int64_t> ownDilations(op.getDilations());
  Exprs before(rank), ownBefore(op.getBefore().getExprs());
  Exprs after(rank), ownAfter(op.getAfter().getExprs());
  for (size_t axis : llvm::reverse(llvm::seq(rank))) {
    window[axis] = getWindow(op)[axis];
    if (weight.back().getConstantTerm() * window[axis] > most) {
      window[axis] = 1;
      break;
    }
    weight.back() = weight.back() * std::exchange(weight[axis + 1], 1);
    std::swap(strides[axis], ownStrides[axis]);
    std::swap(dilations[axis], ownDilations[axis]);
    std::swap(before[axis], ownBefore[axis]);
    std::swap(after[axis], ownAfter[axis]);
  }
  // Without zeros to add, nothing would store the result.
  if (weight == shapeOf(op.getWeight()) ||
      llvm::isPowerOf2_64(weight.back().getConstantTerm()))
    return;
  Value columns =
      UnfoldOp::create(b, op.getInput(), window, strides, dilations,
                       b.getAttr<ExprsAttr>(before),
                       b.getAttr<ExprsAttr>(after), /*transposed=*/false);
  Exprs shape = shapeOf(columns);
  shape.truncate(rank + 1);
  op.getInputMutable().set(
      buildReshape(b, columns, join(shape, weight.back())));
  op.getWeightMutable().set(buildReshape(b, op.getWeight(), weight));
  op.setStrides(ownStrides);
  op.setDilations(ownDilations);
  op.setBeforeAttr(b.getAttr<ExprsAttr>(ownBefore));
  op.setAfterAttr(b.getAttr<ExprsAttr>(ownAfter));
}

/// One more pass over an image of 3 channels is far cheaper than fetching each
/// of its elements by itself, once for each tap. That pass also gathers some
/// taps, so that few of the channels are zeros.
static void padToWholeCopies(ConvOp op, bool fp16) {
  constexpr int64_t kCopyBits = 128, kMostFolded = 32;
  Type element = getElementTypeOrSelf(op.getInput());
  Exprs shape = shapeOf(op.getInput());
  if (op.getGroups() != 1 || !element.isFloat() || element.isF64() ||
      !shape.back().getConstant() || !windowsOverlap(op))
    return;
  int64_t lanes = kCopyBits / (fp16 ? 16 : element.getIntOrFloatBitWidth());
  if (shape.back().isMultipleOf(lanes))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (!op.getTransposed())
    foldTaps(b, op, kMostFolded);
  int64_t channels = shapeOf(op.getInput()).back().getConstantTerm();
  if (shape.back() != channels)
    lanes = std::max(lanes, int64_t(llvm::PowerOf2Ceil(channels)));
  Exprs before(shape.size()), after = before;
  after.back() = llvm::mod(-channels, lanes);
  if (after.back() == 0)
    return;
  for (OpOperand &operand : op->getOpOperands())
    operand.set(PadOp::create(b, PadMode::Constant, operand.get(), Value(),
                              b.getAttr<ExprsAttr>(before),
                              b.getAttr<ExprsAttr>(after)));
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

/// Its products would have one column each, and fill no tile.
static bool isDepthwise(ConvOp op) {
  return op.getGroups() > 1 && shapeOf(op.getWeight()).back() == 1;
}

static Value buildDepthwise(ImplicitLocOpBuilder &b, ConvOp op) {
  Exprs window(getWindow(op));
  Expr outputs = shapeOf(op.getWeight()).front();
  Value rows = buildReshape(b, op.getWeight(), {outputs, product(window)});
  Value weight =
      buildReshape(b, TransposeOp::create(b, rows, ArrayRef<int64_t>{1, 0}),
                   join(window, outputs));
  auto depthwise = DepthwiseConvOp::create(
      b, op.getResult().getType(), op.getInput(), weight, op.getStrides(),
      op.getDilations(), op.getBefore(), op.getAfter(), op.getTransposed());
  if (isWide(op))
    depthwise->setAttr(kWideAttrName, b.getUnitAttr());
  return depthwise;
}

static Value buildColumns(ImplicitLocOpBuilder &b, ConvOp op) {
  auto areAll = [](const auto &list, int64_t value) {
    return llvm::all_of(list,
                        [&](const Expr &entry) { return entry == value; });
  };
  if (areAll(getWindow(op), 1) && areAll(op.getStrides(), 1) &&
      areAll(op.getBefore().getExprs(), 0) &&
      areAll(op.getAfter().getExprs(), 0))
    return op.getInput();
  return UnfoldOp::create(b, op.getInput(), getWindow(op), op.getStrides(),
                          op.getDilations(), op.getBefore(), op.getAfter(),
                          op.getTransposed());
}

static Value buildProduct(ImplicitLocOpBuilder &b, ConvOp op) {
  auto transpose = [&](Value value, ArrayRef<int64_t> permutation) -> Value {
    return TransposeOp::create(b, value, permutation);
  };
  auto multiply = [&](Value columns, ArrayRef<Expr> filters) -> Value {
    return MatmulOp::create(
        b, columns, buildReshape(b, op.getWeight(), filters),
        /*transposeA=*/false, /*transposeB=*/true, /*mma=*/nullptr, isWide(op));
  };

  Exprs result = shapeOf(op.getResult());
  ArrayRef<Expr> pixels = ArrayRef(result).drop_back();
  Expr taps = product(Exprs(getWindow(op)));
  Expr groups = int64_t(op.getGroups()), outputs = result.back() / groups;
  Expr channels = shapeOf(op.getWeight()).back(), depth = taps * channels;
  Value columns = buildColumns(b, op);
  if (groups == 1)
    return multiply(buildReshape(b, columns, join(pixels, depth)),
                    {outputs, depth});

  Expr rows = product(pixels);
  columns = buildReshape(b, columns, {rows, taps, groups, channels});
  columns =
      buildReshape(b, transpose(columns, {2, 0, 1, 3}), {groups, rows, depth});
  Value products = multiply(columns, {groups, outputs, depth});
  return buildReshape(b, transpose(products, {1, 0, 2}), result);
}

namespace {
struct ResolveConvolutionsPass
    : graph::impl::ResolveConvolutionsBase<ResolveConvolutionsPass> {
  using Base::Base;

  void runOnOperation() override {
    for (ConvOp op : llvm::to_vector(getOperation().getOps<ConvOp>()))
      if (op.getTransposed() && !isDepthwise(op))
        splitIntoPhases(op);
    for (ConvOp op : llvm::to_vector(getOperation().getOps<ConvOp>())) {
      absorbPad(op);
      if (padChannels)
        padToWholeCopies(op, fp16);
      ImplicitLocOpBuilder b(op.getLoc(), op);
      op.replaceAllUsesWith(isDepthwise(op) ? buildDepthwise(b, op)
                                            : buildProduct(b, op));
      op.erase();
    }
  }
};
} // namespace
