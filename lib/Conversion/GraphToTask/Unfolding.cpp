//===- Unfolding.cpp - A product that is a convolution --------------------===//

#include "Conversion/GraphToTask/Unfolding.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/WindowOps.h"
#include "Task/IR/Windows.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Whether `index`, over `[groups..., rows, columns]`, is where a convolution
/// reads the result of `op`.
static bool readsByRows(UnfoldOp op, ArrayRef<Expr> index,
                        ArrayRef<Expr> shape) {
  Exprs unfolded = shapeOf(op), at = getIdentityIndex(shape);
  Expr taps = product(Exprs(op.getWindow()));
  const Expr &all = unfolded.back();
  Expr groups = product(shape.drop_back(2)), channels = all / groups;
  if (shape.size() > 3 || all.getConstant().value_or(0) == 0 ||
      !groups.getConstant() || channels * groups != all ||
      shape.back() != taps * channels ||
      shape.end()[-2] * taps * all != product(unfolded))
    return false;
  Expr offset = (at.end()[-2] * taps + at.back() / channels) * all +
                (shape.size() == 3 ? at[0] * channels : 0) +
                at.back() % channels;
  return simplifyIndex(offset, shape) ==
         simplifyIndex(linearize(index, unfolded), shape);
}

std::optional<Unfolding> Unfolding::find(Value operand, const View &view,
                                         Operation *user) {
  if (!isa<FusionOp>(user->getParentOp()))
    return std::nullopt;
  Exprs index = view.index;
  while (isa_and_present<ReshapeOp, TransposeOp>(operand.getDefiningOp()) &&
         operand.getParentBlock() == user->getBlock()) {
    auto op = operand.getDefiningOp<ComputeOpInterface>();
    index = *op.getOperandIndex(0, index);
    operand = op->getOperand(0);
  }
  auto op = operand.getDefiningOp<UnfoldOp>();
  if (!op || op->getBlock() != user->getBlock() || op.getTransposed() ||
      !readsByRows(op, index, view.shape))
    return std::nullopt;

  SmallVector<task::Windows::Axis> axes;
  for (auto [taps, stride, dilation, before, after] :
       llvm::zip_equal(op.getWindow(), op.getStrides(), op.getDilations(),
                       op.getBefore().getExprs(), op.getAfter().getExprs())) {
    if (!before.getConstant() || !after.getConstant())
      return std::nullopt;
    axes.push_back({taps, stride, dilation, before.getConstantTerm(),
                    after.getConstantTerm()});
  }
  return Unfolding{op.getInput(), task::Windows::flatten(axes)};
}
