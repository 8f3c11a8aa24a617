//===- Race.cpp - Finding the fastest candidates --------------------------===//
//
// A GPU's clock drifts with its power draw, so times that were taken far apart
// cannot be compared. The race is therefore run in heats. Within a heat the
// candidates take turns, and only that heat's medians decide who goes on. The
// heats grow longer as the field shrinks; the last loads the chip as a model
// does.
//
//===----------------------------------------------------------------------===//

#include "Tuner/Race.h"

#include "Runtime/Arena.h"
#include "Support/Errors.h"
#include "Tuner/RunLoop.h"

#include <cmath>

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::MutableArrayRef;

namespace {
struct Heat {
  unsigned rounds;
  /// Per sample.
  unsigned batches;
  /// Those go on that take at most `margin` times as long as the best, but no
  /// more than `places`.
  double margin;
  size_t places;
};

struct Runner : Entrant {
  /// The calls, for each copy of the cold inputs.
  std::vector<std::vector<Work>> variants;
  std::optional<RunLoop> loop;
};

class Race {
public:
  Race(const Workbench &bench, const RaceOptions &options)
      : bench(bench), device(bench.getDevice()), options(options) {}

  Expected<std::vector<Entrant>> run(ArrayRef<Entrant> entrants);

private:
  Error allocate(ArrayRef<Entrant> entrants);
  Expected<ArenaLayout> layOutScratch(unsigned candidate) const;
  Error enter(const Entrant &entrant);
  Error runOnce(Runner &runner);
  Expected<MutableArrayRef<Runner>> qualify();
  Error runHeat(const Heat &heat, MutableArrayRef<Runner> field);

  const Workbench &bench;
  Device &device;
  const RaceOptions &options;
  ColdCopies copies;
  /// Shared by all candidates.
  Allocation scratch;
  std::vector<Runner> runners;
  uint64_t turn = 0;
};
} // namespace

static constexpr Heat kHeats[] = {
    {2, 1, 1.3, 32}, {5, 1, 1.08, 6}, {9, 6, 1, 1}};
static constexpr Heat kExhaustiveHeat = {7, 2, 1, 1};

/// A batch of the fastest candidate takes about this long, which makes the cost
/// of starting it small.
static constexpr double kBatchMicroseconds = 500;
static constexpr double kMaxRunsPerBatch = 100;
/// No first launch has this much overhead, so one run tells enough of a loser
/// that takes longer.
static constexpr double kSlowMicroseconds = 20000;
static constexpr unsigned kMaxCopies = 160;

/// Orders `field` by time, and returns its front up to `isOut`.
static MutableArrayRef<Runner>
cutField(MutableArrayRef<Runner> field,
         llvm::function_ref<bool(double time, double best)> isOut) {
  llvm::sort(field, [](const Runner &a, const Runner &b) {
    return std::tie(a.microseconds, a.candidate) <
           std::tie(b.microseconds, b.candidate);
  });
  return field.take_until([&](const Runner &runner) {
    return isOut(*runner.microseconds, *field.front().microseconds);
  });
}

Expected<ArenaLayout> Race::layOutScratch(unsigned candidate) const {
  HIDET_TRY_ASSIGN(
      auto sizes, bench.getScratchBytes(bench.getTask().candidates[candidate]));
  std::vector<Lifetime> lifetimes;
  for (uint64_t bytes : sizes)
    lifetimes.push_back({bytes, 0, 0});
  return layOutArena(lifetimes);
}

Error Race::allocate(ArrayRef<Entrant> entrants) {
  uint64_t bytes = 0;
  for (const Entrant &entrant : entrants) {
    HIDET_TRY_ASSIGN(ArenaLayout layout, layOutScratch(entrant.candidate));
    bytes = std::max(bytes, layout.bytes);
  }
  HIDET_TRY_ASSIGN(scratch, Allocation::create(device, bytes));

  std::vector<ColdCopies::Tensor> cold;
  for (unsigned input : options.coldInputs)
    cold.push_back({input, bench.getTypes()[input].getNumBytes()});
  HIDET_TRY_ASSIGN(copies, ColdCopies::create(device, bench.getAddresses(),
                                              cold, kMaxCopies));
  return Error::success();
}

Error Race::runOnce(Runner &runner) {
  ArrayRef<Work> calls = runner.variants[turn++ % runner.variants.size()];
  HIDET_TRY_ASSIGN(double time,
                   device.time([&] { return device.perform(calls); }));
  runner.microseconds = std::min(time, runner.microseconds.value_or(time));
  return Error::success();
}

Error Race::enter(const Entrant &entrant) {
  const Candidate &candidate = bench.getTask().candidates[entrant.candidate];
  HIDET_TRY_ASSIGN(ArenaLayout layout, layOutScratch(entrant.candidate));
  Runner runner{entrant};
  for (std::vector<Address> tensors : copies.variants) {
    for (uint64_t offset : layout.offsets)
      tensors.push_back(scratch.getAddress() + offset);
    HIDET_TRY_ASSIGN(auto calls, bench.bind(candidate, tensors));
    runner.variants.emplace_back(calls.begin(), calls.end());
  }
  if (!runner.microseconds)
    HIDET_TRY(runOnce(runner));
  runners.push_back(std::move(runner));
  return Error::success();
}

/// Single launches warm the kernels up, and find those not worth recording.
Expected<MutableArrayRef<Runner>> Race::qualify() {
  auto isFarBehind = [](double time, double best) {
    return time > 4 * best + 100;
  };
  auto isHopeless = [&](double time, double best) {
    return time > kSlowMicroseconds && isFarBehind(time, best);
  };
  MutableArrayRef<Runner> field = cutField(runners, isHopeless);
  for (int pass = 0; pass < 2; ++pass)
    for (Runner &runner : field)
      HIDET_TRY(runOnce(runner));
  if (options.isExhaustive)
    return cutField(field, isHopeless);
  return cutField(field, isFarBehind);
}

Error Race::runHeat(const Heat &heat, MutableArrayRef<Runner> field) {
  std::vector<std::vector<double>> samples(field.size());
  for (unsigned round = 0; round < heat.rounds; ++round) {
    for (size_t lane = 0; lane < field.size(); ++lane) {
      // Going back and forth cancels a steady drift.
      size_t next = round % 2 ? field.size() - 1 - lane : lane;
      HIDET_TRY_ASSIGN(samples[next].emplace_back(),
                       field[next].loop->measure(turn, heat.batches));
    }
  }
  for (auto [runner, times] : llvm::zip_equal(field, samples))
    runner.microseconds = getMedian(times);
  return Error::success();
}

Expected<std::vector<Entrant>> Race::run(ArrayRef<Entrant> entrants) {
  HIDET_TRY(allocate(entrants));
  for (const Entrant &entrant : entrants)
    if (Error error = enter(entrant))
      HIDET_TRY(options.onFailure(entrant.candidate, std::move(error)));
  if (runners.empty())
    return std::vector<Entrant>();

  HIDET_TRY_ASSIGN(MutableArrayRef<Runner> field, qualify());
  // The same number for all, so that the cost of a batch favours none.
  double best = std::max(*field.front().microseconds, 1.0);
  double runs =
      std::min(std::ceil(kBatchMicroseconds / best), kMaxRunsPerBatch);
  for (Runner &runner : field) {
    HIDET_TRY_ASSIGN(runner.loop,
                     RunLoop::create(device, runner.variants, unsigned(runs)));
  }

  for (Heat heat :
       options.isExhaustive ? ArrayRef(kExhaustiveHeat) : ArrayRef(kHeats)) {
    // A run that is longer than a batch stands for several.
    heat.batches = unsigned(
        std::ceil(heat.batches * std::min(1.0, 2 * kBatchMicroseconds / best)));
    HIDET_TRY(runHeat(heat, field));
    field = cutField(field, [&](double time, double fastest) {
              return time > heat.margin * fastest;
            }).take_front(heat.places);
    if (field.size() == 1)
      break;
  }
  return std::vector<Entrant>(runners.begin(), runners.end());
}

Expected<std::vector<Entrant>> runtime::race(const Workbench &bench,
                                             ArrayRef<Entrant> entrants,
                                             const RaceOptions &options) {
  return Race(bench, options).run(entrants);
}
