//===- Parts.cpp - Rows whose keys were divided ---------------------------===//

#include "Schedule/Attention/Parts.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

Partial attention::loadPartial(KernelBuilder &b, const Problem &problem,
                               const Expr &column,
                               function_ref<Value(const Expr &)> load) {
  return {{wrap(b, load(problem.width)), wrap(b, load(problem.width + 1))},
          wrap(b, load(column))};
}

void attention::storeState(KernelBuilder &b, const Problem &problem,
                           const Softmax::Row &row, Value memory, Exprs index) {
  index.push_back(problem.width + Expr::lane());
  b.store(pack(b, {row.top, row.sum}), memory, index);
}

void attention::storePartial(KernelBuilder &b, const Problem &problem,
                             const Partial &partial, Value memory, Exprs index,
                             const Expr &column) {
  b.when(b.equal(column, 0),
         [&] { storeState(b, problem, partial.row, memory, index); });
  index.push_back(column);
  b.store(partial.result.getValue(), memory, index);
}

Partial attention::merge(KernelBuilder &b, const Problem &problem,
                         ArrayRef<Partial> partials) {
  Scalars decays;
  auto rows = llvm::map_to_vector(
      partials, [](const Partial &partial) { return partial.row; });
  Partial merged{Softmax(b, problem).merge(rows, decays), getFloat(b, 0)};
  for (auto [partial, decay] : llvm::zip_equal(partials, decays))
    merged.result = fma(partial.result, decay, merged.result);
  return merged;
}

/// `load` takes the number of a partial result and a column.
static Partial mergeLoaded(KernelBuilder &b, const Problem &problem,
                           int64_t count, const Expr &column,
                           function_ref<Value(int64_t, const Expr &)> load) {
  SmallVector<Partial> partials;
  for (int64_t i : llvm::seq(count))
    partials.push_back(loadPartial(
        b, problem, column, [&](const Expr &at) { return load(i, at); }));
  return merge(b, problem, partials);
}

void attention::mergeTeams(KernelBuilder &b, const Problem &problem,
                           Value ofTeams, const Grid &grid, Finish finish) {
  ArrayRef<int64_t> shape = cast<SharedType>(ofTeams.getType()).getShape();
  auto mergeAll =
      [&](const Expr &worker, int64_t workers, int64_t count,
          function_ref<Value(int64_t, const Expr &, const Expr &)> load,
          Finish use) {
        Exprs results = {shape[1], problem.width};
        b.loop(b.let(product(results) - worker + workers - 1) / workers,
               [&](const Expr &turn) {
                 Exprs at =
                     b.let(delinearize(worker + turn * workers, results));
                 use(at[0], at[1],
                     mergeLoaded(b, problem, count, at[1],
                                 [&](int64_t i, const Expr &column) {
                                   return load(i, at[0], column);
                                 }));
               });
      };
  auto loadOfTeam = [&](int64_t team, const Expr &row, const Expr &column) {
    return b.load(ofTeams, {team, row, column});
  };
  b.sync(Scope::Block);
  if (grid.cluster == 1)
    return mergeAll(b.getThread(), grid.threads, shape[0], loadOfTeam, finish);

  Value ofBlock = b.allocate(shape.drop_front(), b.getF32Type());
  mergeAll(b.getThread(), grid.threads, shape[0], loadOfTeam,
           [&](const Expr &row, const Expr &column, const Partial &merged) {
             storePartial(b, problem, merged, ofBlock, {row}, column);
           });
  b.sync(Scope::Cluster);
  auto loadOfBlock = [&](int64_t block, const Expr &row, const Expr &column) {
    auto [variables, index] = b.getScope().getOperands({row, column});
    Value one =
        LoadRemoteOp::create(b, VectorType::get(1, b.getF32Type()), ofBlock,
                             variables, index, b.getValue(block));
    return unpack(b, one).front().getValue();
  };
  mergeAll(b.let(b.getBlock() % grid.cluster) * grid.threads + b.getThread(),
           grid.cluster * grid.threads, grid.cluster, loadOfBlock, finish);
  // A block must outlive the loads of the others.
  b.sync(Scope::Cluster, /*isRelaxed=*/true);
}

void attention::storeResults(KernelBuilder &b, const Problem &problem,
                             ArrayRef<Expr> index, Value results,
                             Softmax::Row row) {
  auto spread = [&](const Scalar &x) -> Value {
    if (isa<VectorType>(results.getType()))
      return vector::BroadcastOp::create(b, results.getType(), x.getValue());
    return x.getValue();
  };
  if (problem.roles.sinks)
    results = arith::MulFOp::create(
        b, results, spread(Softmax(b, problem).addSink(row, index)));
  results = buildGuard(b, problem.op, row.sum,
                       arith::DivFOp::create(b, results, spread(row.sum)));
  b.store(b.convert(results, problem.element), problem.op.getOutput(), index);
}

Value attention::allocateParts(const Problem &problem, int64_t parts) {
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  const graph::AttentionDims &dims = problem.dims;
  return ScratchOp::create(
      b, BufferType::get({dims.batch, dims.heads, dims.queries, parts,
                          getPartialWidth(problem)},
                         b.getF32Type()));
}

void attention::mergeParts(const Problem &problem, Value scratch) {
  ArrayRef<Expr> shape = cast<BufferType>(scratch.getType()).getShape();
  KernelBuilder b(problem.op, {product(shape.take_front(3)), problem.width});
  Exprs at = b.let(delinearize(b.getBlock(), shape.take_front(3)));
  Partial merged =
      mergeLoaded(b, problem, shape[3].getConstantTerm(), b.getThread(),
                  [&](int64_t part, const Expr &column) {
                    return b.load(scratch, {at[0], at[1], at[2], part, column});
                  });
  at.push_back(b.getThread());
  storeResults(b, problem, at, merged.result.getValue(), merged.row);
}
