//===- Residents.cpp - The weights on a device ----------------------------===//

#include "Runtime/Residents.h"

#include "Format/MappedFile.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

Error runtime::launchStep(Device &device, const BoundStep &step,
                          Instruments instruments) {
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->beforeStep(step));
  for (const KernelCall &call : step.calls) {
    for (Instrument *instrument : instruments)
      HIDET_TRY(instrument->beforeKernel(step, call));
    HIDET_TRY(device.launch(call));
    for (Instrument *instrument : instruments)
      HIDET_TRY(instrument->afterKernel(step, call));
  }
  for (Instrument *instrument : instruments)
    HIDET_TRY(instrument->afterStep(step));
  return Error::success();
}

static Expected<HostTensor> getValue(const Buffer &buffer,
                                     ParameterSource source) {
  if (buffer.kind != Buffer::Kind::Constant) {
    HIDET_TRY_ASSIGN(HostTensor value, source(buffer));
    // A symbolic type is checked when the symbols have values.
    if (Expected<StaticType> type = StaticType::get(buffer.type, {}); !type)
      llvm::consumeError(type.takeError());
    else
      HIDET_TRY(checkParameter(buffer, value.getType(), *type));
    return value;
  }
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(buffer.type, {}));
  if (buffer.bytes.size() != type.getNumBytes())
    return makeError("a constant of type {0} has {1} bytes", type.str(),
                     buffer.bytes.size());
  return HostTensor(type, buffer.bytes.data(), nullptr);
}

Expected<Address> Residents::allocate(unsigned buffer, const StaticType &type) {
  HIDET_TRY_ASSIGN(Allocation memory,
                   Allocation::create(program.getDevice(), type.getNumBytes()));
  Address address = memory.getAddress();
  weights.insert_or_assign(
      buffer,
      Weight{{type, address}, std::make_shared<Allocation>(std::move(memory))});
  return address;
}

/// Trades the memory of a finished resident for an earlier copy, if any.
Error Residents::share(unsigned buffer) {
  if (!program.getPhases().residents.contains(buffer))
    return Error::success();
  Weight &weight = weights.at(buffer);
  auto &memory = std::get<WeightPool::Memory>(weight.owner);
  HIDET_TRY_ASSIGN(memory, pool->share(memory));
  weight.tensor.address = memory->getAddress();
  return Error::success();
}

/// Brings a given weight or a constant to the device, unless it is there.
Error Residents::fetch(unsigned buffer, ParameterSource source) {
  if (weights.contains(buffer))
    return Error::success();
  Device &device = program.getDevice();
  HIDET_TRY_ASSIGN(HostTensor value,
                   getValue(program.getPlan().buffers[buffer], source));
  llvm::StringRef bytes = value.getBytes();
  auto address = reinterpret_cast<Address>(bytes.data());
  // Runs must not see what is written to a file later.
  if (device.getInfo().readsHostMemory && address % kTensorAlignment == 0 &&
      !(isMapped(bytes) && program.getPhases().residents.contains(buffer))) {
    HIDET_TRY(checkUnchanged(bytes));
    weights.emplace(buffer, Weight{{value.getType(), address}, value});
    return Error::success();
  }
  HIDET_TRY_ASSIGN(address, allocate(buffer, value.getType()));
  HIDET_TRY(
      whileUnchanged(bytes, [&] { return upload(device, address, value); }));
  value.evict();
  return share(buffer);
}

Error Residents::prepare(const Step &step, const Candidate &candidate,
                         const Reports &reports, ParameterSource source,
                         Instruments instruments) {
  const Plan &plan = program.getPlan();
  Device &device = program.getDevice();
  Bindings bindings{.processors = device.getInfo().processors};
  BoundStep bound{&step, &plan.tasks[step.task], &candidate};
  HIDET_TRY(checkRequirements(*bound.task, bindings));
  for (auto [buffer, symbolic] : llvm::zip(step.outputs, bound.task->outputs)) {
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(symbolic, bindings));
    HIDET_TRY(allocate(buffer, type).takeError());
    bound.outputs.push_back(get(buffer));
  }
  if (areAllEmpty(bound.outputs))
    return Error::success();

  for (auto [buffer, symbolic] : llvm::zip(step.inputs, bound.task->inputs)) {
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(symbolic, bindings));
    unsigned storage = getStorage(plan, buffer);
    HIDET_TRY(fetch(storage, source));
    bound.inputs.push_back({type, get(storage).address});
  }
  std::vector<Allocation> memory;
  llvm::SmallVector<Address> scratch;
  for (const TensorType &symbolic : candidate.scratch) {
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(symbolic, bindings));
    HIDET_TRY_ASSIGN(memory.emplace_back(),
                     Allocation::create(device, type.getNumBytes()));
    scratch.push_back(memory.back().getAddress());
  }
  reports.place(step, scratch);
  HIDET_TRY(program.bind(bound, bindings, scratch));
  return launchStep(device, bound, instruments);
}

Error Residents::load(ParameterSource source, Instruments instruments,
                      bool heedsChecks) {
  const Plan &plan = program.getPlan();
  const Phases &phases = program.getPhases();
  Bindings bindings{.processors = program.getDevice().getInfo().processors};
  std::vector<const Candidate *> candidates;
  std::map<unsigned, const Step *> lastUsers;
  for (const Step *step : phases.once) {
    const Task &task = plan.tasks[step->task];
    HIDET_TRY_ASSIGN(auto ranking,
                     rankByCost(task, program.getDevice().getInfo(), bindings));
    candidates.push_back(&task.candidates[ranking.front()]);
    for (unsigned buffer :
         llvm::concat<const unsigned>(step->inputs, step->outputs))
      lastUsers[getStorage(plan, buffer)] = step;
  }
  program.preload(candidates);
  HIDET_TRY_ASSIGN(auto reports, Reports::create(plan, program.getDevice()));

  for (auto [step, candidate] : llvm::zip_equal(phases.once, candidates)) {
    HIDET_TRY(prepare(*step, *candidate, *reports, source, instruments));
    for (unsigned buffer : step->outputs)
      HIDET_TRY(share(buffer));
    for (unsigned buffer :
         llvm::concat<const unsigned>(step->inputs, step->outputs)) {
      auto found = weights.find(getStorage(plan, buffer));
      if (found == weights.end() || phases.residents.contains(found->first))
        continue;
      if (const auto *value = std::get_if<HostTensor>(&found->second.owner)) {
        HIDET_TRY(checkUnchanged(value->getBytes()));
        // Its next user may be far off.
        value->evict();
      }
      if (lastUsers[found->first] == step)
        weights.erase(found);
    }
  }
  for (unsigned buffer : phases.residents)
    HIDET_TRY(fetch(buffer, source));
  HIDET_TRY(program.getDevice().synchronize());
  return heedsChecks ? reports->take(bindings) : Error::success();
}
