//===- OrientProducts.cpp - Chooses the transpose flags of matmuls --------===//

#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "Support/FewRows.h"

#include <numeric>

namespace hidet::graph {
#define GEN_PASS_DEF_ORIENTPRODUCTS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The permutation that transposes each matrix of `tensor`.
static SmallVector<int64_t> getSwap(Value tensor) {
  SmallVector<int64_t> axes(shapeOf(tensor).size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.end()[-1], axes.end()[-2]);
  return axes;
}

/// Takes a transpose off `operand`, and notes that in `flag`.
static void absorb(Value &operand, bool &flag) {
  auto transpose = operand.getDefiningOp<TransposeOp>();
  if (!transpose || shapeOf(operand).size() < 2 ||
      transpose.getPermutation() != ArrayRef(getSwap(operand)))
    return;
  operand = transpose.getInput();
  flag = !flag;
}

/// Whether a GPU reads `weights` better as [N, K]. `fp16` says that f32 will
/// become f16.
static bool prefersKMajor(MatmulOp op, Value weights, bool fp16,
                          const DenseSet<Value> &readAlike) {
  Type element = getElementTypeOrSelf(weights);
  bool usesTensorCores =
      op.getMma() != MmaMode::Simt && element.isFloat() && !element.isF64();
  // For tf32 this is worth a second copy: wgmma cannot transpose it.
  if (usesTensorCores && element.isF32() && !fp16)
    return true;
  if (shapeOf(weights).size() != 2 || !element.isFloat() ||
      (isShared(weights) && !readAlike.contains(weights)))
    return false;
  // A tile of any width is then one TMA box. With few rows, a warp that reads
  // along K sums whole columns by itself.
  return usesTensorCores ||
         mayBeFew(op.getCanonicalForm().result.shape.end()[-2]);
}

/// Whether `op` multiplies large matrices by single columns that are no
/// weights. A GPU has schedules for a single row, and none for a single column.
static bool hasSingleColumns(const GraphRewriter &rewriter, MatmulOp op) {
  constexpr int64_t kLarge = 64;
  CanonicalForm form = op.getCanonicalForm();
  return form.result.shape.back() == 1 && shapeOf(op.getA()).size() >= 2 &&
         !rewriter.isWeight(op.getB()) &&
         llvm::all_of(ArrayRef(shapeOf(op.getA())).take_back(2),
                      [&](const Expr &dim) {
                        return dim.getConstant().value_or(kLarge) >= kLarge;
                      });
}

static void swapOperands(GraphRewriter &rewriter, MatmulOp op) {
  rewriter.decide(op, "has its operands swapped, to have a single row");
  bool isVector = shapeOf(op.getB()).size() == 1;
  Value a = op.getA();
  bool transposeA = op.getTransposeA();
  absorb(a, transposeA);
  Value rows = op.getB();
  if (!isVector && !op.getTransposeB()) {
    Exprs shape = shapeOf(rows);
    std::swap(shape.end()[-1], shape.end()[-2]);
    rows = rewriter.reshape(rows, shape);
  }
  Value product = MatmulOp::create(rewriter, rows, a, /*transposeA=*/false,
                                   !transposeA, op.getMmaAttr(), isWide(op));
  rewriter.replace(op, rewriter.reshape(product, shapeOf(op)));
}

static void orient(GraphRewriter &rewriter, MatmulOp op, bool kMajor, bool fp16,
                   const DenseSet<Value> &readAlike) {
  if (kMajor && hasSingleColumns(rewriter, op))
    return swapOperands(rewriter, op);
  Value a = op.getA(), b = op.getB();
  bool transposeA = op.getTransposeA(), transposeB = op.getTransposeB();
  // With `transpose_a`, products that share `b` would not be one taller one.
  if (transposeA || shapeOf(a).size() == 2 || shapeOf(b).size() > 2)
    absorb(a, transposeA);
  absorb(b, transposeB);
  if (a != op.getA() || b != op.getB())
    rewriter.decide(op, "absorbed a transpose");

  if (kMajor && !transposeB && shapeOf(b).size() >= 2 && rewriter.isWeight(b) &&
      !rewriter.isWeight(a) && prefersKMajor(op, b, fp16, readAlike)) {
    rewriter.decide(op, "has its weights transposed at load");
    b = TransposeOp::create(rewriter, b, getSwap(b));
    transposeB = true;
  }
  if (a != op.getA() || b != op.getB())
    rewriter.replace(op,
                     MatmulOp::create(rewriter, a, b, transposeA, transposeB,
                                      op.getMmaAttr(), isWide(op)));
}

static void orient(GraphRewriter &rewriter, GroupedMatmulOp op) {
  Value b = op.getB();
  bool transposeB = op.getTransposeB();
  absorb(b, transposeB);
  if (b == op.getB())
    return;
  rewriter.decide(op, "absorbed a transpose");
  rewriter.replace(op,
                   GroupedMatmulOp::create(rewriter, op.getA(), b, op.getEnds(),
                                           transposeB, op.getMmaAttr()));
}

namespace {
struct OrientProductsPass
    : graph::impl::OrientProductsBase<OrientProductsPass> {
  using Base::Base;
  void runOnOperation() override {
    DenseSet<Value> readAlike = findReadAlike(getOperation());
    GraphRewriter::sweep(
        getOperation(), remarks, [&](GraphRewriter &rewriter, Operation *op) {
          if (auto matmul = dyn_cast<MatmulOp>(op))
            orient(rewriter, matmul, kMajor, fp16, readAlike);
          else if (auto grouped = dyn_cast<GroupedMatmulOp>(op))
            orient(rewriter, grouped);
        });
  }
};
} // namespace
