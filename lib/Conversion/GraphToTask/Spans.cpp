//===- Spans.cpp - How far the indices of a task reach --------------------===//
//
// An index that wraps around does no harm in a sum or a product, but it does in
// a quotient, a minimum or a comparison. Small buffers do not rule that out: a
// fused tensor may be far larger than any that is stored, and a symbol may be
// compared with any number.
//
//===----------------------------------------------------------------------===//

#include "Conversion/GraphToTask/Spans.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "Task/IR/IndexWidth.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;
using namespace hidet::task;

namespace {
class Spans {
public:
  explicit Spans(TaskOp task) {
    for (Type type : task.getBody()->getArgumentTypes())
      stored.push_back(product(cast<BufferType>(type).getShape()));
  }

  /// Notes the part of `expr`, and of each operand in it, that is the same for
  /// all elements.
  void add(const Expr &expr) {
    Expr fixed;
    for (const Expr::Term &term : expr.getTerms()) {
      for (const auto &atom : term.factors) {
        if (!atom->isLeaf()) {
          add(atom->lhs);
          add(atom->rhs);
        }
      }
      bool isSmall = term.factors.empty() && term.coefficient < kNarrowMargin &&
                     term.coefficient > -kNarrowMargin;
      bool varies = Expr(term).contains(Expr::Kind::Variable) ||
                    Expr(term).contains(Expr::Kind::Lane);
      if (!isSmall && !varies)
        fixed = fixed + Expr(term);
    }
    addBound(fixed);
    addBound(0 - fixed);
  }

  const Exprs &get() const { return found; }

private:
  void addBound(const Expr &bound) {
    // A size that has `bound` as a factor is as large, or leaves nothing to do.
    auto covers = [&](const Expr &size) {
      return (size - bound).isNonNegative() ||
             (size.getTerms().size() >= bound.getTerms().size() &&
              bound.isNonNegative() && size % bound == 0 &&
              (size / bound).isNonNegative());
    };
    if ((kMaxNarrowIndex - bound).isNonNegative() ||
        llvm::any_of(stored, covers) || llvm::any_of(found, covers))
      return;
    found.push_back(bound.contains(Expr::Kind::Overflow) ? INT64_MAX : bound);
  }

  Exprs stored, found;
};
} // namespace

void hidet::recordSpans(TaskOp task, const Subgraph &subgraph) {
  Spans spans(task);
  for (Operation *op : subgraph.ops) {
    // These number the elements of an operand in a row. Attention does not do
    // that to its mask, which often is a large broadcast.
    if (isa<ReshapeOp, graph::AnchorOpInterface>(op) &&
        !isa<graph::AttentionOp>(op))
      for (Value operand : op->getOperands())
        spans.add(product(shapeOf(operand)));
    for (const Expr &dim : shapeOf(op->getResult(0)))
      spans.add(dim);
  }
  task.walk([&](Operation *op) {
    for (NamedAttribute attribute : op->getAttrs())
      if (auto exprs = dyn_cast<task::ExprsAttr>(attribute.getValue()))
        for (const Expr &expr : exprs.getValue())
          spans.add(expr);
  });
  if (!spans.get().empty())
    task.getAnchor()->setDiscardableAttr(
        kSpansAttr, task::ExprsAttr::get(task.getContext(), spans.get()));
}
