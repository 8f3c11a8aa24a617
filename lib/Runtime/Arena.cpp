//===- Arena.cpp - Tensors that take turns in one allocation --------------===//
//
// The best layout is NP-hard to find. Placing the largest tensors first nearly
// always reaches the lower bound. Where it does not, the tensors that stick out
// move to the front of the order, and all are placed again.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Arena.h"

#include "HidetDialect/Format/Plan.h"

#include "llvm/Support/MathExtras.h"

using namespace hidet::runtime;
using llvm::ArrayRef;

/// Bounds the time that a new shape takes.
static constexpr unsigned kMaxRounds = 64;

static uint64_t getPaddedSize(const Lifetime &lifetime) {
  return llvm::alignTo(lifetime.bytes, kTensorAlignment);
}

static uint64_t findPeak(ArrayRef<Lifetime> lifetimes, ArrayRef<size_t> used) {
  // At one time, what starts there comes before what ends there.
  std::vector<std::tuple<unsigned, bool, uint64_t>> events;
  for (size_t position : used) {
    const Lifetime &lifetime = lifetimes[position];
    events.emplace_back(lifetime.first, false, getPaddedSize(lifetime));
    events.emplace_back(lifetime.last, true, getPaddedSize(lifetime));
  }
  llvm::sort(events);
  uint64_t peak = 0, live = 0;
  for (auto [time, ends, bytes] : events) {
    live = ends ? live - bytes : llvm::SaturatingAdd(live, bytes);
    peak = std::max(peak, live);
  }
  return peak;
}

/// Gives each lifetime in turn the lowest gap that is free for all its time.
static ArenaLayout placeInOrder(ArrayRef<Lifetime> lifetimes,
                                ArrayRef<size_t> order) {
  struct Block {
    uint64_t begin, end;
    unsigned first, last;
  };
  std::vector<Block> placed; // By rising offset.
  ArenaLayout layout{std::vector<uint64_t>(lifetimes.size())};
  for (size_t position : order) {
    const Lifetime &lifetime = lifetimes[position];
    uint64_t bytes = getPaddedSize(lifetime);
    Block block{0, bytes, lifetime.first, lifetime.last};
    for (const Block &other : placed) {
      if (other.begin >= block.end)
        break;
      if (other.last < block.first || block.last < other.first)
        continue;
      block.begin = std::max(block.begin, other.end);
      block.end = llvm::SaturatingAdd(block.begin, bytes);
    }
    placed.insert(
        std::ranges::upper_bound(placed, block.begin, {}, &Block::begin),
        block);
    layout.offsets[position] = block.begin;
    layout.bytes = std::max(layout.bytes, block.end);
  }
  return layout;
}

ArenaLayout hidet::runtime::layOutArena(ArrayRef<Lifetime> lifetimes) {
  std::vector<size_t> order;
  for (auto [position, lifetime] : llvm::enumerate(lifetimes))
    if (lifetime.bytes)
      order.push_back(position);
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(lifetimes[b].bytes, a) < std::pair(lifetimes[a].bytes, b);
  });
  uint64_t peak = findPeak(lifetimes, order);
  uint64_t goal = llvm::SaturatingAdd(peak, peak / 16);

  ArenaLayout latest = placeInOrder(lifetimes, order), best = latest;
  for (unsigned round = 1; round < kMaxRounds && best.bytes > goal; ++round) {
    std::vector<size_t> front, back;
    for (size_t position : order)
      (latest.offsets[position] + lifetimes[position].bytes > goal ? front
                                                                   : back)
          .push_back(position);
    llvm::append_range(front, back);
    order = std::move(front);
    latest = placeInOrder(lifetimes, order);
    if (latest.bytes < best.bytes)
      best = latest;
  }
  best.peakLive = peak;
  return best;
}
