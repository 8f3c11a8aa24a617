//===- Dims.h - What an import learns about symbolic dims -------*- C++ -*-===//
//
// A file says less than its graph needs. It calls one dim `past` and another
// `total`, although only `total = past + seq` fits; and it slices `seq` rows
// off a table of 512, which gives `min(seq, 512)` rows where only `seq` fit.
// When two dims must be equal and are not, `explain` looks for the fact that
// would make them so, and the import starts again with it. A fact about a
// symbol ends up in the shape of an input. One about a clamp becomes a
// requirement, which each run checks.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_DIMS_H
#define HIDET_IMPORT_DIMS_H

#include "HidetDialect/Support/Expr.h"

#include "llvm/ADT/Twine.h"

namespace hidet::import {

/// That `atom`, a symbol, a clamp or a test of a sign, has this value wherever
/// the graph is valid.
struct Fact {
  Expr atom, value;
};

/// The graph is only right where `slack` is not negative.
struct Requirement {
  Expr slack;
  std::string reason;
};

class Dims {
public:
  explicit Dims(llvm::ArrayRef<Fact> facts) : facts(facts) {}

  /// The dim of an input, in the symbols that the facts leave.
  Expr declare(Expr dim);
  /// `min(value, limit)` and `max(value, limit)`, or the one of the two that
  /// a fact says it is.
  Expr clampAbove(const Expr &value, const Expr &limit);
  Expr clampBelow(const Expr &value, const Expr &limit);
  /// The same for a model's own arithmetic, which may repeat a clamp but gives
  /// no reason to assume anything.
  Expr getLeast(const Expr &lhs, const Expr &rhs);
  Expr getGreatest(const Expr &lhs, const Expr &rhs);
  /// 1 where `value` is negative, and else 0. If only a constant will do, it is
  /// `guess`.
  Expr testNegative(const Expr &value, bool guess = false);
  /// Rounds toward zero.
  Expr divideTruncating(const Expr &dividend, const Expr &divisor);

  std::optional<Fact> explain(const Expr &lhs, const Expr &rhs) const;
  /// A test of a sign repeats its operand, and so does a clamp such as
  /// `min(n, n / 2 + 3)`, so chains of them grow exponentially.
  bool isTooLong(const Expr &expr) const;
  /// These settle the first test of a sign, or the first clamp, within `expr`.
  std::optional<Fact> guessSign(const Expr &expr) const;
  std::optional<Fact> guessClamp(const Expr &expr) const;

  /// Names the op in the reasons of the requirements that follow.
  void setPlace(llvm::StringRef name) { place = name; }
  /// Makes a run an error if `slack` is negative. Proofs then rely on that.
  void require(const Expr &slack,
               const llvm::Twine &reason = "unsupported sizes");
  llvm::ArrayRef<Requirement> getRequirements() const { return requirements; }

  /// These answer "can it be proved?".
  bool isNonNegative(const Expr &expr) const;
  bool isAtMost(const Expr &lhs, const Expr &rhs) const;

private:
  /// `clamped` is `value` where `slack` is not negative, and else `limit`.
  Expr clamp(const Expr &clamped, const Expr &value, const Expr &limit,
             const Expr &slack);
  Expr applyFact(const Expr &atom);
  std::optional<Expr> findValue(const Expr &atom) const;
  bool prove(const Expr &expr, int &steps) const;
  std::optional<Fact> solveForClamp(const Expr &zero) const;
  std::optional<Fact> solve(const Expr &zero) const;
  std::optional<Fact> solveForRemainder(const Expr &zero) const;

  llvm::ArrayRef<Fact> facts;
  /// In the order in which the inputs name them.
  Exprs symbols;
  /// Of each clamp: that it keeps its value, and that it reaches its limit. Of
  /// each test of a sign: the guess.
  llvm::SmallVector<Fact> kept, reached, signs;
  std::vector<Requirement> requirements;
  std::string place;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_DIMS_H
