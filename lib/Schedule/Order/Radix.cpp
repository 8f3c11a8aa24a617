//===- Radix.cpp - Sorts and selects in long lines ------------------------===//
//
// Both go through the digits of the ranks, and cut each line into *parts*, one
// for a block. One kernel counts the digits of each part. The next adds up the
// counts of the earlier parts, and so knows where each of its own keys belongs.
//
// A sort starts at the lowest digit, and moves all keys in each pass. A
// selection starts at the highest, and only narrows down the last key that it
// wants; it moves keys once, at the end.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Order/Radix.h"

#include "HidetDialect/Schedule/Template.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;
using arith::AtomicRMWKind;

constexpr int64_t kThreads = 512, kWarps = kThreads / kWarpThreads;
constexpr int64_t kSlots = 8, kTile = kThreads * kSlots;
/// Each block reads the counts of all parts of its line, so they must be few.
constexpr int64_t kMaxParts = 128;
/// These fill a GPU.
constexpr int64_t kEnoughBlocks = 256;

static Expr getParts(const Keys &keys, const Expr &length) {
  Expr wanted = min(ceilDiv(kEnoughBlocks, max(keys.lines, 1)), kMaxParts);
  return max(min(ceilDiv(length, kTile), wanted), 1);
}

static Expr getTilesPerPart(const Expr &length, const Expr &parts) {
  return ceilDiv(ceilDiv(length, kTile), parts);
}

/// The keys of each thread in a tile.
static int64_t getSlots(const Expr &length) {
  return std::clamp<int64_t>(
      ceilDiv(length, kThreads).getConstant().value_or(kSlots), 1, kSlots);
}

/// `[lines, parts, digits]`.
static Value addCounts(const Keys &keys, const Expr &length) {
  return addScratch(keys.op, {keys.lines, getParts(keys, length), kDigits},
                    IntegerType::get(SortOp(keys.op).getContext(), 32,
                                     IntegerType::Unsigned));
}

//===----------------------------------------------------------------------===//
// One part of a line
//===----------------------------------------------------------------------===//

namespace {
/// Creates a kernel with a block for each part. Its threads stand for the
/// digits, each more than once.
class Part {
public:
  /// A multiprocessor has registers for `resident` blocks.
  Part(const Keys &keys, const List &source, const Expr &parts,
       int64_t resident = 2)
      : keys(keys), source(source), parts(parts),
        slots(getSlots(source.length)),
        b(keys.op, {keys.lines * parts, kThreads, /*cluster=*/1, resident}),
        line(b.let(b.getBlock() / b.let(parts))),
        part(b.let(b.getBlock() - line * parts)),
        digit(b.let(b.getThread() % kDigits)) {}

  void oncePerDigit(KernelBuilder::Body body) {
    b.when(b.less(b.getThread(), kDigits), body);
  }

  /// Loops over the tiles, each of which it gives by its first position.
  KernelBuilder::Values
  walk(ValueRange initial,
       function_ref<KernelBuilder::Values(const Expr &, ValueRange)> body) {
    Expr each = b.let(getTilesPerPart(source.length, parts));
    Expr left = max(ceilDiv(source.length, kTile) - part * each, 0);
    return b.loop(min(each, left), initial,
                  [&](const Expr &tile, ValueRange carried) {
                    return body(b.let((part * each + tile) * kTile), carried);
                  });
  }

  struct Slot {
    Key key;
    Scalar isInside;
  };
  /// A position past the end reads the last, so that no load needs a branch.
  SmallVector<Slot> load(const Expr &first, int64_t step) {
    SmallVector<Slot> loaded;
    for (int64_t slot : llvm::seq(slots)) {
      Expr at = first + slot * step;
      Expr safe = source.length.isMultipleOf(kTile)
                      ? at
                      : b.let(min(at, source.length - 1));
      loaded.push_back({keys.load(b, source, line, safe),
                        b.wrap(b.isInside(at, source.length, kTile))});
    }
    return loaded;
  }

  /// How many keys have this thread's digit in a pass: of those whose higher
  /// digits are `prefix`, or of all.
  Scalar count(int64_t pass, std::optional<Scalar> prefix = {}) {
    Value own = b.allocate({kDigits}, b.getI32Type());
    Scalar one = b.toCount(1);
    oncePerDigit([&] { b.write(one.constant(0), own, digit); });
    b.sync(Scope::Block);
    walk({}, [&](const Expr &first, ValueRange) {
      for (auto [key, counted] : load(first + b.getThread(), kThreads)) {
        if (prefix)
          counted = counted & (keys.getRank(key, pass + 1) == *prefix);
        Expr bin = b.toIndex(keys.getDigit(b, key, pass));
        b.when(counted.getValue(),
               [&] { b.atomic(AtomicRMWKind::addi, one, own, bin); });
      }
      return KernelBuilder::Values();
    });
    b.sync(Scope::Block);
    return b.read(own, digit);
  }

  void publish(const Scalar &count, Value counts) {
    oncePerDigit([&] { b.write(count, counts, {line, part, digit}); });
  }

  /// How often this thread's digit is in the earlier parts, and in all.
  CountingBuilder::Sums tally(Value counts) {
    if (parts == 1)
      return {b.toCount(0), b.read(counts, {line, 0, digit})};
    // A team reads the counts of one part, and has several in flight.
    constexpr int64_t kLanes = 4, kTeams = kThreads * kLanes / kDigits;
    int64_t unroll =
        std::min<int64_t>(ceilDiv(parts, kTeams).getConstant().value_or(4), 8);
    Expr team = b.let(b.getThread() / (kDigits / kLanes));
    Expr column = b.let(b.getThread() % (kDigits / kLanes)) * kLanes;
    Value zeros = arith::ConstantOp::create(
        b, b.getZeroAttr(VectorType::get(kLanes, b.getI32Type())));
    auto addIf = [&](Value condition, Value sums, Value terms) -> Value {
      return arith::AddIOp::create(
          b, sums, arith::SelectOp::create(b, condition, terms, zeros));
    };
    auto addParts = [&](const Expr &round, ValueRange carried) {
      KernelBuilder::Values sums(carried);
      for (int64_t slot : llvm::seq(unroll)) {
        Expr other = (round * unroll + slot) * kTeams + team;
        Value terms = b.load(
            counts, {line, b.let(min(other, parts - 1)), column + Expr::lane()},
            kLanes);
        sums[0] = addIf(b.less(other, part), sums[0], terms);
        sums[1] = addIf(b.less(other, parts), sums[1], terms);
      }
      return sums;
    };
    Value board = b.allocate({2, kTeams, kDigits}, b.getI32Type());
    for (auto [which, sums] : llvm::enumerate(
             b.loop(ceilDiv(parts, kTeams * unroll), {zeros, zeros}, addParts)))
      b.store(sums, board, {int64_t(which), team, column + Expr::lane()});
    b.sync(Scope::Block);
    auto sumTeams = [&](int64_t which) {
      Scalar sum = b.toCount(0);
      for (int64_t each : llvm::seq(kTeams))
        sum = sum + b.read(board, {which, each, digit});
      return sum;
    };
    return {sumTeams(0), sumTeams(1)};
  }

  /// The sum of `count` over the lesser digits.
  Scalar sumBelow(const Scalar &count) {
    return b.scan(count, kDigits, kThreads).before;
  }

  const Keys &keys;
  const List &source;
  Expr parts;
  int64_t slots;
  CountingBuilder b;
  Expr line, part, digit;
};
} // namespace

//===----------------------------------------------------------------------===//
// Selecting
//===----------------------------------------------------------------------===//

namespace {
/// What is known of the last key that is selected.
struct Threshold {
  /// Its highest digits.
  Scalar prefix;
  /// How many keys with these digits are selected.
  Scalar needed;
  /// How many keys of the earlier parts have lesser digits, and how many these.
  Scalar lesserBefore, equalBefore;
};
} // namespace

/// Finds the next digit, from the counts of the keys that have the prefix.
static Threshold refine(Part &part, const Threshold &known,
                        const CountingBuilder::Sums &counts) {
  CountingBuilder &b = part.b;
  auto [before, total] = counts;
  Scalar below = part.sumBelow(total);
  Scalar lesser = part.parts == 1 ? before : part.sumBelow(before);
  Value board = b.allocate({4}, b.getI32Type());
  Scalar isReached = known.needed <= below + total;
  part.oncePerDigit([&] {
    b.when(((below < known.needed) & isReached).getValue(), [&] {
      for (auto [i, value] : llvm::enumerate(
               std::array{b.toCount(part.digit), below, lesser, before}))
        b.write(value, board, Expr(int64_t(i)));
    });
  });
  b.sync(Scope::Block);
  auto get = [&](int64_t i) { return b.read(board, Expr(i)); };
  Scalar digit = get(0).castTo(known.prefix.getType());
  return {known.prefix * kDigits + digit, known.needed - get(1),
          known.lesserBefore + get(2), get(3)};
}

/// The lesser keys come first, and then those that equal the threshold.
static void compact(Part &part, const Threshold &threshold,
                    const List &target) {
  // A tile's two counts share a word.
  constexpr double kHigh = 1 << 16;
  CountingBuilder &b = part.b;
  Scalar count = b.toCount(target.length), none = count.constant(0);
  Scalar firstEqual = count - threshold.needed + threshold.equalBefore;
  auto moveTile = [&](const Expr &first, ValueRange next) {
    auto slots = part.load(first + b.getThread() * part.slots, 1);
    SmallVector<Scalar> flags;
    Scalar own = none;
    for (const auto &[key, isInside] : slots) {
      Scalar rank = part.keys.getRank(key);
      Scalar flag = select(rank == threshold.prefix, kHigh, none);
      flag = select(rank < threshold.prefix, 1, flag);
      own = own + flags.emplace_back(select(isInside, flag, none));
    }
    auto [before, total] = b.scan(own, kThreads, kThreads);
    Scalar lesser = b.wrap(next[0]), equal = b.wrap(next[1]);
    for (auto [slot, flag] : llvm::zip_equal(slots, flags)) {
      Scalar asLesser = lesser + (before & (kHigh - 1));
      Scalar asEqual = equal + (before >> 16);
      Scalar place = select(flag == 1, asLesser, asEqual), fits = place < count;
      b.when(((flag != 0) & fits).getValue(), [&] {
        part.keys.store(b, slot.key, target, part.line, b.toIndex(place));
      });
      before = before + flag;
    }
    return KernelBuilder::Values{(lesser + (total & (kHigh - 1))).getValue(),
                                 (equal + (total >> 16)).getValue()};
  };
  part.walk({threshold.lesserBefore.getValue(), firstEqual.getValue()},
            moveTile);
}

static Threshold getUnknown(Part &part) {
  CountingBuilder &b = part.b;
  Scalar none = b.toCount(0);
  return {none.castTo(part.keys.getLast(b)[0].getType()),
          b.toCount(part.keys.count), none, none};
}

static void selectInOneBlock(const Keys &keys, const List &source,
                             const List &target) {
  Part part(keys, source, /*parts=*/1);
  Threshold threshold = getUnknown(part);
  std::optional<Scalar> prefix;
  for (int64_t pass : llvm::reverse(llvm::seq(keys.getPasses()))) {
    threshold =
        refine(part, threshold, {part.b.toCount(0), part.count(pass, prefix)});
    prefix = threshold.prefix;
  }
  compact(part, threshold, target);
}

static void selectInParts(const Keys &keys, const List &source,
                          const List &target) {
  Expr parts = getParts(keys, source.length);
  // A kernel writes counts while other blocks still read those before.
  std::array counts = {addCounts(keys, source.length),
                       addCounts(keys, source.length)};
  // Each block leaves the threshold for its own successor.
  Value notes = addScratch(
      keys.op, {keys.lines * parts, 3},
      IntegerType::get(counts[0].getContext(), 64, IntegerType::Unsigned));
  int64_t passes = keys.getPasses();
  Part first(keys, source, parts);
  first.publish(first.count(passes - 1), counts[0]);
  for (int64_t known : llvm::seq(passes)) {
    Part part(keys, source, parts);
    CountingBuilder &b = part.b;
    Threshold threshold = getUnknown(part);
    std::array noted = {&threshold.prefix, &threshold.needed,
                        &threshold.lesserBefore};
    for (auto [i, field] : llvm::enumerate(noted))
      if (known > 0)
        *field =
            b.read(notes, {b.getBlock(), int64_t(i)}).castTo(field->getType());
    threshold = refine(part, threshold, part.tally(counts[known % 2]));
    if (known + 1 == passes)
      return compact(part, threshold, target);
    b.when(b.equal(b.getThread(), 0), [&] {
      for (auto [i, field] : llvm::enumerate(noted))
        b.write(field->castTo(b.getI64Type()), notes,
                {b.getBlock(), int64_t(i)});
    });
    part.publish(part.count(passes - known - 2, threshold.prefix),
                 counts[(known + 1) % 2]);
  }
}

List order::buildSelection(const Keys &keys, bool isWhole) {
  List target = keys.addList(keys.count);
  (isWhole ? selectInOneBlock : selectInParts)(keys, keys.getInput(), target);
  return target;
}

//===----------------------------------------------------------------------===//
// Sorting
//===----------------------------------------------------------------------===//

namespace {
/// Moves the keys of a part to their places after one pass. A tile is first
/// sorted into shared memory, so that adjacent threads store adjacent keys.
class Mover {
public:
  Mover(Part &part, int64_t pass)
      : part(part), b(part.b), keys(part.keys), pass(pass),
        warp(b.let(b.getThread() / kWarpThreads)),
        lane(b.let(b.getThread() % kWarpThreads)),
        peers(b.allocate({kWarps, kDigits}, b.getI32Type())),
        starts(b.allocate({kWarps, kDigits}, b.getI32Type())),
        shifts(b.allocate({kDigits}, b.getI32Type())),
        staged(keys.allocate(b, {kTile})) {}

  void build(Value counts, const List &target) {
    clear(peers);
    auto [before, total] = part.tally(counts);
    Scalar first = part.sumBelow(total) + before;
    part.walk(first.getValue(), [&](const Expr &start, ValueRange next) {
      return KernelBuilder::Values{
          moveTile(start, b.wrap(next[0]), target).getValue()};
    });
  }

private:
  Expr getBin(const Key &key) { return b.toIndex(keys.getDigit(b, key, pass)); }

  /// Each warp clears its own row.
  void clear(Value table) {
    for (int64_t first = 0; first < kDigits; first += kWarpThreads)
      b.write(b.toCount(0), table, {warp, lane + first});
    b.sync(Scope::Warp);
  }

  /// How many keys with this digit the warp has had before. The lanes that
  /// share a digit find each other by setting their bits.
  Scalar countInWarp(const Expr &bin) {
    Scalar bit = b.toCount(1) << b.toCount(lane);
    b.atomic(AtomicRMWKind::ori, bit, peers, {warp, bin});
    b.sync(Scope::Warp);
    Scalar all = b.read(peers, {warp, bin}), sooner = all & (bit - 1);
    Scalar earlier = b.read(starts, {warp, bin});
    b.sync(Scope::Warp);
    auto countBits = [&](const Scalar &bits) {
      return b.wrap(math::CtPopOp::create(b, bits.getValue()));
    };
    b.when((sooner == 0).getValue(), [&] {
      b.write(all.constant(0), peers, {warp, bin});
      b.write(earlier + countBits(all), starts, {warp, bin});
    });
    b.sync(Scope::Warp);
    return earlier + countBits(sooner);
  }

  /// Turns the warps' counts into their first places in the tile. `next` is the
  /// next place of this thread's digit in the line, and the result that after.
  Scalar placeWarps(const Scalar &next) {
    SmallVector<Scalar> sums = {next.constant(0)};
    for (int64_t each : llvm::seq(kWarps))
      sums.push_back(sums.back() + b.read(starts, {each, part.digit}));
    Scalar first = part.sumBelow(sums.back());
    part.oncePerDigit([&] {
      for (int64_t each : llvm::seq(kWarps))
        b.write(first + sums[each], starts, {each, part.digit});
      b.write(next - first, shifts, part.digit);
    });
    return next + sums.back();
  }

  Scalar moveTile(const Expr &first, const Scalar &next, const List &target) {
    auto slots = part.load(first + warp * (kWarpThreads * part.slots) + lane,
                           kWarpThreads);
    clear(starts);
    SmallVector<Scalar> ranks;
    for (auto &[key, isInside] : slots) {
      // What lies past the end stays at the end.
      key = selectKey(isInside, key, keys.getLast(b));
      ranks.push_back(countInWarp(getBin(key)));
    }
    b.sync(Scope::Block);
    Scalar after = placeWarps(next);
    b.sync(Scope::Block);
    for (auto [slot, rank] : llvm::zip_equal(slots, ranks))
      writeKey(b, slot.key, staged,
               b.toIndex(rank + b.read(starts, {warp, getBin(slot.key)})));
    b.sync(Scope::Block);
    storeTile(first, target);
    return after;
  }

  void storeTile(const Expr &first, const List &target) {
    auto storeSlot = [&](const Expr &slot, bool isSure) {
      Expr at = b.getThread() + slot * kThreads;
      Key key = readKey(b, staged, at);
      Scalar shift = b.read(shifts, getBin(key)), place = shift + b.toCount(at);
      // Those past the end get places past the end.
      b.when(isSure ? b.getBool(true)
                    : (place < b.toCount(target.length)).getValue(),
             [&] { keys.store(b, key, target, part.line, b.toIndex(place)); });
    };
    // With no branch between them, the loads of an epilogue overlap.
    auto storeAll = [&] {
      for (int64_t slot : llvm::seq(part.slots))
        storeSlot(slot, /*isSure=*/true);
    };
    auto storeSome = [&] {
      b.loop(part.slots,
             [&](const Expr &slot) { storeSlot(slot, /*isSure=*/false); });
    };
    if (target.length != part.source.length)
      return storeSome();
    b.when(b.less(first + part.slots * kThreads - 1, target.length), storeAll,
           storeSome);
  }

  Part &part;
  CountingBuilder &b;
  const Keys &keys;
  int64_t pass;
  Expr warp, lane;
  Value peers, starts, shifts;
  KernelBuilder::Values staged;
};
} // namespace

void order::buildRadixSort(const Keys &keys, List source) {
  Value counts = addCounts(keys, source.length);
  Expr parts = getParts(keys, source.length);
  List spare;
  for (int64_t pass : llvm::seq(keys.getPasses())) {
    if (pass + 1 == keys.getPasses())
      spare = keys.getOutput();
    else if (spare.words.empty())
      spare = keys.addList(source.length);
    Part counter(keys, source, parts);
    counter.publish(counter.count(pass), counts);
    Part part(keys, source, parts, /*resident=*/1);
    Mover(part, pass).build(counts, spare);
    std::swap(source, spare);
  }
}

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

/// Of a block that waits for a tile, and counts or lists its keys.
static int64_t getTileCycles(const Expr &length) {
  return 500 + 75 * getSlots(length);
}
/// Of a block that adds up its counts.
constexpr int64_t kTallyCycles = 1200;

/// Of a kernel that moves `bytes`, and whose blocks take `cycles` each.
static Expr estimateKernel(const Expr &blocks, int64_t resident,
                           const Expr &cycles, const Expr &bytes) {
  Expr waves = ceilDiv(blocks, Expr::processors() * resident);
  return max(getCycleTime(waves * cycles), getMemoryTime(bytes)) +
         kLaunchNanoseconds;
}

Expr order::estimateSelection(const Keys &keys, bool isWhole) {
  Expr parts = isWhole ? 1 : getParts(keys, keys.length);
  Expr cycles =
      getTilesPerPart(keys.length, parts) * getTileCycles(keys.length);
  Expr bytes = keys.lines * keys.length * keys.getPasses();
  int64_t readings = keys.getPasses() + 1;
  if (isWhole)
    return estimateKernel(keys.lines, 2, (cycles + kTallyCycles / 3) * readings,
                          bytes);
  return estimateKernel(keys.lines * parts, 2, cycles + kTallyCycles, bytes) *
         readings;
}

Expr order::estimateRadixSort(const Keys &keys, const Expr &length) {
  Expr parts = getParts(keys, length), blocks = keys.lines * parts;
  Expr cycles = getTilesPerPart(length, parts) * getTileCycles(length);
  Expr bytes = keys.lines * length * keys.getBytes();
  return (estimateKernel(blocks, 2, cycles, bytes) +
          estimateKernel(blocks, 1, cycles * 3 + kTallyCycles, bytes * 2)) *
         keys.getPasses();
}
