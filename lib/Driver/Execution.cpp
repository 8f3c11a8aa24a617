//===- Execution.cpp - A run, and all that is asked about it --------------===//

#include "Driver/Execution.h"

#include "Driver/Candidates.h"
#include "Driver/Check.h"
#include "Driver/Generation.h"
#include "Driver/Session.h"
#include "Engine/Instruments/Benchmark.h"
#include "Engine/Instruments/Labels.h"
#include "Engine/Instruments/Profile.h"
#include "Engine/Instruments/TensorWatch.h"
#include "HidetDialect/Compiler/Helpers.h"
#include "Support/Errors.h"
#include "Support/Stopwatch.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
namespace json = llvm::json;

static Error checkScheduleExists(const Plan &plan, StringRef text) {
  if (text.empty())
    return Error::success();
  for (const Task &task : plan.tasks)
    for (const Candidate &candidate : task.candidates)
      if (StringRef(candidate.schedule).contains(text))
        return Error::success();
  return makeError("no schedule contains '{0}'; --print-candidates lists those "
                   "of a --space",
                   text);
}

namespace {
class Execution {
public:
  Execution(Plan &plan, const Placement &placement, Context &context)
      : plan(plan), placement(placement), context(context) {}

  Error run();
  const Executable &getExecutable() const { return executable; }

private:
  Error addInstruments();
  Error loadWeights();
  void reportRun();
  Error runOnce();
  Error reportLastStep();
  Error reportChosen(const Choices &choices, const Bindings &bindings,
                     double seconds);
  Error deliver(ArrayRef<HostTensor> outputs);
  Error deliverStates(ArrayRef<HostTensor> states);
  Error reportFirstNaN();
  Expected<std::optional<SourceOp>> findOpOfFirstNaN();

  Plan &plan;
  const Placement &placement;
  Context &context;
  const RunOptions &options = context.options;
  Report &report = context.report;

  Executable executable{
      plan,
      *placement.device,
      context,
      options.executable,
      {.recording = options.generate ? ExecutableSetup::Recording::Never
                                     : ExecutableSetup::Recording::AtOnce,
       .tuning = {.schedule = options.schedule,
                  .measureAll = options.printCandidates,
                  .coldParameters = options.timing.coldWeights},
       .checksCandidates = options.checkCandidates,
       .onChosen = std::bind_front(&Execution::reportChosen, this)}};
  Program &program = executable.program;
  Executor &executor = executable.executor;
  Inputs inputs;
  std::optional<TensorWatch> watch;
  std::unique_ptr<Check> check;
  llvm::SmallVector<Instrument *> instruments;
};
} // namespace

Error Execution::reportChosen(const Choices &choices, const Bindings &bindings,
                              double seconds) {
  report.json["tune_seconds"] = seconds;
  if (options.printCandidates)
    HIDET_TRY(
        reportCandidates(program, executable.tuner, choices, bindings, report));
  if (!options.schedule.empty() && llvm::none_of(choices, [&](auto choice) {
        const Task &task = plan.tasks[choice.first];
        return StringRef(task.candidates[choice.second].schedule)
            .contains(options.schedule);
      }))
    report.note("no schedule that contains '{0}' can run at these sizes",
                options.schedule);
  return Error::success();
}

/// Its type and its first elements.
static std::string summarize(const HostTensor &tensor) {
  const StaticType &type = tensor.getType();
  llvm::SmallVector<double> values(
      std::min<uint64_t>(type.getNumElements(), 6));
  tensor.read(0, values);
  std::string text = type.str();
  for (double value : values)
    text += llvm::formatv(
        " {0}", llvm::format(isFloat(type.getDType()) ? "%g" : "%.15g", value));
  return text + (values.size() < type.getNumElements() ? " ..." : "");
}

Error Execution::deliver(ArrayRef<HostTensor> outputs) {
  auto folder = TensorFolder::ofOutputs(options.outputDirectory);
  for (auto [position, output] : llvm::enumerate(outputs)) {
    const StaticType &type = output.getType();
    report.printLine("output {0}: {1}", position, summarize(output));
    StringRef name = plan.getOutputName(position);
    report.append(
        "outputs",
        json::Object{{"name", name.empty() ? nullptr : Report::toJson(name)},
                     {"dtype", getName(type.getDType())},
                     {"shape", json::Array(type.getShape())}});
    HIDET_TRY(folder.write(position, output));
  }
  return folder.removeStale();
}

Error Execution::deliverStates(ArrayRef<HostTensor> states) {
  if (states.empty())
    return Error::success();
  auto folder = TensorFolder::ofStates(options.outputDirectory);
  for (auto [buffer, state] : llvm::zip_equal(findStates(plan), states)) {
    unsigned position = llvm::find(plan.inputs, buffer) - plan.inputs.begin();
    report.printLine("updated {0}: {1}", describeBuffer(plan, buffer),
                     summarize(state));
    report.append("states", position);
    HIDET_TRY(folder.write(position, state));
  }
  return folder.removeStale();
}

/// Runs the model again with one step for each op.
Expected<std::optional<SourceOp>> Execution::findOpOfFirstNaN() {
  CompileOptions compileOptions = placement.compile;
  compileOptions.fuse = false;
  compileOptions.space = 0;
  HIDET_TRY_ASSIGN(Plan unfused, context.model->compile(
                                     compileOptions,
                                     {.cache = &context.cache,
                                      .simulate = placement.isSimulator() &&
                                                  !compileOptions.reference}));
  Program again(unfused, *placement.device);
  Executor rerun(
      again, {.record = false, .heedsChecks = options.executable.checkIndices});
  TensorWatch silent(again, nullptr, "");
  HIDET_TRY(rerun.loadWeights(context.weights, &silent));
  HIDET_TRY(rerun.setInputs(inputs.tensors, inputs.bindings));
  HIDET_TRY(rerun.launch(&silent));
  std::optional<TensorWatch::Source> first = silent.getFirstNaN();
  if (!first || !first->step || first->step->origin.ops.size() != 1)
    return std::nullopt;
  return first->step->origin.ops.front();
}

Error Execution::reportFirstNaN() {
  std::optional<TensorWatch::Source> first = watch->getFirstNaN();
  if (!first) {
    report.printLine("first NaN: none");
    report.json["first_nan"] = nullptr;
    return Error::success();
  }
  std::string text = "in " + describeBuffer(plan, first->buffer);
  json::Object entry{{"tensor", first->buffer}};
  if (first->step) {
    Step culprit = *first->step;
    if (culprit.origin.ops.size() > 1 && context.model) {
      HIDET_TRY_ASSIGN(std::optional<SourceOp> op, findOpOfFirstNaN());
      if (op)
        culprit.origin.ops = {*op};
    }
    text += ", made by " + describeOps(plan, culprit);
    entry["step"] = first->step - plan.steps.data();
    entry["ops"] = toJson(culprit.origin.ops);
  }
  report.printLine("first NaN: {0}", text);
  report.json["first_nan"] = std::move(entry);
  return Error::success();
}

Error Execution::addInstruments() {
  if (options.debugTensors || !options.tensorDirectory.empty())
    instruments.push_back(
        &watch.emplace(program, &report, options.tensorDirectory));
  if (options.check) {
    HIDET_TRY_ASSIGN(check, Check::create(program, placement, context));
    instruments.push_back(check.get());
  }
  return Error::success();
}

Error Execution::loadWeights() {
  HIDET_TRY(context.checkWeights(plan));
  HIDET_TRY(addInstruments());
  Stopwatch stopwatch;
  HIDET_TRY(executor.loadWeights(context.weights, instruments));
  report.json["weights_seconds"] = stopwatch.getSeconds();
  context.weights.summarize(report);
  return Error::success();
}

/// Of the run that the executor is ready for.
void Execution::reportRun() {
  report.json["load_seconds"] = program.getLoadSeconds();
  reportChoices(plan, executable.tuner, executor.getSteps(),
                options.checkCandidates, report);
  MemoryUse memory = executor.getMemoryUse();
  report.json["weight_bytes"] = memory.weights;
  report.json["arena_bytes"] = memory.arena;
  report.json["peak_live_bytes"] = memory.peakLive;
  report.json["weight_steps"] = program.getPhases().once.size();
}

Error Execution::runOnce() {
  HIDET_TRY_ASSIGN(inputs, makeInputs(plan, context.inputs, options, report));
  HIDET_TRY(loadWeights());
  HIDET_TRY(executor.setInputs(inputs.tensors, inputs.bindings));
  // Otherwise only the run tells what it consists of.
  if (!executor.needsHost())
    reportRun();
  report.json["start_seconds"] = context.sinceStart.getSeconds();
  // The outputs come from a run that no instrument has slowed down.
  HIDET_TRY(executor.launch());
  HIDET_TRY_ASSIGN(auto outputs, executor.getOutputs());
  HIDET_TRY_ASSIGN(auto states, executor.getStates());
  if (executor.needsHost())
    reportRun();
  if (!instruments.empty()) {
    HIDET_TRY(executor.setInputs(inputs.tensors, inputs.bindings));
    HIDET_TRY(executor.launch(instruments));
  }
  if (watch)
    HIDET_TRY(withPlace("--debug-tensors", reportFirstNaN()));
  HIDET_TRY(deliver(outputs));
  HIDET_TRY(deliverStates(states));
  if (check)
    HIDET_TRY(withPlace("--check", check->finish(inputs, outputs, states)));
  if (options.benchmark || options.timing.paced)
    HIDET_TRY(benchmark(executable, inputs.bindings, options.timing, report));
  if (options.profile || !options.traceFile.empty())
    HIDET_TRY(profile(program, executor, options.traceFile, report));
  return Error::success();
}

Error Execution::reportLastStep() {
  reportRun();
  if (!options.outputDirectory.empty()) {
    HIDET_TRY_ASSIGN(auto logits, executor.getOutputs());
    HIDET_TRY(deliver(logits));
  }
  if (options.profile || !options.traceFile.empty())
    HIDET_TRY(profile(program, executor, options.traceFile, report));
  return Error::success();
}

Error Execution::run() {
  HIDET_TRY(checkScheduleExists(plan, options.schedule));
  if (!options.generate && !options.session)
    return runOnce();
  HIDET_TRY(loadWeights());
  if (options.generate) {
    HIDET_TRY(addSampler(plan, placement.getEnvironment(context)));
    return generate(executable, options, report,
                    [&] { return reportLastStep(); });
  }
  serveSession({placement, context, &plan, &executable});
  return Error::success();
}

Error Context::checkWeights(const Plan &plan) const {
  std::vector<std::string> missing = weights.findMissing(plan);
  if (missing.empty() || options.randomWeights)
    return Error::success();
  std::string names = "'" + llvm::join(missing, "', '") + "'";
  if (weights.getFile())
    return makeError("{0}: missing weights: {1}", options.weights, names);
  return makeError("missing weights: {0}; give --weights FILE.safetensors or "
                   "--random-weights",
                   names);
}

Error driver::execute(Plan &plan, const Placement &placement,
                      Context &context) {
  Execution execution(plan, placement, context);
  HIDET_TRY(execution.run());
  for (unsigned task = 0; task < plan.tasks.size(); ++task)
    execution.getExecutable().storeChoices(task, plan);
  return Error::success();
}
