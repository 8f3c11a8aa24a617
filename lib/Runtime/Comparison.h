//===- Comparison.h - How far a result is from another ----------*- C++ -*-===//

#ifndef HIDET_RUNTIME_COMPARISON_H
#define HIDET_RUNTIME_COMPARISON_H

#include "HidetDialect/Format/Tensor.h"

namespace hidet::runtime {

struct Comparison {
  /// One element may be off by this many times the tolerance.
  static constexpr double kElementSlack = 4;

  /// ‖actual - expected‖ / ‖expected‖, over the finite elements.
  double relativeError = 0;
  /// The largest |actual - expected| / (|expected| + RMS of expected). It shows
  /// the one wrong element that a norm over millions hides. The RMS is that of
  /// its neighbours where that is greater, as in the first rows of causal
  /// attention, which average few values.
  double elementError = 0;
  /// The elements that must be equal and are not: integers, NaNs, infinities.
  uint64_t mismatches = 0;
  /// Where the first mismatch is, or else the largest error, and the two
  /// values.
  std::string worst;

  bool isWithin(double tolerance) const {
    return mismatches == 0 && relativeError <= tolerance &&
           elementError <= kElementSlack * tolerance;
  }
  std::string str() const;
};

/// Compares tensors of one type, on all cores, with the same result on any
/// number of them.
Comparison compare(const HostTensor &actual, const HostTensor &expected);

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_COMPARISON_H
