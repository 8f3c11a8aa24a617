//===- CopyLoader.cpp - An operand, copied by threads ---------------------===//

#include "Schedule/Matmul/CopyLoader.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

CopyLoader::CopyLoader(KernelBuilder &b, const Tiling &tiling,
                       const Operand &operand, int64_t stages, int64_t threads)
    : b(b), tiling(tiling), operand(operand),
      rows(operand.isA ? tiling.m : tiling.n), stages(stages) {
  const Problem &problem = tiling.problem;
  int64_t outer = operand.isKMajor ? rows : tiling.depth;
  int64_t inner = operand.isKMajor ? tiling.depth : rows;
  tiles = b.allocate({stages, outer, inner}, problem.element,
                     std::min(inner * problem.elementBytes, kStepBytes));
  // A vector is wholly inside the operand or wholly outside.
  lanes = std::min(problem.getLanes(problem.getWidth(operand)),
                   outer * inner / threads);
  int64_t across = std::min(inner / lanes, threads), down = threads / across;
  copies =
      repeat({outer / down, inner / lanes / across}) * spatial({down, across});
}

bool CopyLoader::isFast(const Problem &problem, const Operand &operand) {
  return getPaddedView(operand.buffer) &&
         problem.getRowAlignment(operand) >= kVectorBytes;
}

void CopyLoader::issue(const Tile &tile, const Expr &firstK, const Expr &step,
                       const Expr &thread) const {
  b.forEach(copies, thread, [&](const Exprs &at) {
    Expr inner = at[1] * lanes, lane = Expr::lane();
    Expr row = (operand.isA ? tile.row : tile.column) +
               (operand.isKMajor ? at[0] : inner);
    Expr k = firstK + (operand.isKMajor ? inner : at[0]);
    Value isRowInside = b.isInside(row, tile.getEnd(operand), rows);
    Value isValid =
        b.both(isRowInside,
               b.isInside(k, tiling.problem.k, tiling.depth * tiling.parts));
    IndexScope::Operands from = b.getScope().getOperands(
        operand.isKMajor ? operand.at(tile.getBatch(operand), row, k + lane)
                         : operand.at(tile.getBatch(operand), row + lane, k));
    IndexScope::Operands to =
        b.getScope().getOperands({step % stages, at[0], inner + lane});
    CopyAsyncOp::create(b, operand.buffer, from.variables, from.exprs, tiles,
                        to.variables, to.exprs, lanes, isValid);
  });
}

KernelBuilder::SharedTile CopyLoader::at(const Expr &step, const Expr &row,
                                         const Expr &k) const {
  bool isKMajor = operand.isKMajor;
  return {
      tiles, {step % stages, isKMajor ? row : k, isKMajor ? k : row}, isKMajor};
}
