//===- Candidates.cpp - Reports on the tuner's work -----------------------===//

#include "Driver/Candidates.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
namespace json = llvm::json;

void driver::reportChoices(const Plan &plan, const Tuner &tuner,
                           llvm::ArrayRef<BoundStep> steps, bool wrongIsFailure,
                           Report &report) {
  size_t kernels = 0;
  report.json["steps"] = json::Array();
  for (const BoundStep &step : steps) {
    kernels += step.calls.size();
    report.append("steps",
                  json::Object{{"task", Report::toJson(step.task->name)},
                               {"schedule", step.candidate->schedule},
                               {"kernels", step.calls.size()}});
  }
  report.printLine("kernels: {0}", kernels);
  report.json["kernels"] = kernels;

  unsigned timed = 0, verified = 0, wrong = 0;
  for (auto [position, task] : llvm::enumerate(plan.tasks)) {
    for (auto [candidate, trial] :
         llvm::zip_equal(task.candidates, tuner.getTrials(position))) {
      timed += trial.microseconds.has_value();
      verified += trial.isVerified;
      wrong += trial.failure.has_value();
      if (trial.failure && wrongIsFailure)
        report.failures.push_back(
            llvm::formatv("candidate '{0}' of task '{1}' is wrong: {2}",
                          candidate.schedule, task.name, *trial.failure));
    }
  }
  if (timed || verified || wrong)
    report.printLine("candidates: {0} timed, {1} verified, {2} wrong", timed,
                     verified, wrong);
  report.json["candidates_timed"] = timed;
  report.json["candidates_verified"] = verified;
  report.json["candidates_wrong"] = wrong;
}

namespace {
/// The most that any kernel of a candidate takes.
struct Resources {
  unsigned registers = 0, spillBytes = 0, sharedBytes = 0;
};
} // namespace

/// Only a candidate that has been timed is sure to be loaded.
static llvm::Expected<Resources>
getResources(Program &program, const Candidate &candidate, bool isLoaded) {
  Resources most;
  for (const Launch &launch : candidate.launches) {
    most.sharedBytes = std::max(most.sharedBytes, launch.sharedBytes);
    if (!isLoaded)
      continue;
    HIDET_TRY_ASSIGN(const Kernel *kernel, program.getKernel(launch));
    most.registers = std::max(most.registers, kernel->registers);
    most.spillBytes = std::max(most.spillBytes, kernel->localBytes);
  }
  return most;
}

static std::string formatTime(std::optional<double> microseconds) {
  return microseconds ? llvm::formatv("{0:f2}", *microseconds).str() : "-";
}

static constexpr const char *kRow =
    "{0,1} {1,12} {2,12} {3,9} {4,6} {5,7}  {6}";

static Error reportRow(Program &program, const Task &task,
                       const Candidate &candidate, const Trial &trial,
                       bool isChosen, const Bindings &bindings,
                       Report &report) {
  HIDET_TRY_ASSIGN(
      Resources resources,
      getResources(program, candidate, trial.microseconds.has_value()));
  std::optional<double> estimate;
  if (std::optional<int64_t> cost = candidate.cost.evaluate(bindings))
    estimate = double(*cost) / 1000;
  report.printLine(kRow, isChosen ? "*" : "", formatTime(estimate),
                   trial.failure ? "wrong" : formatTime(trial.microseconds),
                   resources.registers, resources.spillBytes,
                   resources.sharedBytes, candidate.schedule);
  report.append(
      "candidates",
      json::Object{{"task", Report::toJson(task.name)},
                   {"schedule", candidate.schedule},
                   {"chosen", isChosen},
                   {"wrong", trial.failure.has_value()},
                   {"estimated_us", Report::toJson(estimate)},
                   {"measured_us", Report::toJson(trial.microseconds)},
                   {"registers", resources.registers},
                   {"spill_bytes", resources.spillBytes},
                   {"shared_bytes", resources.sharedBytes}});
  return Error::success();
}

Error driver::reportCandidates(Program &program, const Tuner &tuner,
                               const Choices &choices, const Bindings &bindings,
                               Report &report) {
  for (auto [position, chosen] : choices) {
    const Task &task = program.getPlan().tasks[position];
    llvm::ArrayRef<Trial> trials = tuner.getTrials(position);
    HIDET_TRY_ASSIGN(auto eligible, tuner.getEligible(position, bindings));
    std::ranges::sort(eligible, {}, [&](unsigned candidate) {
      return std::tuple(trials[candidate].microseconds.value_or(INFINITY),
                        task.candidates[candidate].cost.evaluate(bindings),
                        candidate);
    });
    report.printLine("task {0}:", task.name);
    report.printLine(kRow, "", "estimated us", "measured us", "registers",
                     "spills", "shared", "schedule");
    for (unsigned candidate : eligible)
      HIDET_TRY(reportRow(program, task, task.candidates[candidate],
                          trials[candidate], candidate == chosen, bindings,
                          report));
  }
  return Error::success();
}
