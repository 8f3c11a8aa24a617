//===- Functions.h - The expansions of math functions -----------*- C++ -*-===//
//
// Each takes f32 or f64 and treats special values as C does. Their errors are
// listed in docs/guide/numerics.md.
//
// A table of coefficients that is said to fit a function on an interval is the
// polynomial that equals the function at the interval's Chebyshev nodes, as
// mpmath's `chebyfit` computes it. All other polynomials are Taylor series.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_CONVERSION_EXPANDMATH_FUNCTIONS_H
#define HIDET_CONVERSION_EXPANDMATH_FUNCTIONS_H

#include "Conversion/ExpandMath/DoubleWord.h"

#include <limits>

namespace hidet::expand_math {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Scalar exp(Scalar x);
Scalar exp2(Scalar x);
/// The same, but on a GPU a subnormal result of f32 is zero.
Scalar flushingExp(Scalar x);
Scalar flushingExp2(Scalar x);
Scalar expm1(Scalar x);
Scalar tanh(Scalar x);
/// Uses no approximate instruction, and underflows gradually.
Scalar accurateExp(DoubleWord x);

Scalar log(Scalar x);
Scalar log1p(Scalar x);
Scalar pow(Scalar x, Scalar y);

Scalar erf(Scalar x);
Scalar erfc(Scalar x);

Scalar sin(Scalar x);
Scalar cos(Scalar x);

Scalar rsqrt(Scalar x);
Scalar fmod(Scalar x, Scalar y);
Scalar approximateQuotient(Scalar x, Scalar y);

} // namespace hidet::expand_math

#endif // HIDET_CONVERSION_EXPANDMATH_FUNCTIONS_H
