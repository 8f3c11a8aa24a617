//===- Expr.cpp - Symbolic integer expressions ----------------------------===//

#include "HidetDialect/Support/Expr.h"

#include "Support/Limits.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <compare>
#include <numeric>

using namespace hidet;
using llvm::ArrayRef;
using Atom = Expr::Atom;
using Kind = Expr::Kind;
using Term = Expr::Term;
using Factor = std::shared_ptr<const Atom>;

//===----------------------------------------------------------------------===//
// The normal form
//===----------------------------------------------------------------------===//

static std::strong_ordering compare(const Expr &lhs, const Expr &rhs);

static std::strong_ordering compareAtoms(const Factor &lhs, const Factor &rhs) {
  if (lhs == rhs)
    return std::strong_ordering::equal;
  if (auto order = std::tie(lhs->kind, lhs->position, lhs->name) <=>
                   std::tie(rhs->kind, rhs->position, rhs->name);
      order != 0)
    return order;
  auto order = compare(lhs->lhs, rhs->lhs);
  return order != 0 ? order : compare(lhs->rhs, rhs->rhs);
}

static bool precedes(const Factor &lhs, const Factor &rhs) {
  return compareAtoms(lhs, rhs) < 0;
}

/// Orders by falling degree, then by atoms, ignoring the coefficients.
static std::strong_ordering compareFactors(const Term &lhs, const Term &rhs) {
  if (lhs.factors.size() != rhs.factors.size())
    return rhs.factors.size() <=> lhs.factors.size();
  return std::lexicographical_compare_three_way(
      lhs.factors.begin(), lhs.factors.end(), rhs.factors.begin(),
      rhs.factors.end(), compareAtoms);
}

static std::strong_ordering compareTerms(const Term &lhs, const Term &rhs) {
  auto order = compareFactors(lhs, rhs);
  return order != 0 ? order : lhs.coefficient <=> rhs.coefficient;
}

static std::strong_ordering compare(const Expr &lhs, const Expr &rhs) {
  ArrayRef<Term> a = lhs.getTerms(), b = rhs.getTerms();
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(),
                                                b.end(), compareTerms);
}

static Expr fromAtom(Atom atom) {
  return Expr(Term{1, {std::make_shared<const Atom>(std::move(atom))}});
}

static Expr overflow() { return fromAtom({.kind = Kind::Overflow}); }

/// The terms and factors of `expr` at any depth, or more than the limit if they
/// nest too deeply. Atoms are shared, so a few steps can make it vast.
static uint64_t getSize(const Expr &expr, unsigned depth = 1) {
  if (depth >= limits::kNesting / 2)
    return limits::kExpressionSize + 1;
  uint64_t size = 0;
  for (const Term &term : expr.getTerms()) {
    size += 1 + term.factors.size();
    for (const Factor &atom : term.factors)
      if (!atom->isLeaf())
        size += getSize(atom->lhs, depth + 1) + getSize(atom->rhs, depth + 1);
  }
  return size;
}

static Expr fromOperands(Kind kind, const Expr &lhs, const Expr &rhs) {
  if (getSize(lhs) + getSize(rhs) > limits::kExpressionSize)
    return overflow();
  return fromAtom({.kind = kind, .lhs = lhs, .rhs = rhs});
}

static bool isOverflow(const Expr &expr) {
  const Atom *atom = expr.getAtom();
  return atom && atom->kind == Kind::Overflow;
}

Expr::Expr(int64_t constant) : Expr(Term{constant, {}}) {}

Expr::Expr(Term term) {
  // Without the least int64_t, every coefficient can be negated.
  if (term.coefficient == INT64_MIN)
    *this = overflow();
  else if (term.coefficient != 0)
    terms.push_back(std::move(term));
}

Expr Expr::symbol(llvm::StringRef name) {
  return fromAtom({.kind = Kind::Symbol, .name = name.str()});
}
Expr Expr::processors() { return fromAtom({.kind = Kind::Processors}); }
Expr Expr::variable(unsigned position) {
  return fromAtom({.kind = Kind::Variable, .position = position});
}
Expr Expr::lane() { return fromAtom({.kind = Kind::Lane}); }

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// The term that gives `dividend` when multiplied by `divisor`.
static std::optional<Term> divideTerms(const Term &dividend,
                                       const Term &divisor) {
  if (dividend.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  Term quotient{dividend.coefficient / divisor.coefficient, {}};
  std::set_difference(dividend.factors.begin(), dividend.factors.end(),
                      divisor.factors.begin(), divisor.factors.end(),
                      std::back_inserter(quotient.factors), precedes);
  if (quotient.factors.size() + divisor.factors.size() !=
      dividend.factors.size())
    return std::nullopt;
  return quotient;
}

/// Adds the halves, so that a long sum is not copied once for each part.
static Expr sum(ArrayRef<Expr> parts) {
  if (parts.size() <= 1)
    return parts.empty() ? 0 : parts.front();
  size_t half = parts.size() / 2;
  return sum(parts.take_front(half)) + sum(parts.drop_front(half));
}

/// Takes out of `dividend` each multiple of `divisor` that stands in it term
/// for term, and returns the sum of their quotients.
static Expr extractMultiples(Expr &dividend, const Expr &divisor) {
  if (divisor.getTerms().size() == 1) {
    Exprs quotients, rest;
    for (const Term &term : dividend.getTerms()) {
      std::optional<Term> factor = divideTerms(term, divisor.getTerms()[0]);
      (factor ? quotients : rest).emplace_back(factor.value_or(term));
    }
    dividend = sum(rest);
    return sum(quotients);
  }
  Expr quotient;
  const Expr original = dividend;
  auto isInDividend = [&](const Term &term) {
    return llvm::any_of(dividend.getTerms(), [&](const Term &other) {
      return compareTerms(term, other) == 0;
    });
  };
  for (const Term &term : original.getTerms()) {
    std::optional<Term> factor = divideTerms(term, divisor.getTerms().front());
    if (!factor)
      continue;
    Expr multiple = Expr(*factor) * divisor;
    if (!llvm::all_of(multiple.getTerms(), isInDividend))
      continue;
    dividend = dividend - multiple;
    quotient = quotient + Expr(*factor);
  }
  return quotient;
}

/// Divides each coefficient, rounding down.
static Expr divideCoefficients(const Expr &expr, int64_t divisor) {
  Exprs parts;
  for (Term term : expr.getTerms()) {
    term.coefficient = llvm::divideFloorSigned(term.coefficient, divisor);
    parts.emplace_back(std::move(term));
  }
  return sum(parts);
}

/// A divisor of an index is an extent, and so not negative even where that
/// cannot be proved. One in a size may have either sign.
static bool mayDivideByNegative(const Expr &lhs, const Expr &rhs) {
  auto isIndex = [](const Expr &expr) {
    return expr.contains(Kind::Variable) || expr.contains(Kind::Lane);
  };
  return !rhs.isNonNegative() &&
         (rhs.getConstant() || !(isIndex(lhs) || isIndex(rhs)));
}

/// The minimum or the maximum.
static Expr choose(Kind kind, const Expr &lhs, const Expr &rhs) {
  if (isOverflow(lhs) || isOverflow(rhs))
    return overflow();
  if ((rhs - lhs).isNonNegative())
    return kind == Kind::Min ? lhs : rhs;
  if ((lhs - rhs).isNonNegative())
    return kind == Kind::Min ? rhs : lhs;
  if (compare(lhs, rhs) < 0)
    return fromOperands(kind, lhs, rhs);
  return fromOperands(kind, rhs, lhs);
}

/// Adds to terms in the normal form. Returns false if that overflows.
static bool addTerm(std::vector<Term> &terms, Term term) {
  auto place = llvm::partition_point(terms, [&](const Term &other) {
    return compareFactors(other, term) < 0;
  });
  if (place == terms.end() || compareFactors(*place, term) != 0)
    place = terms.insert(place, std::move(term));
  else if (llvm::AddOverflow(place->coefficient, term.coefficient,
                             place->coefficient))
    return false;
  if (place->coefficient != 0)
    return place->coefficient != INT64_MIN;
  terms.erase(place);
  return true;
}

namespace hidet {

bool operator==(const Expr &lhs, const Expr &rhs) {
  return compare(lhs, rhs) == 0;
}

Expr operator+(const Expr &lhs, const Expr &rhs) {
  if (isOverflow(lhs) || isOverflow(rhs))
    return overflow();
  Expr sum;
  sum.terms.reserve(lhs.terms.size() + rhs.terms.size());
  ArrayRef<Term> a = lhs.terms, b = rhs.terms;
  while (!a.empty() && !b.empty()) {
    auto order = compareFactors(a.front(), b.front());
    Term term = (order < 0 ? a : b).consume_front();
    if (order == 0 &&
        (llvm::AddOverflow(term.coefficient, a.consume_front().coefficient,
                           term.coefficient) ||
         term.coefficient == INT64_MIN))
      return overflow();
    if (term.coefficient != 0)
      sum.terms.push_back(std::move(term));
  }
  llvm::append_range(sum.terms, a.empty() ? b : a);
  return sum;
}

Expr operator*(const Expr &lhs, const Expr &rhs) {
  if (isOverflow(lhs) || isOverflow(rhs))
    return overflow();
  if (!lhs.getConstant() && !rhs.getConstant() &&
      getSize(lhs) * rhs.terms.size() + getSize(rhs) * lhs.terms.size() >
          limits::kExpressionSize)
    return overflow();
  Expr sum;
  for (const Term &a : lhs.terms) {
    for (const Term &b : rhs.terms) {
      Term term{};
      if (llvm::MulOverflow(a.coefficient, b.coefficient, term.coefficient))
        return overflow();
      std::merge(a.factors.begin(), a.factors.end(), b.factors.begin(),
                 b.factors.end(), std::back_inserter(term.factors), precedes);
      if (!addTerm(sum.terms, std::move(term)))
        return overflow();
    }
  }
  return sum;
}

Expr operator-(const Expr &lhs, const Expr &rhs) { return lhs + rhs * -1; }

Expr operator/(const Expr &lhs, const Expr &rhs) {
  if (isOverflow(lhs) || isOverflow(rhs))
    return overflow();
  std::optional<int64_t> constantDivisor = rhs.getConstant();
  if (constantDivisor == 0 || constantDivisor == 1)
    return lhs * rhs;
  bool isSigned = mayDivideByNegative(lhs, rhs);
  if (isSigned && (rhs * -1).isNonNegative())
    return (lhs * -1) / (rhs * -1);

  Expr rest = lhs;
  Expr quotient = extractMultiples(rest, rhs);
  if (constantDivisor) {
    Expr whole =
        llvm::divideFloorSigned(rest.getConstantTerm(), *constantDivisor);
    quotient = quotient + whole;
    rest = rest - whole * rhs;
  }
  int64_t constant = rest.getConstantTerm();
  Expr varying = rest - constant;
  if (rest == 0 || (constantDivisor && varying == 0))
    return quotient;
  // The divisor of an atom is never negative, which keeps its code short.
  if (isSigned)
    return quotient + rest * max(min(rhs, 1), -1) / max(rhs, rhs * -1);

  // (g * a + c) / (g * d) is (a + c / g) / d.
  int64_t common = std::gcd(varying.getKnownFactor(), rhs.getKnownFactor());
  if (common > 1)
    return quotient +
           divideCoefficients(rest, common) / divideCoefficients(rhs, common);

  // (a / b + c) / d is (a + c * b) / (b * d), unless b may be zero and c isn't.
  const Atom *inner = varying.getAtom();
  if (inner && inner->kind == Kind::FloorDiv &&
      (constant == 0 || inner->rhs.getConstant()))
    return quotient + (inner->lhs + inner->rhs * constant) / (inner->rhs * rhs);

  return quotient + fromOperands(Kind::FloorDiv, rest, rhs);
}

Expr operator%(const Expr &lhs, const Expr &rhs) {
  return lhs - lhs / rhs * rhs;
}

Expr ceilDiv(const Expr &lhs, const Expr &rhs) {
  return mayDivideByNegative(lhs, rhs) ? 0 - (0 - lhs) / rhs
                                       : (lhs + rhs - 1) / rhs;
}

Expr min(const Expr &lhs, const Expr &rhs) {
  return choose(Kind::Min, lhs, rhs);
}
Expr max(const Expr &lhs, const Expr &rhs) {
  return choose(Kind::Max, lhs, rhs);
}

llvm::hash_code hash_value(const Expr &expr) {
  llvm::hash_code hash = 0;
  for (const Term &term : expr.getTerms()) {
    hash = llvm::hash_combine(hash, term.coefficient);
    for (const Factor &atom : term.factors)
      hash = llvm::hash_combine(hash, atom->kind, atom->name, atom->position,
                                atom->lhs, atom->rhs);
  }
  return hash;
}

llvm::hash_code hash_value(ArrayRef<Expr> exprs) {
  return llvm::hash_combine_range(exprs);
}

} // namespace hidet

//===----------------------------------------------------------------------===//
// Queries
//===----------------------------------------------------------------------===//

int64_t Expr::getConstantTerm() const {
  return terms.empty() || !terms.back().factors.empty()
             ? 0
             : terms.back().coefficient;
}

std::optional<int64_t> Expr::getConstant() const {
  if (!terms.empty() && !terms.front().factors.empty())
    return std::nullopt;
  return getConstantTerm();
}

const Atom *Expr::getAtom() const {
  if (terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1)
    return nullptr;
  return terms[0].factors[0].get();
}

int64_t Expr::getKnownFactor() const {
  int64_t factor = 0;
  for (const Term &term : terms)
    factor = std::gcd(factor, term.coefficient);
  return factor;
}

static bool areOpposite(const Expr &lhs, const Expr &rhs) {
  return llvm::equal(
      lhs.getTerms(), rhs.getTerms(), [](const Term &a, const Term &b) {
        return a.coefficient == -b.coefficient && compareFactors(a, b) == 0;
      });
}

bool Expr::isNonNegative() const {
  auto holdsFor = [](const Factor &atom) {
    if (atom->kind == Kind::Max)
      return atom->lhs.isNonNegative() || atom->rhs.isNonNegative() ||
             areOpposite(atom->lhs, atom->rhs);
    if (atom->kind == Kind::FloorDiv)
      return atom->lhs.isNonNegative();
    return atom->kind != Kind::Overflow && atom->lhs.isNonNegative() &&
           atom->rhs.isNonNegative();
  };
  return llvm::all_of(terms, [&](const Term &term) {
    return term.coefficient > 0 && llvm::all_of(term.factors, holdsFor);
  });
}

bool Expr::contains(Kind kind) const {
  return llvm::any_of(terms, [&](const Term &term) {
    return llvm::any_of(term.factors, [&](const Factor &atom) {
      return atom->kind == kind || atom->lhs.contains(kind) ||
             atom->rhs.contains(kind);
    });
  });
}

void Expr::forEachLeaf(llvm::function_ref<void(const Atom &)> visit) const {
  for (const Term &term : terms) {
    for (const Factor &atom : term.factors) {
      if (atom->isLeaf())
        visit(*atom);
      atom->lhs.forEachLeaf(visit);
      atom->rhs.forEachLeaf(visit);
    }
  }
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

static Expr combine(Kind kind, const Expr &lhs, const Expr &rhs) {
  return kind == Kind::FloorDiv ? lhs / rhs : choose(kind, lhs, rhs);
}

/// Rebuilds `expr` with each of its own factors passed through `map`.
static Expr mapFactors(const Expr &expr,
                       llvm::function_ref<Expr(const Factor &)> map) {
  Exprs parts;
  for (const Term &term : expr.getTerms()) {
    Expr &product = parts.emplace_back(term.coefficient);
    for (const Factor &atom : term.factors)
      product = product * map(atom);
  }
  return sum(parts);
}

Expr Expr::substitute(
    llvm::function_ref<std::optional<Expr>(const Atom &)> replace) const {
  return mapFactors(*this, [&](const Factor &atom) {
    if (atom->isLeaf())
      return replace(*atom).value_or(Expr(Term{1, {atom}}));
    return combine(atom->kind, atom->lhs.substitute(replace),
                   atom->rhs.substitute(replace));
  });
}

Expr Expr::substituteVariables(ArrayRef<Expr> values) const {
  return substitute([&](const Atom &leaf) -> std::optional<Expr> {
    if (leaf.kind == Kind::Variable && leaf.position < values.size())
      return values[leaf.position];
    return std::nullopt;
  });
}

Expr Expr::substituteLane(const Expr &value) const {
  return substitute([&](const Atom &leaf) {
    return leaf.kind == Kind::Lane ? std::optional(value) : std::nullopt;
  });
}

/// Whether `expr` is not negative and never falls as a variable grows.
static bool isRising(const Expr &expr) {
  auto holdsFor = [](const Factor &atom) {
    if (atom->kind == Kind::FloorDiv && atom->rhs.contains(Kind::Variable))
      return false;
    return isRising(atom->lhs) && isRising(atom->rhs);
  };
  return llvm::all_of(expr.getTerms(), [&](const Term &term) {
    return term.coefficient > 0 && llvm::all_of(term.factors, holdsFor);
  });
}

Expr Expr::simplifyWithin(ArrayRef<Expr> extents) const {
  Exprs last = llvm::to_vector<4>(
      llvm::map_range(extents, [](const Expr &extent) { return extent - 1; }));
  return mapFactors(*this, [&](const Factor &atom) -> Expr {
    if (atom->isLeaf())
      return Expr(Term{1, {atom}});
    Expr lhs = atom->lhs.simplifyWithin(extents);
    Expr rhs = atom->rhs.simplifyWithin(extents);
    if (atom->kind == Kind::FloorDiv && isRising(lhs) &&
        (rhs - 1 - lhs.substituteVariables(last)).isNonNegative())
      return 0;
    return combine(atom->kind, lhs, rhs);
  });
}

static std::optional<int64_t> compute(const Expr &expr,
                                      const Bindings &bindings);

static std::optional<int64_t> compute(const Atom &atom,
                                      const Bindings &bindings) {
  if (atom.kind == Kind::Processors)
    return bindings.processors;
  if (atom.isLeaf()) {
    auto found = bindings.symbols.find(atom.name);
    if (atom.kind != Kind::Symbol || found == bindings.symbols.end())
      return std::nullopt;
    return found->second;
  }
  std::optional<int64_t> lhs = compute(atom.lhs, bindings),
                         rhs = compute(atom.rhs, bindings);
  if (!lhs || !rhs)
    return std::nullopt;
  if (atom.kind == Kind::FloorDiv)
    return *rhs ? llvm::divideFloorSigned(*lhs, *rhs) : 0;
  return atom.kind == Kind::Min ? std::min(*lhs, *rhs) : std::max(*lhs, *rhs);
}

/// In plain integers. Gives nothing at an unbound leaf or an overflow, although
/// the whole may have a value all the same.
static std::optional<int64_t> compute(const Expr &expr,
                                      const Bindings &bindings) {
  int64_t total = 0;
  for (const Term &term : expr.getTerms()) {
    int64_t value = term.coefficient;
    for (const Factor &atom : term.factors) {
      std::optional<int64_t> factor = compute(*atom, bindings);
      if (!factor || llvm::MulOverflow(value, *factor, value) ||
          value == INT64_MIN)
        return std::nullopt;
    }
    if (llvm::AddOverflow(total, value, total) || total == INT64_MIN)
      return std::nullopt;
  }
  return total;
}

std::optional<int64_t> Expr::evaluate(const Bindings &bindings) const {
  // Each new shape of a model evaluates thousands of expressions.
  if (std::optional<int64_t> value = compute(*this, bindings))
    return value;
  return substitute([&](const Atom &leaf) -> std::optional<Expr> {
           if (leaf.kind == Kind::Processors)
             return bindings.processors;
           auto found = bindings.symbols.find(leaf.name);
           if (leaf.kind == Kind::Symbol && found != bindings.symbols.end())
             return found->second;
           return std::nullopt;
         })
      .getConstant();
}
