//===- Workbench.h - One task, apart from its model -------------*- C++ -*-===//

#ifndef HIDET_TUNER_WORKBENCH_H
#define HIDET_TUNER_WORKBENCH_H

#include "HidetDialect/Format/Tensor.h"
#include "HidetDialect/Runtime/Program.h"

namespace hidet::runtime {

/// Inputs and outputs of its own for a task, on which candidates can be tried
/// without touching the model's tensors.
class Workbench {
public:
  enum class Data : uint8_t { Normal, Dyadic };

  static llvm::Expected<Workbench> create(Program &program, const Task &task,
                                          const Bindings &bindings, Data data);

  Device &getDevice() const { return program.getDevice(); }
  const Task &getTask() const { return task; }
  /// The inputs, then the outputs.
  llvm::ArrayRef<Address> getAddresses() const { return addresses; }
  llvm::ArrayRef<StaticType> getTypes() const { return types; }

  llvm::Expected<llvm::SmallVector<uint64_t>>
  getScratchBytes(const Candidate &candidate) const;
  llvm::Expected<std::vector<KernelCall>>
  bind(const Candidate &candidate, llvm::ArrayRef<Address> tensors) const {
    return program.bind(task, candidate, bindings, tensors);
  }

  /// Writes the inputs, always with the same values: the task's examples, or
  /// else random ones.
  llvm::Error fillInputs();

  struct Outcome {
    std::vector<HostTensor> outputs;
    double microseconds;
  };
  /// Fills every byte of the outputs and the scratch with `poison`, so that
  /// what the candidate fails to write shows, and runs it once.
  llvm::Expected<Outcome> run(const Candidate &candidate, uint8_t poison);

private:
  Workbench(Program &program, const Task &task, const Bindings &bindings,
            Data data)
      : program(program), task(task), bindings(bindings), data(data) {}

  Program &program;
  const Task &task;
  const Bindings &bindings;
  Data data;
  std::vector<StaticType> types;
  std::vector<Allocation> memory;
  std::vector<Address> addresses;
};

} // namespace hidet::runtime

#endif // HIDET_TUNER_WORKBENCH_H
