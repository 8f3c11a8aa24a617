//===- RequireOp.cpp - Conditions on symbols ------------------------------===//

#include "HidetDialect/Graph/IR/RequireOp.h"

#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/OrderOps.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The divisor of an atom is not negative, but it may be 0.
static void requireDivisors(ArrayRef<Expr> exprs, Exprs &slacks) {
  for (const Expr &expr : exprs) {
    for (const Expr::Term &term : expr.getTerms()) {
      for (const auto &atom : term.factors) {
        if (atom->isLeaf())
          continue;
        requireDivisors(atom->lhs, slacks);
        requireDivisors(atom->rhs, slacks);
        if (atom->kind == Expr::Kind::FloorDiv && !atom->rhs.getConstant())
          slacks.push_back(atom->rhs - 1);
      }
    }
  }
}

Exprs graph::collectRequirements(Operation *op) {
  Exprs slacks;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    requireDivisors(shapeOf(value), slacks);
  op->getAttrDictionary().walk(
      [&](ExprsAttr exprs) { requireDivisors(exprs.getExprs(), slacks); });
  // Two negative dims have the size of two positive ones.
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    for (const Expr &dim : shapeOf(reshape))
      if (!llvm::is_contained(shapeOf(reshape.getInput()), dim))
        slacks.push_back(dim);
  if (auto update = dyn_cast<UpdateOp>(op))
    slacks.append(update.getRequirements());
  if (auto sort = dyn_cast<SortOp>(op)) {
    Expr length = shapeOf(sort.getInput())[sort.getAxis()];
    Expr count = sort.getFirst().getExprs().front();
    slacks.append({count, length - count, INT32_MAX - length});
  }
  auto compute = dyn_cast<ComputeOpInterface>(op);
  return join(keepUnproved(slacks),
              compute ? compute.getRequirements() : Exprs());
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/RequireOp.cpp.inc"

void graph::registerRequireOp(Dialect &dialect) {
  addOpsTo<RequireOp>(dialect);
}
