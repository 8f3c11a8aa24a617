//===- Append.cpp - Writing the new rows of a cache -----------------------===//

#include "Schedule/Attention/Append.h"
#include "Schedule/Attention/QueryTiles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// Writes one row of all groups.
static void appendRow(KernelBuilder &b, const Problem &problem,
                      const AppendOptions &options, int64_t threads,
                      const Expr &batch, const Expr &row) {
  AttentionOp op = problem.op;
  // The body takes one of `count` rows, and the columns of a vector in it.
  auto forEachVector = [&](const Expr &count, int64_t size,
                           function_ref<void(Expr, Expr, int64_t)> body) {
    int64_t lanes = problem.getLanes(size);
    Exprs shape = {count, size / lanes};
    Expr own = threads == 1 ? 0 : b.getThread();
    b.loop(b.let(product(shape) + threads - 1 - own) / threads,
           [&](const Expr &turn) {
             Exprs at = b.let(delinearize(turn * threads + own, shape));
             body(at[0], at[1] * lanes + Expr::lane(), lanes);
           });
  };
  auto copy = [&](Value from, Value to, const Exprs &place) {
    ArrayRef<Expr> shape = cast<BufferType>(from.getType()).getShape();
    forEachVector(shape[1], shape[3].getConstantTerm(),
                  [&](const Expr &head, const Expr &column, int64_t lanes) {
                    b.store(b.load(from, {batch, head, row, column}, lanes), to,
                            {place[0], head, place[2], column});
                  });
  };

  Sequence sequence = problem.isPaged
                          ? Sequence::ofRow(b, b.getScope(), op, row)
                          : Sequence(b, b.getScope(), op, batch);
  Expr position = b.let(sequence.past + max(row - sequence.firstRow, 0));
  Exprs place = sequence.locate(0, position);
  if (options.queries)
    copy(op.getQuery(), options.queries, {batch, 0, row});
  copy(op.getKey(), sequence.keys, place);
  copy(op.getValue(), sequence.values, place);
  if (!options.padding)
    return;
  b.when(b.equal(position + 1, sequence.count), [&] {
    Expr groups = problem.dims.groups;
    Expr rest = b.let(options.padding - 1 - position % options.padding);
    forEachVector(rest * groups, problem.width,
                  [&](const Expr &at, const Expr &column, int64_t lanes) {
                    Value zeros = arith::ConstantOp::create(
                        b,
                        b.getZeroAttr(VectorType::get(lanes, problem.element)));
                    b.store(zeros, sequence.values,
                            {place[0], b.let(at % groups),
                             place[2] + 1 + at / groups, column});
                  });
  });
}

void attention::appendToCache(const Problem &problem,
                              const AppendOptions &options) {
  Exprs rows = {problem.dims.batch,
                problem.op.getKey().getType().getShape()[2]};
  int64_t listers = options.tiles ? 1 : 0;
  if (product(rows) + listers == 0)
    return;
  int64_t threads = options.isHost ? 1 : 256;
  KernelBuilder b(problem.op, {product(rows) + listers, threads});
  b.when(
      b.less(b.getBlock(), listers), [&] { options.tiles->list(b, threads); },
      [&] {
        if (product(rows) == 0)
          return;
        Exprs at = b.let(delinearize(b.let(b.getBlock() - listers), rows));
        appendRow(b, problem, options, threads, at[0], at[1]);
      });
}
