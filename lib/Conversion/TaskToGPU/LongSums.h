//===- LongSums.h - Sums of symbols that the host computes ------*- C++ -*-===//
//
// LLVM's strength reduction tries the ways to regroup a sum, which takes
// minutes for the offsets of a long concat. So a kernel gets each long sum of
// symbols as an argument.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_CONVERSION_TASKTOGPU_LONGSUMS_H
#define HIDET_CONVERSION_TASKTOGPU_LONGSUMS_H

#include "HidetDialect/Support/Expr.h"

#include "llvm/ADT/STLExtras.h"

namespace hidet {

inline constexpr size_t kMaxTermsInKernel = 8;

/// Passes each long sum within `expr` through `map`. Such a sum is not negative
/// and has no variable.
inline Expr mapLongSums(const Expr &expr,
                        llvm::function_ref<Expr(const Expr &)> map) {
  using enum Expr::Kind;
  Expr added, subtracted, rest;
  for (const Expr::Term &term : expr.getTerms()) {
    Expr whole(term), product = term.coefficient;
    if (!term.factors.empty() && !whole.contains(Variable) &&
        !whole.contains(Lane) &&
        llvm::all_of(term.factors, [](auto &atom) { return atom->isLeaf(); })) {
      Expr &sum = term.coefficient > 0 ? added : subtracted;
      sum = sum + whole * (term.coefficient > 0 ? 1 : -1);
      continue;
    }
    for (const auto &atom : term.factors) {
      Expr lhs = mapLongSums(atom->lhs, map), rhs = mapLongSums(atom->rhs, map);
      product = product * (atom->isLeaf()      ? Expr(Expr::Term{1, {atom}})
                           : atom->kind == Min ? min(lhs, rhs)
                           : atom->kind == Max ? max(lhs, rhs)
                                               : lhs / rhs);
    }
    rest = rest + product;
  }
  auto mapIfLong = [&](const Expr &sum) {
    return sum.getTerms().size() > kMaxTermsInKernel ? map(sum) : sum;
  };
  return rest + mapIfLong(added) - mapIfLong(subtracted);
}

} // namespace hidet

#endif // HIDET_CONVERSION_TASKTOGPU_LONGSUMS_H
