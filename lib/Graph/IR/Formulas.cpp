//===- Formulas.cpp - Functions made of simpler ones ----------------------===//

#include "Graph/IR/Formulas.h"

#include <numbers>

using namespace hidet;
using graph::Scalar;
using std::numbers::ln2;
using std::numbers::pi;

/// From here on 1 vanishes beside `x * x`, which could overflow.
constexpr double kHuge = 0x1p28;
/// From here on `exp(-x)` vanishes beside `exp(x)`, which could overflow.
constexpr double kSteep = 20;

Scalar graph::power(Scalar x, Scalar y) {
  if (x.isFloat())
    return pow(x, y);
  Scalar result = x.constant(1), square = x, rest = y;
  for ([[maybe_unused]] unsigned bit : llvm::seq(y.getWidth())) {
    result = select((rest & 1) == 1, result * square, result);
    square = square * square;
    rest = rest >> 1;
  }
  return select((y < 0) & (abs(x) != 1), 0, result);
}

Scalar graph::flushIf(bool condition, Scalar power) {
  if (condition && power.getType().isF32()) {
    mlir::Operation *op = power.getValue().getDefiningOp();
    op->setAttr(llvm::cast<mlir::arith::ArithFastMathInterface>(op)
                    .getFastMathAttrName(),
                mlir::arith::FastMathFlagsAttr::get(
                    op->getContext(), mlir::arith::FastMathFlags::afn));
  }
  return power;
}

Scalar graph::arctan(Scalar x) {
  // Turning by 0, 1 or 2 eighths of a circle leaves a tangent below 0.415.
  Scalar a = abs(x), isLow = a < std::numbers::sqrt2 - 1;
  Scalar isHigh = a > std::numbers::sqrt2 + 1;
  Scalar t =
      select(isLow, a, select(isHigh, -1, a - 1) / select(isHigh, a, a + 1));
  Scalar turn = select(isLow, 0, select(isHigh, pi / 2, x.constant(pi / 4)));

  // There, this much of Taylor's series is exact to the last bit.
  Scalar square = t * t, tail = x.constant(0);
  for (int n = x.getWidth() == 64 ? 20 : 9; n > 0; --n)
    tail = fma(tail, square, (n % 2 ? -1.0 : 1.0) / (2 * n + 1));
  return copySign(turn + fma(t * square, tail, t), x);
}

Scalar graph::arcsin(Scalar x) { return arctan(x / sqrt((1 - x) * (1 + x))); }

Scalar graph::arccos(Scalar x) { return 2 * arctan(sqrt((1 - x) / (1 + x))); }

/// `exp(a) / 2`, which is finite a little longer than `exp(a)`.
static Scalar halfExp(Scalar a) {
  Scalar root = exp(a * 0.5);
  return root * 0.5 * root;
}

Scalar graph::hyperbolicSin(Scalar x) {
  Scalar a = abs(x), t = expm1(a);
  return copySign(select(a > kSteep, halfExp(a), (t + t / (t + 1)) * 0.5), x);
}

Scalar graph::hyperbolicCos(Scalar x) {
  Scalar a = abs(x), t = exp(a);
  return select(a > kSteep, halfExp(a), (t + 1 / t) * 0.5);
}

Scalar graph::arcsinh(Scalar x) {
  Scalar a = abs(x), near = log1p(a + a * a / (1 + sqrt(fma(a, a, 1))));
  return copySign(select(a > kHuge, log(a) + ln2, near), x);
}

Scalar graph::arccosh(Scalar x) {
  // Two roots, so that all that is below 1 gives NaN.
  Scalar near = log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
  return select(x > kHuge, log(x) + ln2, near);
}

Scalar graph::arctanh(Scalar x) {
  Scalar a = abs(x);
  return copySign(log1p(2 * a / (1 - a)) * 0.5, x);
}
