//===- WeightAnalysis.cpp - What is known once a model is loaded ----------===//

#include "Graph/Transforms/WeightAnalysis.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Lets a weight be padded, or joined with zeros, and still be stored.
constexpr int64_t kMaxGrowth = 8;

static int64_t getSize(Operation *op) {
  return cast<ShapedType>(op->getResult(0).getType()).getNumElements();
}

static bool usesSymbols(Operation *op) {
  auto type = dyn_cast<ShapedType>(op->getResult(0).getType());
  return !type || !type.hasStaticShape() ||
         llvm::any_of(op->getAttrDictionary(), [](NamedAttribute attribute) {
           auto list = dyn_cast<ExprsAttr>(attribute.getValue());
           return list && !llvm::all_of(list.getExprs(), [](const Expr &expr) {
                    return expr.getConstant().has_value();
                  });
         });
}

WeightAnalysis::WeightAnalysis(Block &block) {
  Block::iterator top = block.begin();
  for (Operation &op : llvm::make_early_inc_range(block)) {
    add(&op);
    if (!isWeight(&op))
      continue;
    if (top == op.getIterator())
      ++top;
    else
      op.moveBefore(&block, top);
  }
}

void WeightAnalysis::add(Operation *op) {
  if (!isa<ConstantOp, ParameterOp, AnchorOpInterface, ComputeOpInterface>(
          op) ||
      isa<UpdateOp>(op) || usesSymbols(op))
    return;
  int64_t size = getSize(op), sources = 0;
  for (Value operand : op->getOperands()) {
    auto found = sourceSizes.find(operand.getDefiningOp());
    if (found == sourceSizes.end())
      return;
    sources += std::min(found->second, size - sources);
  }
  bool isStored = isa<ComputeOpInterface>(op)
                      ? sources > 0 && sources >= size / kMaxGrowth
                      : !getSplatElement(op->getResult(0));
  sourceSizes[op] = isStored && !isa<BroadcastOp>(op) ? size : sources;
}

/// Whether elements that are adjacent in the result are so in the input.
static bool keepsRows(ComputeOpInterface view) {
  if (auto slice = dyn_cast<SliceOp>(*view))
    return !slice.getSteps() || slice.getSteps()->empty() ||
           slice.getSteps()->back() == 1;
  auto transpose = dyn_cast<TransposeOp>(*view);
  if (!transpose)
    return true;
  Exprs shape = shapeOf(transpose.getInput());
  return llvm::is_sorted(
      llvm::filter_to_vector(transpose.getPermutation(),
                             [&](int64_t axis) { return shape[axis] != 1; }));
}

bool WeightAnalysis::isWorthStoring(Operation *op) const {
  // No run then has to wait for the check.
  if (isa<CheckedOp>(op))
    return isWeight(op);
  if (!isWeight(op) || sourceSizes.at(op) != getSize(op) ||
      op->hasAttr(kUnpacksAttr))
    return false;
  auto compute = dyn_cast<ComputeOpInterface>(op);
  return !compute || compute.getCost() != Cost::Free || !keepsRows(compute);
}

bool graph::isShared(Value weight) {
  while (weight.hasOneUse()) {
    if (!isa_and_present<ReshapeOp, TransposeOp>(weight.getDefiningOp()))
      return false;
    weight = weight.getDefiningOp()->getOperand(0);
  }
  return true;
}

DenseSet<Value> graph::findReadAlike(Operation *function) {
  DenseSet<Value> seen, alike;
  function->walk([&](MatmulOp first) {
    Value b = first.getB();
    auto readsAlike = [&](OpOperand &use) {
      auto user = dyn_cast<MatmulOp>(use.getOwner());
      return user && user.getA() != b &&
             user.getTransposeB() == first.getTransposeB();
    };
    Operation *view = b.getDefiningOp();
    if (seen.insert(b).second && llvm::all_of(b.getUses(), readsAlike) &&
        !(isa_and_present<ReshapeOp, TransposeOp>(view) &&
          isShared(view->getOperand(0))))
      alike.insert(b);
  });
  return alike;
}
