//===- HoistInvariants.cpp - Work that no turn of a loop changes ----------===//

#include "Graph/Transforms/Control/Runs.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

namespace hidet::graph {
#define GEN_PASS_DEF_HOISTINVARIANTS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Whether some data or sizes would make `op` an error.
static bool mayFail(Operation *op) {
  if (isa<FusionOp, CheckedOp, ReadsIndicesOpInterface>(op) ||
      !collectRequirements(op).empty())
    return true;
  // An arg-max needs an element, and a template may require anything.
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? givesPosition(reduce.getKind()) &&
                      !findMentionedSymbols(op).empty()
                : isa<AnchorOpInterface>(op) &&
                      !isa<GraphDialect>(op->getDialect());
}

static bool takesATurn(WhileOp loop) {
  auto condition =
      dyn_cast_if_present<IntegerAttr>(getSplatElement(loop.getCondition()));
  return condition && !condition.getValue().isZero();
}

/// Whether `op` gives the same whenever in `loop` it runs, if its inputs do.
static bool isRepeatable(Operation *op, WhileOp loop) {
  auto read = dyn_cast<ReadOp>(op);
  if (!read)
    return isStraight(op) && isMemoryEffectFree(op);
  return llvm::all_of(read.getState().getUsers(), [&](Operation *user) {
    return isa<ReadOp>(user) || !loop->isAncestor(user);
  });
}

static void hoist(WhileOp loop) {
  llvm::StringSet<> varying;
  loop.walk(
      [&](Operation *op) { varying.insert_range(getDefinedSymbols(op)); });
  for (Operation &op : llvm::make_early_inc_range(*loop.getBody())) {
    bool isInvariant = isRepeatable(&op, loop);
    if (!isInvariant)
      continue;
    forEachInput(&op, [&](OpOperand &input) {
      isInvariant &= input.get().getParentBlock() != loop.getBody();
    });
    if (isInvariant && (takesATurn(loop) || !mayFail(&op)) &&
        llvm::none_of(findMentionedSymbols(&op).keys(), [&](StringRef symbol) {
          return varying.contains(symbol);
        }))
      op.moveBefore(loop);
  }
}

/// Whether a branch or a loop does no more than give its results.
static bool onlyComputes(Operation *control) {
  auto check = [](Operation *op) {
    return WalkResult(success(isa<IfOp, WhileOp, DefineOp, ReadOp>(op) ||
                              isMemoryEffectFree(op)));
  };
  return !control->walk(check).wasInterrupted();
}

/// `needed` has the symbols that the ops after `block` use, and gains its own.
static void eraseDeadOps(Block &block, llvm::StringSet<> &needed) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    bool isControl = isa<IfOp, WhileOp, DefineOp>(op);
    if (isControl ? op.use_empty() && onlyComputes(&op) &&
                        llvm::none_of(getDefinedSymbols(&op),
                                      [&](StringRef symbol) {
                                        return needed.contains(symbol);
                                      })
                  : isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    if (isControl)
      for (Region &region : op.getRegions())
        eraseDeadOps(region.front(), needed);
    needed.insert_range(findMentionedSymbols(&op).keys());
  }
}

namespace {
struct HoistInvariantsPass
    : graph::impl::HoistInvariantsBase<HoistInvariantsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function.getBody().hasOneBlock() ||
        llvm::none_of(function.front(), llvm::IsaPred<IfOp, WhileOp, DefineOp>))
      return markAllAnalysesPreserved();
    llvm::StringSet<> needed;
    eraseDeadOps(function.front(), needed);
    function.walk(hoist);
  }
};
} // namespace
