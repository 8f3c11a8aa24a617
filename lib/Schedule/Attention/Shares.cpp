//===- Shares.cpp - Equal shares of unequal sequences ---------------------===//

#include "Schedule/Attention/Shares.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

using Values = KernelBuilder::Values;

Shares::Shares(const Problem &problem, Expr shares, int64_t least,
               int64_t overhead)
    : problem(problem), count(std::move(shares)), least(least),
      overhead(overhead) {
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  partials = ScratchOp::create(b, BufferType::get({count, 2, problem.dims.heads,
                                                   getPartialWidth(problem)},
                                                  b.getF32Type()));
  unfinished =
      ScratchOp::create(b, BufferType::get({count, 2}, b.getI32Type()));
}

void Shares::forEachPiece(KernelBuilder &b, const Expr &share, Value isFirst,
                          function_ref<Expr(const Expr &)> countTiles,
                          function_ref<void(const Piece &)> body) const {
  IndexScope &scope = b.getScope();
  auto getLength = [&](const Expr &tiles) {
    return tiles + overhead * min(tiles, 1);
  };

  // In each warp, each lane adds up a run of sequences.
  Expr lane = b.let(b.getThread() % kWarpThreads);
  Expr run = b.let(ceilDiv(problem.sequences, kWarpThreads));
  Value zero = b.getValue(0);
  Values sum =
      b.loop(b.let(min(max(problem.sequences - lane * run, 0), run)), zero,
             [&](const Expr &turn, ValueRange before) {
               Expr length = getLength(countTiles(lane * run + turn));
               return Values{b.getValue(scope.getExpr(before[0]) + length)};
             });
  Scalar own = toInteger(b, scope.getExpr(sum[0]));
  Scalar total = own, start = own.constant(0);
  for (int32_t distance = 1; distance < kWarpThreads; distance *= 2) {
    Scalar others = exchange(b, total, distance);
    start = select((toInteger(b, lane) & distance) != 0, start + others, start);
    total = total + others;
  }

  Expr size = b.let(max(ceilDiv(toIndex(b, total), count), least));
  Expr begin = share * size, end = begin + size;
  auto addUp = [&](const Scalar &condition, const Scalar &term) {
    return toIndex(b, addAcross(b, select(condition, term, 0), kWarpThreads));
  };
  Scalar isBefore = start + own <= toInteger(b, begin), one = own.constant(1);
  Expr first = addUp(isBefore, one) * run;
  Expr last =
      min(addUp(start < toInteger(b, end), one) * run, problem.sequences);

  auto visit = [&](const Expr &turn, ValueRange carried) {
    Expr number = first + turn, tiles = countTiles(number);
    Expr position = scope.getExpr(carried[0]), firstTile = position + overhead;
    auto clamp = [&](const Expr &bound) {
      return b.let(min(max(bound - firstTile, 0), tiles));
    };
    Expr from = clamp(begin), to = clamp(end);
    b.when(b.less(from, to),
           [&] { body({number, from, to, b.less(to - from, tiles)}); });
    Value isLeft =
        b.both(b.equal(from, 0), b.both(b.less(0, to), b.less(to, tiles)));
    auto update = [&](const Expr &value, Value before) -> Value {
      return arith::SelectOp::create(b, isLeft, b.getValue(value), before);
    };
    return Values{b.getValue(position + getLength(tiles)),
                  update(number, carried[1]),
                  update(ceilDiv(b.let(tiles - to), size), carried[2])};
  };
  Values found = b.loop(b.let(max(last - first, 0)),
                        {b.getValue(addUp(isBefore, own)), zero, zero}, visit);

  AwaitEarlierKernelsOp::create(b);
  b.when(b.both(isFirst, b.equal(b.getThread(), 0)), [&] {
    b.store(pack(b, {toInteger(b, scope.getExpr(found[1])),
                     toInteger(b, scope.getExpr(found[2]))}),
            unfinished, {share, Expr::lane()});
  });
}

void Shares::store(KernelBuilder &b, const Expr &share, const Piece &piece,
                   const Expr &head, const Expr &column,
                   const Partial &partial) const {
  storePartial(b, problem, partial, partials,
               {share, b.let(1 - min(piece.from, 1)), head}, column);
}

/// A block takes one head of the sequence that one share has left unfinished.
void Shares::mergePieces(bool runsAhead) const {
  /// The pieces that a thread loads at once.
  constexpr int64_t kBatch = 8;
  Exprs shape = {count, problem.dims.heads};
  KernelBuilder b(problem.op, {product(shape), problem.width});
  Exprs at = b.let(delinearize(b.getBlock(), shape));
  Expr share = at[0], head = at[1], column = b.getThread();
  AwaitEarlierKernelsOp::create(b, runsAhead);
  Scalars entry = unpack(b, b.load(unfinished, {share, Expr::lane()}, 2));
  Expr number = toIndex(b, entry[0]);
  Expr later = b.let(min(toIndex(b, entry[1]), count - 1 - share));

  auto load = [&](const Expr &owner, int64_t kind) {
    return loadPartial(b, problem, column, [&](const Expr &element) {
      return b.load(partials, {owner, kind, head, element});
    });
  };
  auto toValues = [](const Partial &partial) {
    return Values{partial.row.top.getValue(), partial.row.sum.getValue(),
                  partial.result.getValue()};
  };
  auto toPartial = [&](ValueRange values) {
    return Partial{{wrap(b, values[0]), wrap(b, values[1])},
                   wrap(b, values[2])};
  };
  auto addBatch = [&](const Expr &turn, ValueRange carried) {
    SmallVector<Partial> batch = {toPartial(carried)};
    for (int64_t offset : llvm::seq(kBatch)) {
      // Beyond the last piece, that one comes again with no weight.
      Expr wanted = turn * kBatch + offset;
      Partial next = load(share + min(wanted + 1, later), 0);
      next.row.top =
          select(wrap(b, b.less(wanted, later)), next.row.top, -kInfinity);
      batch.push_back(next);
    }
    return toValues(merge(b, problem, batch));
  };
  b.when(b.less(0, later), [&] {
    Sequence sequence(b, b.getScope(), problem.op, number);
    Partial merged = toPartial(
        b.loop(ceilDiv(later, kBatch), toValues(load(share, 1)), addBatch));
    storeResults(b, problem,
                 {sequence.batch, head, sequence.firstQuery, column},
                 merged.result.getValue(), merged.row);
  });
}
