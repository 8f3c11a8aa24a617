//===- Cost.cpp - What the matmul cost models share -----------------------===//

#include "Schedule/Matmul/Cost.h"
#include "Task/Transforms/EarlyLoads.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

const CostConstants &CostConstants::get(const Search &search) {
  static const CostConstants forAmpere = {
#define COST_CONSTANT(name, ampere, hopper) (ampere),
#include "Schedule/Matmul/Constants.def"
#undef COST_CONSTANT
  };
  static const CostConstants forHopper = {
#define COST_CONSTANT(name, ampere, hopper) (hopper),
#include "Schedule/Matmul/Constants.def"
#undef COST_CONSTANT
  };
  static const CostConstants names = {
#define COST_CONSTANT(name, ampere, hopper) Expr::symbol(#name),
#include "Schedule/Matmul/Constants.def"
#undef COST_CONSTANT
  };
  if (search.namesConstants)
    return names;
  return search.architecture.has(Feature::Wgmma) ? forHopper : forAmpere;
}

Expr schedule::getEpilogueCycles(const Problem &problem, int64_t elements,
                                 const CostConstants &c) {
  Expr weight = c.storeByte * problem.elementBytes;
  if (problem.multiples.getAlignment(problem.n * problem.elementBytes,
                                     kLineBytes) < kLineBytes)
    weight = weight + (problem.getLanes(problem.n) == 1 ? c.storeScalar
                                                        : c.storeUnaligned);
  MatmulOp matmul = problem.op;
  Expr results = product(matmul.getC().getType().getShape());
  if (auto epilogue = matmul.getC().getDefiningOp<EpilogueOp>()) {
    epilogue.walk([&](Operation *op) {
      if (auto load = dyn_cast<LoadOp>(op)) {
        // A residual comes from memory, and a bias from the cache.
        auto source = dyn_cast<BufferType>(load.getSource().getType());
        bool isResidual = source && product(source.getShape()) == results;
        weight = weight + (isResidual ? c.epilogueResidual : 1);
      } else if (isa<math::FmaOp, math::AbsFOp>(op)) {
        weight = weight + c.epilogueSimple;
      } else if (isa<math::MathDialect>(op->getDialect()) ||
                 isa<arith::DivFOp>(op)) {
        weight = weight + c.epilogueMath;
      }
    });
  }
  return (problem.isPaired ? elements / 2 : elements) * weight / 1000;
}

static Expr getPartsTime(const Tiling &tiling, const CostConstants &c) {
  const Problem &problem = tiling.problem;
  if (tiling.parts == 1)
    return 0;
  if (tiling.cluster > 1)
    return tiling.getNumWaves() *
           (c.clusterSumTile + tiling.cluster * c.clusterSumPart +
            tiling.getRows() * tiling.n * c.clusterSumElement / 1000);
  Expr sums = product(problem.batch) * problem.m * problem.n * tiling.parts;
  return sums * problem.getSumBytes() * c.kernelSumMegabyte / kMegabyte +
         c.kernelSumStart;
}

static Expr getMovingTime(const Problem &problem, const CostConstants &c) {
  Expr bytes = getTaskBytes(problem.op), weights;
  if (bytes.getConstant().value_or(INT64_MAX) > kCachedBytes)
    return bytes * c.memoryMegabyte / kMegabyte;
  for (Value input : problem.op->getBlock()->getArguments())
    if (isWeight(input))
      weights = weights + getStaticBytes(input);
  return ((bytes - weights) * c.cachedMegabyte +
          weights * c.cachedWeightMegabyte) /
         kMegabyte;
}

Expr schedule::overlap(const Expr &first, const Expr &second,
                       const Expr &unhidden) {
  return max(first, second) + min(first, second) * unhidden / 1000;
}

Expr schedule::getTotalTime(const Tiling &tiling, const Expr &cycles,
                            const CostConstants &c) {
  return overlap(getCycleTime(cycles), getMovingTime(tiling.problem, c),
                 c.unhidden) +
         getPartsTime(tiling, c);
}
