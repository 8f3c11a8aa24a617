//===- ExprTest.cpp - The algebra of symbolic expressions -----------------===//

#include "HidetDialect/Support/Expr.h"

#include "llvm/Support/MathExtras.h"
#include "gtest/gtest.h"

#include <random>

using namespace hidet;

namespace {

const Expr seq = Expr::symbol("seq"), batch = Expr::symbol("batch");
const Expr i = Expr::variable(0), j = Expr::variable(1);

TEST(Expr, HasOneNormalForm) {
  EXPECT_TRUE(seq * batch == batch * seq);
  EXPECT_TRUE((seq + 1) * (seq - 1) == seq * seq - 1);
  EXPECT_EQ(hash_value(min(seq, batch)), hash_value(min(batch, seq)));
}

TEST(Expr, DividesWhatItCan) {
  EXPECT_EQ(((i * 8 + 3) / 64).str(), "$0 floordiv 8");
  EXPECT_EQ(((i * seq + j) / seq).str(), "$0 + $1 floordiv seq");
  EXPECT_TRUE(i * (seq + batch) / (seq + batch) == i);
  EXPECT_TRUE(i / 4 / 8 == i / 32);
}

TEST(Expr, TakesOnlyTheDivisorOfAnIndexToBePositive) {
  EXPECT_FALSE((12 / (seq - batch)).isNonNegative());
  EXPECT_EQ((i / (seq - 2)).str(), "$0 floordiv (seq - 2)");
}

TEST(Expr, UsesTheExtentsOfVariables) {
  EXPECT_TRUE(((i * seq + j) / seq).simplifyWithin({batch, seq}) == i);
  EXPECT_FALSE(((i * seq + j) / seq).simplifyWithin({batch, seq + 1}) == i);
}

TEST(Expr, SplittingAndJoiningAnIndexCancels) {
  Exprs shape = {batch, 1, seq + 2, 7};
  EXPECT_TRUE(linearize(delinearize(i, shape), shape) == i);
}

TEST(Expr, ReshapeLeavesUntouchedDimsAlone) {
  Exprs index = reshapeIndex({i, j}, {batch * seq, 768}, {batch, seq, 768});
  EXPECT_TRUE(index == Exprs({i / seq, i % seq, j}));
}

TEST(Expr, HasNoValueAfterOverflowOrWithAnUnboundSymbol) {
  EXPECT_FALSE((seq * seq).evaluate({{{"seq", int64_t(1) << 40}}}));
  EXPECT_FALSE((seq + batch).evaluate({{{"seq", 1}}}));
}

TEST(Expr, QuotesUnusualNames) {
  EXPECT_EQ((Expr::symbol("past len") + Expr::symbol("lane")).str(),
            R"("lane" + "past len")");
}

/// A random expression, and its value by plain integer arithmetic.
std::pair<Expr, int64_t> draw(std::mt19937 &random, const Bindings &bindings,
                              int depth) {
  if (depth == 0) {
    if (random() % 2) {
      int64_t constant = int64_t(random() % 17) - 4;
      return {constant, constant};
    }
    const char *name = random() % 2 ? "seq" : "batch";
    return {Expr::symbol(name), bindings.symbols.at(name)};
  }
  auto [a, x] = draw(random, bindings, depth - 1);
  auto [b, y] = draw(random, bindings, int(random() % depth));
  switch (random() % 8) {
  case 0:
    return {a - b, x - y};
  case 1:
    return {a * b, x * y};
  case 2:
    return {min(a, b), std::min(x, y)};
  case 3:
    return {max(a, b), std::max(x, y)};
  case 4:
    if (y != 0)
      return {a / b, llvm::divideFloorSigned(x, y)};
    break;
  case 5:
    if (y != 0)
      return {a % b, x - llvm::divideFloorSigned(x, y) * y};
    break;
  case 6:
    if (y != 0)
      return {ceilDiv(a, b), llvm::divideCeilSigned(x, y)};
    break;
  default:
    break;
  }
  return {a + b, x + y};
}

TEST(Expr, AgreesWithIntegerArithmetic) {
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    Bindings bindings{{{"seq", random() % 40}, {"batch", random() % 9}}};
    auto [expr, value] = draw(random, bindings, 4);
    ASSERT_EQ(expr.evaluate(bindings), value) << expr.str();
    ASSERT_TRUE(value >= 0 || !expr.isNonNegative()) << expr.str();
  }
}

} // namespace
