//===- OutlineGraphs.cpp - A function for each straight run of ops --------===//
//
// Fusion and the other rewrites move ops about freely, and look for weights in
// their own block. That stays right, and they need know nothing of control
// flow, if all that they see are straight functions.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/Control/Runs.h"
#include "Graph/Transforms/WeightAnalysis.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace hidet::graph {
#define GEN_PASS_DEF_OUTLINEGRAPHS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
class Outliner {
public:
  Outliner(func::FuncOp function, SymbolTable &symbols)
      : function(function), symbols(symbols) {}
  void run();

private:
  bool isWorthCopying(Operation *op) const;
  void copyProducers(const Run &run);
  void outline(const Run &run);

  func::FuncOp function;
  SymbolTable &symbols;
  WeightAnalysis weights;
  unsigned numParts = 0;
};
} // namespace

/// As an argument, a weight could not be repacked, and a view would be stored.
bool Outliner::isWorthCopying(Operation *op) const {
  auto compute = dyn_cast<ComputeOpInterface>(op);
  return weights.isWeight(op) ||
         (compute && !isa<CheckedOp>(op) &&
          (compute.getCost() == Cost::Free || op->getNumOperands() == 0));
}

void Outliner::copyProducers(const Run &run) {
  DenseSet<Operation *> seen(llvm::from_range, run);
  // Each comes after its producers. A chain may be too deep for recursion.
  SmallVector<Operation *> originals;
  SmallVector<std::pair<Operation *, unsigned>> path;
  auto enter = [&](OpOperand &input) {
    Operation *producer = input.get().getDefiningOp();
    if (producer && isWorthCopying(producer) && seen.insert(producer).second)
      path.emplace_back(producer, 0);
  };
  for (Operation *op : run) {
    forEachInput(op, [&](OpOperand &input) {
      for (enter(input); !path.empty();) {
        auto &[producer, next] = path.back();
        if (next < producer->getNumOperands())
          enter(producer->getOpOperand(next++));
        else
          originals.push_back(path.pop_back_val().first);
      }
    });
  }

  OpBuilder builder(run.front());
  IRMapping copies;
  for (Operation *original : originals)
    weights.add(builder.clone(*original, copies));
  for (Operation *op : run)
    forEachInput(op, [&](OpOperand &input) {
      input.set(copies.lookupOrDefault(input.get()));
    });
}

void Outliner::outline(const Run &run) {
  Block *body = new Block;
  OpBuilder builder(run.back()->getNextNode());
  Location loc = run.front()->getLoc();
  for (Operation *op : run)
    op->moveBefore(body, body->end());

  SmallVector<Value> inputs;
  IRMapping arguments;
  SetVector<Value> outputs;
  auto isOutside = [&](OpOperand &use) {
    return !body->findAncestorOpInBlock(*use.getOwner());
  };
  for (Operation *op : run) {
    forEachInput(op, [&](OpOperand &input) {
      Value value = input.get();
      if (value.getParentBlock() == body)
        return;
      if (!arguments.contains(value)) {
        inputs.push_back(value);
        arguments.map(value,
                      body->addArgument(value.getType(), value.getLoc()));
      }
      input.set(arguments.lookup(value));
    });
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        outputs.insert(result);
  }

  auto part = func::FuncOp::create(
      loc, (function.getName() + "_" + Twine(numParts++)).str(),
      builder.getFunctionType(body->getArgumentTypes(),
                              ValueRange(outputs.getArrayRef()).getTypes()));
  part.setPrivate();
  part.setNoInline(true);
  part.getBody().push_back(body);
  symbols.insert(part, function->getIterator());
  auto call = func::CallOp::create(builder, loc, part, inputs);
  for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
    Value(output).replaceUsesWithIf(result, isOutside);
  builder.setInsertionPointToEnd(body);
  func::ReturnOp::create(builder, loc, outputs.getArrayRef());
}

void Outliner::run() {
  function.walk([&](Operation *op) { weights.add(op); });
  SmallVector<Block *> blocks = findGraphBlocks(function);
  for (Block *block : blocks)
    for (const Run &each : findRuns(*block))
      copyProducers(each);
  for (Block *block : blocks)
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
      if (isOpTriviallyDead(&op))
        op.erase();
  for (Block *block : blocks)
    for (const Run &each : findRuns(*block))
      outline(each);
}

/// A function of a host compiler stays as it is, unless it has our control ops.
static bool needsOutlining(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return false;
  auto ops = function.front().without_terminator();
  auto isControl = [](Operation &op) {
    return isa<IfOp, WhileOp, DefineOp, CallOutsideOp>(op);
  };
  if (llvm::any_of(ops, isControl))
    return true;
  return llvm::all_of(ops,
                      [](Operation &op) {
                        return isStraight(&op) || isa<func::CallOp>(op);
                      }) &&
         (findRuns(function.front()).size() > 1 ||
          !function.getOps<func::CallOp>().empty());
}

namespace {
struct OutlineGraphsPass : graph::impl::OutlineGraphsBase<OutlineGraphsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (func::FuncOp function : llvm::filter_to_vector(
             getOperation().getOps<func::FuncOp>(), needsOutlining))
      Outliner(function, symbols).run();
  }
};
} // namespace
