//===- ShortFloat.h - Floats of 16 bits on the host -------------*- C++ -*-===//
//
// `llvm::APFloat` gives the same results, but is too slow for whole tensors.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_FORMAT_SHORTFLOAT_H
#define HIDET_FORMAT_SHORTFLOAT_H

#include <algorithm>
#include <bit>
#include <cstdint>

namespace hidet::runtime {

template <int FractionBits>
struct ShortFloat {
  static constexpr int kBias = (1 << (14 - FractionBits)) - 1;
  static constexpr uint16_t kInfinity = 0x7fff >> FractionBits << FractionBits;
  static constexpr uint16_t kSign = 0x8000;

  uint16_t bits;

  ShortFloat() = default;
  /// Rounds once, to the nearest value, and a tie to the even one.
  explicit ShortFloat(double value)
      : bits((std::bit_cast<uint64_t>(value) >> 48 & kSign) |
             roundMagnitude(std::bit_cast<uint64_t>(value) << 1 >> 1)) {}

  explicit operator double() const {
    uint64_t magnitude = bits & ~kSign;
    uint64_t wide = magnitude << (52 - FractionBits);
    if (magnitude >= kInfinity)
      wide |= kWideInfinity;
    else if (magnitude >> FractionBits)
      wide += uint64_t(1023 - kBias) << 52;
    else
      wide = std::bit_cast<uint64_t>(double(magnitude) * kLeastValue);
    return std::bit_cast<double>(wide | uint64_t(bits & kSign) << 48);
  }

private:
  static constexpr uint64_t kWideOne = uint64_t(1) << 52;
  static constexpr uint64_t kWideInfinity = 0x7ff * kWideOne;
  static constexpr double kLeastValue =
      std::bit_cast<double>((1024 - kBias - FractionBits) * kWideOne);

  static uint16_t roundMagnitude(uint64_t wide) {
    if (wide > kWideInfinity)
      return kInfinity | 1 << (FractionBits - 1);
    int exponent = int(wide >> 52) - 1023 + kBias;
    int dropped = 52 - FractionBits + std::max(0, 1 - exponent);
    if (dropped > 53)
      return 0;
    uint64_t digits = wide % kWideOne + kWideOne;
    digits += (uint64_t(1) << (dropped - 1)) - 1 + (digits >> dropped & 1);
    // The leading digit, and any carry, add to the exponent.
    uint64_t below = uint64_t(std::max(exponent - 1, 0)) << FractionBits;
    return std::min<uint64_t>(below + (digits >> dropped), kInfinity);
  }
};

using Half = ShortFloat<10>;
using BFloat = ShortFloat<7>;

} // namespace hidet::runtime

#endif // HIDET_FORMAT_SHORTFLOAT_H
