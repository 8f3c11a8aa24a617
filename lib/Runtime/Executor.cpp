//===- Executor.cpp - Running a plan --------------------------------------===//

#include "HidetDialect/Runtime/Executor.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Arena.h"
#include "Runtime/Residents.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

#include "llvm/ADT/SetVector.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

/// The plan at one value of each symbol.
struct Executor::Instance {
  Bindings bindings;
  Loans loans;
  /// The capture of the caller's that it is for, if any.
  std::optional<uint64_t> capture;
  /// The symbols that the caller gave when it was last used.
  decltype(Bindings::symbols) given;
  /// By buffer.
  std::vector<StaticType> types;
  /// By buffer, and after those the scratch tensors of the steps, in order.
  std::vector<Address> addresses;
  /// The steps that are not skipped.
  std::vector<const Step *> active;
  Choices choices;
  MemoryUse memory;
  /// Stands in for the arena on a device that checks bounds.
  std::vector<Allocation> allocations;
  std::vector<BoundStep> steps;
  /// How many of them lead up to the last check that is heeded.
  size_t numChecked = 0;
  /// Of those steps, if there are any, and of the rest.
  std::unique_ptr<Recording> checkedRecording, recording;
  bool hasRun = false;

  const Candidate &getCandidate(const Plan &plan, const Step &step) const {
    return plan.tasks[step.task].candidates[choices.at(step.task)];
  }
};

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
  HIDET_TRY(loaded->load(source, instruments));
  // A graph of the caller's may refer to them.
  if (!reports)
    HIDET_TRY(Reports::create(plan, device).moveInto(reports));
  residents = std::move(loaded);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Getting ready for a shape
//===----------------------------------------------------------------------===//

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

Error Executor::chooseCandidates(Instance &instance) {
  llvm::SetVector<unsigned> tasks;
  for (const Step *step : program.getPhases().everyRun) {
    if (llvm::all_of(step->outputs, [&](unsigned buffer) {
          return instance.types[buffer].getNumElements() == 0;
        }))
      continue;
    instance.active.push_back(step);
    tasks.insert(step->task);
  }
  if (options.choose) {
    HIDET_TRY_ASSIGN(instance.choices,
                     options.choose(tasks.getArrayRef(), instance.bindings));
  } else {
    for (unsigned task : tasks) {
      HIDET_TRY_ASSIGN(instance.choices[task],
                       chooseByDefault(plan.tasks[task], device.getInfo(),
                                       instance.bindings));
    }
  }
  std::vector<const Candidate *> chosen;
  for (auto [task, candidate] : instance.choices)
    chosen.push_back(&plan.tasks[task].candidates[candidate]);
  program.preload(chosen);
  return Error::success();
}

Error Executor::placeResidents(Instance &instance) {
  // Equal weights have one address.
  std::set<Address> counted;
  for (unsigned buffer : program.getPhases().residents) {
    const DeviceTensor &weight = residents->get(buffer);
    HIDET_TRY(checkParameter(plan.buffers[buffer], weight.type,
                             instance.types[buffer]));
    instance.addresses[buffer] = weight.address;
    if (counted.insert(weight.address).second)
      instance.memory.weights += weight.type.getNumBytes();
  }
  return Error::success();
}

/// When each buffer is in use, counted in `steps`. Those that are not in the
/// arena take no bytes.
static std::vector<Lifetime> findLifetimes(const Plan &plan,
                                           ArrayRef<const Step *> steps,
                                           ArrayRef<StaticType> types) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  for (auto [position, step] : llvm::enumerate(steps)) {
    auto now = unsigned(position);
    for (unsigned buffer : step->outputs)
      lifetimes[buffer] = {types[buffer].getNumBytes(), now, now};
    for (unsigned buffer : step->inputs)
      lifetimes[getStorage(plan, buffer)].last = now;
  }
  for (unsigned buffer : plan.inputs)
    lifetimes[buffer] = {types[buffer].getNumBytes(), 0, UINT_MAX};
  for (unsigned buffer : plan.outputs)
    lifetimes[getStorage(plan, buffer)].last = UINT_MAX;
  for (const IndexCheck &check : plan.indexChecks)
    lifetimes[getStorage(plan, check.buffer)].last = UINT_MAX;
  return lifetimes;
}

/// Grows by at least an eighth, so that shapes that creep upwards, as those of
/// a decoder do, seldom allocate.
Error Executor::growArena(uint64_t bytes) {
  uint64_t roomy = arena.getSize() + arena.getSize() / 8;
  // The old arena goes first, so that the two need not fit side by side.
  instances.clear();
  arena = {};
  if (roomy > bytes &&
      !llvm::errorToBool(Allocation::create(device, roomy).moveInto(arena)))
    return Error::success();
  return Allocation::create(device, bytes).moveInto(arena);
}

Expected<Address> Executor::findCapturedArena(uint64_t capture,
                                              uint64_t bytes) {
  auto found = llvm::find_if(capturedArenas, [&](const CapturedArena &each) {
    return (each.capture == capture || each.life.expired()) &&
           each.memory.getSize() >= bytes;
  });
  if (found == capturedArenas.end()) {
    HIDET_TRY_ASSIGN(Allocation memory, Allocation::create(device, bytes));
    found = capturedArenas.insert(found, {std::move(memory)});
  }
  if (found->life.expired()) {
    auto life = std::make_shared<char>();
    HIDET_TRY(device.keepWithCapture(life));
    found->capture = capture;
    found->life = life;
  }
  return found->memory.getAddress();
}

Error Executor::placeTransients(Instance &instance) {
  std::vector<Lifetime> lifetimes =
      findLifetimes(plan, instance.active, instance.types);
  for (auto [buffer, address] : instance.loans)
    lifetimes[buffer] = {};
  for (auto [now, step] : llvm::enumerate(instance.active)) {
    for (const TensorType &type : instance.getCandidate(plan, *step).scratch) {
      HIDET_TRY_ASSIGN(StaticType scratch,
                       StaticType::get(type, instance.bindings));
      lifetimes.push_back(
          {scratch.getNumBytes(), unsigned(now), unsigned(now)});
    }
  }

  ArenaLayout layout = layOutArena(lifetimes);
  instance.memory = {.arena = layout.bytes, .peakLive = layout.peakLive};
  if (device.getInfo().checksBounds) {
    for (const Lifetime &lifetime : lifetimes) {
      HIDET_TRY_ASSIGN(Allocation memory,
                       Allocation::create(device, lifetime.bytes));
      instance.addresses.push_back(memory.getAddress());
      instance.allocations.push_back(std::move(memory));
    }
    return Error::success();
  }

  if (!instance.capture && layout.bytes > arena.getSize())
    HIDET_TRY(growArena(layout.bytes));
  Address base = arena.getAddress();
  if (instance.capture && layout.bytes)
    HIDET_TRY(
        findCapturedArena(*instance.capture, layout.bytes).moveInto(base));
  for (uint64_t offset : layout.offsets)
    instance.addresses.push_back(base + offset);
  return Error::success();
}

Expected<std::vector<BoundStep>>
Executor::bindSteps(const Instance &instance, ArrayRef<Address> addresses) {
  ArrayRef<Address> scratch =
      ArrayRef(instance.addresses).drop_front(plan.buffers.size());
  auto getTensors = [&](ArrayRef<unsigned> buffers) {
    std::vector<DeviceTensor> tensors;
    for (unsigned buffer : buffers)
      tensors.push_back(
          {instance.types[buffer], addresses[getStorage(plan, buffer)]});
    return tensors;
  };
  std::vector<BoundStep> steps;
  for (const Step *step : instance.active) {
    const Candidate &candidate = instance.getCandidate(plan, *step);
    steps.push_back({step, &plan.tasks[step->task], &candidate,
                     getTensors(step->inputs), getTensors(step->outputs)});
    llvm::SmallVector<Address> own(
        scratch.take_front(candidate.scratch.size()));
    if (options.heedsChecks)
      reports->place(*step, own, instance.capture.has_value());
    HIDET_TRY(program.bind(steps.back(), instance.bindings, own));
    scratch = scratch.drop_front(candidate.scratch.size());
  }
  // Kernels of such a plan may read its inputs before they wait.
  if (auto first = llvm::find_if(
          steps, [](const BoundStep &step) { return !step.calls.empty(); });
      first != steps.end() && plan.steps.size() > 1)
    first->calls.front().startsEarly = false;
  return steps;
}

Expected<Executor::Instance> Executor::instantiate(Bindings bindings,
                                                   Loans loans) {
  for (const Task &task : plan.tasks)
    HIDET_TRY(checkRequirements(task, bindings));
  Instance instance{std::move(bindings), std::move(loans), device.getCapture()};
  for (const Buffer &buffer : plan.buffers) {
    HIDET_TRY_ASSIGN(StaticType type,
                     StaticType::get(buffer.type, instance.bindings));
    instance.types.push_back(std::move(type));
  }
  HIDET_TRY(chooseCandidates(instance));
  HIDET_TRY(placeTransients(instance));
  HIDET_TRY(placeResidents(instance));
  for (auto [buffer, address] : instance.loans)
    instance.addresses[buffer] = address;
  HIDET_TRY_ASSIGN(instance.steps, bindSteps(instance, instance.addresses));
  for (auto [position, step] : llvm::enumerate(instance.steps))
    if (options.heedsChecks && !step.task->checks.empty())
      instance.numChecked = position + 1;
  if (options.record && !options.recordsLazily)
    HIDET_TRY(record(instance));
  return instance;
}

Error Executor::record(Instance &instance) {
  ArrayRef<BoundStep> steps = instance.steps;
  if (instance.numChecked)
    HIDET_TRY(device.record(joinCalls(steps.take_front(instance.numChecked)))
                  .moveInto(instance.checkedRecording));
  return device.record(joinCalls(steps.drop_front(instance.numChecked)))
      .moveInto(instance.recording);
}

Expected<Executor::Instance *>
Executor::findInstance(ArrayRef<const StaticType *> inputs,
                       const Bindings &given, const Loans &loans) {
  if (!residents)
    HIDET_TRY(loadWeights([](const Buffer &parameter) -> Expected<HostTensor> {
      return makeError("parameter '{0}' has no value", parameter.name);
    }));
  // The CPU's threads may have changed since an instance was made.
  int64_t processors = device.getInfo().processors;
  auto isPlacedAlike = [&](const Instance &instance) {
    return instance.loans == loans && instance.capture == device.getCapture() &&
           instance.bindings.processors == processors;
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
      HIDET_TRY_ASSIGN(Instance instance,
                       instantiate(std::move(bindings), loans));
      while (instances.size() >= std::max(options.maxShapes, 1U))
        instances.pop_back();
      found = instances.insert(instances.begin(), std::move(instance));
    }
    found->given = given.symbols;
  }
  instances.splice(instances.begin(), instances, found);
  return &*found;
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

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
  areReportsOpen |= current->numChecked && !current->capture;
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
  areReportsOpen |= current->numChecked && !current->capture;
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
  areReportsOpen |= current->numChecked && !current->capture;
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
