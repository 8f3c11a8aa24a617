//===- Version1.cpp - Plans from before there were commands ---------------===//
//
// The runtime of version 1 decided by itself what runs at load, how long a
// buffer lives and which kernel must not start early. Its files need the same
// decisions, since their weights were stored and their code was made for them.
//
//===----------------------------------------------------------------------===//

#include "Format/Helpers.h"
#include "Format/PlanFormat.h"
#include "HidetDialect/Format/Commands.h"

using namespace hidet;
using namespace hidet::runtime;

/// A decoder's inputs were its tokens, two tables with these names, and its
/// keys and values.
static void markCache(Plan &plan) {
  using helper::kFirstCached;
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

//===----------------------------------------------------------------------===//
// Helpers
//===----------------------------------------------------------------------===//

/// The runtime launched the tasks of a helper by itself, on outputs that they
/// updated in place. Each becomes a plan that takes those as states.
static Plan makePlanOf(Task task, const Plan &owner, llvm::StringRef name) {
  Plan plan{.target = owner.target, .name = name.str()};
  Step step{.task = 0};
  for (auto [position, type] :
       llvm::enumerate(llvm::concat<TensorType>(task.inputs, task.outputs))) {
    bool isState = position >= task.inputs.size();
    plan.buffers.push_back(
        {.kind = Buffer::Kind::Input, .type = type, .isState = isState});
    plan.inputs.push_back(position);
    (isState ? step.outputs : step.inputs).push_back(position);
  }
  task.updated = step.outputs;
  std::map<unsigned, unsigned> images;
  for (Candidate &candidate : task.candidates)
    for (Launch &launch : candidate.launches) {
      auto [image, isNew] = images.try_emplace(launch.image, images.size());
      if (isNew)
        plan.images.push_back(owner.images[launch.image]);
      launch.image = image->second;
    }
  plan.tasks.push_back(std::move(task));
  plan.steps.push_back(std::move(step));
  plan.commands.push_back({command::Dispatch{0}});
  return plan;
}

/// Its symbol `ranks` was no dim. It looks through all of the stop tokens, so
/// their order and the gaps between them do no harm.
static void splitSampler(const Plan &sampler, Plan &decoder) {
  for (auto [task, name] : llvm::zip(sampler.tasks, helper::sampler::kNames)) {
    Plan &plan = decoder.helpers.emplace_back(makePlanOf(task, sampler, name));
    plan.inputs.push_back(plan.buffers.size());
    plan.buffers.push_back(
        {Buffer::Kind::Input, {DType::I8, {Expr::symbol("ranks")}}});
  }
}

/// Both tables were said to have the same number of rows, which no kernel used.
static Plan splitStateKernels(Plan old) {
  Plan plan{.target = old.target, .name = old.name};
  for (auto [task, mover] : llvm::zip(old.tasks, helper::kMovers)) {
    if (!task.inputs.empty() && !task.inputs.front().shape.empty())
      task.inputs.front().shape.front() = Expr::symbol("sources");
    plan.helpers.push_back(makePlanOf(task, old, mover.name));
  }
  return plan;
}

void runtime::migrateHelpersFromVersion1(Plan &plan) {
  for (const Plan &old : std::exchange(plan.helpers, {}))
    if (old.name == "sampler")
      splitSampler(old, plan);
  if (plan.name == helper::kStateKernels)
    plan = splitStateKernels(std::move(plan));
}
