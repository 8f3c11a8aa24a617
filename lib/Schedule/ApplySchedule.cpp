//===- ApplySchedule.cpp - Expand an anchor into kernels ------------------===//

#include "Graph/IR/F16Sums.h"
#include "HidetDialect/Schedule/Passes.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/TileOps.h"
#include "Schedule/Batch.h"
#include "Schedule/Checks.h"
#include "Schedule/LeadingNorm.h"
#include "Schedule/Templates.h"
#include "Schedule/Variants.h"
#include "Task/IR/IndexWidth.h"
#include "Task/IR/ModuleLayout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hidet {
#define GEN_PASS_DEF_APPLYSCHEDULE
#include "HidetDialect/Schedule/Passes.h.inc"
} // namespace hidet

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

LogicalResult schedule::applySchedule(TaskOp task, AnchorOpInterface anchor) {
  const Architecture *architecture = getArchitecture(task);
  if (!architecture)
    return failure();
  ScheduleAttr schedule = task.getScheduleAttr();
  if (!schedule)
    return task.emitOpError("has no schedule");
  if (isBatch(anchor) && schedule.getName() != getBatchTemplate().getName())
    return rejectSchedule(anchor, schedule);
  if (expandVariant(task))
    return success();
  SmallVector<const Template *> templates = getTemplates(task.getContext());
  auto named = llvm::filter_to_vector(templates, [&](const Template *known) {
    return known->getName() == schedule.getName();
  });
  if (named.size() == 1)
    return named.front()->expand(anchor, schedule, *architecture);
  if (!named.empty())
    return task.emitOpError("names the template ")
           << schedule.getName() << ", a name that an extension uses again";
  return task.emitOpError("names the unsupported template ")
         << schedule.getName() << ", expected one of "
         << llvm::map_range(templates, std::mem_fn(&Template::getName));
}

static void passOnF16Sums(TaskOp task) {
  task.walk([](Operation *op) {
    auto product = dyn_cast<MmaOp>(op);
    graph::setF16Sums(op, product ? product.getAtom() != Atom::Fma
                                  : isa<MmaWaitOp>(op));
  });
}

/// The kernels that prepare the operands of a product are short. If the product
/// chooses when the next kernel starts, they do not hold its own start back.
static void letPreparationsRunAhead(TaskOp task) {
  SmallVector<KernelOp> kernels(task.getOps<KernelOp>());
  if (kernels.empty() ||
      !kernels.pop_back_val()
           .walk([](StartNextKernelOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    return;
  for (KernelOp kernel : kernels) {
    auto builder = OpBuilder::atBlockBegin(kernel.getBody());
    if (kernel.getOps<AwaitEarlierKernelsOp>().empty())
      AwaitEarlierKernelsOp::create(builder, kernel.getLoc(),
                                    /*run_ahead=*/true);
  }
}

static void passOnSpans(TaskOp task) {
  Exprs all;
  for (Operation &op : *task.getBody())
    if (auto spans = op.getAttrOfType<ExprsAttr>(kSpansAttr))
      llvm::append_range(all, spans.getValue());
  if (!all.empty())
    task->setDiscardableAttr(kSpansAttr,
                             ExprsAttr::get(task.getContext(), all));
}

/// In version 1 the mode `mma` rounded f32 to tf32, and its candidates have
/// schedules that fit only that.
static void migrateMode(AnchorOpInterface anchor) {
  auto version =
      anchor->getParentOfType<ModuleOp>()->getAttrOfType<IntegerAttr>(
          kVersionAttr);
  if (!version || !version.getValue().isOne())
    return;
  TypeSwitch<Operation *>(anchor).Case<MatmulOp, AttentionOp>([](auto op) {
    if (op.getMma() == graph::MmaMode::Mma)
      op.setMma(graph::MmaMode::Tf32);
  });
}

namespace {
struct ApplySchedulePass : hidet::impl::ApplyScheduleBase<ApplySchedulePass> {
  void runOnOperation() override {
    AnchorOpInterface anchor = getOperation().getAnchor();
    if (!anchor)
      return;
    migrateMode(anchor);
    passOnSpans(getOperation());
    if (failed(applySchedule(getOperation(), anchor)))
      return signalPassFailure();
    if (NormalizeOp norm = findLeadingNorm(anchor);
        norm && failed(expandLeadingNorm(norm, *getArchitecture(anchor))))
      return signalPassFailure();
    if (isa<MatmulOp>(*anchor))
      letPreparationsRunAhead(getOperation());
    if (graph::hasF16Sums(anchor) &&
        anchor.getDestination().getType().getElementType().isF16())
      passOnF16Sums(getOperation());
    anchor.erase();
    if (failed(expandChecks(getOperation())))
      signalPassFailure();
  }
};
} // namespace
