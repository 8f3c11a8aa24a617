//===- ErrorFunction.cpp - erf and erfc -----------------------------------===//

#include "Conversion/ExpandMath/Functions.h"

#include <numbers>

namespace hidet::expand_math {

/// Fits (1 + 2x) e^(x^2) erfc(x), which stays between 1 and 1.3, as a function
/// of q = (x - 2) / (x + 2) for x in [0, 10.25].
static constexpr double kScaledErfcF32[] = {
    1.2769784,     -0.092763916,   -0.16603133, 0.16405356,
    -0.054205265,  -0.008047075,   0.008638028, 0.0012790376,
    -0.0012507605, -0.00036891422, 2.365213e-05};

/// The same, of q = (x - 4) / (x + 4) for x in [0, 27.5].
static constexpr double kScaledErfcF64[] = {
    1.2329951186255526,     -0.13962111684056286,   0.015379652102620996,
    0.06809705425473468,    -0.10103906603636773,   0.0937328349968727,
    -0.06633036581115447,   0.03716751556148306,    -0.016197734063710445,
    0.005031969762284736,   -0.0007577733091379332, -0.00019925552619520982,
    0.00015062210715057866, -2.440316536962711e-05, -1.1224436722701745e-05,
    5.718019430428633e-06,  3.00822697160671e-07,   -8.355403600708081e-07,
    6.309931892048124e-08,  1.1579545491817747e-07, -7.770852409868655e-09,
    -1.387063343675277e-08, -1.8822551750393533e-09};

/// Fits erf(x) / x - 1 for z = x^2 in [0, 1].
static constexpr double kErfNearZero[] = {0.12837912,  -0.37612343,
                                          0.11280317,  -0.026715055,
                                          0.004921762, -0.000564806};

/// Fits log2(erfc(1 + t)) for t in [0, 3], beyond which erf rounds to 1.
static constexpr double kLog2Erfc[] = {
    -2.6684172,  -3.8072052,   -1.2164865,    -0.059599657,
    0.014041084, -0.002610483, 0.00032320767, -1.914797e-05};

/// erfc(a) for a >= 0.
static Scalar erfcOfMagnitude(Scalar a) {
  bool isDouble = a.isDouble();
  double center = isDouble ? 4 : 2, limit = isDouble ? 27.5 : 10.25;
  a = select(a > limit, limit, a);
  // This is q + 1, whose error vanishes near zero, where the fit is steepest.
  Scalar shifted = a * 2 * reciprocal(a + center);
  Scalar scaled = isDouble ? polynomial(shifted - 1, kScaledErfcF64)
                           : polynomial(shifted - 1, kScaledErfcF32);
  return scaled / fma(a, 2, 1) * accurateExp(exactProduct(a, -a));
}

Scalar erfc(Scalar x) {
  Scalar tail = erfcOfMagnitude(abs(x));
  return select(x < 0, 2 - tail, tail);
}

/// The Taylor series of what `kErfNearZero` fits, long enough for f64.
static llvm::SmallVector<double> getErfSeries() {
  llvm::SmallVector<double> series = {0.12837916709551257}; // 2 / sqrt(pi) - 1
  double term = 2 * std::numbers::inv_sqrtpi;
  for (int power = 1; power <= 17; ++power) {
    term /= -power;
    series.push_back(term / (2 * power + 1));
  }
  return series;
}

Scalar erf(Scalar x) {
  Scalar a = abs(x), z = x * x;
  Scalar excess = x.isDouble() ? polynomial(z, getErfSeries())
                               : polynomial(z, kErfNearZero);
  Scalar tail = x.isDouble()
                    ? erfcOfMagnitude(a)
                    : flushingExp2(polynomial(min(a, 4) - 1, kLog2Erfc));
  return select(a > 1, copySign(1 - tail, x), fma(excess, x, x));
}

} // namespace hidet::expand_math
