//===- ExecutorParts.cpp - What all runs of an executor share -------------===//

#include "Runtime/ExecutorParts.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Expected;

ExecutorParts::ExecutorParts(Program &program, ExecutorOptions options)
    : program(program), options(std::move(options)) {
  for (const Task &task : plan.tasks)
    isTaskLate.push_back(mentionsAny(task, dataSymbols));
  for (const Buffer &buffer : plan.buffers)
    isBufferLate.push_back(
        mentionsAny(buffer.type.shape, dataSymbols) ||
        (buffer.kind == Buffer::Kind::Alias && isBufferLate[buffer.aliasOf]));
  forEachCommand(plan.commands, [&](const Command &command) {
    hasRegions |= !getRegions(command).empty();
    isInterruptible |= command.as<command::Call>() != nullptr;
  });
}

static Expected<unsigned> chooseByDefault(const Task &task,
                                          const DeviceInfo &device,
                                          const Bindings &bindings) {
  HIDET_TRY_ASSIGN(auto ranking, rankByCost(task, device, bindings));
  if (task.choices.empty())
    return ranking.front();
  auto found = task.choices.find(describeSetting(task, device, bindings));
  return found != task.choices.end() &&
                 llvm::is_contained(ranking, found->second)
             ? found->second
             : ranking.front();
}

Expected<Choices> ExecutorParts::choose(ArrayRef<unsigned> tasks,
                                        const Bindings &bindings) {
  Choices choices;
  if (options.choose) {
    HIDET_TRY_ASSIGN(choices, options.choose(tasks, bindings));
  } else {
    for (unsigned task : tasks) {
      HIDET_TRY_ASSIGN(
          choices[task],
          chooseByDefault(plan.tasks[task], device.getInfo(), bindings));
    }
  }
  std::vector<const Candidate *> chosen;
  for (auto [task, candidate] : choices)
    chosen.push_back(&plan.tasks[task].candidates[candidate]);
  program.preload(chosen);
  return choices;
}
