//===- Instance.cpp - Getting a plan ready for a shape --------------------===//

#include "Runtime/Instance.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Support/Errors.h"

#include "llvm/ADT/SetVector.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

//===----------------------------------------------------------------------===//
// Sizes and candidates
//===----------------------------------------------------------------------===//

Error Instance::findTypes() {
  for (auto [position, buffer] : llvm::enumerate(plan.buffers)) {
    std::optional<StaticType> &type = types.emplace_back();
    if (parts.isBufferLate[position] ||
        (buffer.kind == Buffer::Kind::Alias && !types[buffer.aliasOf]))
      continue;
    Error error = StaticType::get(buffer.type, bindings).moveInto(type);
    if (error && !parts.hasRegions)
      return error;
    llvm::consumeError(std::move(error));
  }
  // No branch spares these.
  for (unsigned buffer :
       llvm::concat<const unsigned>(plan.inputs, plan.outputs))
    for (unsigned each : {getStorage(plan, buffer), buffer})
      if (!types[each] && (!parts.isBufferLate[buffer] ||
                           plan.buffers[buffer].kind == Buffer::Kind::Input))
        HIDET_TRY(
            StaticType::get(plan.buffers[each].type, bindings).takeError());
  return Error::success();
}

Error Instance::chooseCandidates() {
  steps.resize(plan.steps.size());
  isStepLate.resize(plan.steps.size());
  llvm::SetVector<unsigned> tasks;
  std::vector<const Step *> active;
  for (const Step *step : parts.program.getPhases().everyRun) {
    auto hasType = [&](unsigned buffer) { return types[buffer].has_value(); };
    if (parts.isTaskLate[step->task] || !llvm::all_of(step->inputs, hasType) ||
        !llvm::all_of(step->outputs, hasType) ||
        (parts.hasRegions && llvm::errorToBool(checkRequirements(
                                 plan.tasks[step->task], bindings)))) {
      isStepLate[step - plan.steps.data()] = true;
    } else if (llvm::any_of(step->outputs, [&](unsigned buffer) {
                 return types[buffer]->getNumElements() > 0;
               })) {
      active.push_back(step);
      tasks.insert(step->task);
    }
  }
  HIDET_TRY_ASSIGN(Choices choices,
                   parts.choose(tasks.getArrayRef(), bindings));
  for (const Step *step : active) {
    const Task &task = plan.tasks[step->task];
    steps[step - plan.steps.data()] = {
        step, &task, &task.candidates[choices.at(step->task)]};
  }
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// In the order of `addresses`. Time is counted in commands, as they are
/// written. What is not in the arena takes no bytes.
Expected<std::vector<Lifetime>> Instance::findLifetimes() {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  for (unsigned buffer : plan.inputs)
    lifetimes[buffer] = {types[buffer]->getNumBytes(), 0, UINT_MAX};
  std::vector<std::pair<unsigned, unsigned>> dispatches;
  unsigned now = 0;
  forEachCommand(plan.commands, [&](const Command &command) {
    ++now;
    if (const auto *allocate = command.as<command::Allocate>();
        allocate && types[allocate->buffer])
      lifetimes[allocate->buffer] = {types[allocate->buffer]->getNumBytes(),
                                     now, UINT_MAX};
    if (const auto *free = command.as<command::Free>())
      lifetimes[free->buffer].last = now;
    if (const auto *dispatch = command.as<command::Dispatch>();
        dispatch && steps[dispatch->step].candidate)
      dispatches.emplace_back(dispatch->step, now);
  });
  for (auto [buffer, address] : loans)
    lifetimes[buffer] = {};

  firstScratch.resize(steps.size());
  for (auto [step, time] : dispatches) {
    firstScratch[step] = lifetimes.size();
    size_t numReports = parts.countReports(plan.steps[step]);
    lifetimes.resize(lifetimes.size() + numReports);
    for (const TensorType &type :
         llvm::drop_begin(steps[step].candidate->scratch, numReports)) {
      HIDET_TRY_ASSIGN(StaticType scratch, StaticType::get(type, bindings));
      lifetimes.push_back({scratch.getNumBytes(), time, time});
    }
  }
  return lifetimes;
}

Expected<Address> Instance::findArena(uint64_t bytes) {
  if (!bytes)
    return 0;
  if (capture)
    return parts.capturedScratch.reserve(*capture, bytes);
  auto isElsewhere = [&](unsigned buffer) {
    unsigned storage = getStorage(plan, buffer);
    return !types[storage] ||
           parts.program.getPhases().residents.contains(storage) ||
           llvm::is_contained(llvm::make_first_range(loans), storage);
  };
  bool isShared = !parts.isInterruptible && plan.indexChecks.empty() &&
                  llvm::all_of(plan.inputs, isElsewhere) &&
                  llvm::all_of(plan.outputs, isElsewhere);
  Scratch &scratch = isShared ? *parts.sharedScratch : parts.ownScratch;
  HIDET_TRY_ASSIGN(arena, scratch.reserve(&parts, bytes));
  return arena->lock()->getAddress();
}

Error Instance::placeTransients() {
  HIDET_TRY_ASSIGN(std::vector<Lifetime> lifetimes, findLifetimes());
  ArenaLayout layout = layOutArena(lifetimes);
  memory = {.arena = layout.bytes, .peakLive = layout.peakLive};
  if (parts.device.getInfo().checksBounds) {
    for (const Lifetime &lifetime : lifetimes) {
      HIDET_TRY_ASSIGN(allocations.emplace_back(),
                       Allocation::create(parts.device, lifetime.bytes));
      addresses.push_back(allocations.back().getAddress());
    }
    return Error::success();
  }
  HIDET_TRY_ASSIGN(Address base, findArena(layout.bytes));
  for (uint64_t offset : layout.offsets)
    addresses.push_back(base + offset);
  return Error::success();
}

Error Instance::placeResidents() {
  // Equal weights have one address.
  std::set<Address> counted;
  for (unsigned buffer : parts.program.getPhases().residents) {
    const DeviceTensor &weight = parts.residents->get(buffer);
    HIDET_TRY_ASSIGN(StaticType type,
                     StaticType::get(plan.buffers[buffer].type, bindings));
    HIDET_TRY(checkParameter(plan.buffers[buffer], weight.type, type));
    addresses[buffer] = weight.address;
    if (counted.insert(weight.address).second)
      memory.weights += weight.type.getNumBytes();
  }
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Work
//===----------------------------------------------------------------------===//

/// Those that are late are left blank.
Expected<std::vector<BoundStep>> Instance::bindSteps(ArrayRef<Address> places) {
  auto getTensors = [&](ArrayRef<unsigned> buffers) {
    std::vector<DeviceTensor> tensors;
    for (unsigned buffer : buffers)
      tensors.push_back({*types[buffer], places[getStorage(plan, buffer)]});
    return tensors;
  };
  std::vector<BoundStep> bound(steps.size());
  for (auto [position, each] : llvm::enumerate(steps)) {
    if (!each.candidate || isStepLate[position])
      continue;
    bound[position] = {each.step, each.task, each.candidate,
                       getTensors(each.step->inputs),
                       getTensors(each.step->outputs)};
    llvm::SmallVector<Address> scratch(ArrayRef(addresses).slice(
        firstScratch[position], each.candidate->scratch.size()));
    if (parts.options.heedsChecks)
      parts.reports->place(*each.step, scratch, capture.has_value());
    HIDET_TRY(parts.program.bind(bound[position], bindings, scratch));
  }

  bool isAfterBarrier = false;
  forEachCommand(plan.commands, [&](const Command &command) {
    isAfterBarrier |= command.as<command::Barrier>() != nullptr;
    if (const auto *dispatch = command.as<command::Dispatch>();
        dispatch && !bound[dispatch->step].calls.empty() &&
        std::exchange(isAfterBarrier, false))
      bound[dispatch->step].calls.front().startsEarly = false;
  });
  return bound;
}

bool Instance::isLate(const Command &command) const {
  if (const auto *allocate = command.as<command::Allocate>())
    return !types[allocate->buffer];
  if (const auto *free = command.as<command::Free>())
    return !types[free->buffer];
  if (const auto *dispatch = command.as<command::Dispatch>())
    return isStepLate[dispatch->step];
  if (const auto *requirement = command.as<Requirement>())
    return llvm::errorToBool(check(*requirement, bindings));
  BufferUses uses(plan, command);
  return llvm::any_of(llvm::concat<unsigned>(uses.reads, uses.writes),
                      [&](unsigned buffer) { return !types[buffer]; });
}

bool Instance::needsHost(ArrayRef<Command> commands) const {
  bool found = false;
  forEachCommand(commands, [&](const Command &command) {
    found = found || command.as<command::Define>() ||
            command.as<command::Assign>() || command.as<command::Call>() ||
            isLate(command);
  });
  return found;
}

std::vector<Work> Instance::collectWork(ArrayRef<Command> commands,
                                        ArrayRef<BoundStep> bound,
                                        ArrayRef<Address> places) const {
  auto locate = [&](unsigned buffer) {
    return places[getStorage(plan, buffer)];
  };
  std::vector<Work> work;
  for (const Command &command : commands) {
    if (const auto *dispatch = command.as<command::Dispatch>())
      llvm::append_range(work, bound[dispatch->step].calls);
    if (const auto *copy = command.as<command::Copy>())
      if (uint64_t bytes = types[copy->to]->getNumBytes())
        work.emplace_back(
            CopyCall{locate(copy->to), locate(copy->from), bytes});
    if (const auto *branch = command.as<command::If>())
      work.emplace_back(Conditional{
          .condition = locate(branch->condition),
          .repeats = false,
          .taken = collectWork(branch->taken, bound, places),
          .otherwise = collectWork(branch->otherwise, bound, places)});
    if (const auto *loop = command.as<command::While>())
      work.emplace_back(Conditional{
          .condition = locate(loop->condition),
          .repeats = true,
          .taken = collectWork(loop->body, bound, places),
          .alarms = parts.options.heedsChecks
                        ? parts.reports->getAddresses(capture.has_value())
                        : std::vector<Address>()});
  }
  return work;
}

/// One ends after `lastChecked`, so that the host can wait for no more.
void Instance::findStretches(ArrayRef<Command> commands) {
  while (!commands.empty()) {
    size_t length = 0;
    while (length < commands.size() && !needsHost(commands[length]))
      if (&commands[length++] == lastChecked)
        break;
    if (length == 0)
      for (const Commands *region : getRegions(commands.front()))
        findStretches(*region);
    else
      stretches[commands.data()] = {
          length, collectWork(commands.take_front(length), steps, addresses)};
    commands = commands.drop_front(std::max<size_t>(length, 1));
  }
}

Expected<std::vector<Work>> Instance::getWorkAt(ArrayRef<Address> places) {
  if (needsHost(plan.commands))
    return makeError("a run of this model needs the host, for a size that "
                     "depends on data or for a call to the outside");
  HIDET_TRY_ASSIGN(std::vector<BoundStep> bound, bindSteps(places));
  return collectWork(plan.commands, bound, places);
}

Error Instance::prepare() {
  HIDET_TRY(checkRequirements(plan, bindings));
  HIDET_TRY(findTypes());
  HIDET_TRY(chooseCandidates());
  HIDET_TRY(placeTransients());
  HIDET_TRY(placeResidents());
  for (auto [buffer, address] : loans)
    addresses[buffer] = address;
  HIDET_TRY_ASSIGN(steps, bindSteps(addresses));
  for (const Command &outer : plan.commands)
    forEachCommand(outer, [&](const Command &command) {
      if (const auto *dispatch = command.as<command::Dispatch>();
          dispatch && parts.countReports(plan.steps[dispatch->step]) &&
          (steps[dispatch->step].candidate || isStepLate[dispatch->step]))
        lastChecked = &outer;
    });
  // Whoever waits for a loop gains little by not waiting for the rest, and the
  // run is then one launch.
  if (lastChecked && lastChecked->as<command::While>())
    lastChecked = &plan.commands.back();
  findStretches(plan.commands);
  return Error::success();
}

Error Instance::record() {
  for (Stretch &stretch : llvm::make_second_range(stretches))
    HIDET_TRY(parts.device.record(stretch.work).moveInto(stretch.recording));
  isRecorded = true;
  return Error::success();
}
