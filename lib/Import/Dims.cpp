//===- Dims.cpp - What an import learns about symbolic dims ---------------===//

#include "Import/Dims.h"

#include "llvm/ADT/STLExtras.h"

using namespace hidet;
using namespace hidet::import;

/// Each fact costs a walk over the graph.
static constexpr size_t kMaxFacts = 512;
static constexpr int64_t kMaxRemainder = 64;
/// The most cases that a proof looks at.
static constexpr int kMaxProofSteps = 48;
/// The atoms, at any depth, of a dim that is still cheap to compile. A sum over
/// all inputs has more.
static constexpr size_t kMaxAtoms = 128, kAtomsPerSymbol = 8;
/// No dim reaches this, so exporters write it for "to the end".
static constexpr int64_t kEndless = int64_t(1) << 60;

static Expr toExpr(const std::shared_ptr<const Expr::Atom> &atom) {
  return Expr(Expr::Term{1, {atom}});
}

/// The first atom at any depth, outer ones first, for which `holds` does.
static std::optional<Expr>
findAtom(const Expr &expr, llvm::function_ref<bool(const Expr &)> holds) {
  for (const Expr::Term &term : expr.getTerms()) {
    for (const auto &atom : term.factors) {
      if (holds(toExpr(atom)))
        return toExpr(atom);
      for (const Expr *operand : {&atom->lhs, &atom->rhs})
        if (std::optional<Expr> found = findAtom(*operand, holds))
          return found;
    }
  }
  return std::nullopt;
}

static bool contains(const Expr &expr, const Expr &atom) {
  return findAtom(expr, [&](const Expr &each) { return each == atom; })
      .has_value();
}

/// The first of `guesses` that is about a part of `expr`.
static std::optional<Fact> findGuess(llvm::ArrayRef<Fact> guesses,
                                     const Expr &expr) {
  for (const Fact &guess : guesses)
    if (contains(expr, guess.atom))
      return guess;
  return std::nullopt;
}

/// Applies a fact about a symbol; any other changes nothing.
static Expr substitute(const Expr &expr, const Fact &fact) {
  return expr.substitute([&](const Expr::Atom &leaf) {
    return Expr::symbol(leaf.name) == fact.atom ? std::optional(fact.value)
                                                : std::nullopt;
  });
}

Expr import::choose(const Expr &lhs, const Expr &rhs) {
  auto countAtoms = [](const Expr &expr) {
    size_t count = 0;
    findAtom(expr, [&](const Expr &) { return ++count == 0; });
    return count;
  };
  return countAtoms(rhs) < countAtoms(lhs) ? rhs : lhs;
}

//===----------------------------------------------------------------------===//
// Applying facts
//===----------------------------------------------------------------------===//

Dims::Dims(llvm::ArrayRef<Fact> learned) {
  for (const Fact &fact : learned) {
    if (fact.kind == Fact::Kind::Value) {
      facts.push_back(fact);
    } else if (fact.kind == Fact::Kind::Varying) {
      loops[fact.place] = fact.groups;
    } else {
      // Later facts may rest on these, and are found again if they are needed.
      facts.erase(std::ranges::find(facts, fact.place, &Fact::place),
                  facts.end());
      withoutGuesses.insert(fact.place);
    }
  }
}

Expr Dims::declare(Expr dim) {
  for (const Fact &fact : facts)
    dim = substitute(dim, fact);
  dim.forEachLeaf([&](const Expr::Atom &leaf) {
    if (!defined.contains(leaf.name) &&
        !llvm::is_contained(symbols, Expr::symbol(leaf.name)))
      symbols.push_back(Expr::symbol(leaf.name));
  });
  return dim;
}

Expr Dims::define(llvm::StringRef stem) {
  auto isAnInputs = [&](const Expr &symbol) {
    return llvm::is_contained(symbols, symbol) ||
           std::ranges::find(facts, symbol, &Fact::atom) != facts.end();
  };
  std::string name = stem.str();
  for (unsigned number = 1;
       isAnInputs(Expr::symbol(name)) || !defined.insert(name).second; ++number)
    name = (stem + llvm::Twine(number)).str();
  return Expr::symbol(name);
}

bool Dims::dependsOnData(const Expr &expr) const {
  bool depends = false;
  expr.forEachLeaf(
      [&](const Expr::Atom &leaf) { depends |= defined.contains(leaf.name); });
  return depends;
}

llvm::ArrayRef<unsigned> Dims::getGroups(llvm::StringRef loop) const {
  auto found = loops.find(loop);
  return found == loops.end() ? llvm::ArrayRef<unsigned>() : found->second;
}

std::optional<Expr> Dims::findValue(const Expr &atom) const {
  for (auto [position, fact] : llvm::enumerate(facts))
    // A value is out of date once a later fact has replaced a part of it.
    if (fact.atom == atom &&
        !findGuess(llvm::ArrayRef(facts).drop_front(position + 1), fact.value))
      return fact.value;
  return std::nullopt;
}

Expr Dims::applyFact(const Expr &atom) {
  Expr value = findValue(atom).value_or(atom);
  require(min(atom - value, value - atom));
  return value;
}

Expr Dims::clamp(const Expr &clamped, const Expr &value, const Expr &limit,
                 const Expr &slack) {
  std::optional<Expr> known = findValue(clamped);
  if (!known) {
    kept.push_back({clamped, value});
    reached.push_back({clamped, limit});
    return clamped;
  }
  if (known != value && known != limit)
    return applyFact(clamped);
  require(known == value ? slack : 0 - slack);
  return *known;
}

Expr Dims::clampAbove(const Expr &value, const Expr &limit) {
  if (isAtMost(value, limit))
    return value;
  return isAtMost(limit, value)
             ? limit
             : clamp(min(value, limit), value, limit, limit - value);
}

Expr Dims::clampBelow(const Expr &value, const Expr &limit) {
  if (isAtMost(limit, value))
    return value;
  return isAtMost(value, limit)
             ? limit
             : clamp(max(value, limit), value, limit, value - limit);
}

Expr Dims::getLeast(const Expr &lhs, const Expr &rhs) {
  if (isAtMost(lhs, rhs))
    return lhs;
  return isAtMost(rhs, lhs) ? rhs : applyFact(min(lhs, rhs));
}

Expr Dims::getGreatest(const Expr &lhs, const Expr &rhs) {
  if (isAtMost(lhs, rhs))
    return rhs;
  return isAtMost(rhs, lhs) ? lhs : applyFact(max(lhs, rhs));
}

Expr Dims::testNegative(const Expr &value, bool guess) {
  if (isAtMost(0, value))
    return 0;
  if (isAtMost(value, -1))
    return 1;
  Expr test = min(isAtMost(value, 0) ? 0 - value : max(0 - value, 0), 1);
  std::optional<Expr> known = findValue(test);
  if (known != 0 && known != 1) {
    signs.push_back({test, guess});
    return test;
  }
  require(known == 0 ? value : -1 - value);
  return *known;
}

Expr Dims::divideTruncating(const Expr &dividend, const Expr &divisor) {
  if (dividend % divisor == 0)
    return dividend / divisor;
  // Where the signs differ, the quotient is rounded up.
  Expr above = testNegative(dividend, /*guess=*/isAtMost(dividend, 0));
  Expr below = testNegative(divisor, /*guess=*/isAtMost(divisor, 0));
  return (dividend + above * (1 - below) * (divisor - 1) +
          (1 - above) * below * (divisor + 1)) /
         divisor;
}

void Dims::require(const Expr &slack, const llvm::Twine &reason) {
  if (!isNonNegative(slack) && !slack.contains(Expr::Kind::Overflow))
    requirements.push_back(
        {slack, (place.empty() ? "" : "'" + place + "': ") + reason.str()});
}

std::vector<Requirement> Dims::takeRequirements(size_t first) {
  std::vector<Requirement> taken(requirements.begin() + ptrdiff_t(first),
                                 requirements.end());
  requirements.resize(first);
  return taken;
}

//===----------------------------------------------------------------------===//
// Broadcasting at run time
//===----------------------------------------------------------------------===//

bool Dims::mayBroadcast(const Expr &dim, const Expr &other) const {
  // `min(n, 512)` is 1 just where `n` is.
  auto isCappedAt = [&](const Expr &capped, const Expr &full) {
    return isAtMost(capped, full) && isAtMost(min(full, 2), capped);
  };
  return dim.getKnownFactor() == 1 && !isAtMost(2, dim) &&
         !isCappedAt(dim, other) && !isCappedAt(other, dim);
}

static Expr getDistance(const Expr &lhs, const Expr &rhs) {
  return max(lhs - rhs, rhs - lhs);
}

void Dims::requireBroadcast(const Expr &dim, const Expr &other) {
  require(0 - min(getDistance(dim, other), getDistance(dim, 1)),
          "the dim `" + dim.str() + "` must be 1 or `" + other.str() + "`");
}

Expr Dims::broadcast(const Expr &lhs, const Expr &rhs) {
  require(0 - min(getDistance(lhs, rhs),
                  min(getDistance(lhs, 1), getDistance(rhs, 1))),
          "the broadcast dims `" + lhs.str() + "` and `" + rhs.str() +
              "` must be equal, or one must be 1");
  // One expression for each set of dims keeps a chain of these short.
  Exprs parts;
  for (const Expr &dim : {lhs, rhs}) {
    auto *earlier = llvm::find_if(
        broadcasts, [&](const auto &each) { return each.first == dim; });
    llvm::append_range(parts, earlier == broadcasts.end() ? Exprs{dim}
                                                          : earlier->second);
  }
  std::ranges::sort(parts, {}, &Expr::str);
  parts.erase(llvm::unique(parts), parts.end());
  Expr greatest = parts.front(), hasElements = 1;
  for (const Expr &part : parts) {
    greatest = max(greatest, part);
    hasElements = min(hasElements, part);
  }
  return broadcasts.emplace_back(greatest * hasElements, parts).first;
}

//===----------------------------------------------------------------------===//
// Finding facts
//===----------------------------------------------------------------------===//

/// Divides by the atoms and the number that all terms have.
static Expr cancelCommonFactors(Expr expr) {
  auto factors = expr.getTerms().front().factors;
  for (const auto &factor : factors)
    if (expr % toExpr(factor) == 0)
      expr = expr / toExpr(factor);
  return expr / expr.getKnownFactor();
}

/// `x[:1]` and `x[1:]` are as long as `x` whether their clamps act or not. One
/// clamp is then written in terms of the other, which turns no size away.
std::optional<Fact> Dims::solveForClamp(const Expr &zero) const {
  for (int64_t unit : {0, 1, 1 << 12}) {
    Bindings sample;
    for (auto [position, symbol] : llvm::enumerate(symbols))
      sample.symbols[symbol.getAtom()->name] = unit * int64_t(position + 1);
    if (zero.evaluate(sample) != 0)
      return std::nullopt;
  }
  for (const Fact &clamp : kept)
    for (const Expr &value : {clamp.atom - zero, clamp.atom + zero})
      if (!contains(value, clamp.atom))
        return Fact{clamp.atom, value};
  return std::nullopt;
}

/// Prefers `total = past + seq` to `seq = total - past`, and earlier symbols to
/// later ones.
std::optional<Fact> Dims::solve(const Expr &zero) const {
  std::optional<Fact> doubtful;
  for (const Expr &symbol : llvm::reverse(symbols)) {
    for (const Expr &value : {symbol - zero, symbol + zero}) {
      if (contains(value, symbol) || (0 - value).isNonNegative())
        continue;
      if (value.isNonNegative())
        return Fact{symbol, value};
      if (!doubtful)
        doubtful = {symbol, value};
    }
  }
  return doubtful;
}

/// To split `n` in two, it must be `2 * "n/2"`; and so it must to be the same
/// after `(n + 1) / 2` has been doubled.
std::optional<Fact> Dims::solveForRemainder(const Expr &zero) const {
  // Of `3 * n + 1` and of `-n`, it is `n`.
  auto getVaryingPart = [](const Expr &expr) {
    Expr varying = expr - expr.getConstantTerm();
    int64_t factor = varying.getKnownFactor();
    return varying / (varying.isNonNegative() ? factor : -factor);
  };
  std::optional<Expr> quotient = findAtom(zero, [&](const Expr &each) {
    const Expr::Atom &atom = *each.getAtom();
    return atom.kind == Expr::Kind::FloorDiv && atom.rhs.getConstant() &&
           llvm::is_contained(symbols, getVaryingPart(atom.lhs));
  });
  if (!quotient)
    return std::nullopt;
  Expr symbol = getVaryingPart(quotient->getAtom()->lhs);
  int64_t divisor = *quotient->getAtom()->rhs.getConstant();
  std::string name = symbol.getAtom()->name + "/" + std::to_string(divisor);
  while (llvm::is_contained(symbols, Expr::symbol(name)))
    name += '_';
  Expr multiple = Expr::symbol(name) * divisor;
  for (int64_t remainder : llvm::seq(std::min(divisor, kMaxRemainder)))
    if (Fact fact{symbol, multiple + remainder}; substitute(zero, fact) == 0)
      return fact;
  // Other symbols may need a fact too.
  return Fact{symbol, multiple};
}

std::optional<Fact> Dims::explain(const Expr &lhs, const Expr &rhs) const {
  Expr difference = lhs - rhs;
  if (facts.size() >= kMaxFacts || difference.getConstant() ||
      difference.contains(Expr::Kind::Overflow))
    return std::nullopt;
  // `x[:8] + x` fits only if the slice takes all of `x`.
  for (const Fact &clamp : reached)
    if (Expr gap = clamp.atom - clamp.value;
        difference == gap || difference == 0 - gap)
      return clamp;
  Expr zero = cancelCommonFactors(difference);
  if (std::optional<Fact> fact = solveForClamp(zero))
    return fact;
  if (std::optional<Fact> fact = findGuess(kept, difference))
    return fact;
  if (std::optional<Fact> fact = solve(zero))
    return fact;
  if (std::optional<Fact> fact = findGuess(signs, difference))
    return fact;
  return solveForRemainder(difference);
}

bool Dims::isTooLong(const Expr &expr) const {
  size_t left = kMaxAtoms + kAtomsPerSymbol * symbols.size();
  return findAtom(expr, [&](const Expr &) { return left-- == 0; }).has_value();
}

std::optional<Fact> Dims::guessSign(const Expr &expr) const {
  return facts.size() < kMaxFacts ? findGuess(signs, expr) : std::nullopt;
}

std::optional<Fact> Dims::guessClamp(const Expr &expr) const {
  return facts.size() < kMaxFacts ? findGuess(kept, expr) : std::nullopt;
}

std::optional<Fact> Dims::retract() const {
  if (std::ranges::find(facts, place, &Fact::place) == facts.end())
    return std::nullopt;
  return Fact{.kind = Fact::Kind::NoGuesses};
}

//===----------------------------------------------------------------------===//
// Proofs
//===----------------------------------------------------------------------===//

/// Takes one minimum, maximum or quotient after the other out of `expr`.
bool Dims::prove(const Expr &expr, int &steps) const {
  if (expr.isNonNegative())
    return true;
  if (expr.getConstant() || --steps < 0)
    return false;
  if (llvm::any_of(requirements, [&](const Requirement &known) {
        return (expr - known.slack).isNonNegative();
      }))
    return true;

  auto terms = llvm::make_filter_range(expr.getTerms(), [](const auto &term) {
    return term.factors.size() == 1 && !term.factors.front()->isLeaf();
  });
  auto holdsWith = [&](const Expr::Term &term, const Expr &operand) {
    return prove(expr - Expr(term) + operand * term.coefficient, steps);
  };
  // A minimum is as large as is needed just if both its operands are.
  for (const Expr::Term &term : terms)
    if (const Expr::Atom &atom = *term.factors.front();
        atom.kind == (term.coefficient > 0 ? Expr::Kind::Min : Expr::Kind::Max))
      return holdsWith(term, atom.lhs) && holdsWith(term, atom.rhs);
  return llvm::any_of(terms, [&](const Expr::Term &term) {
    const Expr::Atom &atom = *term.factors.front();
    if (atom.kind != Expr::Kind::FloorDiv)
      return holdsWith(term, atom.lhs) || holdsWith(term, atom.rhs);
    // `a / d * d` lies from `a - d + 1` to `a`, and `expr` is an integer.
    const Expr &d = atom.rhs;
    Expr worst = term.coefficient > 0 ? atom.lhs - d + 1 : atom.lhs;
    return d.getConstant() &&
           prove((expr - Expr(term)) * d + worst * term.coefficient + d - 1,
                 steps);
  });
}

bool Dims::isNonNegative(const Expr &expr) const {
  int steps = kMaxProofSteps;
  return prove(expr, steps);
}

bool Dims::isAtMost(const Expr &lhs, const Expr &rhs) const {
  std::optional<int64_t> low = lhs.getConstant(), high = rhs.getConstant();
  if (low && high)
    return *low <= *high;
  return rhs.getConstantTerm() >= kEndless ||
         lhs.getConstantTerm() <= -kEndless || isNonNegative(rhs - lhs);
}
