//===- Append.cpp - Writing the new rows of a cache -----------------------===//

#include "Schedule/Attention/Append.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// A block takes one row of all groups.
void attention::appendToCache(const Problem &problem, bool isHost) {
  AttentionOp op = problem.op;
  const graph::AttentionDims &dims = problem.dims;
  Exprs rows = {dims.batch, op.getKey().getType().getShape()[2]};
  if (product(rows) == 0)
    return;
  int64_t threads = isHost ? 1 : kWarpgroupThreads;
  KernelBuilder b(op, {product(rows), threads});
  Exprs at = b.let(delinearize(b.getBlock(), rows));
  Sequence sequence = problem.isPaged
                          ? Sequence::ofRow(b, b.getScope(), op, at[1])
                          : Sequence(b, b.getScope(), op, at[0]);
  Exprs place = sequence.locate(
      0, b.let(sequence.past + max(at[1] - sequence.firstRow, 0)));
  auto write = [&](Value added, Value cache, int64_t size) {
    int64_t lanes = problem.getLanes(size);
    Exprs shape = {dims.groups, size / lanes};
    Expr own = isHost ? 0 : b.getThread();
    b.loop(b.let(product(shape) + threads - 1 - own) / threads,
           [&](const Expr &turn) {
             Exprs vector = b.let(delinearize(turn * threads + own, shape));
             Expr column = vector[1] * lanes + Expr::lane();
             b.store(b.load(added, {at[0], vector[0], at[1], column}, lanes),
                     cache, {place[0], vector[0], place[2], column});
           });
  };
  write(op.getKey(), sequence.keys, problem.depth);
  write(op.getValue(), sequence.values, problem.width);
}
