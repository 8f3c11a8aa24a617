//===- Version1.cpp - Plans from before there were commands ---------------===//
//
// The runtime of version 1 decided by itself what runs at load, how long a
// buffer lives and which kernel must not start early. Its files need the same
// decisions, since their weights were stored and their code was made for them.
//
//===----------------------------------------------------------------------===//

#include "Format/PlanFormat.h"
#include "HidetDialect/Format/Commands.h"

using namespace hidet;
using namespace hidet::runtime;

/// A decoder's inputs were its tokens, two tables with these names, and its
/// keys and values.
static void markCache(Plan &plan) {
  constexpr size_t kFirstCached = 3;
  if (plan.inputs.size() <= kFirstCached ||
      plan.buffers[plan.inputs[1]].name != "cache.selection" ||
      plan.buffers[plan.inputs[2]].name != "cache.lengths")
    return;
  for (unsigned buffer : llvm::drop_begin(plan.inputs, kFirstCached))
    plan.buffers[buffer].isState = true;
  for (const Step &step : plan.steps)
    for (auto [position, buffer] : llvm::enumerate(step.inputs))
      if (std::vector<unsigned> &updated = plan.tasks[step.task].updated;
          plan.buffers[buffer].isState &&
          !llvm::is_contained(updated, position))
        updated.push_back(position);
}

/// Fills in `loadSteps`, and gives the others.
static std::vector<unsigned> splitSteps(Plan &plan) {
  std::set<unsigned> weights;
  for (auto [position, buffer] : llvm::enumerate(plan.buffers))
    if (buffer.kind == Buffer::Kind::Parameter ||
        buffer.kind == Buffer::Kind::Constant)
      weights.insert(position);
  std::vector<unsigned> others;
  plan.loadSteps.clear();
  for (auto [position, step] : llvm::enumerate(plan.steps)) {
    bool runsOnce = collectSymbols(plan.tasks[step.task]).empty() &&
                    llvm::all_of(step.inputs, [&](unsigned buffer) {
                      return weights.contains(getStorage(plan, buffer));
                    });
    (runsOnce ? plan.loadSteps : others).push_back(position);
    if (runsOnce)
      weights.insert(step.outputs.begin(), step.outputs.end());
  }
  return others;
}

void runtime::migrateFromVersion1(Plan &plan) {
  markCache(plan);
  std::vector<unsigned> steps = splitSteps(plan);
  // For each buffer that a run computes and does not keep.
  std::map<unsigned, unsigned> lastUsers;
  for (unsigned step : steps) {
    for (unsigned buffer : plan.steps[step].inputs)
      if (unsigned storage = getStorage(plan, buffer);
          lastUsers.contains(storage))
        lastUsers[storage] = step;
    for (unsigned buffer : plan.steps[step].outputs)
      lastUsers[buffer] = step;
  }
  for (unsigned buffer : plan.outputs)
    lastUsers.erase(getStorage(plan, buffer));
  for (const IndexCheck &check : plan.indexChecks)
    lastUsers.erase(getStorage(plan, check.buffer));
  std::vector<Commands> frees(plan.steps.size());
  for (auto [buffer, step] : lastUsers)
    frees[step].push_back({command::Free{buffer}});

  plan.commands.clear();
  // The kernels of such a plan may read its inputs before they wait.
  if (plan.steps.size() > 1)
    plan.commands.push_back({command::Barrier{}});
  for (unsigned step : steps) {
    for (unsigned buffer : plan.steps[step].outputs)
      plan.commands.push_back({command::Allocate{buffer}});
    plan.commands.push_back({command::Dispatch{step}});
    llvm::append_range(plan.commands, frees[step]);
  }
}
