//===- Executor.cpp - Running a plan --------------------------------------===//

#include "HidetDialect/Runtime/Executor.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Run.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

Executor::Executor(Program &program, ExecutorOptions options)
    : parts(std::make_unique<ExecutorParts>(program, std::move(options))),
      plan(program.getPlan()), device(program.getDevice()),
      lastRun(std::make_unique<Run>(*parts)) {}

Executor::~Executor() = default;

Error Executor::loadWeights(ParameterSource source, Instruments instruments) {
  HIDET_TRY(device.checkTarget(plan.target));
  // Recorded calls have the old addresses. A run may still read old weights
  // that are the host's.
  current = nullptr;
  instances.clear();
  HIDET_TRY(device.synchronize());
  parts->residents.reset();
  auto loaded = std::make_unique<Residents>(parts->program);
  HIDET_TRY(loaded->load(source, instruments, parts->options.heedsChecks));
  // A graph of the caller's may refer to them.
  if (!parts->reports)
    HIDET_TRY(Reports::create(plan, device).moveInto(parts->reports));
  parts->residents = std::move(loaded);
  return Error::success();
}

void Executor::setFunction(llvm::StringRef name, OutsideFunction function) {
  parts->functions[name.str()] = std::move(function);
}

void Executor::stopSharingScratch() {
  if (std::exchange(parts->isInterruptible, true))
    return;
  current = nullptr;
  instances.clear();
  parts->sharedScratch->leave(parts.get());
}

//===----------------------------------------------------------------------===//
// Getting ready
//===----------------------------------------------------------------------===//

Expected<Instance *> Executor::addInstance(Bindings bindings,
                                           const Loans &loans) {
  std::list<Instance> added;
  Instance &instance = added.emplace_back(*parts, std::move(bindings), loans);
  HIDET_TRY(instance.prepare());
  if (parts->options.record && !parts->options.recordsLazily)
    HIDET_TRY(instance.record());
  std::erase_if(instances, std::mem_fn(&Instance::isStale));
  while (instances.size() >= std::max(parts->options.maxShapes, 1U))
    instances.pop_back();
  instances.splice(instances.begin(), added);
  return &instance;
}

Expected<Instance *> Executor::findInstance(ArrayRef<const StaticType *> inputs,
                                            const Bindings &given,
                                            const Loans &loans) {
  if (!parts->residents)
    HIDET_TRY(loadWeights([](const Buffer &parameter) -> Expected<HostTensor> {
      return makeError("parameter '{0}' has no value", parameter.name);
    }));
  // The CPU's threads may have changed since an instance was made.
  int64_t processors = device.getInfo().processors;
  auto isPlacedAlike = [&](const Instance &instance) {
    return instance.loans == loans && instance.capture == device.getCapture() &&
           instance.bindings.processors == processors && !instance.isStale();
  };
  // A steady run does not even solve for the symbols.
  auto found = llvm::find_if(instances, [&](const Instance &instance) {
    return instance.given == given.symbols && isPlacedAlike(instance) &&
           llvm::equal(plan.inputs, inputs,
                       [&](unsigned buffer, const StaticType *input) {
                         return instance.types[buffer] == *input;
                       });
  });
  if (found == instances.end()) {
    HIDET_TRY_ASSIGN(Bindings bindings, bindSymbols(plan, inputs, given));
    bindings.processors = processors;
    found = llvm::find_if(instances, [&](const Instance &instance) {
      return instance.bindings.symbols == bindings.symbols &&
             isPlacedAlike(instance);
    });
    if (found == instances.end()) {
      HIDET_TRY(addInstance(std::move(bindings), loans).takeError());
      found = instances.begin();
    }
    found->given = given.symbols;
  }
  instances.splice(instances.begin(), instances, found);
  return &*found;
}

Error Executor::forgetRun() {
  current = nullptr;
  copies.clear();
  lastRun->clear();
  if (device.isCapturing())
    return Error::success();
  parts->capturedScratch.dropUnused();
  if (!areReportsOpen)
    return Error::success();
  // What an abandoned run reports must not be blamed on the next.
  HIDET_TRY(device.synchronize());
  llvm::consumeError(parts->reports->take({}));
  areReportsOpen = false;
  return Error::success();
}

Error Executor::setInputs(ArrayRef<HostTensor> inputs, const Bindings &given) {
  HIDET_TRY(forgetRun());
  llvm::SmallVector<const StaticType *> types;
  for (const HostTensor &input : inputs)
    types.push_back(&input.getType());
  HIDET_TRY_ASSIGN(Instance * instance, findInstance(types, given, {}));
  for (auto [buffer, input] : llvm::zip_equal(plan.inputs, inputs))
    HIDET_TRY(upload(device, instance->addresses[buffer], input));
  current = instance;
  // The caller may launch the steps itself.
  areReportsOpen |= current->reportsToHost();
  return Error::success();
}

static bool overlap(const DeviceTensor &x, const DeviceTensor &y) {
  return std::max(x.address, y.address) <
         std::min(x.address + x.type.getNumBytes(),
                  y.address + y.type.getNumBytes());
}

/// `outputs` has those that are lent, by their positions.
static Error
checkPlaces(const Plan &plan, const Device &device,
            ArrayRef<DeviceTensor> inputs,
            ArrayRef<std::pair<size_t, const DeviceTensor *>> outputs) {
  for (auto [position, input] : llvm::enumerate(inputs)) {
    HIDET_TRY(withPlace("input " + llvm::Twine(position),
                        checkAligned(device, input)));
    if (position < plan.inputs.size() &&
        plan.buffers[plan.inputs[position]].isState &&
        llvm::count_if(inputs, std::bind_front(overlap, input)) > 1)
      return makeError("{0} is updated in place, but overlaps another input",
                       describeInput(plan, position));
  }
  for (auto [number, lent] : llvm::enumerate(outputs)) {
    HIDET_TRY(withPlace("output " + llvm::Twine(lent.first),
                        checkAligned(device, *lent.second)));
    auto meets = std::bind_front(overlap, std::cref(*lent.second));
    if (llvm::any_of(inputs, meets) ||
        llvm::any_of(outputs.take_front(number),
                     [&](auto earlier) { return meets(*earlier.second); }))
      return makeError("output {0} overlaps another tensor", lent.first);
  }
  return Error::success();
}

Error Executor::setTensors(ArrayRef<DeviceTensor> inputs,
                           ArrayRef<DeviceTensor> outputs,
                           const Bindings &given) {
  HIDET_TRY(forgetRun());
  if (!outputs.empty() && outputs.size() != plan.outputs.size())
    return makeError("the model has {0} outputs, but got {1}",
                     plan.outputs.size(), outputs.size());
  llvm::SmallVector<std::pair<size_t, const DeviceTensor *>> lent;
  for (auto [position, output] : llvm::enumerate(outputs))
    if (!parts->isBufferLate[plan.outputs[position]])
      lent.emplace_back(position, &output);
  Loans loans;
  loans.reserve(inputs.size() + outputs.size());
  for (auto [buffer, input] : llvm::zip(plan.inputs, inputs))
    loans.emplace_back(buffer, input.address);
  for (auto [position, output] : lent)
    if (unsigned storage = getStorage(plan, plan.outputs[position]);
        parts->program.getPhases().residents.contains(storage) ||
        llvm::is_contained(llvm::make_first_range(loans), storage))
      copies.emplace_back(output->address, storage);
    else
      loans.emplace_back(storage, output->address);

  // The check takes the inputs times the states and outputs, so it is not made
  // again for the places that an instance has.
  auto hasThesePlaces = [&](const Instance &instance) {
    return instance.loans == loans &&
           llvm::equal(plan.inputs, inputs,
                       [&](unsigned buffer, const DeviceTensor &input) {
                         return instance.types[buffer] == input.type;
                       });
  };
  if (!copies.empty() || llvm::none_of(instances, hasThesePlaces))
    HIDET_TRY(checkPlaces(plan, device, inputs, lent));

  llvm::SmallVector<const StaticType *, 64> types;
  for (const DeviceTensor &input : inputs)
    types.push_back(&input.type);
  HIDET_TRY_ASSIGN(Instance * instance, findInstance(types, given, loans));
  for (auto [position, output] : lent)
    if (const StaticType &type = *instance->types[plan.outputs[position]];
        output->type != type)
      return makeError("output {0} is {1}, but must be {2}", position,
                       output->type.str(), type.str());
  current = instance;
  // The caller may launch the steps itself.
  areReportsOpen |= current->reportsToHost();
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

Error Executor::launch(Instruments instruments) {
  if (!current)
    return makeError("the inputs have not been set");
  // Another executor has needed more scratch memory since the tensors were set.
  if (current->isStale()) {
    const Instance &old = *std::exchange(current, nullptr);
    HIDET_TRY_ASSIGN(current, addInstance(old.bindings, old.loans));
  }
  areReportsOpen |= current->reportsToHost();
  if (std::exchange(current->hasRun, true) && parts->options.record &&
      !current->isRecorded && !device.isCapturing())
    HIDET_TRY(current->record());
  HIDET_TRY(lastRun->launch(*current, instruments));
  for (auto [to, buffer] : copies)
    HIDET_TRY(device.copy(to, current->addresses[buffer],
                          current->types[buffer]->getNumBytes()));
  return Error::success();
}

bool Executor::isReplaying() const {
  return current && current->isRecorded && !device.isCapturing();
}

Error Executor::takeReports() {
  if (!parts->options.heedsChecks)
    return Error::success();
  const Bindings &bindings = lastRun->getBindings(*current);
  HIDET_TRY(parts->reports->take(bindings));
  areReportsOpen = false;
  for (const IndexCheck &check : plan.indexChecks) {
    HIDET_TRY_ASSIGN(HostTensor indices,
                     download(device, lastRun->locate(*current, check.buffer)));
    HIDET_TRY(checkOnHost(check, indices, bindings));
  }
  return Error::success();
}

Error Executor::awaitChecks() {
  if (!current)
    return makeError("the inputs have not been set");
  if (current->capture)
    return Error::success();
  if (current->lastChecked)
    HIDET_TRY(device.awaitMark());
  return takeReports();
}

Error Executor::finish() {
  if (!current)
    return makeError("the inputs have not been set");
  HIDET_TRY(device.synchronize());
  return takeReports();
}

Expected<std::vector<HostTensor>> Executor::run(ArrayRef<HostTensor> inputs,
                                                const Bindings &given) {
  HIDET_TRY(setInputs(inputs, given));
  HIDET_TRY(launch());
  return getOutputs();
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

std::vector<DeviceTensor> Executor::getDeviceOutputs() const {
  std::vector<DeviceTensor> outputs;
  outputs.reserve(plan.outputs.size());
  for (unsigned buffer : plan.outputs)
    outputs.push_back(lastRun->locate(*current, buffer));
  return outputs;
}

Expected<std::vector<HostTensor>>
Executor::downloadAll(ArrayRef<unsigned> buffers) {
  HIDET_TRY(finish());
  std::vector<HostTensor> tensors;
  for (unsigned buffer : buffers) {
    HIDET_TRY_ASSIGN(HostTensor tensor,
                     download(device, lastRun->locate(*current, buffer)));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

Expected<std::vector<HostTensor>> Executor::getOutputs() {
  return downloadAll(plan.outputs);
}

Expected<std::vector<HostTensor>> Executor::getStates() {
  return downloadAll(findStates(plan));
}

std::vector<BoundStep> Executor::getSteps() const {
  std::vector<BoundStep> steps;
  llvm::copy_if(current->steps, std::back_inserter(steps),
                [](const BoundStep &step) { return step.candidate; });
  return steps;
}

MemoryUse Executor::getMemoryUse() const { return current->memory; }

Program &Executor::getProgram() const { return parts->program; }

ArrayRef<Address> Executor::getAddresses() const {
  return ArrayRef(current->addresses).take_front(plan.buffers.size());
}

bool Executor::needsHost() const { return current->needsHost(plan.commands); }

Expected<std::vector<Work>> Executor::getWorkAt(ArrayRef<Address> addresses) {
  return current->getWorkAt(addresses);
}
