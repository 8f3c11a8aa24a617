//===- Comparison.cpp - How far a result is from another ------------------===//

#include "Runtime/Comparison.h"
#include "Support/Parallel.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <array>
#include <cmath>

using namespace hidet::runtime;
using llvm::ArrayRef;

static constexpr uint64_t kRunLength = HostTensor::kRunLength;

namespace {
/// What some of the elements contribute to a comparison.
struct Tally {
  /// Wide, so that the square of an f64 does not overflow.
  long double squares = 0;
  uint64_t finite = 0, mismatches = 0;
  double worstError = 0;
  uint64_t worstPosition = 0;

  void noteError(double error, uint64_t position) {
    if (error <= worstError)
      return;
    worstError = error;
    worstPosition = position;
  }
};
} // namespace

/// Adds up, in order, the tallies that `count` makes of each run of elements.
template <typename Count>
static Tally tallyRuns(uint64_t size, const Count &count) {
  std::vector<Tally> runs(llvm::divideCeil(size, kRunLength));
  hidet::parallelFor(runs.size(), [&](size_t run) {
    uint64_t first = run * kRunLength;
    runs[run] = count(first, std::min(kRunLength, size - first));
  });
  Tally total;
  for (const Tally &run : runs) {
    total.squares += run.squares;
    total.finite += run.finite;
    total.mismatches += run.mismatches;
    total.noteError(run.worstError, run.worstPosition);
  }
  return total;
}

static Tally tallyMagnitudes(const HostTensor &tensor) {
  auto count = [&](uint64_t first, uint64_t size) {
    std::array<double, kRunLength> values;
    tensor.read(first, {values.data(), size});
    Tally tally;
    for (double value : ArrayRef(values.data(), size)) {
      if (!std::isfinite(value))
        continue;
      tally.squares += static_cast<long double>(value) * value;
      ++tally.finite;
    }
    return tally;
  };
  return tallyRuns(tensor.getType().getNumElements(), count);
}

/// Of the few finite elements around `position`.
static double getLocalRms(ArrayRef<double> values, uint64_t position) {
  constexpr uint64_t kNeighbours = 32;
  long double squares = 0;
  for (double value : values.drop_front(llvm::alignDown(position, kNeighbours))
                          .take_front(kNeighbours))
    squares +=
        std::isfinite(value) ? static_cast<long double>(value) * value : 0;
  return double(std::sqrt(squares / kNeighbours));
}

static Tally tallyErrors(const HostTensor &actual, const HostTensor &expected,
                         double rms) {
  DType dtype = actual.getType().getDType();
  bool isExact = !isFloat(dtype);
  unsigned width = getByteSize(dtype);
  llvm::StringRef actualBytes = actual.getBytes();
  llvm::StringRef expectedBytes = expected.getBytes();
  auto haveSameBits = [&](uint64_t first, uint64_t size) {
    return actualBytes.substr(first * width, size * width) ==
           expectedBytes.substr(first * width, size * width);
  };
  auto count = [&](uint64_t first, uint64_t size) {
    Tally tally;
    if (haveSameBits(first, size))
      return tally;
    std::array<double, kRunLength> actuals, expecteds;
    actual.read(first, {actuals.data(), size});
    expected.read(first, {expecteds.data(), size});
    for (uint64_t i = 0; i < size; ++i) {
      double a = actuals[i], e = expecteds[i];
      if (isExact ? haveSameBits(first + i, 1)
                  : a == e || (std::isnan(a) && std::isnan(e)))
        continue;
      if (isExact || !std::isfinite(a) || !std::isfinite(e)) {
        ++tally.mismatches;
        tally.noteError(INFINITY, first + i);
        continue;
      }
      tally.squares += static_cast<long double>(a - e) * (a - e);
      double error = std::abs(a - e);
      if (error <= tally.worstError * (std::abs(e) + rms))
        continue;
      ArrayRef<double> run(expecteds.data(), size);
      double scale = std::max(rms, getLocalRms(run, i));
      tally.noteError(error / (std::abs(e) + scale), first + i);
    }
    return tally;
  };
  return tallyRuns(actual.getType().getNumElements(), count);
}

static std::string describeElement(const HostTensor &actual,
                                   const HostTensor &expected,
                                   uint64_t position) {
  double a = 0, e = 0;
  actual.read(position, a);
  expected.read(position, e);
  llvm::SmallVector<uint64_t> index;
  for (int64_t dim : llvm::reverse(actual.getType().getShape())) {
    index.insert(index.begin(), position % dim);
    position /= dim;
  }
  return llvm::formatv("[{0}] is {1}, expected {2}",
                       llvm::iterator_range(index), llvm::format("%.9g", a),
                       llvm::format("%.9g", e));
}

Comparison hidet::runtime::compare(const HostTensor &actual,
                                   const HostTensor &expected) {
  if (actual.getBytes() == expected.getBytes())
    return {};
  Tally magnitudes = tallyMagnitudes(expected);
  auto rms = double(
      std::sqrt(magnitudes.squares / std::max<uint64_t>(magnitudes.finite, 1)));
  Tally errors = tallyErrors(actual, expected, rms);
  if (errors.worstError == 0)
    return {};
  return {.relativeError =
              errors.squares == 0
                  ? 0
                  : double(std::sqrt(errors.squares / magnitudes.squares)),
          .elementError = errors.worstError,
          .mismatches = errors.mismatches,
          .worst = describeElement(actual, expected, errors.worstPosition)};
}

std::string Comparison::str() const {
  if (mismatches)
    return llvm::formatv("{0} mismatched elements; {1}", mismatches, worst);
  if (worst.empty())
    return "equal";
  return llvm::formatv("relative error {0:e1}, at most {1:e1} where {2}",
                       relativeError, elementError, worst);
}
