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

/// By output.
static std::vector<Lineage> traceLineages(const Plan &plan,
                                          const Bindings &bindings) {
  std::vector<Lineage> lineages(plan.buffers.size());
  for (const Step &step : plan.steps) {
    Lineage own = Lineage::of(step.origin, bindings), all{own.error};
    for (unsigned input : step.inputs)
      all.include(lineages[getStorage(plan, input)]);
    all.depth += own.depth;
    for (unsigned output : step.outputs)
      lineages[output] = all;
  }
  std::vector<Lineage> outputs;
  outputs.reserve(plan.outputs.size());
  for (unsigned buffer : plan.outputs)
    outputs.push_back(lineages[getStorage(plan, buffer)]);
  return outputs;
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

/// Compares the outputs of `plan` with those of `reference`. A graph rounds as
/// it is written, and as it is compiled.
static Expected<std::vector<Verdict>>
judgeOutputs(const Plan &plan, ArrayRef<HostTensor> outputs,
             const Plan &reference, ArrayRef<HostTensor> expected,
             const Bindings &bindings) {
  std::vector<Lineage> written = traceLineages(reference, bindings);
  std::vector<Lineage> compiled = traceLineages(plan, bindings);
  std::vector<Verdict> verdicts;
  for (auto [position, actual, wanted] : llvm::enumerate(outputs, expected)) {
    if (actual.getType() != wanted.getType())
      return makeError("output {0} is {1}, but on ref it is {2}", position,
                       actual.getType().str(), wanted.getType().str());
    written[position].include(compiled[position]);
    verdicts.push_back(
        {"output " + std::to_string(position), compare(actual, wanted),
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
    bindings.symbols = current.symbols;
    return Error::success();
  }
  Error afterStep(const BoundStep &step) override;
  Error finish(const Inputs &inputs, ArrayRef<HostTensor> outputs) override;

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

Error Checker::afterStep(const BoundStep &step) {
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
    std::string what = describeStep(checked.getPlan(), step);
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
// Outputs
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
  return executor.run(inputs, {bindings.symbols});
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
  Tensors given = inputs.tensors;
  llvm::append_range(given, llvm::drop_begin(shown, outputs.size()));
  HIDET_TRY_ASSIGN(Plan following, compileForRef(decisions.following));
  HIDET_TRY_ASSIGN(Tensors expected, run(following, *device, given));

  HIDET_TRY_ASSIGN(auto operands,
                   judgeOutputs(showing, shown, following, expected, bindings));
  HIDET_TRY_ASSIGN(auto followed,
                   judgeOutputs(checked.getPlan(), outputs, reference,
                                ArrayRef(expected).take_front(outputs.size()),
                                bindings));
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
  HIDET_TRY_ASSIGN(outputVerdicts, judgeOutputs(checked.getPlan(), outputs,
                                                reference, expected, bindings));
  if (haveAllPassed(stepVerdicts) && haveAllPassed(outputVerdicts))
    return Error::success();
  if (Error error = followDecisions(inputs, outputs, reference))
    context.report.note("close decisions do not explain the failure: {0}",
                        toString(std::move(error)));
  return Error::success();
}

Error Checker::finish(const Inputs &inputs, ArrayRef<HostTensor> outputs) {
  Error error = judge(inputs, outputs);
  printSteps();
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
