//===- Instance.cpp - Getting a plan ready for a shape --------------------===//

#include "Runtime/Instance.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Arena.h"
#include "Runtime/Residents.h"
#include "Support/Errors.h"

#include "llvm/ADT/SetVector.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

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
    // Reports that are heeded lie elsewhere.
    size_t heeded =
        options.heedsChecks ? plan.tasks[step->task].checks.size() : 0;
    lifetimes.resize(lifetimes.size() + heeded);
    for (const TensorType &type :
         llvm::drop_begin(instance.getCandidate(plan, *step).scratch, heeded)) {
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
