//===- Indexing.cpp - Row-major index arithmetic --------------------------===//

#include "HidetDialect/Support/Expr.h"

#include "llvm/ADT/STLExtras.h"

using namespace hidet;
using llvm::ArrayRef;

Expr hidet::product(ArrayRef<Expr> factors) {
  Expr result = 1;
  for (const Expr &factor : factors)
    result = result * factor;
  return result;
}

/// The extent of a shape that holds an element, and so is not 0. A long sum
/// becomes one atom, as each of its terms would repeat what it multiplies.
static Expr enclose(const Expr &extent) {
  constexpr size_t kMaxTerms = 32;
  if (extent.getTerms().size() <= kMaxTerms)
    return extent;
  int64_t factor = extent.getKnownFactor();
  return max(extent / factor, 1) * factor;
}

Expr hidet::linearize(ArrayRef<Expr> index, ArrayRef<Expr> shape) {
  Expr offset;
  for (auto [coordinate, extent] : llvm::zip_equal(index, shape))
    offset = offset * enclose(extent) + coordinate;
  return offset;
}

Exprs hidet::delinearize(const Expr &offset, ArrayRef<Expr> shape) {
  Exprs index;
  // The offset lies within the shape, so the outermost dim needs no remainder.
  Expr outer;
  Exprs extents = llvm::to_vector<4>(llvm::map_range(shape, enclose));
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    if (extent == 1) {
      index.push_back(0);
      continue;
    }
    Expr rows = offset / product(ArrayRef(extents).drop_front(axis + 1));
    index.push_back(rows - outer * extent);
    outer = rows;
  }
  return index;
}

Exprs hidet::reshapeIndex(ArrayRef<Expr> index, ArrayRef<Expr> from,
                          ArrayRef<Expr> to) {
  // Where both shapes split into parts of equal size, each part is reshaped by
  // itself. That keeps dims which the reshape leaves alone free of quotients.
  for (size_t i = 1; i < from.size(); ++i) {
    Expr size = product(from.take_front(i));
    for (size_t j = 1; j < to.size(); ++j) {
      if (product(to.take_front(j)) != size)
        continue;
      Exprs result = delinearize(
          linearize(index.take_front(i), from.take_front(i)), to.take_front(j));
      result.append(reshapeIndex(index.drop_front(i), from.drop_front(i),
                                 to.drop_front(j)));
      return result;
    }
  }
  return delinearize(linearize(index, from), to);
}

Exprs hidet::makeVariables(unsigned count) {
  Exprs variables;
  for (unsigned position = 0; position < count; ++position)
    variables.push_back(Expr::variable(position));
  return variables;
}
