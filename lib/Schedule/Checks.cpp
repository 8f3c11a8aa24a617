//===- Checks.cpp - Checks of data, as part of a kernel -------------------===//
//
// The check is a loop of its own, and no part of the loads that use the values.
// A template may repeat those, or make them beyond the edge of a tile, and they
// stay free of branches.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Checks.h"

#include "HidetDialect/Graph/IR/Scalar.h"
#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Task/IR/CheckOps.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// At the end, where what the kernel has read is in the caches. But warps that
/// have taken roles may be left with few registers.
static Operation *findPlace(KernelOp kernel) {
  auto roles = kernel.getOps<SpecializeOp>();
  return roles.empty() ? kernel.getBody()->getTerminator() : *roles.begin();
}

/// Whether the kernel waits for earlier ones by itself, but not before `place`.
static bool lacksAwait(KernelOp kernel, Operation *place) {
  auto find = [](AwaitEarlierKernelsOp) { return WalkResult::interrupt(); };
  return kernel.walk(find).wasInterrupted() &&
         llvm::none_of(
             kernel.getOps<AwaitEarlierKernelsOp>(),
             [&](Operation *op) { return op->isBeforeInBlock(place); });
}

/// Gives way to an earlier element, unless their threads race. It is one store,
/// so that no other thread's comes between the two words.
static void buildReport(KernelBuilder &b, ReportOp report, const Expr &offset,
                        graph::Scalar integer) {
  Type i64 = b.getI64Type();
  graph::Scalar number(
      b, arith::IndexCastOp::create(b, i64, b.getValue(offset + 1)), i64);
  graph::Scalar reported(b, b.load(report, Expr(0)), i64);
  b.when(((reported == 0) | (number < reported)).getValue(), [&] {
    Value words = vector::FromElementsOp::create(
        b, VectorType::get(2, i64),
        ValueRange{number.getValue(), integer.castTo(i64).getValue()});
    b.store(words, report, Expr::lane());
  });
}

/// Each block takes one run of the elements.
static void expand(CheckOp check, KernelOp kernel) {
  OpBuilder builder(check);
  auto report = ReportOp::create(
      builder, check.getLoc(), ReportOp::getBufferType(check.getContext()),
      check.getKind(), check.getDims(), check.getUser());
  Operation *place = findPlace(kernel);
  KernelBuilder b(place);
  if (lacksAwait(kernel, place))
    AwaitEarlierKernelsOp::create(b);

  BufferType type = check.getSource().getType();
  int64_t threads = kernel.getThreads();
  Expr count = product(type.getShape());
  Expr rounds = b.let(ceilDiv(ceilDiv(count, threads), kernel.getBlocks()));
  b.loop(rounds, [&](const Expr &round) {
    // Unlike the offset of a block with nothing to do, this cannot overflow.
    Expr row = b.let(b.getBlock() * rounds + round);
    Expr offset = row * threads + b.getThread();
    b.when(b.both(b.less(row, ceilDiv(count, threads)), b.less(offset, count)),
           [&] {
             Value integer = b.load(check.getSource(),
                                    delinearize(offset, type.getShape()));
             Value dim =
                 check.getDims().empty()
                     ? Value()
                     : b.getValue(graph::getDimAt(check.getDims(), offset));
             b.when(graph::buildIsUnfit(b, check.getKind(), integer,
                                        type.getElementType(), dim),
                    [&] {
                      buildReport(b, report, offset,
                                  {b, integer, type.getElementType()});
                    });
           });
  });
}

LogicalResult schedule::expandChecks(TaskOp task) {
  auto kernels = llvm::to_vector(task.getOps<KernelOp>());
  for (CheckOp check : llvm::make_early_inc_range(task.getOps<CheckOp>())) {
    if (kernels.empty() || kernels.back()->isBeforeInBlock(check))
      return check.emitOpError("needs a kernel after it");
    expand(check, kernels.back());
    check.erase();
  }
  return success();
}
