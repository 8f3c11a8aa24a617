//===- Problem.cpp - Attention, as its templates see it -------------------===//

#include "Schedule/Attention/Problem.h"

using namespace hidet;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

Problem::Problem(AttentionOp op)
    : op(op), dims(getDims(op)), depth(*dims.depth.getConstant()),
      width(*dims.width.getConstant()),
      paddedDepth(llvm::alignToPowerOf2(depth, 16)),
      paddedWidth(llvm::alignToPowerOf2(width, 16)),
      element(op.getOutput().getType().getElementType()),
      elementBytes(getElementBytes(element)), isCausal(op.getCausal()),
      hasCache(!op.getCache().empty()),
      usesTensorCores(op.getMma() != graph::MmaMode::Simt && depth <= 256 &&
                      width <= 256),
      isCompensated(element.isF32() && op.getMma() != graph::MmaMode::Tf32) {}

std::optional<std::string> Problem::findRefusal(AttentionOp op) {
  if (op.getOutput().getType().getElementType().isF64())
    return "the templates of attention take only f16, bf16 and f32";
  graph::AttentionDims dims = getDims(op);
  for (const Expr &size : {dims.depth, dims.width})
    if (int64_t constant = size.getConstant().value_or(0);
        constant < 1 || constant > 512)
      return "a head's size is not a constant from 1 to 512";
  for (const Expr &dim : dims.getScoreShape()) {
    if (dim == 0)
      return "an operand is empty";
    // TMA's coordinates have 32 bits.
    if (dim.getConstant().value_or(0) > (int64_t(1) << 30))
      return "a dim is above 2^30";
  }
  return std::nullopt;
}

Expr Problem::getMeanKeys(int64_t rows) const {
  Expr keys = hasCache ? max(dims.keys / 4, dims.queries) : dims.keys;
  return isCausal ? max(keys - max(dims.queries - rows, 0) / 2, 1) : keys;
}

KeyTiles::KeyTiles(KernelBuilder &b, const Problem &problem,
                   const Sequence &sequence, const Expr &firstRow, int64_t m,
                   int64_t n) {
  Expr byFirst = sequence.count, byLast = sequence.count;
  if (problem.isCausal) {
    byFirst = b.let(max(sequence.past + firstRow + 1, 0));
    byLast = b.let(max(min(sequence.past + firstRow + m, sequence.count), 1));
  }
  count = b.let(ceilDiv(byLast, n));
  whole =
      problem.isCausal ? b.let(min(byFirst / n, count - 1)) : b.let(count - 1);
}
