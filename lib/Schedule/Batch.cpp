//===- Batch.cpp - Several anchors in one kernel --------------------------===//
//
// Each anchor gets its plain kernel, all of which have blocks of one size. The
// one kernel that is launched gives each of them a range of its blocks.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Batch.h"

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "Schedule/Plain.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

bool schedule::isBatch(AnchorOpInterface anchor) {
  return llvm::hasNItemsOrMore(anchor->getBlock()->getOps<ComputeOp>(), 2);
}

static Expr countBlocks(ArrayRef<KernelOp> kernels) {
  Expr blocks;
  for (KernelOp kernel : kernels)
    blocks = blocks + kernel.getBlocks();
  return blocks;
}

/// Has the blocks from `first` on find their kernel, by bisection, and do its
/// work.
static void share(KernelBuilder &b, ArrayRef<KernelOp> kernels,
                  const Expr &first) {
  if (kernels.size() > 1) {
    ArrayRef<KernelOp> lower = kernels.take_front(kernels.size() / 2);
    Expr middle = first + countBlocks(lower);
    return b.when(
        b.less(b.getBlock(), middle), [&] { share(b, lower, first); },
        [&] { share(b, kernels.drop_front(lower.size()), middle); });
  }
  KernelOp kernel = kernels.front();
  IRMapping places;
  places.map(kernel.getBlockId(), b.getValue(b.getBlock() - first));
  places.map(kernel.getThreadId(), b.getValue(b.getThread()));
  for (Operation &op : kernel.getBody()->without_terminator())
    b.clone(op, places);
}

/// Vectors gain nothing on a few elements, and multiply the code. The assembler
/// would take seconds for a hundred such parts.
static ScheduleAttr chooseSchedule(ComputeOp part,
                                   const Architecture &architecture) {
  constexpr int64_t kFewElements = 1 << 15;
  Expr size = product(Definition::getShape(part));
  if (size.getConstant().value_or(INT64_MAX) > kFewElements)
    return proposeTrusted(part, architecture, /*wideSums=*/false).schedule;
  return writeKnobs(part.getContext(), getPlainTemplate().getName(),
                    PlainKnobs().getFields());
}

namespace {
class BatchTemplate : public Template {
  StringRef getName() const override { return "batch"; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &search,
          std::vector<Proposal> &proposals) const override {
    if (auto only = proposeTrusted(anchor, search.architecture))
      proposals.push_back(*only);
    return std::nullopt;
  }

  std::optional<Proposal> proposeTrusted(AnchorOpInterface anchor,
                                         const Architecture &) const override {
    if (!isBatch(anchor))
      return std::nullopt;
    return Proposal{writeKnobs(anchor.getContext(), getName(), {}),
                    getMemoryTime(getTaskBytes(anchor)) + kLaunchNanoseconds};
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    if (!isBatch(anchor) || !schedule.getKnobs().empty())
      return rejectSchedule(anchor, schedule);
    SmallVector<KernelOp> kernels;
    for (ComputeOp part :
         llvm::make_early_inc_range(anchor->getBlock()->getOps<ComputeOp>())) {
      if (failed(getPlainTemplate().expand(
              part, chooseSchedule(part, architecture), architecture)))
        return failure();
      kernels.push_back(cast<KernelOp>(part->getPrevNode()));
      if (part != anchor)
        part.erase();
    }
    KernelBuilder b(anchor, {countBlocks(kernels), kernels[0].getThreads()});
    share(b, kernels, 0);
    for (KernelOp kernel : kernels)
      kernel.erase();
    return success();
  }
};
} // namespace

const Template &schedule::getBatchTemplate() {
  static const BatchTemplate instance;
  return instance;
}
