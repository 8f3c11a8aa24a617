//===- HoistChecks.cpp - Check indices as soon as they are known ----------===//
//
// A call of a model waits for its last check, and the host can only then
// prepare the next one. A decoder checks the position at which it writes its
// cache in each layer, but all of those positions are known at the start.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Task/IR/CheckOps.h"
#include "HidetDialect/Task/Transforms/Passes.h"
#include "Task/IR/OriginAttr.h"
#include "Task/Transforms/Callees.h"
#include "Task/Transforms/Ordering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace hidet::task {
#define GEN_PASS_DEF_HOISTCHECKS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// The new kernel must spare the host the wait for so many others.
constexpr int64_t kMinSparedCalls = 8;
/// It has one block, which makes the checks one after another.
constexpr int64_t kMaxElements = 1024;
constexpr size_t kMaxChecks = 128, kMaxInputs = 256;

namespace {
/// A check that can do without the rest of its task.
struct Movable {
  /// Adds what computes `buffer`. Fails unless all of that follows from inputs.
  bool addSource(Value buffer) {
    if (auto argument = dyn_cast<BlockArgument>(buffer)) {
      inputs.insert(argument);
      return argument.getArgNumber() <
             check->getParentOfType<TaskOp>().getNumInputs();
    }
    auto prologue = buffer.getDefiningOp<PrologueOp>();
    if (!prologue)
      return false;
    SetVector<Value> used;
    getUsedValuesDefinedAbove(prologue->getRegions(), used);
    if (!llvm::all_of(used, [&](Value each) { return addSource(each); }))
      return false;
    prologues.insert(prologue);
    return true;
  }

  Value getOperand(BlockArgument input) {
    return call.getInputs()[input.getArgNumber()];
  }

  CallOp call;
  CheckOp check;
  SetVector<BlockArgument> inputs;
  /// Each comes after those that it loads from.
  SetVector<Operation *> prologues;
};
} // namespace

static std::optional<Movable> findMovable(CallOp call, CheckOp check) {
  Expr count = product(check.getSource().getType().getShape());
  Movable movable{call, check};
  if (count.getConstant().value_or(INT64_MAX) > kMaxElements ||
      !movable.addSource(check.getSource()))
    return std::nullopt;
  return movable;
}

/// A step must write something, so the task gives a byte that nobody reads.
static void moveAfter(Operation *place, MutableArrayRef<Movable> moved,
                      SymbolTable &symbols) {
  SmallVector<Value> operands;
  SmallVector<Type> types;
  Operation *next = place->getNextNode();
  for (Movable &each : moved)
    for (BlockArgument input : each.inputs) {
      operands.push_back(each.getOperand(input));
      types.push_back(input.getType());
    }
  // The call goes before a fixed op, and that must not be one that moves.
  while (getLastNeeded(next) != next)
    next = next->getNextNode();
  for (Value operand : operands)
    moveAbove(operand, next);

  CheckOp first = moved.front().check;
  ImplicitLocOpBuilder b(first.getLoc(), first->getParentOp());
  Type byte = b.getI8Type();
  auto task =
      TaskOp::create(b, "checks", types, TypeRange{BufferType::get({}, byte)});
  b.setInsertionPointToStart(task.getBody());
  unsigned position = 0;
  for (Movable &each : moved) {
    IRMapping copies;
    for (BlockArgument input : each.inputs)
      copies.map(input, task.getBody()->getArgument(position++));
    for (Operation *prologue : each.prologues)
      b.clone(*prologue, copies);
    b.clone(*each.check, copies);
    each.check.erase();
    for (Operation *prologue : llvm::reverse(each.prologues))
      if (prologue->use_empty())
        prologue->erase();
  }
  auto compute = ComputeOp::create(b, task.getOutputs().front());
  b.setInsertionPointToStart(compute.getBody());
  YieldOp::create(b, Value(arith::ConstantOp::create(b, b.getZeroAttr(byte))));

  b.setInsertionPoint(next);
  auto call = CallOp::create(
      b, TypeRange{RankedTensorType::get({}, byte)},
      b.getArrayAttr(FlatSymbolRefAttr::get(symbols.insert(task))), operands);
  setOrigin(call, {.ops = {{"checks", ""}}}, /*allowsTf32=*/false);
}

static void hoistChecks(Block &block, Callees &callees) {
  // The last op for which the host must wait in any case.
  Operation *awaited = nullptr;
  auto await = [&](Operation *op) {
    if (op && (!awaited || awaited->isBeforeInBlock(op)))
      awaited = op;
  };
  SmallVector<Movable, 0> moved;
  await(&block.front());
  for (Operation &op : block.without_terminator()) {
    auto call = dyn_cast<CallOp>(op);
    TaskOp task = callees.find(call);
    if (!task) {
      // It may hold checks, or define the dims of later ones.
      if (getLastNeeded(&op) == &op &&
          !isa<graph::ReadOp, graph::WriteOp, graph::RequireOp>(op))
        await(&op);
      continue;
    }
    for (CheckOp check : task.getOps<CheckOp>()) {
      std::optional<Movable> movable = findMovable(call, check);
      if (!movable) {
        await(call);
        continue;
      }
      for (BlockArgument input : movable->inputs)
        await(getLastNeeded(movable->getOperand(input).getDefiningOp()));
      moved.push_back(std::move(*movable));
    }
  }
  llvm::erase_if(moved, [&](Movable &each) {
    return !awaited->isBeforeInBlock(each.call);
  });
  size_t numInputs = llvm::sum_of(
      llvm::map_range(moved, [](Movable &each) { return each.inputs.size(); }));
  if (moved.empty() || moved.size() > kMaxChecks || numInputs > kMaxInputs)
    return;
  auto spared = llvm::make_range(std::next(awaited->getIterator()),
                                 moved.back().call->getIterator());
  if (llvm::count_if(spared, llvm::IsaPred<CallOp>) >= kMinSparedCalls)
    moveAfter(awaited, moved, callees.symbols);
}

namespace {
struct HoistChecksPass : task::impl::HoistChecksBase<HoistChecksPass> {
  void runOnOperation() override {
    Callees callees(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() && !function.isExternal())
        hoistChecks(function.front(), callees);
  }
};
} // namespace
