//===- Groups.cpp - The rows of the tiles of a grouped product ------------===//

#include "Schedule/Matmul/Groups.h"
#include "HidetDialect/Graph/IR/Scalar.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

constexpr int64_t kFields = 3;

static Expr countGroups(const Problem &problem) {
  return problem.b.getBatch().front();
}

Expr StripTable::getMost(const Problem &problem, int64_t height) {
  return min(problem.m,
             (problem.m + countGroups(problem) * (height - 1)) / height);
}

Expr StripTable::getLikely(const Problem &problem, int64_t height) {
  Expr groups = countGroups(problem);
  return min(problem.m, max(groups, problem.m / height + groups / 2));
}

static Value toWord(KernelBuilder &b, const Expr &number) {
  return arith::IndexCastOp::create(b, b.getI32Type(), b.getValue(number));
}

static Expr toExpr(KernelBuilder &b, Value integer) {
  return b.getScope().getExpr(
      arith::IndexCastOp::create(b, b.getIndexType(), integer));
}

namespace {
/// Threads that each take one of some adjacent groups.
struct Lanes {
  KernelBuilder &b;
  int64_t count;

  Expr shuffle(const Expr &number, int64_t offset,
               gpu::ShuffleMode mode) const {
    return toExpr(b, gpu::ShuffleOp::create(b, toWord(b, number),
                                            int32_t(offset), kWarpThreads, mode)
                         .getShuffleResult());
  }
  /// The number of the thread `distance` before this one, or else 0.
  Expr getEarlier(const Expr &number, int64_t distance) const {
    if (distance >= count)
      return 0;
    return shuffle(number, distance, gpu::ShuffleMode::UP) *
           min(b.getThread() / distance, 1);
  }
  Expr getLast(const Expr &number) const {
    return count == 1 ? number
                      : shuffle(number, count - 1, gpu::ShuffleMode::IDX);
  }
  /// Combines the numbers of the threads up to this one.
  Expr scan(Expr number,
            function_ref<Expr(const Expr &, const Expr &)> combine) const {
    for (int64_t distance = 1; distance < count; distance *= 2)
      number = b.let(combine(number, getEarlier(number, distance)));
    return number;
  }
};
} // namespace

/// From 0 to M, which it is from the last group on.
static Expr loadEnd(KernelBuilder &b, const Problem &problem,
                    const Expr &group) {
  Type i64 = b.getI64Type();
  Expr last = countGroups(problem) - 1;
  graph::Scalar end = graph::Scalar(b, b.load(problem.ends, min(group, last)),
                                    problem.ends.getType().getElementType())
                          .castTo(i64);
  Value rows = arith::IndexCastOp::create(b, i64, b.getValue(problem.m));
  Value least = arith::SelectOp::create(
      b, b.less(group, last), arith::ConstantIntOp::create(b, i64, 0), rows);
  Value raised = arith::MaxSIOp::create(b, end.getValue(), least);
  return toExpr(b, arith::MinSIOp::create(b, raised, rows));
}

StripTable::StripTable(const Problem &problem, int64_t height,
                       int64_t threads) {
  MatmulOp op = problem.op;
  OpBuilder builder(op);
  table =
      ScratchOp::create(builder, op.getLoc(),
                        BufferType::get(1 + getMost(problem, height) * kFields,
                                        builder.getI32Type()));
  KernelBuilder b(op, {/*blocks=*/1, threads});
  Lanes lanes{b, threads};
  // Carries the rows and the strips of all earlier groups.
  auto listGroups = [&](const Expr &turn, ValueRange carried) {
    Exprs done = b.getScope().getExprs(carried);
    Expr group = turn * threads + b.getThread();
    Expr end =
        b.let(max(lanes.scan(loadEnd(b, problem, group), hidet::max), done[0]));
    Expr start = b.let(max(lanes.getEarlier(end, 1), done[0]));
    Expr own = b.let(ceilDiv(b.let(end - start), height));
    Expr total = b.let(lanes.scan(own, std::plus()) + done[1]);
    b.loop(own, [&](const Expr &strip) {
      Expr place = 1 + b.let(total - own + strip) * kFields;
      for (auto [field, number] :
           llvm::enumerate(Exprs{group, start + strip * height, end}))
        b.store(toWord(b, number), table, place + int64_t(field));
    });
    return KernelBuilder::Values{b.getValue(lanes.getLast(end)),
                                 b.getValue(lanes.getLast(total))};
  };
  Value zero = b.getValue(0);
  Value count = b.loop(ceilDiv(countGroups(problem), threads), {zero, zero},
                       listGroups)[1];
  b.when(b.equal(b.getThread(), 0), [&] {
    b.store(toWord(b, b.getScope().getExpr(count)), table, Expr(0));
  });
}

Expr StripTable::loadCount(KernelBuilder &b) const {
  return toExpr(b, b.load(table, Expr(0)));
}

StripTable::Strip StripTable::load(KernelBuilder &b, const Expr &number) const {
  auto loadField = [&](int64_t field) {
    return toExpr(b, b.load(table, 1 + number * kFields + field));
  };
  return {loadField(0), loadField(1), loadField(2)};
}
