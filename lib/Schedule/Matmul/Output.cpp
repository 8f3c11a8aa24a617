//===- Output.cpp - Where the sums of a matmul's tiles go -----------------===//

#include "Schedule/Matmul/Output.h"
#include "Schedule/Plain.h"
#include "Task/IR/Pairs.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>
#include <numeric>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// Keeps the rows of a fragment in different banks of shared memory.
constexpr int64_t kRowPadding = 8, kTransposedPadding = 4;

Output::Output(const Tiling &tiling) : tiling(tiling) {
  if (tiling.parts == tiling.cluster)
    return;
  MatmulOp op = tiling.problem.op;
  OpBuilder builder(op);
  Exprs shape = {tiling.parts};
  llvm::append_range(shape, op.getC().getType().getShape());
  shape.back() = tiling.problem.n;
  partialSums =
      ScratchOp::create(builder, op.getLoc(),
                        BufferType::get(shape, tiling.problem.getSumType()));
}

int64_t Output::getSharedBytes(const Tiling &tiling) {
  return tiling.cluster > 1 ? tiling.m * (tiling.n + kRowPadding) *
                                  tiling.problem.getSumBytes()
                            : 0;
}

int64_t Output::getTransposedBytes(const Tiling &tiling) {
  return tiling.m * (tiling.n + kTransposedPadding) *
         tiling.problem.getSumBytes();
}

bool Output::runsDownColumns() const {
  auto epilogue =
      MatmulOp(tiling.problem.op).getC().getDefiningOp<EpilogueOp>();
  if (!epilogue || epilogue.getOps<StoreOp>().empty())
    return false;
  IndexScope scope;
  size_t rank =
      scope.getExprs(epilogue.getBody()->getArguments().drop_back()).size();
  return llvm::all_of(epilogue.getOps<StoreOp>(), [&](StoreOp store) {
    auto target = dyn_cast<BufferType>(store.getTarget().getType());
    if (!target ||
        !llvm::all_of(store.getVariables(), llvm::IsaPred<BlockArgument>))
      return false;
    Expr offset =
        linearize(scope.getExprs(store.getVariables(), store.getIndex()),
                  target.getShape());
    Exprs first(rank), below = first;
    below.end()[-2] = 1;
    Expr step =
        offset.substituteVariables(below) - offset.substituteVariables(first);
    return step.getConstantTerm() == 1;
  });
}

void Output::begin(KernelBuilder &b) {
  if (tiling.cluster > 1)
    partialSums = b.allocate({tiling.m, tiling.n + kRowPadding},
                             tiling.problem.getSumType());
}

void Output::beginTransposed(KernelBuilder &b, Value operands) {
  partialSums = ReuseOp::create(
      b,
      b.getType<SharedType>(ArrayRef{tiling.m, tiling.n + kTransposedPadding},
                            tiling.problem.getSumType(), SwizzleAttr()),
      operands);
}

void Output::end(KernelBuilder &b, int64_t threads) const {
  if (partialSums && isa<SharedType>(partialSums.getType()))
    addUpShared(b, threads);
  else if (tiling.parts > 1)
    addUpInKernel();
}

void Output::storeResult(KernelBuilder &b, Value sums, const Tile &tile,
                         const Expr &row, const Expr &column) const {
  Exprs index = tile.batch;
  index.append({tile.row + row, tile.column + column});
  MatmulOp op = tiling.problem.op;
  Value results = b.convert(sums, tiling.problem.getResultType());
  if (tiling.problem.isPaired) {
    results = vector::BitCastOp::create(
        b, VectorType::get(getLanes(sums.getType()) / 2, b.getI32Type()),
        results);
    index.back() = index.back().substituteLane(0) / 2 + Expr::lane();
  }
  b.store(results, op.getC(), index);
}

void Output::store(KernelBuilder &b, Value sums, const Tile &tile,
                   const Expr &row, const Expr &column) const {
  if (tiling.parts == 1)
    return storeResult(b, sums, tile, row, column);
  if (tiling.cluster > 1)
    return b.store(sums, partialSums, {row, column});
  Exprs index = {tile.part};
  index.append(tile.batch);
  index.append({tile.row + row, tile.column + column});
  b.store(sums, partialSums, index);
}

void Output::storeFragment(KernelBuilder &b, Value fragment, const Tile &tile,
                           const Expr &row, const Expr &column) const {
  const Problem &problem = tiling.problem;
  const Mapping &mapping = cast<FragmentType>(fragment.getType()).getMapping();
  const Mapping::Factor &innermost = mapping.getFactors().back();
  int64_t lanes = problem.multiples.getAlignment(
      problem.n, innermost.isSpatial ? 1 : innermost.shape[1]);
  Exprs origin = mapping.getOrigin(b.getThread());
  Expr ownRow = b.let(row + origin[0]);
  Expr ownColumn = b.let((column + origin[1]) / lanes) * lanes;

  std::map<int64_t, SmallVector<int64_t>> slotsByRow;
  for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += lanes)
    slotsByRow[mapping.getOffset(slot)[0]].push_back(slot);
  auto storeRow = [&](const Expr &at, ArrayRef<int64_t> slots, bool isWhole) {
    for (int64_t slot : slots) {
      Expr first = ownColumn + mapping.getOffset(slot)[1];
      b.when(isWhole ? b.getBool(true) : b.less(tile.column + first, problem.n),
             [&] {
               Value sums = ExtractOp::create(
                   b, VectorType::get(lanes, problem.getSumType()), fragment,
                   slot);
               store(b, sums, tile, at, first + Expr::lane());
             });
    }
  };
  // Away from the last column a row has no branches, so the loads of its
  // epilogue overlap.
  auto storeRows = [&](bool isWhole) {
    for (const auto &[offset, slots] : slotsByRow)
      b.when(b.isInside(tile.row + ownRow + offset, tile.endRow, tiling.m),
             [&] { storeRow(ownRow + offset, slots, isWhole); });
  };
  b.when(
      b.isInside(tile.column + tiling.n - 1, problem.n, tiling.n),
      [&] { storeRows(/*isWhole=*/true); },
      [&] { storeRows(/*isWhole=*/false); });
}

void Output::storeTransposed(KernelBuilder &b, Value fragment,
                             const Expr &column) const {
  const Mapping &mapping = cast<FragmentType>(fragment.getType()).getMapping();
  Exprs origin = b.let(mapping.getOrigin(b.getThread()));
  for (int64_t slot : llvm::seq(mapping.getNumSlots())) {
    Mapping::Shape offset = mapping.getOffset(slot);
    b.store(ExtractOp::create(b, VectorType::get(1, b.getF32Type()), fragment,
                              slot),
            partialSums,
            {origin[1] + offset[1], column + origin[0] + offset[0]});
  }
}

/// The sum of all parts of a vector of the tile.
Value Output::loadShared(KernelBuilder &b, ArrayRef<Expr> at,
                         int64_t lanes) const {
  if (tiling.cluster == 1)
    return b.load(partialSums, at, lanes);
  auto [variables, index] = b.getScope().getOperands(at);
  Value sum;
  for (int64_t part : llvm::seq(tiling.parts)) {
    Value term = LoadRemoteOp::create(
        b, VectorType::get(lanes, tiling.problem.getSumType()), partialSums,
        variables, index, b.getValue(part));
    sum = sum ? arith::AddFOp::create(b, sum, term) : term;
  }
  return sum;
}

/// The blocks take turns by warp, so that all have work even in a few rows.
void Output::addUpShared(KernelBuilder &b, int64_t threads) const {
  const Problem &problem = tiling.problem;
  int64_t stride = threads * tiling.cluster;
  // Each turn waits for what the epilogue loads.
  int64_t widest = tiling.getRows() * tiling.n > stride * 4 ? 8 : 4;
  int64_t lanes =
      problem.multiples.getAlignment(problem.n, std::gcd(tiling.n, widest));
  Tile tile = tiling.locate(b, b.getBlock());
  Expr warp = b.getThread() / kWarpThreads * tiling.cluster + tile.part;
  Expr first = b.let(warp * kWarpThreads + b.getThread() % kWarpThreads);
  Expr rows = b.let(min(tile.endRow - tile.row, tiling.m));
  int64_t vectors = tiling.n / lanes;

  b.sync(tiling.cluster > 1 ? Scope::Cluster : Scope::Block);
  b.loop(b.let(rows * vectors - first + stride - 1) / stride,
         [&](const Expr &turn) {
           Exprs at =
               b.let(delinearize(first + turn * stride, {tiling.m, vectors}));
           Expr column = at[1] * lanes + Expr::lane();
           b.when(b.isInside(tile.column + at[1] * lanes, problem.n, tiling.n),
                  [&] {
                    storeResult(b, loadShared(b, {at[0], column}, lanes), tile,
                                at[0], column);
                  });
         });
  // A block must outlive the loads of the others.
  if (tiling.cluster > 1)
    b.sync(Scope::Cluster, /*isRelaxed=*/true);
}

void Output::addUpInKernel() const {
  const Problem &problem = tiling.problem;
  auto buildElement = [&](ImplicitLocOpBuilder &b, ValueRange at) {
    IndexScope scope;
    Exprs index = {0};
    index.append(scope.getExprs(at));
    auto addParts = [&](const Expr &column) -> Value {
      index.back() = column;
      Value sum;
      for (int64_t part : llvm::seq(tiling.parts)) {
        index.front() = part;
        Value term = scope.load(b, b.getLoc(), partialSums, index);
        sum = sum ? arith::AddFOp::create(b, sum, term) : term;
      }
      Type element = problem.getResultType();
      return element == sum.getType()
                 ? sum
                 : arith::TruncFOp::create(b, element, sum);
    };
    Expr column = scope.getExpr(at.back());
    if (!problem.isPaired)
      return addParts(column);
    Value first = addParts(column * 2);
    return buildPair(b, first, addParts(column * 2 + 1));
  };
  MatmulOp op = problem.op;
  buildPlainKernel(op, op.getC(), {.lanes = 4, .threads = 128}, buildElement);
}
