//===- Workbench.cpp - One task, apart from its model ---------------------===//

#include "Tuner/Workbench.h"

#include "Runtime/RandomTensor.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

#include "llvm/ADT/Sequence.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

Expected<Workbench> Workbench::create(Program &program, const Task &task,
                                      const Bindings &bindings, Data data) {
  Workbench bench(program, task, bindings, data);
  for (const TensorType &symbolic :
       llvm::concat<const TensorType>(task.inputs, task.outputs)) {
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(symbolic, bindings));
    HIDET_TRY_ASSIGN(Allocation memory, Allocation::create(program.getDevice(),
                                                           type.getNumBytes()));
    bench.types.push_back(std::move(type));
    bench.addresses.push_back(memory.getAddress());
    bench.memory.push_back(std::move(memory));
  }
  HIDET_TRY(bench.fillInputs());
  return bench;
}

Error Workbench::fillInputs() {
  for (size_t input = 0; input < task.inputs.size(); ++input) {
    HIDET_TRY_ASSIGN(HostTensor tensor,
                     data == Data::Normal
                         ? makeNormalTensor(types[input], input)
                         : makeDyadicTensor(types[input], input));
    HIDET_TRY(upload(getDevice(), addresses[input], tensor));
  }
  return Error::success();
}

Expected<llvm::SmallVector<uint64_t>>
Workbench::getScratchBytes(const Candidate &candidate) const {
  llvm::SmallVector<uint64_t> sizes;
  for (const TensorType &symbolic : candidate.scratch) {
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(symbolic, bindings));
    sizes.push_back(type.getNumBytes());
  }
  return sizes;
}

Expected<Workbench::Outcome> Workbench::run(const Candidate &candidate,
                                            uint8_t poison) {
  Device &device = getDevice();
  auto outputs = llvm::seq(task.inputs.size(), types.size());
  for (size_t output : outputs)
    if (!llvm::is_contained(task.updated, output))
      HIDET_TRY(
          device.fill(addresses[output], poison, types[output].getNumBytes()));

  std::vector<Address> tensors = addresses;
  std::vector<Allocation> scratch;
  HIDET_TRY_ASSIGN(auto sizes, getScratchBytes(candidate));
  for (uint64_t bytes : sizes) {
    HIDET_TRY_ASSIGN(scratch.emplace_back(), Allocation::create(device, bytes));
    tensors.push_back(scratch.back().getAddress());
    HIDET_TRY(device.fill(tensors.back(), poison, bytes));
  }

  HIDET_TRY_ASSIGN(auto calls, bind(candidate, tensors));
  Outcome outcome{};
  HIDET_TRY_ASSIGN(outcome.microseconds,
                   device.time([&] { return device.launchAll(calls); }));
  for (size_t output : outputs) {
    HIDET_TRY_ASSIGN(HostTensor tensor,
                     download(device, addresses[output], types[output]));
    outcome.outputs.push_back(std::move(tensor));
  }
  return outcome;
}
