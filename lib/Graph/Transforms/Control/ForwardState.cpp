//===- ForwardState.cpp - One read and one write of a state ---------------===//

#include "Graph/IR/AttentionShapes.h"
#include "Graph/Transforms/Control/Runs.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

namespace hidet::graph {
#define GEN_PASS_DEF_FORWARDSTATE
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Version 1 of the dialect had no state. Its caches are tensors, and the
/// runtime's own are known by the name of their lengths.
static void migrateCache(func::FuncOp function, AttentionOp op) {
  auto lengths = dyn_cast<BlockArgument>(op.getCache()[kCacheLengths]);
  bool isManaged = lengths && lengths.getOwner() == &function.front() &&
                   function.getArgAttr(lengths.getArgNumber(),
                                       GraphDialect::kNameAttrName) ==
                       StringAttr::get(op.getContext(), "cache.lengths");
  for (Value cached : op.getCache().take_front(kCacheLengths)) {
    auto tensor = dyn_cast<RankedTensorType>(cached.getType());
    if (!tensor || cached.getParentBlock() != &function.front())
      continue;
    cached.setType(StateType::get(tensor));
    if (isManaged)
      function.setArgAttr(cast<BlockArgument>(cached).getArgNumber(),
                          GraphDialect::kManagedAttrName,
                          UnitAttr::get(op.getContext()));
  }
  function.setType(FunctionType::get(op.getContext(),
                                     function.front().getArgumentTypes(),
                                     function.getResultTypes()));
}

static void forward(const Run &run) {
  Operation *end = run.back()->getNextNode();
  DenseMap<Value, Value> known, initial;
  llvm::MapVector<Value, WriteOp> lastWrites;
  for (Operation *op : run) {
    if (auto write = dyn_cast<WriteOp>(op)) {
      known[write.getState()] = write.getValue();
      if (WriteOp earlier = std::exchange(lastWrites[write.getState()], write))
        earlier.erase();
    } else if (auto read = dyn_cast<ReadOp>(op)) {
      if (Value value = known.lookup(read.getState())) {
        read.replaceAllUsesWith(value);
        read.erase();
      } else {
        known[read.getState()] = initial[read.getState()] = read;
      }
    }
  }
  for (auto [state, write] : lastWrites) {
    if (write.getValue() == initial.lookup(state))
      write.erase();
    else
      write->moveBefore(end);
  }
}

namespace {
struct ForwardStatePass : graph::impl::ForwardStateBase<ForwardStatePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isPublic() && function.getBody().hasOneBlock())
      function.walk([&](AttentionOp op) {
        if (!op.getCache().empty())
          migrateCache(function, op);
      });
    if (llvm::none_of(function.getArgumentTypes(), llvm::IsaPred<StateType>))
      return;
    for (Block *block : findGraphBlocks(function))
      llvm::for_each(findRuns(*block), forward);
  }
};
} // namespace
