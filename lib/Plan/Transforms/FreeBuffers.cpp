//===- FreeBuffers.cpp - The life of each buffer --------------------------===//

#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

namespace hidet::plan {
#define GEN_PASS_DEF_FREEBUFFERS
#include "HidetDialect/Plan/Transforms/Passes.h.inc"
} // namespace hidet::plan

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

namespace {
struct FreeBuffersPass : plan::impl::FreeBuffersBase<FreeBuffersPass> {
  void runOnOperation() override {
    getOperation().walk([](FreeOp op) { op.erase(); });
    // In the block of the buffer. Null if it must outlast the run.
    llvm::MapVector<Value, Operation *> lastUsers;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<AllocOp, VariableOp>(op) && !isWeight(op->getResult(0)))
        lastUsers[op->getResult(0)] = op;
      if (isa<ViewOp>(op))
        return;
      for (Value operand : op->getOperands()) {
        auto *found = lastUsers.find(getStorage(operand));
        if (found == lastUsers.end() || !found->second)
          continue;
        found->second =
            isa<ReturnOp, CheckOnHostOp>(op)
                ? nullptr
                : found->first.getParentBlock()->findAncestorOpInBlock(*op);
      }
    });
    OpBuilder builder(&getContext());
    for (auto [buffer, user] : llvm::reverse(lastUsers)) {
      if (!user)
        continue;
      builder.setInsertionPointAfter(user);
      FreeOp::create(builder, buffer.getLoc(), buffer);
    }
  }
};
} // namespace
