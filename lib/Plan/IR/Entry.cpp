//===- Entry.cpp - The rules that span the ops of a plan ------------------===//

#include "HidetDialect/Plan/IR/PlanOps.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

/// An op that frees stands in the block of the allocation, so a loop cannot
/// lead from it back to a use, and the order of the text is enough.
static LogicalResult verifyLifetimes(EntryOp entry) {
  DenseSet<Value> freed, unwritten;
  auto check = [&](Operation *op) -> WalkResult {
    if (isa<AllocOp>(op) && isWeight(op->getResult(0)))
      unwritten.insert(op->getResult(0));
    if (isa<ViewOp>(op))
      return success();
    for (Value operand : op->getOperands())
      if (freed.contains(getStorage(operand)))
        return op->emitOpError("uses a buffer that has been freed");
    if (auto free = dyn_cast<FreeOp>(op))
      freed.insert(free.getBuffer());
    Accesses accesses(op);
    for (Value read : accesses.reads)
      if (unwritten.contains(read))
        return op->emitOpError("reads a weight before it is computed");
    for (Value written : accesses.writes)
      if (isWeight(written) && !unwritten.erase(written))
        return op->emitOpError("writes a weight that has a value already");
    return success();
  };
  return failure(entry.walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

/// What comes before a block, or stands in one of its regions, is not known.
static LogicalResult verifyEarlyReads(Block &block) {
  bool isKnown = false;
  DenseSet<Value> written;
  for (Operation &op : block) {
    if (isa<BarrierOp>(op)) {
      isKnown = true;
      written.clear();
    }
    if (auto dispatch = dyn_cast<DispatchOp>(op))
      for (int32_t position : dispatch.getEarly())
        if (!isKnown || written.contains(getStorage(op.getOperand(position))))
          return op.emitOpError("reads its input ")
                 << position
                 << " early, so it needs a barrier after the last write";
    written.insert_range(Accesses(&op).writes);
    isKnown &= op.getNumRegions() == 0;
  }
  return success();
}

LogicalResult EntryOp::verifyRegions() {
  if (getBody()->empty() || !isa<ReturnOp>(getBody()->back()))
    return emitOpError("must end with an hplan.return");
  WalkResult foreign = walk([&](Operation *op) -> WalkResult {
    if (op->getDialect() != getOperation()->getDialect() ||
        (isa<EntryOp>(op) && op != getOperation()))
      return op->emitOpError("is unsupported in a plan");
    return success();
  });
  if (foreign.wasInterrupted() || failed(verifyLifetimes(*this)))
    return failure();
  return failure(walk([](Block *block) {
                   return WalkResult(verifyEarlyReads(*block));
                 }).wasInterrupted());
}
