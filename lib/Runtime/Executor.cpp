//===- Executor.cpp - Running a plan --------------------------------------===//

#include "HidetDialect/Runtime/Executor.h"

#include "Runtime/Instance.h"
#include "Runtime/Residents.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

std::vector<KernelCall> runtime::joinCalls(ArrayRef<BoundStep> steps) {
  std::vector<KernelCall> calls;
  for (const BoundStep &step : steps)
    llvm::append_range(calls, step.calls);
  return calls;
}

Executor::Executor(Program &program, ExecutorOptions options)
    : program(program), plan(program.getPlan()), device(program.getDevice()),
      options(std::move(options)) {}

Executor::~Executor() = default;

Error Executor::loadWeights(ParameterSource source, Instruments instruments) {
  HIDET_TRY(device.checkTarget(plan.target));
  // Recorded calls have the old addresses. A run may still read old weights
  // that are the host's.
  current = nullptr;
  instances.clear();
  HIDET_TRY(device.synchronize());
  residents.reset();
  auto loaded = std::make_unique<Residents>(program);
  HIDET_TRY(loaded->load(source, instruments, options.heedsChecks));
  // A graph of the caller's may refer to them.
  if (!reports)
    HIDET_TRY(Reports::create(plan, device).moveInto(reports));
  residents = std::move(loaded);
  return Error::success();
}

Error Executor::forgetRun() {
  current = nullptr;
  copies.clear();
  if (device.isCapturing())
    return Error::success();
  std::erase_if(capturedArenas,
                [](const CapturedArena &each) { return each.life.expired(); });
  if (!areReportsOpen)
    return Error::success();
  // What an abandoned run reports must not be blamed on the next.
  HIDET_TRY(device.synchronize());
  llvm::consumeError(reports->take({}));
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

static Error checkPlaces(const Device &device, ArrayRef<DeviceTensor> inputs,
                         ArrayRef<DeviceTensor> outputs) {
  for (auto [position, input] : llvm::enumerate(inputs))
    HIDET_TRY(withPlace("input " + llvm::Twine(position),
                        checkAligned(device, input)));
  for (auto [position, output] : llvm::enumerate(outputs)) {
    HIDET_TRY(withPlace("output " + llvm::Twine(position),
                        checkAligned(device, output)));
    auto meets = std::bind_front(overlap, output);
    if (llvm::any_of(inputs, meets) ||
        llvm::any_of(outputs.take_front(position), meets))
      return makeError("output {0} overlaps another tensor", position);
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
  HIDET_TRY(checkPlaces(device, inputs, outputs));
  Loans loans;
  loans.reserve(inputs.size() + outputs.size());
  for (auto [buffer, input] : llvm::zip(plan.inputs, inputs))
    loans.emplace_back(buffer, input.address);
  for (auto [buffer, output] : llvm::zip(plan.outputs, outputs))
    if (unsigned storage = getStorage(plan, buffer);
        program.getPhases().residents.contains(storage) ||
        llvm::is_contained(llvm::make_first_range(loans), storage))
      copies.emplace_back(output.address, storage);
    else
      loans.emplace_back(storage, output.address);

  llvm::SmallVector<const StaticType *> types;
  for (const DeviceTensor &input : inputs)
    types.push_back(&input.type);
  HIDET_TRY_ASSIGN(Instance * instance, findInstance(types, given, loans));
  for (auto [position, output] : llvm::enumerate(outputs))
    if (const StaticType &type = instance->types[plan.outputs[position]];
        output.type != type)
      return makeError("output {0} is {1}, but must be {2}", position,
                       output.type.str(), type.str());
  current = instance;
  // The caller may launch the steps itself.
  areReportsOpen |= current->reportsToHost();
  return Error::success();
}

Error Executor::launchSteps(Instruments instruments) {
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->beforeRun(current->bindings));
  for (auto [position, step] : llvm::enumerate(current->steps)) {
    HIDET_TRY(launchStep(device, step, instruments));
    if (position + 1 == current->numChecked && !current->capture)
      HIDET_TRY(device.mark());
  }
  if (current->numChecked && current->capture)
    HIDET_TRY(reports->assertInCapture());
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->afterRun());
  return Error::success();
}

Error Executor::launch(Instruments instruments) {
  if (!current)
    return makeError("the inputs have not been set");
  areReportsOpen |= current->reportsToHost();
  if (std::exchange(current->hasRun, true) && options.record &&
      !current->recording && !device.isCapturing())
    HIDET_TRY(record(*current));
  if (!isReplaying() || !instruments.empty()) {
    HIDET_TRY(launchSteps(instruments));
  } else {
    if (current->numChecked) {
      HIDET_TRY(current->checkedRecording->replay());
      HIDET_TRY(device.mark());
    }
    HIDET_TRY(current->recording->replay());
  }
  for (auto [to, buffer] : copies)
    HIDET_TRY(device.copy(to, current->addresses[buffer],
                          current->types[buffer].getNumBytes()));
  return Error::success();
}

bool Executor::isReplaying() const {
  return current && current->recording && !device.isCapturing();
}

DeviceTensor Executor::locate(unsigned buffer) const {
  return {current->types[buffer], current->addresses[getStorage(plan, buffer)]};
}

Error Executor::takeReports() {
  if (!options.heedsChecks)
    return Error::success();
  areReportsOpen = false;
  HIDET_TRY(reports->take(current->bindings));
  for (const IndexCheck &check : plan.indexChecks) {
    HIDET_TRY_ASSIGN(HostTensor indices,
                     download(device, locate(check.buffer)));
    HIDET_TRY(checkOnHost(check, indices, current->bindings));
  }
  return Error::success();
}

Error Executor::awaitChecks() {
  if (!current)
    return makeError("the inputs have not been set");
  if (current->capture)
    return Error::success();
  if (current->numChecked)
    HIDET_TRY(device.awaitMark());
  return takeReports();
}

Error Executor::finish() {
  if (!current)
    return makeError("the inputs have not been set");
  HIDET_TRY(device.synchronize());
  return takeReports();
}

std::vector<DeviceTensor> Executor::getDeviceOutputs() const {
  std::vector<DeviceTensor> outputs;
  outputs.reserve(plan.outputs.size());
  for (unsigned buffer : plan.outputs)
    outputs.push_back(locate(buffer));
  return outputs;
}

Expected<std::vector<HostTensor>> Executor::getOutputs() {
  HIDET_TRY(finish());
  std::vector<HostTensor> outputs;
  for (unsigned buffer : plan.outputs) {
    HIDET_TRY_ASSIGN(HostTensor output, download(device, locate(buffer)));
    outputs.push_back(std::move(output));
  }
  return outputs;
}

Expected<std::vector<HostTensor>> Executor::run(ArrayRef<HostTensor> inputs,
                                                const Bindings &given) {
  HIDET_TRY(setInputs(inputs, given));
  HIDET_TRY(launch());
  return getOutputs();
}

ArrayRef<BoundStep> Executor::getSteps() const { return current->steps; }

MemoryUse Executor::getMemoryUse() const { return current->memory; }

ArrayRef<Address> Executor::getAddresses() const {
  return ArrayRef(current->addresses).take_front(plan.buffers.size());
}

Expected<std::vector<KernelCall>>
Executor::getCallsAt(ArrayRef<Address> addresses) {
  HIDET_TRY_ASSIGN(auto steps, bindSteps(*current, addresses));
  return joinCalls(steps);
}
