//===- Tiling.cpp - A matmul's work, cut into tiles -----------------------===//

#include "Schedule/Matmul/Tiling.h"

using namespace hidet;
using namespace hidet::schedule;

/// Of `rows` rows of tiles.
Expr Tiling::getTilesIn(const Expr &rows) const {
  return product(problem.batch) * parts * rows * ceilDiv(problem.n, n);
}

Expr Tiling::getNumTiles() const {
  return getTilesIn(problem.ends ? StripTable::getMost(problem, m)
                                 : ceilDiv(problem.m, m));
}

Expr Tiling::getLikelyTiles() const {
  return problem.ends ? getTilesIn(StripTable::getLikely(problem, m))
                      : getNumTiles();
}

Expr Tiling::getNumWaves() const {
  Expr usable = cluster > 2 ? Expr::processors() * 10 / 11 : Expr::processors();
  return ceilDiv(getLikelyTiles(), max(usable / cluster, 1) * cluster);
}

Tiling Tiling::prepare() const {
  Tiling prepared = *this;
  if (problem.ends)
    prepared.strips.emplace(problem, m, kWarpThreads);
  return prepared;
}

Expr Tiling::countTiles(KernelBuilder &b) const {
  return strips ? getTilesIn(b.letUniform(strips->loadCount(b)))
                : getNumTiles();
}

Tile Tiling::locate(KernelBuilder &b, const Expr &number) const {
  Expr rows = strips ? strips->loadCount(b) : b.let(ceilDiv(problem.m, m));
  Expr columns = b.let(ceilDiv(problem.n, n));
  Exprs shape = problem.batch;
  shape.append({rows * columns, parts});
  Exprs index = b.let(delinearize(number, shape));
  Expr part = index.pop_back_val(), within = index.pop_back_val();

  // Tiles go down the columns of one band of rows after another. Those in work
  // at one time then form a square, whose operands share the L2 cache.
  constexpr int64_t kBandElements = 2048;
  int64_t band = std::max<int64_t>(kBandElements / m, 1);
  Expr firstRow, height = rows;
  if (rows.getConstant().value_or(INT64_MAX) > band) {
    firstRow = within / (columns * band) * band;
    height = rows.isMultipleOf(band) ? band : b.let(min(rows - firstRow, band));
    within = b.let(within - firstRow * columns);
  }
  Expr column = columns == 1 ? 0 : b.let(within / height);
  Expr row = rows == 1 ? 0 : b.let(firstRow + within - column * height);
  Expr k = part * getNumSteps() * depth;
  if (!strips)
    return {index, part, k, row * m, column * n, problem.m, index};
  StripTable::Strip strip = strips->load(b, row);
  return {index, part, k, strip.row, column * n, strip.end, {strip.group}};
}
