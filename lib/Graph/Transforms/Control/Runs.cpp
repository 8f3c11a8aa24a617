//===- Runs.cpp - Stretches of a block with no control flow ---------------===//

#include "Graph/Transforms/Control/Runs.h"

#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/IR/StateOps.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

bool graph::isStraight(Operation *op) {
  return isa<ComputeOpInterface, AnchorOpInterface, ConstantOp, ParameterOp,
             CheckIndicesOp, RequireOp, FusionOp, ReadOp, WriteOp>(op);
}

void graph::forEachInput(Operation *op, function_ref<void(OpOperand &)> visit) {
  op->walk([&](Operation *each) {
    for (OpOperand &operand : each->getOpOperands())
      if (Operation *owner = operand.get().getParentBlock()->getParentOp();
          !owner || !op->isAncestor(owner))
        visit(operand);
  });
}

SmallVector<Run> graph::findRuns(Block &block) {
  SmallVector<Run> runs(1);
  // For each state that the last run uses, whether an op has it to itself.
  DenseMap<Value, bool> used;
  auto endRun = [&] {
    used.clear();
    if (!runs.back().empty())
      runs.emplace_back();
  };
  for (Operation &op : block) {
    if (!isStraight(&op)) {
      endRun();
      continue;
    }
    bool isExclusive = !isa<ReadOp, WriteOp>(op);
    SmallVector<Value> states;
    forEachInput(&op, [&](OpOperand &input) {
      if (isa<StateType>(input.get().getType()))
        states.push_back(input.get());
    });
    if (llvm::any_of(states, [&](Value state) {
          return used.contains(state) && (isExclusive || used.at(state));
        }))
      endRun();
    for (Value state : states)
      used[state] = isExclusive;
    runs.back().push_back(&op);
  }
  if (runs.back().empty())
    runs.pop_back();
  return runs;
}

SmallVector<Block *> graph::findGraphBlocks(Operation *function) {
  SmallVector<Block *> blocks;
  function->walk([&](Block *block) {
    if (block->getParentOp() == function ||
        isa<IfOp, WhileOp>(block->getParentOp()))
      blocks.push_back(block);
  });
  return blocks;
}
