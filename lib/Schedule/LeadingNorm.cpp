//===- LeadingNorm.cpp - A norm before the anchor of its task -------------===//

#include "Schedule/LeadingNorm.h"
#include "Schedule/Plain.h"
#include "Schedule/Selection.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

NormalizeOp schedule::findLeadingNorm(Operation *anchor) {
  for (NormalizeOp norm : anchor->getBlock()->getOps<NormalizeOp>())
    if (norm != anchor)
      return norm;
  return {};
}

Expr schedule::getOwnKernelTime(NormalizeOp norm) {
  BufferType type = norm.getInput().getType();
  return kLaunchNanoseconds + 500 +
         getMemoryTime(product(type.getShape()) * 2 *
                       getElementBytes(type.getElementType()));
}

/// The rows have a known length, so one layout suits nearly any number of them
/// that the guards allow.
static ScheduleAttr chooseLayout(NormalizeOp norm,
                                 const Architecture &architecture) {
  std::vector<Proposal> proposals;
  getLinesTemplate().propose(norm, {architecture, {1}, false}, proposals);
  llvm::erase_if(proposals,
                 [](const Proposal &each) { return !each.guards.empty(); });
  if (proposals.empty())
    return {};
  Bindings sample{.processors = architecture.typicalProcessors};
  SmallVector<std::string> symbols =
      getSymbols(cast<TaskOp>(norm->getParentOp()));
  for (const std::string &symbol : symbols)
    sample.symbols[symbol] = symbols.size() == 1 ? 2048 : 48;
  Expr rows = norm.getInput().getType().getShape().front();
  for (GuardOp guard : norm->getBlock()->getOps<GuardOp>())
    if (guard.getValue() == rows && guard.getRelation() == Relation::AtMost)
      for (int64_t &size : llvm::make_second_range(sample.symbols))
        size =
            symbols.size() == 1 ? std::min<int64_t>(size, guard.getBound()) : 4;
  return llvm::min_element(proposals,
                           [&](const auto &x, const auto &y) {
                             return x.cost.evaluate(sample) <
                                    y.cost.evaluate(sample);
                           })
      ->schedule;
}

LogicalResult schedule::expandLeadingNorm(NormalizeOp norm,
                                          const Architecture &architecture) {
  const Template &plain = getPlainTemplate();
  ScheduleAttr layout,
      own = cast<TaskOp>(norm->getParentOp()).getScheduleAttr();
  bool wideSums = own.getKnobs().contains("wide_sums");
  if (own.getName() != plain.getName() && !architecture.isHost())
    layout = chooseLayout(norm, architecture);
  LogicalResult result =
      layout
          ? getLinesTemplate().expand(norm, layout, architecture)
          : plain.expand(norm,
                         proposeTrusted(norm, architecture, wideSums).schedule,
                         architecture);
  norm.erase();
  return result;
}
