//===- Expr.h - Symbolic integer expressions --------------------*- C++ -*-===//
//
// One algebra serves tensor dims, index maps, grids, guards and costs, in the
// compiler and in the runtime.
//
// An expression is a polynomial with integer coefficients, kept in a normal
// form, so `seq * batch` and `batch * seq` are equal. Its factors are *atoms*:
// leaves such as the symbol `seq`, or a quotient, minimum or maximum of two
// more expressions. There is no remainder atom: `x % d` is `x - x / d * d`.
// Splitting an index and joining it again therefore cancels by itself:
//
//   (x / 64) * 64 + x % 64   is   x
//   (8 * q + 3) / 64         is   q / 8
//   (i * seq + j) / seq      is   i + j / seq
//
// Every leaf stands for a value that is not negative.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SUPPORT_EXPR_H
#define HIDETDIALECT_SUPPORT_EXPR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace hidet {

/// The values that the leaves of expressions have in one run.
struct Bindings {
  std::map<std::string, int64_t, std::less<>> symbols;
  int64_t processors = 1;
};

class Expr {
public:
  enum class Kind : uint8_t {
    /// A named dim, such as `seq`.
    Symbol,
    /// The number of multiprocessors of the device; printed as `sms`.
    Processors,
    /// An index that the holder of the expression supplies by position.
    Variable,
    /// The position within a vector access; printed as `lane`.
    Lane,
    FloorDiv,
    Min,
    Max,
    /// A coefficient left the range of int64_t. Such an expression has no
    /// value.
    Overflow,
  };
  struct Atom;
  /// A coefficient times a sorted list of atoms.
  struct Term {
    int64_t coefficient;
    llvm::SmallVector<std::shared_ptr<const Atom>, 2> factors;
  };

  Expr(int64_t constant = 0);
  explicit Expr(Term term);
  static Expr symbol(llvm::StringRef name);
  static Expr processors();
  static Expr variable(unsigned position);
  static Expr lane();

  /// The terms, none of them zero. A constant term comes last.
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  int64_t getConstantTerm() const;
  /// The atom, if the expression is nothing else.
  const Atom *getAtom() const;
  /// The greatest common divisor of the coefficients; 0 for zero.
  int64_t getKnownFactor() const;

  /// These answer "can it be proved?", so false may mean "unknown".
  bool isMultipleOf(int64_t n) const { return getKnownFactor() % n == 0; }
  bool isNonNegative() const;

  /// Whether an atom of this kind occurs at any depth.
  bool contains(Kind kind) const;
  /// Visits the leaves at any depth, repeats included.
  void forEachLeaf(llvm::function_ref<void(const Atom &)> visit) const;

  /// Replaces each leaf for which `replace` gives an expression.
  Expr substitute(
      llvm::function_ref<std::optional<Expr>(const Atom &)> replace) const;
  Expr substituteVariables(llvm::ArrayRef<Expr> values) const;
  Expr substituteLane(const Expr &value) const;

  /// Drops the quotients that are zero because variable `i` is less than
  /// `extents[i]`.
  Expr simplifyWithin(llvm::ArrayRef<Expr> extents) const;

  /// The value, or nothing if a leaf is unbound or the result overflows.
  std::optional<int64_t> evaluate(const Bindings &bindings) const;

  /// Prints the syntax that the dialects parse. A variable is `$0`, unless
  /// `printVariable` is given.
  void print(llvm::raw_ostream &os,
             llvm::function_ref<void(unsigned)> printVariable = {}) const;
  std::string str() const;

  friend Expr operator+(const Expr &lhs, const Expr &rhs);
  friend Expr operator*(const Expr &lhs, const Expr &rhs);
  friend bool operator==(const Expr &lhs, const Expr &rhs);

private:
  std::vector<Term> terms;
};

struct Expr::Atom {
  Kind kind;
  /// Of a symbol.
  std::string name;
  /// Of a variable.
  unsigned position = 0;
  /// Of a quotient, minimum or maximum.
  Expr lhs, rhs;

  bool isLeaf() const {
    return kind != Kind::FloorDiv && kind != Kind::Min && kind != Kind::Max;
  }
};

Expr operator-(const Expr &lhs, const Expr &rhs);
/// Rounds down. Only the divisor of an index is taken not to be negative.
/// Dividing by zero gives zero, so that the index maps of empty tensors stay
/// harmless.
Expr operator/(const Expr &lhs, const Expr &rhs);
Expr operator%(const Expr &lhs, const Expr &rhs);
Expr ceilDiv(const Expr &lhs, const Expr &rhs);
Expr min(const Expr &lhs, const Expr &rhs);
Expr max(const Expr &lhs, const Expr &rhs);

llvm::hash_code hash_value(const Expr &expr);
llvm::hash_code hash_value(llvm::ArrayRef<Expr> exprs);
llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const Expr &expr);

/// The dims of a tensor, or an index into one.
using Exprs = llvm::SmallVector<Expr, 4>;

Expr product(llvm::ArrayRef<Expr> factors);
/// The row-major offset of `index` in `shape`.
Expr linearize(llvm::ArrayRef<Expr> index, llvm::ArrayRef<Expr> shape);
/// The index in `shape` that has the row-major offset `offset`.
Exprs delinearize(const Expr &offset, llvm::ArrayRef<Expr> shape);
/// The index in `to` of the element at `index` in `from`, two shapes of the
/// same size.
Exprs reshapeIndex(llvm::ArrayRef<Expr> index, llvm::ArrayRef<Expr> from,
                   llvm::ArrayRef<Expr> to);
/// The variables 0 to `count - 1`.
Exprs makeVariables(unsigned count);

} // namespace hidet

#endif // HIDETDIALECT_SUPPORT_EXPR_H
