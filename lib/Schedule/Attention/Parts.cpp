//===- Parts.cpp - Rows whose keys were divided ---------------------------===//

#include "Schedule/Attention/Parts.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

Partial attention::merge(KernelBuilder &b, const Problem &problem,
                         int64_t count, const Expr &column,
                         function_ref<Value(int64_t, const Expr &)> load) {
  SmallVector<Softmax::Row> rows;
  for (int64_t i : llvm::seq(count))
    rows.push_back(
        {wrap(b, load(i, problem.width)), wrap(b, load(i, problem.width + 1))});
  Scalars decays;
  Partial merged{Softmax(b, problem).merge(rows, decays), getFloat(b, 0)};
  for (int64_t i : llvm::seq(count))
    merged.result = fma(wrap(b, load(i, column)), decays[i], merged.result);
  return merged;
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
      merge(b, problem, shape[3].getConstantTerm(), b.getThread(),
            [&](int64_t part, const Expr &column) {
              return b.load(scratch, {at[0], at[1], at[2], part, column});
            });
  at.push_back(b.getThread());
  storeResults(b, problem, at, merged.result.getValue(), merged.row);
}
