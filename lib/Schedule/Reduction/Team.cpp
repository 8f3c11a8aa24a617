//===- Team.cpp - Threads that share a line -------------------------------===//

#include "Schedule/Reduction/Team.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

Team::Team(KernelBuilder &b, const Reducer &reducer, int64_t members,
           int64_t stride, int64_t threads)
    : b(b), reducer(reducer), stride(stride), threads(threads),
      membersPerWarp(std::min(members, kWarpThreads / stride)),
      warps(members / membersPerWarp) {}

Value schedule::shuffle(KernelBuilder &b, Value value, int64_t mask) {
  return shuffle(b, value,
                 arith::ConstantIntOp::create(b, b.getI32Type(), mask));
}

Value schedule::shuffle(KernelBuilder &b, Value value, Value mask) {
  Type type = value.getType(), word = b.getI32Type(), pair = b.getI64Type();
  if (type.getIntOrFloatBitWidth() == 32)
    return gpu::ShuffleOp::create(
               b, value, mask,
               arith::ConstantIntOp::create(b, word, kWarpThreads),
               gpu::ShuffleMode::XOR)
        .getShuffleResult();
  auto move = [&](Value bits) {
    Value moved = shuffle(b, arith::TruncIOp::create(b, word, bits), mask);
    return Scalar(b, arith::ExtUIOp::create(b, pair, moved), pair);
  };
  Scalar bits(b, b.createOrFold<arith::BitcastOp>(pair, value), pair);
  Scalar low = move(bits.getValue()), high = move((bits >> 32).getValue());
  return b.createOrFold<arith::BitcastOp>(type, (high << 32 | low).getValue());
}

State Team::exchange(const State &state, int64_t distance) {
  KernelBuilder::Values values = getValues(state);
  for (Value &value : values)
    value = shuffle(b, value, distance * stride);
  return reducer.restore(values, state);
}

void Team::reduceInWarp(const Monoid &monoid, States &states, int64_t count) {
  for (int64_t distance = 1; distance < count; distance *= 2)
    for (State &state : states)
      state = monoid.combine(state, exchange(state, distance));
}

KernelBuilder::Values Team::publish(const States &states) {
  KernelBuilder::Values board;
  for (Value value : getValues(states.front()))
    board.push_back(
        b.allocate({int64_t(states.size()), threads / kWarpThreads, stride},
                   value.getType()));
  Expr warp = b.getThread() / kWarpThreads;
  Expr lane = b.let(b.getThread() % kWarpThreads);
  b.when(b.less(lane, stride), [&] {
    for (auto [line, state] : llvm::enumerate(states))
      for (auto [value, tile] : llvm::zip_equal(getValues(state), board))
        b.store(value, tile, {int64_t(line), warp, lane});
  });
  b.sync(Scope::Block);
  return board;
}

State Team::fetch(ValueRange board, int64_t line, const Expr &warp,
                  const State &like) {
  Expr first = b.getThread() / (kWarpThreads * warps) * warps;
  KernelBuilder::Values values;
  for (Value tile : board)
    values.push_back(
        b.load(tile, {line, first + warp, b.getThread() % stride}));
  return reducer.restore(values, like);
}

States Team::reduce(const Monoid &monoid, States states) {
  reduceInWarp(monoid, states, membersPerWarp);
  if (warps == 1)
    return states;
  // The members of each warp divide the warps' states among them.
  KernelBuilder::Values board = publish(states);
  int64_t readers = std::min(warps, membersPerWarp);
  Expr reader = b.let(b.getThread() / stride % readers);
  for (auto [line, state] : llvm::enumerate(states)) {
    state = fetch(board, int64_t(line), reader, state);
    for (int64_t warp = readers; warp < warps; warp += readers)
      state = monoid.combine(state,
                             fetch(board, int64_t(line), reader + warp, state));
  }
  reduceInWarp(monoid, states, readers);
  return states;
}

Team::Scanned Team::scan(const Monoid &monoid, States states) {
  States before(states.size(), monoid.identity);
  auto addIf = [&](Value isEarlier, State &sum, const State &other) {
    sum = selectState(Scalar(b, isEarlier, b.getI1Type()),
                      monoid.combine(other, sum), sum);
  };
  for (int64_t distance = 1; distance < membersPerWarp; distance *= 2) {
    Value isSecond = b.equal(b.getThread() / (distance * stride) % 2, 1);
    for (auto [sum, total] : llvm::zip_equal(before, states)) {
      State other = exchange(total, distance);
      addIf(isSecond, sum, other);
      total = monoid.combine(total, other);
    }
  }
  if (warps == 1)
    return {before, states};

  KernelBuilder::Values board = publish(states);
  Expr own = b.let(b.getThread() / kWarpThreads % warps);
  for (int64_t warp : llvm::seq(warps)) {
    Value isEarlier = b.less(warp, own);
    for (auto [line, sum, total] : llvm::enumerate(before, states)) {
      State other = fetch(board, int64_t(line), warp, total);
      addIf(isEarlier, sum, other);
      total = warp == 0 ? other : monoid.combine(total, other);
    }
  }
  // The next step of a loop writes the board again.
  b.sync(Scope::Block);
  return {before, states};
}
