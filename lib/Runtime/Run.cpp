//===- Run.cpp - One pass through the commands of a plan ------------------===//

#include "Runtime/Run.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

//===----------------------------------------------------------------------===//
// Late buffers
//===----------------------------------------------------------------------===//

void Run::clear() {
  bindings.reset();
  for (auto &[buffer, block] : std::exchange(blocks, {}))
    parts.blocks.giveBack(std::move(block));
}

static Expected<DeviceTensor>
findIn(const Plan &plan, const Instance &instance, const Bindings &bindings,
       const std::map<unsigned, Allocation> &blocks, unsigned buffer) {
  unsigned storage = getStorage(plan, buffer);
  if (instance.types[buffer])
    return DeviceTensor{*instance.types[buffer], instance.addresses[storage]};
  HIDET_TRY_ASSIGN(StaticType type,
                   StaticType::get(plan.buffers[buffer].type, bindings));
  if (instance.types[storage])
    return DeviceTensor{type, instance.addresses[storage]};
  auto block = blocks.find(storage);
  if (block == blocks.end() || block->second.getSize() < type.getNumBytes())
    return makeError("buffer {0} has no memory for {1}", buffer, type.str());
  return DeviceTensor{type, block->second.getAddress()};
}

Expected<DeviceTensor> Run::find(unsigned buffer) const {
  return findIn(plan, *instance, getBindings(), blocks, buffer);
}

DeviceTensor Run::locate(const Instance &ready, unsigned buffer) const {
  if (std::optional<DeviceTensor> found = llvm::expectedToOptional(
          findIn(plan, ready, getBindings(ready), blocks, buffer)))
    return *found;
  const TensorType &type = plan.buffers[buffer].type;
  return {cantFail(StaticType::get(type.dtype, int64_t(0)))};
}

Expected<std::vector<DeviceTensor>>
Run::findAll(ArrayRef<unsigned> buffers) const {
  std::vector<DeviceTensor> tensors;
  for (unsigned buffer : buffers) {
    HIDET_TRY_ASSIGN(DeviceTensor tensor, find(buffer));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

Error Run::execute(const command::Allocate &allocate) {
  if (instance->types[allocate.buffer] || allocate.isVariable)
    return Error::success();
  HIDET_TRY_ASSIGN(
      StaticType type,
      StaticType::get(plan.buffers[allocate.buffer].type, getBindings()));
  return parts.blocks.take(type.getNumBytes())
      .moveInto(blocks[allocate.buffer]);
}

Error Run::execute(const command::Free &free) {
  if (auto node = blocks.extract(free.buffer))
    parts.blocks.giveBack(std::move(node.mapped()));
  return Error::success();
}

Error Run::execute(const command::Copy &copy) {
  HIDET_TRY_ASSIGN(DeviceTensor from, find(copy.from));
  HIDET_TRY_ASSIGN(DeviceTensor to, find(copy.to));
  return parts.device.copy(to.address, from.address, to.type.getNumBytes());
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

Expected<const Candidate *> Run::choose(unsigned task) {
  constexpr size_t kMaxChoices = 1 << 14;
  auto [symbols, isNew] = symbolsOfTasks.try_emplace(task);
  if (isNew)
    symbols->second = collectSymbols(plan.tasks[task]);
  std::vector<int64_t> key{task, getBindings().processors};
  for (const auto &[name, value] : getBindings().symbols)
    if (symbols->second.contains(name))
      key.push_back(value);
  if (auto found = choices.find(key); found != choices.end())
    return found->second;
  if (choices.size() >= kMaxChoices)
    choices.clear();
  HIDET_TRY_ASSIGN(Choices made, parts.choose(task, getBindings()));
  return choices[key] = &plan.tasks[task].candidates[made.at(task)];
}

Error Run::launchLate(unsigned position) {
  const Step &step = plan.steps[position];
  BoundStep bound{&step, &plan.tasks[step.task]};
  HIDET_TRY(checkRequirements(*bound.task, getBindings()));
  HIDET_TRY_ASSIGN(bound.inputs, findAll(step.inputs));
  HIDET_TRY_ASSIGN(bound.outputs, findAll(step.outputs));
  if (areAllEmpty(bound.outputs))
    return Error::success();
  HIDET_TRY_ASSIGN(bound.candidate, choose(step.task));

  llvm::SmallVector<Address> scratch(parts.countReports(step));
  std::vector<Allocation> memory;
  for (const TensorType &symbolic :
       llvm::drop_begin(bound.candidate->scratch, scratch.size())) {
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(symbolic, getBindings()));
    HIDET_TRY_ASSIGN(memory.emplace_back(),
                     parts.blocks.take(type.getNumBytes()));
    scratch.push_back(memory.back().getAddress());
  }
  if (parts.options.heedsChecks)
    parts.reports->place(step, scratch, instance->capture.has_value());
  HIDET_TRY(parts.program.bind(bound, getBindings(), scratch));
  // It may stand after a barrier, and the host is the slower side here anyway.
  if (!bound.calls.empty())
    bound.calls.front().startsEarly = false;
  instance->steps[position] = std::move(bound);
  HIDET_TRY(launchStep(parts.device, instance->steps[position], instruments));
  for (Allocation &block : memory)
    parts.blocks.giveBack(std::move(block));
  return Error::success();
}

Error Run::execute(const command::Dispatch &dispatch) {
  if (instance->isStepLate[dispatch.step])
    return launchLate(dispatch.step);
  const BoundStep &step = instance->steps[dispatch.step];
  return step.candidate ? launchStep(parts.device, step, instruments)
                        : Error::success();
}

Error Run::execute(const command::Call &call) {
  auto function = parts.functions.find(call.name);
  if (function == parts.functions.end())
    return makeError(
        "the model calls '{0}', but no such function has been given",
        call.name);
  HIDET_TRY_ASSIGN(auto inputs, findAll(call.inputs));
  HIDET_TRY_ASSIGN(auto outputs, findAll(call.outputs));
  return withPlace(
      "'" + call.name + "'",
      function->second(inputs, outputs, parts.device.getStreamHandle()));
}

//===----------------------------------------------------------------------===//
// Decisions
//===----------------------------------------------------------------------===//

/// What follows a failed check is garbage, on which nothing must be decided.
Error Run::read(unsigned buffer, void *to, uint64_t bytes) {
  HIDET_TRY_ASSIGN(DeviceTensor tensor, find(buffer));
  HIDET_TRY(parts.device.readBack(to, tensor.address, bytes));
  return parts.options.heedsChecks ? parts.reports->take(getBindings())
                                   : Error::success();
}

Expected<bool> Run::test(unsigned condition) {
  uint8_t holds = 0;
  HIDET_TRY(read(condition, &holds, 1));
  return holds != 0;
}

Error Run::execute(const command::If &branch) {
  HIDET_TRY_ASSIGN(bool holds, test(branch.condition));
  return execute(holds ? branch.taken : branch.otherwise);
}

Error Run::execute(const command::While &loop) {
  while (true) {
    HIDET_TRY_ASSIGN(bool holds, test(loop.condition));
    if (!holds)
      return Error::success();
    HIDET_TRY(execute(loop.body));
  }
}

Error Run::execute(const Requirement &requirement) {
  return check(requirement, getBindings());
}

void Run::setSymbol(const std::string &name, int64_t value) {
  if (!bindings)
    bindings = instance->bindings;
  bindings->symbols[name] = value;
}

Error Run::execute(const command::Define &define) {
  std::vector<int64_t> sizes(define.symbols.size());
  HIDET_TRY(read(define.sizes, sizes.data(), sizes.size() * sizeof(int64_t)));
  for (auto [name, size] : llvm::zip_equal(define.symbols, sizes)) {
    if (size < 0)
      return makeError("{0} has the size {1} for `{2}`, which must not be "
                       "negative",
                       define.user, size, name);
    setSymbol(name, size);
  }
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->afterDefinition(getBindings()));
  return Error::success();
}

Error Run::execute(const command::Assign &assign) {
  HIDET_TRY_ASSIGN(auto sources, findAll(assign.from));
  std::vector<Allocation> fresh;
  for (const auto &[type, address] : sources) {
    HIDET_TRY_ASSIGN(fresh.emplace_back(),
                     parts.blocks.take(type.getNumBytes()));
    HIDET_TRY(parts.device.copy(fresh.back().getAddress(), address,
                                type.getNumBytes()));
  }
  for (auto [buffer, block] : llvm::zip_equal(assign.to, fresh))
    parts.blocks.giveBack(std::exchange(blocks[buffer], std::move(block)));

  std::vector<int64_t> values;
  for (const Expr &value : assign.values) {
    values.push_back(value.evaluate(getBindings()).value_or(-1));
    if (values.back() < 0)
      return makeError("`{0}` is no size", value.str());
  }
  for (auto [name, value] : llvm::zip_equal(assign.symbols, values))
    setSymbol(name, value);
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->afterDefinition(getBindings()));
  return Error::success();
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

Error Run::execute(ArrayRef<Command> commands) {
  while (!commands.empty()) {
    size_t length = 1;
    if (auto found = instance->stretches.find(commands.data());
        found != instance->stretches.end() && instruments.empty()) {
      const Instance::Stretch &stretch = found->second;
      length = stretch.length;
      HIDET_TRY(instance->isRecorded && !parts.device.isCapturing()
                    ? stretch.recording->replay()
                    : parts.device.perform(stretch.work));
    } else {
      HIDET_TRY(std::visit([&](const auto &each) { return execute(each); },
                           commands.front().value));
    }
    if (&commands[length - 1] == instance->lastChecked && !instance->capture)
      HIDET_TRY(parts.device.mark());
    commands = commands.drop_front(length);
  }
  return Error::success();
}

Error Run::launch(Instance &ready, Instruments watching) {
  clear();
  instance = &ready;
  instruments = watching;
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->beforeRun(ready.bindings));
  HIDET_TRY(execute(plan.commands));
  if (ready.lastChecked && ready.capture)
    HIDET_TRY(parts.reports->assertInCapture());
  // An output may be a view that no command has used.
  for (unsigned buffer : plan.outputs)
    if (!ready.types[buffer])
      HIDET_TRY(find(buffer).takeError());
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->afterRun());
  return Error::success();
}
