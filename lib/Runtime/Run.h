//===- Run.h - One pass through the commands of a plan ----------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_RUN_H
#define HIDET_LIB_RUNTIME_RUN_H

#include "Runtime/Instance.h"

namespace hidet::runtime {

/// Hands the device each stretch whole, and carries out the other commands one
/// by one. With instruments it does that for all. It holds the late buffers.
class Run {
public:
  explicit Run(ExecutorParts &parts) : parts(parts), plan(parts.plan) {}

  llvm::Error launch(Instance &ready, Instruments watching);
  /// Gives the memory of the last launch back.
  void clear();

  /// These hold since the last launch, or else for `ready` alone. A buffer that
  /// has no size yet is empty.
  const Bindings &getBindings(const Instance &ready) const {
    return bindings ? *bindings : ready.bindings;
  }
  DeviceTensor locate(const Instance &ready, unsigned buffer) const;

private:
  llvm::Error execute(llvm::ArrayRef<Command> commands);
  llvm::Error execute(const command::Allocate &allocate);
  llvm::Error execute(const command::Free &free);
  llvm::Error execute(const command::Dispatch &dispatch);
  llvm::Error execute(const command::Barrier &) {
    return llvm::Error::success();
  }
  llvm::Error execute(const command::Copy &copy);
  llvm::Error execute(const command::If &branch);
  llvm::Error execute(const command::While &loop);
  llvm::Error execute(const command::Define &define);
  llvm::Error execute(const command::Assign &assign);
  llvm::Error execute(const command::Call &call);
  llvm::Error execute(const Requirement &requirement);

  const Bindings &getBindings() const { return getBindings(*instance); }
  void setSymbol(const std::string &name, int64_t value);
  llvm::Expected<DeviceTensor> find(unsigned buffer) const;
  llvm::Expected<std::vector<DeviceTensor>>
  findAll(llvm::ArrayRef<unsigned> buffers) const;
  llvm::Error read(unsigned buffer, void *to, uint64_t bytes);
  llvm::Expected<bool> test(unsigned condition);
  llvm::Expected<const Candidate *> choose(unsigned task);
  llvm::Error launchLate(unsigned step);

  ExecutorParts &parts;
  const Plan &plan;
  Instance *instance = nullptr;
  Instruments instruments;
  /// Once a command has set a symbol.
  std::optional<Bindings> bindings;
  /// By buffer.
  std::map<unsigned, Allocation> blocks;
  /// For late tasks, by their positions and the values of their symbols.
  std::map<std::vector<int64_t>, const Candidate *> choices;
  std::map<unsigned, SymbolSet> symbolsOfTasks;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_RUN_H
