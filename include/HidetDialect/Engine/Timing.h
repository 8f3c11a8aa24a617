//===- Timing.h - How a benchmark is taken ----------------------*- C++ -*-===//

#ifndef HIDETDIALECT_ENGINE_TIMING_H
#define HIDETDIALECT_ENGINE_TIMING_H

#include <optional>

namespace hidet {

struct TimingOptions {
  /// The runs before the timing, and the rounds that are timed.
  unsigned warmup = 5, repeat = 15;
  /// The runs of a round; by default, as many as take two milliseconds.
  std::optional<unsigned> number;
  /// Times one round for each line of the standard input.
  bool paced = false;
  /// Keeps the parameters out of the device's cache.
  bool coldWeights = false;
};

} // namespace hidet

#endif // HIDETDIALECT_ENGINE_TIMING_H
