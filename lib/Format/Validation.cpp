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

/// Notes that `buffers`, which are of this kind, now have their values.
static Error define(const Plan &plan, ArrayRef<unsigned> buffers,
                    Buffer::Kind kind, std::set<unsigned> &undefined) {
  for (unsigned buffer : buffers)
    if (!undefined.erase(buffer) || plan.buffers[buffer].kind != kind)
      return makeError("buffer {0} cannot be written here", buffer);
  return Error::success();
}

static Error validateStep(const Plan &plan, const Step &step,
                          std::set<unsigned> &undefined) {
  HIDET_TRY(checkPositions("task", step.task, plan.tasks.size()));
  HIDET_TRY(checkTypes(plan, step.inputs, plan.tasks[step.task].inputs));
  HIDET_TRY(checkTypes(plan, step.outputs, plan.tasks[step.task].outputs));
  for (unsigned buffer : step.inputs)
    if (undefined.contains(getStorage(plan, buffer)))
      return makeError("buffer {0} is read before it is written", buffer);
  return define(plan, step.outputs, Buffer::Kind::Computed, undefined);
}

static Error validateAlias(const Plan &plan, unsigned position) {
  const Buffer &alias = plan.buffers[position];
  HIDET_TRY(checkPositions("earlier buffer", alias.aliasOf, position));
  const TensorType &shown = plan.buffers[alias.aliasOf].type;
  if (alias.type.dtype != shown.dtype ||
      product(alias.type.shape) != product(shown.shape))
    return makeError("{0} cannot show {1}", toString(alias.type),
                     toString(shown));
  return Error::success();
}

Error runtime::validatePlan(const Plan &plan) {
  std::set<unsigned> undefined;
  for (auto [position, buffer] : llvm::enumerate(plan.buffers)) {
    if (buffer.kind == Buffer::Kind::Alias)
      HIDET_TRY(withPlace("buffer " + llvm::Twine(position),
                          validateAlias(plan, position)));
    if (buffer.kind == Buffer::Kind::Input ||
        buffer.kind == Buffer::Kind::Computed)
      undefined.insert(position);
  }
  HIDET_TRY(withPlace(
      "inputs", define(plan, plan.inputs, Buffer::Kind::Input, undefined)));
  for (auto [position, task] : llvm::enumerate(plan.tasks))
    HIDET_TRY(
        withPlace("task " + llvm::Twine(position), validateTask(plan, task)));
  for (auto [position, step] : llvm::enumerate(plan.steps))
    HIDET_TRY(withPlace("step " + llvm::Twine(position),
                        validateStep(plan, step, undefined)));
  if (!undefined.empty())
    return makeError("buffer {0} is never written", *undefined.begin());

  for (const IndexCheck &check : plan.indexChecks) {
    HIDET_TRY(checkPositions("buffer", check.buffer, plan.buffers.size()));
    if (check.dims.empty() &&
        product(plan.buffers[check.buffer].type.shape) != 0)
      return makeError("the indices in buffer {0} have no dims", check.buffer);
  }
  for (const Plan &helper : plan.helpers)
    HIDET_TRY(withPlace("helper '" + helper.name + "'", validatePlan(helper)));
  if (!plan.outputNames.empty() &&
      plan.outputNames.size() != plan.outputs.size())
    return makeError("there are {0} outputs, but names for {1}",
                     plan.outputs.size(), plan.outputNames.size());
  return withPlace("outputs",
                   checkPositions("buffer", plan.outputs, plan.buffers.size()));
}
