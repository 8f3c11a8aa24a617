//===- Einsum.cpp - Einstein's notation as matmuls ------------------------===//
//
// Operands are multiplied from left to right. A label that is no longer needed
// is summed by the matmul if both factors have it, and before it otherwise.
//
//===----------------------------------------------------------------------===//

#include "Import/Builders.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::import;

namespace {
/// One for each axis: a letter, or below 0 an axis of the ellipsis, counted
/// from its end.
using Labels = Ints;

struct Term {
  Tensor tensor;
  Labels labels;
};
} // namespace

/// `rank` is that of the ellipsis, if there is one.
static Labels parseLabels(GraphBuilder &builder, StringRef text, int64_t rank) {
  Labels labels;
  for (bool seenEllipsis = false; !text.empty();) {
    if (!seenEllipsis && text.consume_front("...")) {
      seenEllipsis = true;
      labels.append(getAxes(-rank, 0));
      continue;
    }
    if (!llvm::isAlpha(text.front()))
      builder.fail("the equation has '{0}' in the place of a letter", text);
    labels.push_back(text.front());
    text = text.drop_front();
  }
  return labels;
}

static int64_t findAxis(const Labels &labels, int64_t label) {
  return llvm::find(labels, label) - labels.begin();
}

static Labels filter(const Labels &labels, const Labels &others, bool isIn) {
  return llvm::filter_to_vector(labels, [&](int64_t label) {
    return llvm::is_contained(others, label) == isIn;
  });
}

static Labels operator+(Labels front, const Labels &back) {
  front.append(back);
  return front;
}

/// Leaves each label once.
static void takeDiagonals(Term &term) {
  for (int64_t axis = std::ssize(term.labels) - 1; axis > 0; --axis) {
    int64_t first = findAxis(term.labels, term.labels[axis]);
    if (first == axis)
      continue;
    Tensor x = term.tensor;
    x.getBuilder().equate(x.getDim(first), x.getDim(axis));
    x = slice(x, axis, 0, x.getDim(first));
    Tensor isOn =
        apply("equal", {getPositions(x, first), getPositions(x, axis)});
    term.tensor = reduce(ReduceKind::Sum, where(isOn, x, 0), axis);
    term.labels.erase(term.labels.begin() + axis);
  }
}

/// Sums over all labels but those in `order`, and puts the axes in that order.
static Tensor arrange(const Term &term, const Labels &order) {
  auto findAxes = [](const Labels &among, const Labels &labels) {
    return llvm::map_to_vector(
        labels, [&](int64_t label) { return findAxis(among, label); });
  };
  Tensor sum = reduce(ReduceKind::Sum, term.tensor,
                      findAxes(term.labels, filter(term.labels, order, false)));
  return transpose(sum, findAxes(filter(term.labels, order, true), order));
}

static Term multiply(const Term &a, const Term &b, const Labels &needed) {
  GraphBuilder &builder = a.tensor.getBuilder();
  Labels shared = filter(a.labels, b.labels, true);
  Labels batch = filter(shared, needed, true);
  Labels summed = filter(shared, needed, false);
  Labels rows = filter(filter(a.labels, shared, false), needed, true);
  Labels columns = filter(filter(b.labels, shared, false), needed, true);
  auto getDims = [](const Term &term, const Labels &labels) {
    return llvm::map_to_vector<4>(labels, [&](int64_t label) {
      return term.tensor.getDim(findAxis(term.labels, label));
    });
  };
  Exprs depth = builder.broadcastShapes(getDims(a, summed), getDims(b, summed));
  auto toMatrices = [&](const Term &term, const Labels &free) {
    Exprs outer = getDims(term, batch), own = getDims(term, free);
    Tensor x = broadcast(arrange(term, batch + free + summed),
                         join(join(outer, own), depth));
    return reshape(x, join(outer, {product(own), product(depth)}));
  };
  Tensor lhs = toMatrices(a, rows), rhs = toMatrices(b, columns);
  Tensor result =
      summed.empty() ? lhs * moveAxis(rhs, rhs.getRank() - 1, rhs.getRank() - 2)
                     : matmul(lhs, rhs, false, /*transposeB=*/true);
  return {reshapeAxes(result, std::ssize(batch), 2,
                      join(getDims(a, rows), getDims(b, columns))),
          batch + rows + columns};
}

Tensor import::einsum(StringRef equation, ArrayRef<Tensor> operands) {
  GraphBuilder &builder = operands.front().getBuilder();
  std::string compact = equation.str();
  llvm::erase(compact, ' ');
  auto [left, right] = StringRef(compact).split("->");
  auto texts = llvm::to_vector(llvm::split(left, ','));
  if (texts.size() != operands.size())
    return builder.fail("the equation has {0} terms, but there are {1} inputs",
                        texts.size(), operands.size());

  SmallVector<Term> terms;
  Labels all;
  for (auto [text, operand] : llvm::zip(texts, operands)) {
    int64_t letters = llvm::count_if(text, llvm::isAlpha);
    terms.push_back(
        {operand, parseLabels(builder, text, operand.getRank() - letters)});
    if (std::ssize(terms.back().labels) != operand.getRank())
      builder.fail("the term '{0}' does not fit an input of rank {1}", text,
                   operand.getRank());
    all.append(terms.back().labels);
  }
  llvm::sort(all);

  int64_t ellipsisRank = all.empty() ? 0 : std::max<int64_t>(-all.front(), 0);
  Labels output = parseLabels(builder, right, ellipsisRank);
  if (left.size() == compact.size())
    for (int64_t label : llvm::seq<int64_t>(-ellipsisRank, 'z' + 1))
      if (label < 0 || llvm::count(all, label) == 1)
        output.push_back(label);
  for (int64_t label : output)
    if (llvm::count(output, label) != 1 || !llvm::is_contained(all, label))
      builder.fail("the output '{0}' repeats a label, or has one that no input "
                   "has",
                   right);
  if (builder.hasFailed())
    return builder;

  llvm::for_each(terms, takeDiagonals);
  // A result that a further step goes on from must not be rounded.
  auto isSummedAlone = [&](int64_t label) {
    return !llvm::is_contained(output, label) &&
           llvm::count_if(terms, [&](const Term &term) {
             return llvm::is_contained(term.labels, label);
           }) == 1;
  };
  if (terms.size() + llvm::any_of(all, isSummedAlone) > 2)
    for (Term &term : terms)
      term.tensor = widen(term.tensor);
  Term result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    Labels needed = output;
    for (const Term &later : llvm::drop_begin(terms, next + 1))
      needed.append(later.labels);
    result = multiply(result, terms[next], needed);
  }
  return castLike(arrange(result, output), operands.front());
}
