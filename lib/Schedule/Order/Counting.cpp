//===- Counting.cpp - Kernels that compute their addresses ----------------===//

#include "Schedule/Order/Counting.h"

#include "Schedule/Reduction/Team.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;

Scalar CountingBuilder::wrap(Value value) {
  Type type = value.getType();
  if (type.isInteger() && !type.isInteger(1))
    type = getIntegerType(type.getIntOrFloatBitWidth(), /*isSigned=*/false);
  return {*this, value, type};
}

Scalar CountingBuilder::toCount(const Expr &index) {
  return wrap(
      createOrFold<arith::IndexCastUIOp>(getI32Type(), getValue(index)));
}

Expr CountingBuilder::toIndex(const Scalar &number) {
  return getScope().getExpr(
      arith::IndexCastUIOp::create(*this, getIndexType(), number.getValue()));
}

Scalar CountingBuilder::read(Value memory, ArrayRef<Expr> index) {
  Value element = load(memory, index);
  if (auto buffer = dyn_cast<BufferType>(memory.getType()))
    return {*this, element, buffer.getElementType()};
  return wrap(element);
}

void CountingBuilder::atomic(arith::AtomicRMWKind kind, const Scalar &value,
                             Value memory, ArrayRef<Expr> index) {
  auto [variables, exprs] = getScope().getOperands(index);
  AtomicOp::create(*this, kind, value.getValue(), memory, variables, exprs);
}

void CountingBuilder::stride(const Expr &count, int64_t threads,
                             function_ref<void(const Expr &)> body) {
  loop(ceilDiv(count, threads), [&](const Expr &round) {
    Expr number = round * threads + getThread();
    when(isInside(number, count, threads), [&] { body(number); });
  });
}

CountingBuilder::Sums CountingBuilder::scan(const Scalar &count,
                                            int64_t members, int64_t threads) {
  Scalar none = count.constant(0), before = none, total = count;
  Scalar thread = toCount(getThread());
  for (int64_t bit = 1; bit < kWarpThreads; bit *= 2) {
    Scalar other = wrap(shuffle(*this, total.getValue(), bit));
    before = before + select((thread & double(bit)) != 0, other, none);
    total = total + other;
  }
  Value board = allocate({threads / kWarpThreads}, getI32Type());
  when(equal(getThread() % kWarpThreads, 0),
       [&] { write(total, board, getThread() / kWarpThreads); });
  sync(Scope::Block);
  int64_t warps = members / kWarpThreads;
  Expr first = members == threads ? 0 : getThread() / members * warps;
  Scalar own = toCount(getThread() / kWarpThreads % warps);
  total = none;
  for (int64_t warp : llvm::seq(warps)) {
    Scalar other = read(board, first + warp);
    before = before + select(own > double(warp), other, none);
    total = total + other;
  }
  sync(Scope::Block);
  return {before, total};
}

Value order::addScratch(Operation *anchor, ArrayRef<Expr> shape, Type element) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(anchor->getLoc(), anchor->getBlock());
  return ScratchOp::create(builder, BufferType::get(shape, element));
}

bool order::isAtMost(Operation *anchor, const Expr &size, int64_t most) {
  return (most - size).isNonNegative() ||
         llvm::any_of(anchor->getBlock()->getOps<GuardOp>(), [&](GuardOp op) {
           return op.getValue() == size &&
                  op.getRelation() == Relation::AtMost &&
                  int64_t(op.getBound()) <= most;
         });
}
