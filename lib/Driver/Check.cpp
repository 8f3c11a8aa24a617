//===- Check.cpp - Results against the reference --------------------------===//
//
// A right run fails a plain comparison if one of its decisions, such as a
// rounding to an integer, falls the other way than on `ref`. So after a failure
// `ref` runs again, and follows the device's decisions (`Decisions.h`). If all
// their operands are within tolerance, that is as good a result as its first,
// and the outputs are held to it, with the same tolerance as before.
//
//===----------------------------------------------------------------------===//

#include "Driver/Check.h"

#include "Compiler/Decisions.h"
#include "Engine/Compiler/Compilation.h"
#include "Engine/Instruments/Labels.h"
#include "HidetDialect/Runtime/HostDevice.h"
#include "Runtime/Comparison.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"
#include "Tuner/Workbench.h"

#include <random>

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
namespace json = llvm::json;

//===----------------------------------------------------------------------===//
// Tolerances
//===----------------------------------------------------------------------===//

namespace {
/// What limits the accuracy of a buffer, over all that it is computed from.
/// Errors add up as a random walk: over the terms of a sum, and over the ops.
struct Lineage {
  /// The largest relative error of one op.
  double error = 0;
  /// The longest chain of ops that round.
  double depth = 0;

  static Lineage of(const Origin &origin, const Bindings &bindings) {
    auto getUnit = [](unsigned bits) {
      return bits ? std::exp2(-double(bits)) : 0;
    };
    double epsilon = getUnit(origin.fractionBits);
    auto terms = double(origin.longestSum.evaluate(bindings).value_or(0));
    // Each op has the allowance of a sum of 4096 terms, carried in f32 at
    // least, which covers the approximations of math functions.
    return {std::max({epsilon, 64 * std::min(epsilon, getEpsilon(DType::F32)),
                      std::sqrt(terms) * getUnit(origin.sumFractionBits)}),
            double(origin.roundings)};
  }

  void include(const Lineage &other) {
    error = std::max(error, other.error);
    depth = std::max(depth, other.depth);
  }

  double getTolerance(DType dtype) const {
    return isFloat(dtype) ? error * std::sqrt(depth) : 0;
  }
};
} // namespace

/// What a run leaves: its states, and then its outputs.
static std::vector<unsigned> findResults(const Plan &plan) {
  std::vector<unsigned> buffers = findStates(plan);
  llvm::append_range(buffers, plan.outputs);
  return buffers;
}

/// By result. No step has run more than `turns` times.
static std::vector<Lineage>
traceLineages(const Plan &plan, const Bindings &bindings, unsigned turns) {
  std::vector<Lineage> lineages(plan.buffers.size());
  auto pass = [&](const Command &command, unsigned repeats) {
    const auto *dispatch = command.as<command::Dispatch>();
    Lineage own = dispatch
                      ? Lineage::of(plan.steps[dispatch->step].origin, bindings)
                      : Lineage();
    Lineage all{own.error};
    BufferUses uses(plan, command);
    for (unsigned buffer : uses.reads)
      all.include(lineages[getStorage(plan, buffer)]);
    all.depth += own.depth * repeats;
    for (unsigned buffer : uses.writes)
      lineages[getStorage(plan, buffer)].include(all);
  };
  for (unsigned step : plan.loadSteps)
    pass({command::Dispatch{step}}, 1);
  forEachCommand(plan.commands, [&](const Command &command) {
    pass(command, 1);
    if (const auto *loop = command.as<command::While>(); loop && turns > 1)
      forEachCommand(loop->body,
                     [&](const Command &inner) { pass(inner, turns - 1); });
  });
  std::vector<Lineage> results;
  for (unsigned buffer : findResults(plan))
    results.push_back(lineages[getStorage(plan, buffer)]);
  return results;
}

//===----------------------------------------------------------------------===//
// Verdicts
//===----------------------------------------------------------------------===//

namespace {
struct Verdict {
  bool hasPassed() const { return isExcused || comparison.isWithin(tolerance); }
  /// Gives the same as JSON.
  json::Object print(Report &report);

  std::string what;
  Comparison comparison;
  double tolerance;
  /// Null for an output.
  const Step *step = nullptr;
  json::Object fields;
  /// Whether it differs only as decisions may.
  bool isExcused = false;
};
} // namespace

json::Object Verdict::print(Report &report) {
  bool passed = hasPassed();
  std::string summary =
      llvm::formatv("{0} (tolerance {1:e1})", comparison.str(), tolerance);
  if (isExcused)
    summary += step ? ", by close decisions that fall the other way"
                    : ", where ref follows the close decisions of the run";
  report.printLine("check of {0}: {1}: {2}", what, passed ? "passed" : "FAILED",
                   summary);
  if (!passed)
    report.failures.push_back(
        llvm::formatv("{0} differs from ref: {1}", what, summary));
  fields["passed"] = passed;
  fields["close_decisions"] = isExcused;
  fields["relative_error"] = Report::toJson(comparison.relativeError);
  fields["element_error"] = Report::toJson(comparison.elementError);
  fields["mismatches"] = comparison.mismatches;
  fields["tolerance"] = Report::toJson(tolerance);
  return std::move(fields);
}

static bool haveAllPassed(ArrayRef<Verdict> verdicts) {
  return llvm::all_of(verdicts, std::mem_fn(&Verdict::hasPassed));
}

/// Compares the results of `plan` with those of `reference`. A graph rounds as
/// it is written, and as it is compiled.
static Expected<std::vector<Verdict>>
judgeOutputs(const Plan &plan, ArrayRef<HostTensor> outputs,
             const Plan &reference, ArrayRef<HostTensor> expected,
             const Bindings &bindings, unsigned turns) {
  std::vector<Lineage> written = traceLineages(reference, bindings, turns);
  std::vector<Lineage> compiled = traceLineages(plan, bindings, turns);
  std::vector<unsigned> states = findStates(plan);
  std::vector<Verdict> verdicts;
  for (auto [position, actual, wanted] : llvm::enumerate(outputs, expected)) {
    std::string what =
        position < states.size()
            ? "the new " + describeBuffer(plan, states[position])
            : "output " + std::to_string(position - states.size());
    if (actual.getType() != wanted.getType())
      return makeError("{0} is {1}, but on ref it is {2}", what,
                       actual.getType().str(), wanted.getType().str());
    written[position].include(compiled[position]);
    verdicts.push_back(
        {what, compare(actual, wanted),
         written[position].getTolerance(wanted.getType().getDType())});
  }
  return verdicts;
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Moves each float up or down by `amount` of itself.
static Expected<HostTensor> perturb(const HostTensor &tensor, double amount,
                                    uint64_t seed) {
  if (!isFloat(tensor.getType().getDType()))
    return tensor;
  return HostTensor::generate(
      tensor.getType(),
      [&](uint64_t first, llvm::MutableArrayRef<double> values) {
        tensor.read(first, values);
        std::mt19937_64 random(first + seed);
        for (double &value : values)
          value *= random() % 2 ? 1 + amount : 1 - amount;
      });
}

namespace {
using Tensors = std::vector<HostTensor>;

class Checker final : public Check {
public:
  /// `steps` has the steps of `checked` with the code of `ref`, or none.
  Checker(Program &checked, Plan steps, const Placement &placement,
          Context &context)
      : checked(checked), plan(std::move(steps)), placement(placement),
        context(context) {}

  Error beforeRun(const Bindings &current) override {
    given = current.symbols;
    return afterDefinition(current);
  }
  Error afterDefinition(const Bindings &current) override {
    bindings.symbols = current.symbols;
    return Error::success();
  }
  Error beforeStep(const BoundStep &step) override;
  Error afterStep(const BoundStep &step) override;
  Error finish(const Inputs &inputs, ArrayRef<HostTensor> outputs,
               ArrayRef<HostTensor> states) override;

private:
  Expected<Tensors> compute(const BoundStep &step, const Tensors &inputs);
  Expected<double> measureSensitivity(const BoundStep &step, Tensors inputs,
                                      size_t output,
                                      const HostTensor &expected);
  void printSteps();

  Expected<Plan> compileForRef(Model &model);
  Expected<Plan> compileAlike(Model &model);
  Expected<Tensors> run(const Plan &other, Device &on,
                        ArrayRef<HostTensor> inputs);
  Error judge(const Inputs &inputs, ArrayRef<HostTensor> outputs);
  Error followDecisions(const Inputs &inputs, ArrayRef<HostTensor> outputs,
                        const Plan &reference);

  Program &checked;
  Plan plan;
  const Placement &placement;
  Context &context;
  std::unique_ptr<Device> device = createHostDevice("ref");
  Program program{plan, *device};
  Bindings bindings{.processors = device->getInfo().processors};
  /// The symbols that had their values before the run.
  decltype(Bindings::symbols) given;
  /// How often each step has run, and the most of those.
  std::map<const Step *, unsigned> runs;
  unsigned turns = 1;
  /// What the outputs that the current step updates held before it, by their
  /// positions among its tensors.
  std::map<unsigned, HostTensor> initial;
  /// The schedules that have run the ops at each location.
  std::set<std::pair<std::string, std::string>> schedules;
  /// Those not yet printed. From the first that fails, they wait for the end.
  std::vector<Verdict> stepVerdicts, outputVerdicts;
};
} // namespace

Expected<Tensors> Checker::compute(const BoundStep &step,
                                   const Tensors &inputs) {
  const Task &task =
      plan.tasks[plan.steps[getPosition(checked.getPlan(), step)].task];
  HIDET_TRY_ASSIGN(Workbench bench, Workbench::create(program, task, bindings,
                                                      Workbench::Data::Dyadic));
  for (auto [input, address] : llvm::zip_first(inputs, bench.getAddresses()))
    HIDET_TRY(upload(*device, address, input));
  for (const auto &[position, value] : initial)
    HIDET_TRY(upload(*device, bench.getAddresses()[position], value));
  HIDET_TRY_ASSIGN(auto outcome, bench.run(task.candidates.back(), 0));
  return std::move(outcome.outputs);
}

/// How far an output moves if the inputs are off by the error of one op. Terms
/// of a sum that cancel magnify that error, in any implementation.
Expected<double> Checker::measureSensitivity(const BoundStep &step,
                                             Tensors inputs, size_t output,
                                             const HostTensor &expected) {
  double amount = Lineage::of(step.step->origin, bindings).error;
  for (auto [position, input] : llvm::enumerate(inputs)) {
    HIDET_TRY_ASSIGN(input, perturb(input, amount, position));
  }
  HIDET_TRY_ASSIGN(Tensors moved, compute(step, inputs));
  Comparison change = compare(moved[output], expected);
  double sensitivity = std::max(change.relativeError, change.elementError / 2);
  return std::isfinite(sensitivity) ? sensitivity : 0;
}

Error Checker::beforeStep(const BoundStep &step) {
  initial.clear();
  for (unsigned position : step.task->updated) {
    if (position < step.inputs.size() || plan.steps.empty())
      continue;
    HIDET_TRY_ASSIGN(HostTensor value,
                     download(checked.getDevice(),
                              step.outputs[position - step.inputs.size()]));
    initial.emplace(position, std::move(value));
  }
  return Error::success();
}

Error Checker::afterStep(const BoundStep &step) {
  unsigned turn = ++runs[step.step];
  turns = std::max(turns, turn);
  const Origin &origin = step.step->origin;
  for (const SourceOp &op : origin.ops)
    schedules.emplace(op.location, step.candidate->schedule);
  if (plan.steps.empty())
    return Error::success();

  Tensors inputs;
  for (const DeviceTensor &input : step.inputs) {
    HIDET_TRY_ASSIGN(HostTensor value, download(checked.getDevice(), input));
    inputs.push_back(std::move(value));
  }
  HIDET_TRY_ASSIGN(Tensors expected, compute(step, inputs));

  for (auto [output, tensor, wanted] :
       llvm::enumerate(step.outputs, expected)) {
    HIDET_TRY_ASSIGN(HostTensor actual, download(checked.getDevice(), tensor));
    Comparison comparison = compare(actual, wanted);
    double tolerance =
        Lineage::of(origin, bindings).getTolerance(tensor.type.getDType());
    if (!comparison.isWithin(tolerance) && !comparison.mismatches &&
        origin.sumFractionBits) {
      HIDET_TRY_ASSIGN(double sensitivity,
                       measureSensitivity(step, inputs, output, wanted));
      tolerance = std::max(tolerance, sensitivity);
    }
    // Each turn of a loop is checked, but only the first says that it passed.
    if (turn > 1 &&
        (comparison.isWithin(tolerance) || !haveAllPassed(stepVerdicts)))
      continue;
    std::string what = describeStep(checked.getPlan(), step);
    if (turn > 1)
      what += ", turn " + std::to_string(turn);
    if (step.outputs.size() > 1)
      what += ", result " + std::to_string(output);
    stepVerdicts.push_back(
        {what, comparison, tolerance, step.step,
         json::Object{{"step", getPosition(checked.getPlan(), step)},
                      {"result", output},
                      {"ops", toJson(origin.ops)}}});
  }
  if (haveAllPassed(stepVerdicts))
    printSteps();
  return Error::success();
}

void Checker::printSteps() {
  for (Verdict &verdict : std::exchange(stepVerdicts, {}))
    context.report.append("check_steps", verdict.print(context.report));
}

//===----------------------------------------------------------------------===//
// Outputs, among which the states count here
//===----------------------------------------------------------------------===//

Expected<Plan> Checker::compileForRef(Model &model) {
  return model.compile({.target = "cpu", .reference = true},
                       {.cache = &context.cache});
}

/// Compiles a variant of the model with the schedules that have run, so that it
/// sums in the same order and makes the same decisions.
Expected<Plan> Checker::compileAlike(Model &model) {
  CompileOptions options = placement.compile;
  options.space = checked.getPlan().space;
  HIDET_TRY_ASSIGN(Plan alike,
                   model.compile(options, placement.getEnvironment(context)));
  const DeviceInfo &info = checked.getDevice().getInfo();
  Bindings sizes{.symbols = bindings.symbols, .processors = info.processors};
  for (const Step &step : alike.steps) {
    Task &task = alike.tasks[step.task];
    for (auto [position, candidate] : llvm::enumerate(task.candidates))
      for (const SourceOp &op : step.origin.ops)
        if (schedules.contains({op.location, candidate.schedule}))
          task.choices.emplace(describeSetting(task, info, sizes), position);
  }
  return alike;
}

Expected<Tensors> Checker::run(const Plan &other, Device &on,
                               ArrayRef<HostTensor> inputs) {
  Program loaded(other, on);
  Executor executor(loaded,
                    {.record = false,
                     .heedsChecks = context.options.executable.checkIndices});
  HIDET_TRY(context.checkWeights(other));
  HIDET_TRY(executor.loadWeights(context.weights));
  HIDET_TRY_ASSIGN(Tensors outputs, executor.run(inputs, {given}));
  HIDET_TRY_ASSIGN(Tensors results, executor.getStates());
  llvm::append_range(results, outputs);
  return results;
}

/// The places of the ops that read `inputs`.
static std::set<std::string> findReaders(const Plan &plan,
                                         ArrayRef<unsigned> inputs) {
  std::set<std::string> locations;
  for (const Step &step : plan.steps)
    if (llvm::any_of(step.inputs, [&](unsigned buffer) {
          return llvm::is_contained(inputs, buffer);
        }))
      for (const SourceOp &op : step.origin.ops)
        locations.insert(op.location);
  return locations;
}

/// Excuses what has failed, if close decisions are the whole cause.
Error Checker::followDecisions(const Inputs &inputs,
                               ArrayRef<HostTensor> outputs,
                               const Plan &reference) {
  HIDET_TRY_ASSIGN(Decisions decisions, Decisions::of(*context.model));
  if (!decisions.numOperands)
    return Error::success();
  HIDET_TRY_ASSIGN(Plan showing, compileAlike(decisions.showing));
  HIDET_TRY_ASSIGN(Tensors shown,
                   run(showing, checked.getDevice(), inputs.tensors));
  Tensors guided = inputs.tensors;
  llvm::append_range(guided, llvm::drop_begin(shown, outputs.size()));
  HIDET_TRY_ASSIGN(Plan following, compileForRef(decisions.following));
  HIDET_TRY_ASSIGN(Tensors expected, run(following, *device, guided));

  HIDET_TRY_ASSIGN(auto operands, judgeOutputs(showing, shown, following,
                                               expected, bindings, turns));
  HIDET_TRY_ASSIGN(auto followed,
                   judgeOutputs(checked.getPlan(), outputs, reference,
                                ArrayRef(expected).take_front(outputs.size()),
                                bindings, turns));
  for (Verdict &operand : llvm::drop_begin(operands, outputs.size())) {
    operand.what = "the operand of a decision";
    followed.push_back(std::move(operand));
  }
  for (const Verdict &verdict : llvm::reverse(followed))
    if (!verdict.hasPassed())
      return makeError("{0} differs even if ref follows them: {1}",
                       verdict.what, verdict.comparison.str());

  for (auto [verdict, second] : llvm::zip_first(outputVerdicts, followed)) {
    if (verdict.hasPassed())
      continue;
    verdict = std::move(second);
    verdict.isExcused = true;
  }
  std::set<std::string> deciding = findReaders(
      following, ArrayRef(following.inputs).take_back(decisions.numOperands));
  for (Verdict &verdict : stepVerdicts)
    verdict.isExcused =
        !verdict.hasPassed() &&
        llvm::any_of(verdict.step->origin.ops, [&](const SourceOp &op) {
          return deciding.contains(op.location);
        });
  return Error::success();
}

Error Checker::judge(const Inputs &inputs, ArrayRef<HostTensor> outputs) {
  HIDET_TRY_ASSIGN(Plan reference, compileForRef(*context.model));
  HIDET_TRY_ASSIGN(Tensors expected, run(reference, *device, inputs.tensors));
  HIDET_TRY_ASSIGN(outputVerdicts,
                   judgeOutputs(checked.getPlan(), outputs, reference, expected,
                                bindings, turns));
  if (haveAllPassed(stepVerdicts) && haveAllPassed(outputVerdicts))
    return Error::success();
  if (Error error = followDecisions(inputs, outputs, reference))
    context.report.note("close decisions do not explain the failure: {0}",
                        toString(std::move(error)));
  return Error::success();
}

Error Checker::finish(const Inputs &inputs, ArrayRef<HostTensor> outputs,
                      ArrayRef<HostTensor> states) {
  Tensors results = states;
  llvm::append_range(results, outputs);
  Error error = judge(inputs, results);
  printSteps();
  // The outputs are reported first.
  if (!outputVerdicts.empty())
    std::ranges::rotate(outputVerdicts,
                        outputVerdicts.begin() + std::ssize(states));
  for (Verdict &verdict : outputVerdicts)
    context.report.append("check", verdict.print(context.report));
  return error;
}

Expected<std::unique_ptr<Check>>
Check::create(Program &program, const Placement &placement, Context &context) {
  Plan steps;
  if (!placement.compile.reference) {
    HIDET_TRY_ASSIGN(steps, context.model->compileStepsForRef(
                                placement.compile, {.cache = &context.cache}));
    if (!haveSameSteps(program.getPlan(), steps)) {
      context.report.note("only the outputs are checked; to check each kernel, "
                          "give the flags with which the file was lowered");
      steps = {};
    }
  }
  return std::make_unique<Checker>(program, std::move(steps), placement,
                                   context);
}
