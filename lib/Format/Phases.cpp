//===- Phases.cpp - What a plan does at load ------------------------------===//

#include "HidetDialect/Format/Phases.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;

/// Fills in `given`, and drops the steps that stored weights make needless.
static void findGivenWeights(const Plan &plan, Phases &phases) {
  std::set<unsigned> needed = phases.residents, replaced;
  auto isStored = [&](unsigned buffer) {
    return plan.buffers[buffer].kind == Buffer::Kind::Computed &&
           !plan.buffers[buffer].name.empty();
  };
  auto isWanted = [&](unsigned buffer) {
    return needed.contains(buffer) && !isStored(buffer);
  };
  auto isUnread = [&](unsigned buffer) {
    return !needed.contains(buffer) && !replaced.contains(buffer);
  };
  for (const Step *&step : llvm::reverse(phases.once)) {
    // A step whose outputs nothing reads is there for its checks.
    bool runs = llvm::all_of(step->outputs, isUnread) ||
                llvm::any_of(step->outputs, isWanted);
    for (unsigned buffer : step->inputs)
      (runs ? needed : replaced).insert(getStorage(plan, buffer));
    step = runs ? step : nullptr;
  }
  std::erase(phases.once, nullptr);
  for (auto [position, buffer] : llvm::enumerate(plan.buffers))
    if ((buffer.kind == Buffer::Kind::Parameter || isStored(position)) &&
        (needed.contains(position) || !replaced.contains(position)))
      phases.given.insert(position);
}

Phases runtime::splitPhases(const Plan &plan) {
  Phases phases;
  std::vector<bool> isWeight;
  isWeight.reserve(plan.buffers.size());
  for (const Buffer &buffer : plan.buffers)
    isWeight.push_back(buffer.kind == Buffer::Kind::Parameter ||
                       buffer.kind == Buffer::Kind::Constant);
  for (unsigned position : plan.loadSteps) {
    phases.once.push_back(&plan.steps[position]);
    for (unsigned buffer : plan.steps[position].outputs)
      isWeight[buffer] = true;
  }

  auto keep = [&](ArrayRef<unsigned> buffers) {
    for (unsigned buffer : buffers)
      if (unsigned storage = getStorage(plan, buffer); isWeight[storage])
        phases.residents.insert(storage);
  };
  forEachCommand(plan.commands, [&](const Command &command) {
    if (const auto *dispatch = command.as<command::Dispatch>())
      phases.everyRun.push_back(&plan.steps[dispatch->step]);
    keep(BufferUses(plan, command).reads);
  });
  keep(plan.outputs);
  for (const IndexCheck &check : plan.indexChecks)
    keep(check.buffer);
  findGivenWeights(plan, phases);
  return phases;
}

Error runtime::checkParameter(const Buffer &parameter, const StaticType &actual,
                              const StaticType &wanted) {
  if (actual == wanted)
    return Error::success();
  return makeError("parameter '{0}' is {1}, but must be {2}", parameter.name,
                   actual.str(), wanted.str());
}
