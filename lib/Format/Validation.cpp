//===- Validation.cpp - What the runtime assumes of a plan ----------------===//

#include "Format/PlanFormat.h"
#include "HidetDialect/Format/Phases.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::StringRef;

static Error checkPositions(StringRef what, ArrayRef<unsigned> positions,
                            size_t count) {
  for (unsigned position : positions)
    if (position >= count)
      return makeError("there is no {0} {1}, only {2}", what, position, count);
  return Error::success();
}

static Error validateLaunch(const Plan &plan, const Launch &launch,
                            size_t tensors) {
  HIDET_TRY(checkPositions("image", launch.image, plan.images.size()));
  for (const Argument &argument : launch.arguments) {
    if (const auto *address = std::get_if<TensorArgument>(&argument))
      HIDET_TRY(checkPositions("tensor", address->tensor, tensors));
    if (const auto *map = std::get_if<TensorMapArgument>(&argument))
      HIDET_TRY(checkPositions("tensor", map->tensor, tensors));
  }
  return Error::success();
}

static Error validateTask(const Plan &plan, const Task &task) {
  size_t count = task.candidates.size();
  if (count == 0)
    return makeError("it has no candidate");
  HIDET_TRY(checkPositions("candidate", task.trusted.value_or(0), count));
  for (const auto &[setting, candidate] : task.choices)
    HIDET_TRY(checkPositions("candidate", candidate, count));
  HIDET_TRY(checkPositions("tensor", task.updated,
                           task.inputs.size() + task.outputs.size()));
  for (const InputExample &example : task.examples)
    HIDET_TRY(checkPositions("input", example.input, task.inputs.size()));
  for (const DataCheck &check : task.checks)
    if (check.dims.empty() != (check.kind == DataCheck::Kind::Divisor))
      return makeError("a check has {0} dims", check.dims.size());
  for (const Candidate &candidate : task.candidates) {
    if (candidate.scratch.size() < task.checks.size())
      return makeError("a candidate lacks the report of a check");
    for (const Launch &launch : candidate.launches)
      HIDET_TRY(validateLaunch(plan, launch,
                               task.inputs.size() + task.outputs.size() +
                                   candidate.scratch.size()));
  }
  return Error::success();
}

static Error checkTypes(const Plan &plan, ArrayRef<unsigned> buffers,
                        ArrayRef<TensorType> types) {
  HIDET_TRY(checkPositions("buffer", buffers, plan.buffers.size()));
  if (buffers.size() != types.size())
    return makeError("it has {0} tensors where its task has {1}",
                     buffers.size(), types.size());
  for (auto [buffer, wanted] : llvm::zip_equal(buffers, types)) {
    const TensorType &actual = plan.buffers[buffer].type;
    if (actual.dtype != wanted.dtype || actual.shape != wanted.shape)
      return makeError("buffer {0} is {1}, but must be {2}", buffer,
                       toString(actual), toString(wanted));
  }
  return Error::success();
}

static Error validateStep(const Plan &plan, const Step &step) {
  HIDET_TRY(checkPositions("task", step.task, plan.tasks.size()));
  HIDET_TRY(checkTypes(plan, step.inputs, plan.tasks[step.task].inputs));
  return checkTypes(plan, step.outputs, plan.tasks[step.task].outputs);
}

static bool haveOneSize(const TensorType &x, const TensorType &y) {
  return x.dtype == y.dtype && product(x.shape) == product(y.shape);
}

static Error validateAlias(const Plan &plan, unsigned position) {
  const Buffer &alias = plan.buffers[position];
  HIDET_TRY(checkPositions("earlier buffer", alias.aliasOf, position));
  const TensorType &shown = plan.buffers[alias.aliasOf].type;
  if (!haveOneSize(alias.type, shown))
    return makeError("{0} cannot show {1}", toString(alias.type),
                     toString(shown));
  return Error::success();
}

Error runtime::validateTables(const Plan &plan) {
  for (auto [position, buffer] : llvm::enumerate(plan.buffers))
    if (buffer.kind == Buffer::Kind::Alias)
      HIDET_TRY(withPlace("buffer " + llvm::Twine(position),
                          validateAlias(plan, position)));
  HIDET_TRY(withPlace(
      "inputs", checkPositions("buffer", plan.inputs, plan.buffers.size())));
  for (auto [position, task] : llvm::enumerate(plan.tasks))
    HIDET_TRY(
        withPlace("task " + llvm::Twine(position), validateTask(plan, task)));
  for (auto [position, step] : llvm::enumerate(plan.steps))
    HIDET_TRY(
        withPlace("step " + llvm::Twine(position), validateStep(plan, step)));
  for (const IndexCheck &check : plan.indexChecks) {
    HIDET_TRY(checkPositions("buffer", check.buffer, plan.buffers.size()));
    if (check.dims.empty() &&
        product(plan.buffers[check.buffer].type.shape) != 0)
      return makeError("the indices in buffer {0} have no dims", check.buffer);
  }
  if (!plan.outputNames.empty() &&
      plan.outputNames.size() != plan.outputs.size())
    return makeError("there are {0} outputs, but names for {1}",
                     plan.outputs.size(), plan.outputNames.size());
  return withPlace("outputs",
                   checkPositions("buffer", plan.outputs, plan.buffers.size()));
}

//===----------------------------------------------------------------------===//
// Commands
//===----------------------------------------------------------------------===//

namespace {
/// Follows the commands in the order of their text.
class CommandChecker {
public:
  explicit CommandChecker(const Plan &plan)
      : plan(plan), stages(plan.buffers.size()), hasRun(plan.steps.size()) {}
  Error check();

private:
  enum class Stage : uint8_t { Unborn, Allocated, Written, ReadOnly, Freed };

  Error begin(unsigned buffer, Buffer::Kind kind, Stage stage);
  Error checkReads(ArrayRef<unsigned> buffers) const;
  Error noteWrites(ArrayRef<unsigned> buffers);
  Error noteStep(unsigned step);
  Error checkLoad(unsigned step);
  Error checkHolds(unsigned buffer, DType dtype, size_t count) const;
  Error checkOperands(const Command &command) const;
  Error check(const Command &command, std::set<unsigned> &own);
  Error check(const Commands &commands);

  const Plan &plan;
  SymbolSet dataSymbols = findDataSymbols(plan);
  std::vector<Stage> stages;
  std::vector<bool> hasRun;
};
} // namespace

Error CommandChecker::begin(unsigned buffer, Buffer::Kind kind, Stage stage) {
  HIDET_TRY(checkPositions("buffer", buffer, plan.buffers.size()));
  if (plan.buffers[buffer].kind != kind ||
      std::exchange(stages[buffer], stage) != Stage::Unborn)
    return makeError("buffer {0} cannot be written here", buffer);
  return Error::success();
}

Error CommandChecker::checkReads(ArrayRef<unsigned> buffers) const {
  for (unsigned buffer : buffers) {
    Stage stage = stages[getStorage(plan, buffer)];
    if (stage != Stage::Written && stage != Stage::ReadOnly)
      return makeError("buffer {0} is read {1}", buffer,
                       stage == Stage::Freed ? "after it is freed"
                                             : "before it is written");
  }
  return Error::success();
}

Error CommandChecker::noteWrites(ArrayRef<unsigned> buffers) {
  for (unsigned buffer : buffers) {
    Stage before =
        std::exchange(stages[getStorage(plan, buffer)], Stage::Written);
    if (before != Stage::Allocated && before != Stage::Written)
      return makeError("buffer {0} cannot be written here", buffer);
  }
  return Error::success();
}

Error CommandChecker::noteStep(unsigned step) {
  HIDET_TRY(checkPositions("step", step, plan.steps.size()));
  if (hasRun[step])
    return makeError("step {0} is dispatched twice", step);
  hasRun[step] = true;
  return Error::success();
}

Error CommandChecker::checkLoad(unsigned step) {
  HIDET_TRY(noteStep(step));
  HIDET_TRY(checkReads(plan.steps[step].inputs));
  for (unsigned buffer : plan.steps[step].outputs)
    HIDET_TRY(begin(buffer, Buffer::Kind::Computed, Stage::ReadOnly));
  return Error::success();
}

Error CommandChecker::checkHolds(unsigned buffer, DType dtype,
                                 size_t count) const {
  const TensorType &type = plan.buffers[buffer].type;
  if (haveOneSize(type, {dtype, {int64_t(count)}}))
    return Error::success();
  return makeError("buffer {0} is {1}, but must hold {2} of {3}", buffer,
                   toString(type), count, getName(dtype));
}

Error CommandChecker::checkOperands(const Command &command) const {
  BufferUses uses(plan, command);
  HIDET_TRY(checkPositions("buffer", uses.reads, plan.buffers.size()));
  HIDET_TRY(checkPositions("buffer", uses.writes, plan.buffers.size()));
  if (!getRegions(command).empty())
    return checkHolds(uses.reads.front(), DType::Bool, 1);
  if (const auto *define = command.as<command::Define>())
    return checkHolds(define->sizes, DType::I64, define->symbols.size());
  if (const auto *copy = command.as<command::Copy>();
      copy &&
      !haveOneSize(plan.buffers[copy->from].type, plan.buffers[copy->to].type))
    return makeError("buffer {0} does not fit in buffer {1}", copy->from,
                     copy->to);
  const auto *assign = command.as<command::Assign>();
  auto isVariable = [&](unsigned buffer) {
    return plan.buffers[buffer].kind == Buffer::Kind::Computed &&
           mentionsAny(plan.buffers[buffer].type.shape, dataSymbols);
  };
  if (assign && (assign->symbols.size() != assign->values.size() ||
                 assign->from.size() != assign->to.size() ||
                 !llvm::all_of(assign->to, isVariable)))
    return makeError("the two sides of an assignment do not fit");
  return Error::success();
}

/// `own` has the buffers that the command's block has allocated and not freed.
Error CommandChecker::check(const Command &command, std::set<unsigned> &own) {
  if (const auto *allocate = command.as<command::Allocate>()) {
    own.insert(allocate->buffer);
    return begin(allocate->buffer, Buffer::Kind::Computed, Stage::Allocated);
  }
  if (const auto *free = command.as<command::Free>()) {
    if (!own.erase(free->buffer))
      return makeError("buffer {0} cannot be freed here", free->buffer);
    stages[free->buffer] = Stage::Freed;
    return Error::success();
  }
  if (const auto *dispatch = command.as<command::Dispatch>())
    HIDET_TRY(noteStep(dispatch->step));
  HIDET_TRY(checkOperands(command));
  BufferUses uses(plan, command);
  HIDET_TRY(checkReads(uses.reads));
  HIDET_TRY(noteWrites(uses.writes));
  for (const Commands *region : getRegions(command))
    HIDET_TRY(check(*region));
  return Error::success();
}

Error CommandChecker::check(const Commands &commands) {
  std::set<unsigned> own;
  for (auto [position, command] : llvm::enumerate(commands))
    HIDET_TRY(
        withPlace("command " + llvm::Twine(position), check(command, own)));
  if (&commands != &plan.commands)
    for (unsigned buffer : own)
      stages[buffer] = Stage::Freed;
  return Error::success();
}

Error CommandChecker::check() {
  for (auto [stage, buffer] : llvm::zip_equal(stages, plan.buffers))
    if (buffer.kind == Buffer::Kind::Parameter ||
        buffer.kind == Buffer::Kind::Constant)
      stage = Stage::ReadOnly;
  for (unsigned step : plan.loadSteps)
    HIDET_TRY(withPlace("at load", checkLoad(step)));
  for (unsigned buffer : plan.inputs)
    HIDET_TRY(withPlace("inputs",
                        begin(buffer, Buffer::Kind::Input,
                              plan.buffers[buffer].isState ? Stage::Written
                                                           : Stage::ReadOnly)));
  HIDET_TRY(check(plan.commands));
  for (auto [position, buffer] : llvm::enumerate(plan.buffers))
    if (buffer.kind != Buffer::Kind::Alias && stages[position] == Stage::Unborn)
      return makeError("buffer {0} is never written", position);
  for (const IndexCheck &check : plan.indexChecks)
    HIDET_TRY(checkReads(check.buffer));
  return withPlace("outputs", checkReads(plan.outputs));
}

Error runtime::validatePlan(const Plan &plan) {
  HIDET_TRY(validateTables(plan));
  HIDET_TRY(CommandChecker(plan).check());
  for (const Plan &helper : plan.helpers)
    HIDET_TRY(withPlace("helper '" + helper.name + "'", validatePlan(helper)));
  return Error::success();
}
