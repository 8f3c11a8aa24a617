//===- ExpandMathTest.cpp - The errors of the expanded math functions -----===//
//
// Holds the expansions to the bounds in docs/guide/numerics.md, against the C
// library's functions of `long double`.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>
#include <random>

using namespace hidet::sim;
using llvm::formatv;
using Exact = long double;

namespace {
struct Function {
  const char *name;
  /// Of `%x` and `%y`, without its type.
  const char *op;
  Exact (*exact)(Exact, Exact);
  /// In ulp, for f32 and f64.
  double singleBound, doubleBound;
};

class ExpandMath : public KernelTest,
                   public testing::WithParamInterface<Function> {
protected:
  template <typename T>
  void check(const char *type, double bound);
};
} // namespace

/// Pairs of x and y.
template <typename T>
static std::vector<T> makeArguments(size_t pairs) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  // The last of each type comes nearest to a multiple of pi / 2.
  std::vector<T> specials = {0,
                             0.5,
                             1,
                             2,
                             3,
                             2.5,
                             1e10,
                             Limits::infinity(),
                             Limits::quiet_NaN(),
                             Limits::max(),
                             Limits::min(),
                             Limits::denorm_min(),
                             T(0x1.f37c8ap+95)};
  if constexpr (sizeof(T) == 8)
    specials.push_back(0x1.6ac5b262ca1ffp+849);
  std::vector<T> values;
  for (T x : specials)
    for (T y : specials)
      values.insert(values.end(), {x, y, x, -y, -x, y, -x, -y});

  std::mt19937_64 random(1);
  auto between = [&](double low, double high) {
    return low + (high - low) * std::ldexp(random() >> 11, -53);
  };
  auto anyBits = [&] { return std::bit_cast<T>(Bits(random())); };
  auto add = [&](T x, T y) { values.insert(values.end(), {x, y}); };
  double range = 1.2 * std::log(Limits::max());
  while (values.size() < 2 * pairs) {
    add(anyBits(), anyBits());
    add(between(-2, 2), std::round(between(-40, 40)));
    add(between(-30, 30), between(-4, 4));
    add(between(-range, range), between(-20, 20));
    add(std::exp2(between(-30, 30)), between(-4, 4));
    // Powers that span all exponents from a base near 1.
    T base = between(0.5, 2);
    add(base, between(-range, range) / std::log(base));
  }
  values.resize(2 * pairs);
  return values;
}

/// Infinite unless NaNs and the signs of zeros agree.
template <typename T>
static double getUlpError(T found, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(found) || std::isnan(exact))
    return std::isnan(found) && std::isnan(exact) ? 0 : INFINITY;
  if (std::signbit(found) != std::signbit(exact))
    return INFINITY;
  // Infinity counts as the value after the largest.
  Exact overflow = std::ldexp(Exact(1), Limits::max_exponent);
  exact = std::min(std::abs(exact), overflow);
  int exponent = std::clamp(std::ilogb(exact), Limits::min_exponent - 1,
                            Limits::max_exponent - 1);
  return std::ldexp(
      std::abs(std::min<Exact>(std::abs(found), overflow) - exact),
      Limits::digits - 1 - exponent);
}

template <typename T>
void ExpandMath::check(const char *type, double bound) {
  constexpr size_t kPairs = 1 << 16;
  const Function &function = GetParam();
  std::vector<T> arguments = makeArguments<T>(kPairs);
  setInput(arguments);
  output.resize(kPairs * sizeof(T));
  call.blocks = kPairs / call.threads;
  call.sharedBytes = 0;
  ASSERT_EQ(run(formatv(R"(
    %base = arith.muli %block, %c32 : i32
    %i = arith.addi %base, %thread : i32
    %px = llvm.getelementptr %in[%i] : (!global, i32) -> !global, !llvm.array<2 x {0}>
    %py = llvm.getelementptr %px[1] : (!global) -> !global, {0}
    %pz = llvm.getelementptr %out[%i] : (!global, i32) -> !global, {0}
    %x = llvm.load %px : !global -> {0}
    %y = llvm.load %py : !global -> {0}
    %two = arith.constant 2.0 : {0}
    %three = arith.constant 3.0 : {0}
    %z = {1} : {0}
    llvm.store %z, %pz : {0}, !global)",
                        type, function.op)
                    .str()),
            "");

  std::vector<T> results = getOutput<T>();
  double worst = 0;
  for (size_t i = 0; i < kPairs; ++i) {
    T x = arguments[2 * i], y = arguments[2 * i + 1];
    Exact exact = function.exact(x, y);
    double error = getUlpError(results[i], exact);
    ASSERT_LE(error, bound) << std::hexfloat << "x = " << x << ", y = " << y
                            << ": found " << results[i] << ", not " << exact;
    worst = std::max(worst, error);
  }
  RecordProperty("ulp", formatv("{0:f2}", worst).str());
}

TEST_P(ExpandMath, F32) { check<float>("f32", GetParam().singleBound); }
TEST_P(ExpandMath, F64) { check<double>("f64", GetParam().doubleBound); }

template <Exact (*function)(Exact)>
static Exact unary(Exact x, Exact) {
  return function(x);
}

static const Function kFunctions[] = {
    {"exp", "math.exp %x", unary<expl>, 2.5, 1},
    {"exp2", "math.exp2 %x", unary<exp2l>, 1, 1.5},
    {"expm1", "math.expm1 %x", unary<expm1l>, 2, 2},
    {"log", "math.log %x", unary<logl>, 1.5, 1.5},
    {"log1p", "math.log1p %x", unary<log1pl>, 1.5, 1.5},
    {"tanh", "math.tanh %x", unary<tanhl>, 2, 3},
    {"erf", "math.erf %x", unary<erfl>, 2, 2},
    {"erfc", "math.erfc %x", unary<erfcl>, 5, 5},
    {"sin", "math.sin %x", unary<sinl>, 3, 3},
    {"cos", "math.cos %x", unary<cosl>, 3, 3},
    {"pow", "math.powf %x, %y", powl, 2, 2},
    {"square", "math.powf %x, %two", [](Exact x, Exact) { return x * x; }, 0.51,
     0.51},
    {"cube", "math.powf %x, %three", [](Exact x, Exact) { return x * x * x; },
     1.5, 1.5},
    {"rsqrt", "math.rsqrt %x", [](Exact x, Exact) { return 1 / sqrtl(x); },
     0.51, 1.5},
    {"fmod", "arith.remf %x, %y", fmodl, 0, 0}};

INSTANTIATE_TEST_SUITE_P(, ExpandMath, testing::ValuesIn(kFunctions),
                         [](const auto &test) { return test.param.name; });

using ExpandDivision = KernelTest;

TEST_F(ExpandDivision, ApproximatesEachElementOfAVector) {
  setInput<float>({1, -5, 0, 7, 3, INFINITY, 0, -0.0});
  output.resize(16);
  ASSERT_EQ(run(R"(
    %x = llvm.load %in : !global -> vector<4xf32>
    %y = llvm.load %in16 : !global -> vector<4xf32>
    %z = arith.divf %x, %y fastmath<afn> : vector<4xf32>
    llvm.store %z, %out : vector<4xf32>, !global)"),
            "");
  std::vector<float> found = getOutput<float>();
  EXPECT_LE(getUlpError(found[0], 1 / 3.0L), 1.5);
  EXPECT_EQ(getUlpError(found[1], -0.0L), 0);
  EXPECT_TRUE(std::isnan(found[2]));
  EXPECT_EQ(found[3], -INFINITY);
}

TEST_F(ExpandDivision, RefusesShortFloats) {
  EXPECT_PRED2(contains, run(R"(
    %x = llvm.load %in : !global -> f16
    %z = arith.remf %x, %x : f16)"),
               "'arith.remf' op on 'f16' is unsupported");
}
