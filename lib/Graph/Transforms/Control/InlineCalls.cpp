//===- InlineCalls.cpp - Bodies in the place of calls ---------------------===//

#include "HidetDialect/Graph/Transforms/Passes.h"
#include "Support/Limits.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace hidet::graph {
#define GEN_PASS_DEF_INLINECALLS
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  /// Leaves in `function` only the calls that are to stay.
  LogicalResult flatten(func::FuncOp function);
  void eraseUncalled(ModuleOp module, ArrayRef<func::FuncOp> entries);

private:
  LogicalResult expand(func::CallOp call);

  SymbolTable symbols;
  /// Those being flattened, from the entry down.
  SetVector<func::FuncOp> callers;
  /// The number of ops of each function that is flat, with all that it calls.
  DenseMap<func::FuncOp, size_t> sizes;
};
} // namespace

LogicalResult Inliner::expand(func::CallOp call) {
  auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
  auto refuse = [&] {
    return emitError(call.getLoc(), "unsupported call of @")
           << callee.getName() << ": ";
  };
  if (!callee.getBody().hasOneBlock())
    return refuse() << "it has " << callee.getBody().getBlocks().size()
                    << " blocks instead of one; hgraph.call_outside calls a "
                       "function that the model does not hold";
  if (callers.contains(callee))
    return refuse() << "it calls itself";
  if (callers.size() >= limits::kNesting)
    return refuse() << "calls nest over " << limits::kNesting << " deep";
  if (failed(flatten(callee)))
    return failure();
  sizes[callers.back()] += sizes.lookup(callee);
  if (sizes[callers.back()] > limits::kOps)
    return refuse() << "the graph would have over " << limits::kOps << " ops";
  if (callee.getNoInline())
    return success();

  IRMapping values;
  values.map(callee.getArguments(), call.getOperands());
  OpBuilder builder(call);
  for (Operation &op : callee.front().without_terminator())
    builder.clone(op, values);
  for (auto [result, returned] : llvm::zip_equal(
           call.getResults(), callee.front().getTerminator()->getOperands()))
    result.replaceAllUsesWith(values.lookup(returned));
  call.erase();
  return success();
}

LogicalResult Inliner::flatten(func::FuncOp function) {
  if (sizes.contains(function))
    return success();
  SmallVector<func::CallOp> calls;
  size_t &size = sizes[function];
  function.walk([&](Operation *op) {
    ++size;
    if (auto call = dyn_cast<func::CallOp>(op))
      calls.push_back(call);
  });
  callers.insert(function);
  for (func::CallOp call : calls)
    if (failed(expand(call)))
      return failure();
  callers.pop_back();
  return success();
}

void Inliner::eraseUncalled(ModuleOp module, ArrayRef<func::FuncOp> entries) {
  DenseSet<StringAttr> called;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    function.walk([&](func::CallOp call) {
      called.insert(call.getCalleeAttr().getAttr());
    });
  for (func::FuncOp function : llvm::make_first_range(sizes))
    if (function.isPrivate() && !llvm::is_contained(entries, function) &&
        !called.contains(function.getSymNameAttr()))
      symbols.erase(function);
}

namespace {
struct InlineCallsPass : graph::impl::InlineCallsBase<InlineCallsPass> {
  void runOnOperation() override {
    FailureOr<SmallVector<func::FuncOp>> entries = findEntries(getOperation());
    if (failed(entries))
      return signalPassFailure();
    Inliner inliner(getOperation());
    for (func::FuncOp entry : *entries)
      if (failed(inliner.flatten(entry)))
        return signalPassFailure();
    inliner.eraseUncalled(getOperation(), *entries);
  }
};
} // namespace
