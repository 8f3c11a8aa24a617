//===- Sort.cpp - The schedules of a sort on a GPU ------------------------===//

#include "Schedule/Order/Bitonic.h"
#include "Schedule/Order/Radix.h"
#include "Schedule/Order/Templates.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;

constexpr llvm::StringLiteral kName = "sort";
constexpr int64_t kMaxThreads = 1024, kMaxSlots = 8;

namespace {
struct Knobs {
  /// Whether only the keys that are wanted go on to be sorted.
  int64_t select = 0;
  /// Of a network; 0 for a radix sort.
  int64_t along = 0, slots = 0;
  /// Whether one block selects in a line, and not several.
  int64_t whole = 0;

  KnobFields getFields() {
    return {{"select", &select},
            {"along", &along},
            {"slots", &slots},
            {"whole", &whole}};
  }
  Network getNetwork() const { return {along, slots}; }
  Keys getKeys(SortOp op) const {
    return Keys(op, select ? 0 : getNetwork().getCapacity());
  }
  Expr getSorted(const Keys &keys) const {
    return select ? keys.count : keys.length;
  }
};
} // namespace

static Proposal makeProposal(SortOp op, Knobs knobs) {
  Keys keys = knobs.getKeys(op);
  Expr sorted = knobs.getSorted(keys);
  Expr cost = knobs.along ? knobs.getNetwork().estimateTime(keys)
                          : estimateRadixSort(keys, sorted);
  cost = cost + (knobs.select ? estimateSelection(keys, knobs.whole)
                              : getMemoryTime(getTaskBytes(op)));
  Proposal proposal{writeKnobs(op.getContext(), kName, knobs.getFields()),
                    cost};
  if (knobs.along && !sorted.getConstant())
    proposal.guards.push_back(
        {sorted, Relation::AtMost, knobs.getNetwork().getCapacity()});
  return proposal;
}

/// The networks that can sort `length` keys; or classes of sizes.
static SmallVector<Network> getNetworks(const Expr &length) {
  std::optional<int64_t> known = length.getConstant();
  if (!known)
    return {{16, 4}, {128, 4}, {512, 8}};
  SmallVector<Network> networks;
  auto capacity = int64_t(llvm::PowerOf2Ceil(*known));
  for (int64_t slots = std::min<int64_t>(capacity, 2);
       slots <= std::min(capacity, kMaxSlots); slots *= 2)
    if (capacity / slots <= kMaxThreads)
      networks.push_back({capacity / slots, slots});
  return networks;
}

/// The schedule that serves lines of any length.
static Knobs getGeneral(const Keys &keys) {
  Knobs knobs{.select = keys.count != keys.length};
  Expr sorted = knobs.getSorted(keys);
  if (auto networks = getNetworks(sorted);
      sorted.getConstant() && !networks.empty())
    return {knobs.select, networks.front().along, networks.front().slots};
  return knobs;
}

static bool isValid(SortOp op, const Knobs &knobs) {
  auto isPowerUpTo = [](int64_t value, int64_t most) {
    return value >= 1 && value <= most && llvm::isPowerOf2_64(value);
  };
  if (knobs.along == 0)
    return knobs.slots == 0;
  return isPowerUpTo(knobs.along, kMaxThreads) &&
         isPowerUpTo(knobs.slots, kMaxSlots) &&
         isAtMost(op, knobs.getSorted(Keys(op)),
                  knobs.getNetwork().getCapacity());
}

/// Null unless the anchor is a sort that has something to do.
static SortOp getSort(AnchorOpInterface anchor) {
  return product(anchor.getDestination().getType().getShape()) == 0
             ? nullptr
             : dyn_cast<SortOp>(*anchor);
}

namespace {
class SortTemplate : public Template {
  StringRef getName() const override { return kName; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &,
          std::vector<Proposal> &proposals) const override {
    SortOp op = getSort(anchor);
    if (!op)
      return std::nullopt;
    Keys keys(op);
    bool isPartial = keys.count != keys.length;
    Knobs general = getGeneral(keys);
    // Costs are compared at a few lengths only, which would leave gaps.
    auto add = [&](const Knobs &knobs, bool isEssential) {
      proposals.emplace_back(makeProposal(op, knobs)).isEssential =
          isEssential && !keys.length.getConstant();
    };
    for (const Network &network : getNetworks(keys.length))
      add({0, network.along, network.slots}, /*isEssential=*/true);
    if (isPartial)
      for (const Network &network : getNetworks(keys.count)) {
        add({1, network.along, network.slots}, network.along == general.along);
        add({1, network.along, network.slots, /*whole=*/1},
            /*isEssential=*/false);
      }
    if (!general.along || !isPartial)
      add({.select = isPartial}, /*isEssential=*/true);
    if (isPartial && !general.along && keys.length.getConstant())
      add({}, /*isEssential=*/false);
    return std::nullopt;
  }

  std::optional<Proposal> proposeTrusted(AnchorOpInterface anchor,
                                         const Architecture &) const override {
    SortOp op = getSort(anchor);
    if (!op)
      return std::nullopt;
    return makeProposal(op, getGeneral(Keys(op)));
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    Knobs knobs;
    if (failed(readKnobs(anchor, schedule, knobs.getFields())))
      return failure();
    SortOp op = getSort(anchor);
    if (!op || architecture.isHost() || !isValid(op, knobs))
      return rejectSchedule(anchor, schedule);
    Keys keys = knobs.getKeys(op);
    List source =
        knobs.select ? buildSelection(keys, knobs.whole) : keys.getInput();
    if (knobs.along)
      knobs.getNetwork().build(keys, source);
    else
      buildRadixSort(keys, source);
    return success();
  }
};
} // namespace

const Template &order::getSortTemplate() {
  static const SortTemplate instance;
  return instance;
}
