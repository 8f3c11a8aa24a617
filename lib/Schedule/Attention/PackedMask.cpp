//===- PackedMask.cpp - A mask in the order of fragments ------------------===//

#include "Schedule/Attention/PackedMask.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

PackedMask::PackedMask(const Problem &problem, const ScoreOperand &operand,
                       const Mapping &mapping)
    : tile(mapping.getShape()), tiles{operand.shape[0], operand.shape[1],
                                      ceilDiv(operand.shape[2], tile[0]),
                                      ceilDiv(operand.shape[3], tile[1])},
      lanes(std::min(kVectorBytes / getElementBytes(operand.element),
                     mapping.getNumSlots())),
      vectors(mapping.getNumSlots() / lanes) {
  ImplicitLocOpBuilder outside(problem.op.getLoc(), problem.op);
  packed = ScratchOp::create(
      outside, BufferType::get({product(tiles), vectors, kWarpThreads * lanes},
                               operand.element));

  KernelBuilder b(problem.op, {product(tiles), kWarpThreads});
  Exprs at = b.let(delinearize(b.getBlock(), tiles));
  Sequence sequence(b, b.getScope(), problem.op, at[0]);
  TileSoftmax softmax(b, problem, mapping,
                      {at[0], at[1], at[2] * tile[0], sequence},
                      /*isSurveyed=*/false);
  KernelBuilder::Values elements =
      softmax.load(operand.buffer, at[3] * tile[1], /*isEdge=*/true);
  for (int64_t position : llvm::seq(vectors))
    b.store(vector::FromElementsOp::create(
                b, VectorType::get(lanes, operand.element),
                ArrayRef(elements).slice(position * lanes, lanes)),
            packed,
            {b.getBlock(), position, b.getThread() * lanes + Expr::lane()});
}

Expr PackedMask::getTime(const ScoreOperand &operand) {
  constexpr int64_t kArea = 1024;
  Expr size = product(operand.shape);
  return kLaunchNanoseconds +
         getMemoryTime(size * (2 * getElementBytes(operand.element))) +
         getCycleTime(size / kArea * operand.getLoadCycles(kArea) /
                      Expr::processors());
}

KernelBuilder::Values PackedMask::load(KernelBuilder &b,
                                       ArrayRef<Expr> corner) const {
  // The last warps of a block may lie beyond the last tile.
  Exprs at = {corner[0], corner[1], min(corner[2] / tile[0], tiles[2] - 1),
              corner[3] / tile[1]};
  for (auto [index, count] : llvm::zip_equal(at, tiles))
    if (count == 1)
      index = 0;
  Expr number = b.let(linearize(at, tiles));
  Expr first = b.let(b.getThread() % kWarpThreads) * lanes;
  KernelBuilder::Values elements;
  for (int64_t position : llvm::seq(vectors)) {
    Value loaded =
        b.load(packed, {number, position, first + Expr::lane()}, lanes);
    llvm::append_range(elements,
                       vector::ToElementsOp::create(b, loaded).getResults());
  }
  return elements;
}
