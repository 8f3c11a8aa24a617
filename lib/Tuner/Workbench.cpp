//===- Workbench.cpp - One task, apart from its model ---------------------===//

#include "Tuner/Workbench.h"

#include "Runtime/RandomTensor.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

/// One that says nothing, if the task has none for this position.
static InputExample findExample(const Task &task, size_t position) {
  for (const InputExample &example : task.examples)
    if (example.input == position)
      return example;
  return {};
}

static Expected<HostTensor> makeExample(const StaticType &type,
                                        llvm::ArrayRef<Expr> columns,
                                        const Bindings &bindings) {
  // No dim has this name.
  const std::string row;
  auto formulas = llvm::map_to_vector<6>(columns, [&](const Expr &column) {
    return column.substitute([&](const Expr::Atom &leaf) {
      return leaf.kind == Expr::Kind::Variable
                 ? std::optional(Expr::symbol(row))
                 : std::nullopt;
    });
  });
  auto produce = [&](uint64_t position, llvm::MutableArrayRef<double> values) {
    Bindings own = bindings;
    for (double &value : values) {
      own.symbols[row] = int64_t(position / formulas.size());
      value = double(
          formulas[position++ % formulas.size()].evaluate(own).value_or(0));
    }
  };
  return HostTensor::generate(type, produce);
}

Expected<Workbench> Workbench::create(Program &program, const Task &task,
                                      const Bindings &bindings, Data data) {
  Workbench bench(program, task, bindings, data);
  for (TensorType symbolic :
       llvm::concat<const TensorType>(task.inputs, task.outputs)) {
    std::optional<Expr> rows = findExample(task, bench.types.size()).usedRows;
    if (rows && !symbolic.shape.empty())
      symbolic.shape.front() = *rows;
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
    Exprs columns = findExample(task, input).columns;
    HIDET_TRY_ASSIGN(
        HostTensor tensor,
        !columns.empty()       ? makeExample(types[input], columns, bindings)
        : data == Data::Normal ? makeNormalTensor(types[input], input)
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
