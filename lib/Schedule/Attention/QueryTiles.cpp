//===- QueryTiles.cpp - The tiles of a ragged step ------------------------===//
//
// Sequence s gets the *slots* from `first query / m + s` on, which are enough
// for its tiles. So a thread finds what its slot holds by a binary search in
// the table, with no sum over the sequences before.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/QueryTiles.h"
#include "Schedule/Attention/Softmax.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

Expr QueryTiles::getMost(const Problem &problem, int64_t m,
                         bool leavesSingles) {
  Expr spare = problem.getSpareQueries();
  return spare / m +
         (leavesSingles ? min(problem.sequences, spare) : problem.sequences);
}

Expr QueryTiles::guess(const Problem &problem, int64_t m, bool leavesSingles) {
  return problem.getSpareQueries() / m +
         (leavesSingles ? 1 : problem.sequences);
}

QueryTiles::QueryTiles(const Problem &problem, int64_t m, bool leavesSingles)
    : problem(problem), m(m), leavesSingles(leavesSingles),
      slots(problem.dims.queries / m + problem.sequences) {
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  found = ScratchOp::create(b, BufferType::get({3, slots}, b.getI32Type()));
  sorted =
      ScratchOp::create(b, BufferType::get({slots + 1, 2}, b.getI32Type()));
}

void QueryTiles::list(KernelBuilder &b, int64_t threads) const {
  auto forEachSlot = [&](function_ref<void(const Expr &)> body) {
    b.loop(b.let(slots + threads - 1 - b.getThread()) / threads,
           [&](const Expr &turn) { body(turn * threads + b.getThread()); });
  };
  auto getFirstSlot = [&](const Expr &number, const Expr &firstQuery) {
    return firstQuery / m + number;
  };
  forEachSlot([&](const Expr &slot) {
    Expr number =
        Sequence::search(b, b.getScope(), problem.op, graph::kFirstQuery, 0,
                         problem.sequences - 1, slot, getFirstSlot);
    Sequence sequence(b, b.getScope(), problem.op, number);
    Expr tile = b.let(max(slot - getFirstSlot(number, sequence.firstQuery), 0));
    Expr query = sequence.firstQuery + tile * m;
    Expr keys = sequence.getEnd(query + m - 1) - sequence.getBegin(query) + 1;
    Value isUsed = b.both(b.less(tile * m, sequence.queries),
                          b.less(leavesSingles ? 1 : 0, sequence.queries));
    b.store(select(wrap(b, isUsed), toInteger(b, keys), 0).getValue(), found,
            {0, slot});
    b.store(toInteger(b, number).getValue(), found, {1, slot});
    b.store(toInteger(b, tile).getValue(), found, {2, slot});
  });
  b.sync(Scope::Block);

  // A tile's place in the list is the number of those that come before it.
  forEachSlot([&](const Expr &slot) {
    Scalar keys = wrap(b, b.load(found, {0, slot}));
    Value zero = keys.constant(0).getValue();
    auto counts =
        b.loop(slots, {zero, zero}, [&](const Expr &other, ValueRange sums) {
          Scalar others = wrap(b, b.load(found, {0, other}));
          Scalar isBefore = select(wrap(b, b.less(other, slot)), others >= keys,
                                   others > keys);
          Scalar before = wrap(b, sums[0]), used = wrap(b, sums[1]);
          return KernelBuilder::Values{
              select(isBefore, before + 1, before).getValue(),
              (used + min(others, 1)).getValue()};
        });
    b.when((keys > 0).getValue(), [&] {
      Expr place = toIndex(b, wrap(b, counts[0]));
      for (int64_t field : {0, 1})
        b.store(b.load(found, {field + 1, slot}), sorted, {place + 1, field});
    });
    b.when(b.equal(slot, 0), [&] { b.store(counts[1], sorted, {0, 0}); });
  });
}

Expr QueryTiles::count(KernelBuilder &b) const {
  return toIndex(b, wrap(b, b.load(sorted, {0, 0})));
}

std::pair<Expr, Expr> QueryTiles::get(KernelBuilder &b,
                                      const Expr &position) const {
  Scalars entry = unpack(b, b.load(sorted, {position + 1, Expr::lane()}, 2));
  return {toIndex(b, entry[0]), toIndex(b, entry[1])};
}
