//===- Dims.h - What an import learns about symbolic dims -------*- C++ -*-===//
//
// A file says less than its graph needs. It calls one dim `past` and another
// `total`, although only `total = past + seq` fits; and it slices `seq` rows
// off a table of 512, which gives `min(seq, 512)` rows where only `seq` fit.
// When two dims must be equal and are not, `explain` looks for the fact that
// would make them so, and the import starts again with it. A fact about a
// symbol ends up in the shape of an input. One about a clamp becomes a
// requirement, which each run checks. Where no fact helps, or none may be
// assumed, as in a branch that may not be taken, the dims stay apart and a run
// compares them.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_DIMS_H
#define HIDET_IMPORT_DIMS_H

#include "HidetDialect/Support/Expr.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/Twine.h"

namespace hidet::import {

/// What one attempt at an import tells the next.
struct Fact {
  enum class Kind : uint8_t {
    /// `atom`, a symbol, a clamp or a test of a sign, has this `value` wherever
    /// the graph is valid.
    Value,
    /// The values that were assumed for the op at `place` did not help it. They
    /// are taken back, and it checks its sizes at run time.
    NoGuesses,
    /// The loop `place` changes the dims that it carries. `groups` has a number
    /// for each: 0 if it stays, and the same for those that change alike.
    Varying,
  };

  Expr atom, value;
  Kind kind = Kind::Value;
  std::string place;
  llvm::SmallVector<unsigned, 0> groups;
};

/// The graph is only right where `slack` is not negative.
struct Requirement {
  Expr slack;
  std::string reason;
};

/// The simpler of two dims that are equal in a run.
Expr choose(const Expr &lhs, const Expr &rhs);

class Dims {
public:
  explicit Dims(llvm::ArrayRef<Fact> learned);

  /// The dim of an input, in the symbols that the facts leave.
  Expr declare(Expr dim);
  /// A new symbol, to which an op gives its value. Its name starts with `stem`.
  Expr define(llvm::StringRef stem);
  /// Whether `expr` has a symbol that `define` gave.
  bool dependsOnData(const Expr &expr) const;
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

  /// Whether a run in which `dim` is 1 and `other` is not cannot be ruled out.
  bool mayBroadcast(const Expr &dim, const Expr &other) const;
  /// Requires that `dim` is 1 or `other`.
  void requireBroadcast(const Expr &dim, const Expr &other);
  /// The dim that two give, either of which may turn out to be 1.
  Expr broadcast(const Expr &lhs, const Expr &rhs);

  std::optional<Fact> explain(const Expr &lhs, const Expr &rhs) const;
  /// A test of a sign repeats its operand, and so does a clamp such as
  /// `min(n, n / 2 + 3)`, so chains of them grow exponentially.
  bool isTooLong(const Expr &expr) const;
  /// These settle the first test of a sign, or the first clamp, within `expr`.
  std::optional<Fact> guessSign(const Expr &expr) const;
  std::optional<Fact> guessClamp(const Expr &expr) const;
  /// Whether the op at the current place may ask for facts.
  bool mayGuess() const { return !withoutGuesses.contains(place); }
  /// The fact that takes back what it has asked for, if it has.
  std::optional<Fact> retract() const;
  /// Those of the latest fact about `loop`; none at first.
  llvm::ArrayRef<unsigned> getGroups(llvm::StringRef loop) const;

  /// Names the op in the reasons of the requirements that follow.
  void setPlace(llvm::StringRef name) { place = name; }
  llvm::StringRef getPlace() const { return place; }
  /// Makes a run an error if `slack` is negative. Proofs then rely on that.
  void require(const Expr &slack,
               const llvm::Twine &reason = "unsupported sizes");
  llvm::ArrayRef<Requirement> getRequirements() const { return requirements; }
  /// Removes those from the position `first` on, as their region has ended.
  std::vector<Requirement> takeRequirements(size_t first);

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

  /// Only those of the kind `Value`.
  llvm::SmallVector<Fact, 0> facts;
  llvm::StringSet<> withoutGuesses;
  llvm::StringMap<llvm::SmallVector<unsigned, 0>> loops;
  /// In the order in which the inputs name them.
  Exprs symbols;
  llvm::StringSet<> defined;
  /// Each result of `broadcast`, with all the dims that went into it.
  llvm::SmallVector<std::pair<Expr, Exprs>, 0> broadcasts;
  /// Of each clamp: that it keeps its value, and that it reaches its limit. Of
  /// each test of a sign: the guess.
  llvm::SmallVector<Fact, 0> kept, reached, signs;
  std::vector<Requirement> requirements;
  std::string place;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_DIMS_H
