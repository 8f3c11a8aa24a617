//===- Dot.cpp - Matmul by dot products, on a CPU -------------------------===//
//
// Where one operand has few rows, packing the other would cost more than the
// products. If both run along K in memory, vectors can do so too: each result
// has a vector of partial sums, which are added up in the end.
//
// A tile takes its rows from equally spaced places of an operand. From one tile
// to the next each place moves on by a row, so the processor sees a few long
// streams, which it fetches ahead.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Cpu/BlockBuilder.h"
#include "Schedule/Cpu/Templates.h"
#include "Schedule/Matmul/Problem.h"
#include "Support/HostVectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::cpu;
using namespace hidet::task;
using namespace mlir;

namespace {

struct Knobs {
  int64_t lanes;
  /// The rows and columns of a tile, whose results are computed together.
  int64_t m, n;

  KnobFields getFields() { return {{"lanes", &lanes}, {"m", &m}, {"n", &n}}; }
};

/// The tiles of the result. Those that share columns of B follow each other.
Exprs getGrid(const Problem &problem, const Knobs &knobs) {
  Exprs grid = problem.batch;
  grid.append({ceilDiv(problem.n, knobs.n), ceilDiv(problem.m, knobs.m)});
  return grid;
}

class Kernel {
public:
  Kernel(const Problem &problem, const Knobs &knobs)
      : problem(problem), knobs(knobs), grid(getGrid(problem, knobs)),
        perBlock(ceilDiv(4 * kReadsPerBlock,
                         max(problem.k, 16) * (knobs.m + knobs.n))),
        b(problem.op, ceilDiv(product(grid), perBlock)) {}

  void build() {
    Value results = b.allocateLocal({knobs.m, knobs.n}, b.getF32Type());
    Expr first = b.let(b.getBlock() * perBlock);
    b.loop(min(perBlock, product(grid) - first), [&](const Expr &tile) {
      batch = b.let(delinearize(first + tile, grid));
      down = batch.pop_back_val();
      across = batch.pop_back_val();
      for (auto [i, sum] : llvm::enumerate(multiply()))
        b.store(sum, results, {int64_t(i) / knobs.n, int64_t(i) % knobs.n});
      finish(results);
    });
  }

private:
  using Values = KernelBuilder::Values;

  /// Row `i` of a tile that has `size` rows of `operand`.
  static Expr getRow(const Operand &operand, const Expr &tile, int64_t size,
                     const Expr &i) {
    return i * ceilDiv(operand.rows, size) + tile;
  }

  /// Visits those of a tile's rows that lie within `operand`.
  void forRows(const Operand &operand, const Expr &tile, int64_t size,
               function_ref<void(const Expr &i, const Expr &row)> visit) {
    b.loop(size, [&](const Expr &i) {
      Expr row = getRow(operand, tile, size, i);
      b.when(b.isInside(row, operand.rows, size), [&] { visit(i, row); });
    });
  }

  Values read(const Operand &operand, const Expr &tile, int64_t size,
              const Expr &k, Lanes lanes) {
    Values values;
    for (int64_t i : llvm::seq(size)) {
      Expr row = b.clamp(getRow(operand, tile, size, i), operand.rows, size);
      Value value = b.load(operand.buffer, operand.at(batch, row, k), lanes);
      values.push_back(b.convert(value, b.getF32Type()));
    }
    return values;
  }

  Values addProducts(const Expr &k, Lanes lanes, ValueRange sums) {
    Values next, right = read(problem.b, across, knobs.n, k, lanes);
    for (Value left : read(problem.a, down, knobs.m, k, lanes))
      for (Value factor : right)
        next.push_back(math::FmaOp::create(b, left, factor, sums[next.size()]));
    return next;
  }

  Values multiply() {
    Expr vectors = b.let(problem.k / knobs.lanes);
    Values sums =
        b.loop(vectors, Values(knobs.m * knobs.n, b.getZeros(knobs.lanes)),
               [&](const Expr &i, ValueRange carried) {
                 return addProducts(i * knobs.lanes + Expr::lane(), knobs.lanes,
                                    carried);
               });
    for (Value &sum : sums)
      sum = vector::ReductionOp::create(b, vector::CombiningKind::ADD, sum,
                                        arith::FastMathFlags::reassoc);
    Expr done = vectors * knobs.lanes;
    if (done == problem.k)
      return sums;
    return b.loop(problem.k - done, sums,
                  [&](const Expr &i, ValueRange carried) {
                    return addProducts(done + i, std::nullopt, carried);
                  });
  }

  void finish(Value results) {
    forRows(problem.a, down, knobs.m, [&](const Expr &i, const Expr &m) {
      forRows(problem.b, across, knobs.n, [&](const Expr &j, const Expr &n) {
        Exprs index = batch;
        index.append({m, n});
        b.store(b.convert(b.load(results, {i, j}), problem.getResultType()),
                MatmulOp(problem.op).getC(), index);
      });
    });
  }

  const Problem &problem;
  const Knobs &knobs;
  Exprs grid;
  /// The tiles of a block.
  Expr perBlock;
  BlockBuilder b;
  /// The current tile.
  Exprs batch;
  Expr down, across;
};

class DotTemplate : public CpuTemplate<Knobs> {
  StringRef getName() const override { return "cpu_dot"; }

  bool takes(AnchorOpInterface anchor) const override {
    auto op = dyn_cast<MatmulOp>(*anchor);
    return op && !op.getEnds() && hasMatmulTemplate(op);
  }

  Space getSpace(AnchorOpInterface anchor) const override {
    Problem problem(cast<MatmulOp>(*anchor), /*isAligned=*/false);
    const HostVectors &host = HostVectors::get();
    unsigned rank = problem.batch.size();
    int64_t lanes =
        std::min(getAdjacentLanes(problem.a.buffer, rank + 1, host.lanes),
                 getAdjacentLanes(problem.b.buffer, rank, host.lanes));
    if (lanes == 1)
      return {};
    Space space;
    for (auto [m, n] : {std::pair(1, 4), {4, 1}, {2, 4}, {4, 2}}) {
      Knobs knobs{lanes, m, n};
      // Loads set the pace, and no cache holds the operands for long.
      Expr tile = (problem.k / lanes + problem.k % lanes) * 2 * (m + n) +
                  int64_t(m) * n * 12;
      space.emplace_back(knobs, product(getGrid(problem, knobs)) * tile);
    }
    return space;
  }

  bool isValid(AnchorOpInterface, const Knobs &knobs) const override {
    return knobs.lanes > 1 && knobs.m >= 1 && knobs.m <= 8 && knobs.n >= 1 &&
           knobs.n <= 8;
  }

  void build(AnchorOpInterface anchor, const Knobs &knobs) const override {
    Problem problem(cast<MatmulOp>(*anchor), /*isAligned=*/false);
    Kernel(problem, knobs).build();
  }
};

} // namespace

const Template &cpu::getDotTemplate() {
  static const DotTemplate instance;
  return instance;
}
