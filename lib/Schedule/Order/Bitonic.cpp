//===- Bitonic.cpp - Sorts short lines in registers -----------------------===//
//
// A bitonic network: each level merges runs that rise and fall in turn into
// runs of twice the length. A thread holds adjacent places. Keys that are far
// apart meet through shared memory, nearer ones by shuffles, and the nearest in
// the thread itself.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Order/Bitonic.h"

#include "HidetDialect/Schedule/Template.h"
#include "Schedule/Reduction/Team.h"

#include <numeric>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;

/// The levels whose partners are within a warp.
constexpr int64_t kWarpLevels = 5;

namespace {
class Sorter {
public:
  Sorter(const Keys &keys, const Network &network)
      : keys(keys), network(network),
        teams(network.getThreads() / network.along),
        b(keys.op, {ceilDiv(keys.lines, teams), network.getThreads()}),
        member(b.let(b.getThread() % network.along)) {}

  void build(const List &source) {
    Expr number = b.let(b.getBlock() * teams + b.getThread() / network.along);
    // A team past the last line repeats that, as all must reach the barriers.
    Expr line = b.let(min(number, keys.lines - 1));
    for (int64_t slot : llvm::seq(network.slots)) {
      Expr at = member + slot * network.along;
      Key key = keys.load(b, source, line, b.let(min(at, source.length - 1)));
      held.push_back(
          selectKey(b.wrap(b.less(at, source.length)), key, keys.getLast(b)));
    }
    sort();
    // With no branch between them, the loads of their epilogues overlap.
    int64_t together = std::gcd(network.slots, keys.count.getKnownFactor());
    Expr first = member * network.slots;
    for (int64_t slot = 0; slot < network.slots; slot += together) {
      Value isKept = b.less(first + slot, keys.count);
      b.when(b.both(b.less(number, keys.lines), isKept), [&] {
        for (int64_t each : llvm::seq(slot, slot + together))
          keys.store(b, held[each], keys.getOutput(), line, first + each);
      });
    }
  }

private:
  void sort() {
    Scalar own = b.toCount(member), one = own.constant(1);
    Scalar isOdd = (own & 1) != 0;
    for (int64_t run = 2; run <= network.slots; run *= 2)
      mergeOwn(run, [&](int64_t slot) {
        return run == network.slots ? isOdd : b.wrap(b.getBool(slot & run));
      });
    int64_t levels = llvm::Log2_64(network.along);
    if (levels > kWarpLevels)
      board = keys.allocate(b, {network.slots, network.getThreads()});
    repeat(levels, [&](const Expr &level) {
      // The runs that this level makes have `2 << level` members.
      Scalar top = one << b.toCount(level);
      Scalar falls = (own & (top + top)) != 0;
      if (levels > kWarpLevels)
        repeat(max(level + 1 - kWarpLevels, 0), [&](const Expr &step) {
          Scalar bit = top >> b.toCount(step);
          keepOne(exchangeInBlock(bit), ((own & bit) != 0) ^ falls);
        });
      constexpr int64_t kHalfWarp = kWarpThreads / 2;
      Scalar first = min(top, kHalfWarp);
      repeat(min(level + 1, kWarpLevels), [&](const Expr &step) {
        Scalar bit = first >> b.toCount(step);
        keepOne(exchangeInWarp(bit), ((own & bit) != 0) ^ falls);
      });
      mergeOwn(network.slots, [&](int64_t) { return falls; });
    });
  }

  /// Sorts each bitonic `run` of a thread's own keys.
  void mergeOwn(int64_t run, function_ref<Scalar(int64_t)> falls) {
    for (int64_t bit = run / 2; bit > 0; bit /= 2) {
      for (int64_t slot : llvm::seq(network.slots)) {
        if (slot & bit)
          continue;
        Key low = held[slot], high = held[slot + bit];
        Scalar isReversed = isLess(high, low), swaps = isReversed ^ falls(slot);
        held[slot] = selectKey(swaps, high, low);
        held[slot + bit] = selectKey(swaps, low, high);
      }
    }
  }

  void keepOne(ArrayRef<Key> others, const Scalar &keepsGreater) {
    for (auto [key, other] : llvm::zip_equal(held, others))
      key = selectKey(isLess(other, key) ^ keepsGreater, other, key);
  }

  /// The keys of the thread whose number differs by `bit`.
  SmallVector<Key> exchangeInWarp(const Scalar &bit) {
    SmallVector<Key> others = held;
    for (Key &key : others)
      for (Scalar &word : key)
        word = b.wrap(shuffle(b, word.getValue(), bit.getValue()));
    return others;
  }

  SmallVector<Key> exchangeInBlock(const Scalar &bit) {
    for (auto [slot, key] : llvm::enumerate(held))
      writeKey(b, key, board, {int64_t(slot), b.getThread()});
    b.sync(Scope::Block);
    Expr partner = b.toIndex(b.toCount(b.getThread()) ^ bit);
    SmallVector<Key> others;
    for (int64_t slot : llvm::seq(network.slots))
      others.push_back(readKey(b, board, {slot, partner}));
    b.sync(Scope::Block);
    return others;
  }

  /// A loop that carries the keys.
  void repeat(const Expr &count, function_ref<void(const Expr &)> body) {
    auto flatten = [&] {
      KernelBuilder::Values values;
      for (const Key &key : held)
        for (const Scalar &word : key)
          values.push_back(word.getValue());
      return values;
    };
    auto restore = [&](ValueRange values) {
      size_t next = 0;
      for (Key &key : held)
        for (Scalar &word : key)
          word = b.wrap(values[next++]);
    };
    if (count == 0)
      return;
    restore(b.loop(count, flatten(), [&](const Expr &i, ValueRange carried) {
      restore(carried);
      body(i);
      return flatten();
    }));
  }

  const Keys &keys;
  const Network &network;
  int64_t teams;
  CountingBuilder b;
  Expr member;
  SmallVector<Key> held;
  KernelBuilder::Values board;
};
} // namespace

void Network::build(const Keys &keys, const List &source) const {
  Sorter(keys, *this).build(source);
}

Expr Network::estimateTime(const Keys &keys) const {
  int64_t all = llvm::Log2_64(getCapacity()), levels = llvm::Log2_64(along);
  int64_t words = slots * keys.getBytes() / 4;
  int64_t far = std::max<int64_t>(levels - kWarpLevels, 0);
  int64_t stages = all * (all + 1) / 2, exchanges = levels * (levels + 1) / 2;
  int64_t barriers = far * (far + 1);
  // Of a multiprocessor for one warp, and of one warp by itself.
  int64_t work = words * (stages * 3 / 4 + exchanges + barriers / 2);
  int64_t latency =
      1000 + stages * (words * 4 + 10) + exchanges * 30 + barriers * 40;
  Expr blocks = ceilDiv(keys.lines, getThreads() / along);
  Expr warps =
      ceilDiv(blocks, Expr::processors()) * (getThreads() / kWarpThreads);
  return getCycleTime(warps * work + latency) + kLaunchNanoseconds;
}
