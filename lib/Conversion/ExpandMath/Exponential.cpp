//===- Exponential.cpp - exp, exp2, expm1 and tanh ------------------------===//
//
// e^x = 2^n * e^r, where n is the integer nearest to x / ln 2. On a GPU, the
// f32 versions of exp, exp2 and tanh leave that to the special function unit.
//
//===----------------------------------------------------------------------===//

#include "Conversion/ExpandMath/Functions.h"

#include <numbers>

using std::numbers::ln2;
using std::numbers::log2e;

namespace hidet::expand_math {

/// e^r - 1 for |r| <= ln 2 / 2.
static Scalar expm1NearZero(Scalar r) {
  llvm::SmallVector<double> series = {0.5};
  for (int power = 3; power <= (r.isDouble() ? 13 : 7); ++power)
    series.push_back(series.back() / power);
  return fma(r * r, polynomial(r, series), r);
}

/// x * 2^n in two steps, as 2^n itself may be out of range.
static Scalar scale(Scalar x, Scalar n) {
  Scalar whole = toInteger(n), half = whole >> 1;
  return x * powerOfTwo(half, x) * powerOfTwo(whole - half, x);
}

/// x - n * ln 2.
static Scalar subtractLn2(Scalar x, Scalar n) {
  std::array<double, 3> parts = kLn2.split(x);
  return fma(n, -parts[1], fma(n, -parts[0], x));
}

/// Also replaces NaN, so that the result can be converted to an integer.
static Scalar clamp(Scalar x, double low, double high) {
  return min(max(x, low), high);
}

/// Beyond this magnitude, e^x is zero or infinite.
static double getExpLimit(Scalar x) { return x.isDouble() ? 760 : 110; }

Scalar accurateExp(DoubleWord x) {
  double limit = getExpLimit(x.high);
  Scalar high = clamp(x.high, -limit, limit);
  // Where the high word has overflowed, the low one means nothing.
  Scalar low = select(abs(high) < limit, x.low, 0);
  Scalar n = roundEven(high * log2e);
  Scalar result = scale(expm1NearZero(subtractLn2(high, n) + low) + 1, n);
  return select(isNaN(x.high), x.high, result);
}

static bool usesSpecialFunctionUnit(Scalar x) {
  return !x.isDouble() && !x.isOnHost();
}

Scalar flushingExp2(Scalar x) {
  return usesSpecialFunctionUnit(x)
             ? callIntrinsic("llvm.nvvm.ex2.approx.ftz", x)
             : exp2(x);
}

Scalar exp2(Scalar x) {
  if (usesSpecialFunctionUnit(x)) {
    // The unit has no subnormals, so a multiplication makes those.
    Scalar isTiny = x < -126;
    Scalar power = flushingExp2(select(isTiny, x + 32, x));
    return select(isTiny, power * 0x1p-32, power);
  }
  double limit = x.isDouble() ? 1100 : 160;
  Scalar clamped = clamp(x, -limit, limit), n = roundEven(clamped);
  return select(isNaN(x), x, scale(expm1NearZero((clamped - n) * ln2) + 1, n));
}

static Scalar expThrough(Scalar (*raise)(Scalar), Scalar x) {
  if (!usesSpecialFunctionUnit(x))
    return accurateExp({x, x.adopt(0)});
  // Rounding the product loses a small d, and e^d is 1 + d. Where the power is
  // zero or infinite, d may be NaN or hugely negative, which `max` discards.
  Scalar product = x * log2e;
  return raise(product) * max(subtractLn2(x, product) + 1, 0.5);
}

Scalar exp(Scalar x) { return expThrough(exp2, x); }
Scalar flushingExp(Scalar x) { return expThrough(flushingExp2, x); }

Scalar expm1(Scalar x) {
  Scalar clamped = clamp(x, -50, x.isDouble() ? 710 : 89);
  Scalar n = roundEven(clamped * log2e);
  Scalar small = expm1NearZero(subtractLn2(clamped, n));
  // 2^n * small + (2^n - 1), halved so that the largest n is in range.
  Scalar half = powerOfTwo(toInteger(n) - 1, x);
  Scalar result = fma(small, half, half - 0.5) * 2;
  return select(abs(x) > 0x1p-60, result, x);
}

/// Fits (tanh(x) / x - 1) / z for z = x^2 in [0, 0.625^2].
static constexpr double kTanhNearZero[] = {-0.33333328, 0.1333277, -0.053850908,
                                           0.02099718, -0.006096714};

Scalar tanh(Scalar x) {
  Scalar a = abs(x);
  if (x.isDouble()) {
    Scalar grown = expm1(a * 2);
    return copySign(select(a > 20, 1, grown / (grown + 2)), x);
  }
  Scalar z = a * a;
  Scalar near = fma(polynomial(z, kTanhNearZero) * z, a, a);
  Scalar far = fma(reciprocal(flushingExp2(a * (2 * log2e)) + 1), -2, 1);
  return copySign(select(a < 0.625, near, far), x);
}

} // namespace hidet::expand_math
