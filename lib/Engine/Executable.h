//===- Executable.h - A plan that is ready to run ---------------*- C++ -*-===//
//
// The one place where a program, its tuner and its executor are joined.
// `hidet-run`, its sessions and the C API all run a model through this.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_ENGINE_EXECUTABLE_H
#define HIDET_ENGINE_EXECUTABLE_H

#include "Engine/Workspace.h"
#include "HidetDialect/Support/Options.h"
#include "HidetDialect/Tuner/Tuner.h"

namespace hidet::engine {

/// How a caller differs from the others, beyond what its user has asked for.
struct ExecutableSetup {
  enum class Recording : uint8_t {
    AtOnce,
    /// Only shapes and addresses that come a second time are recorded.
    Lazily,
    /// For a decoder, whose loop makes a recording of its own.
    Never,
  };
  Recording recording = Recording::AtOnce;
  /// The cache, the warnings and the progress are the workspace's.
  runtime::TunerOptions tuning;
  /// Verifies all eligible candidates before one is chosen.
  bool checksCandidates = false;
  /// Is told the choices for new shapes or addresses, and the time they took.
  std::function<llvm::Error(const runtime::Choices &, const Bindings &,
                            double seconds)>
      onChosen;
};

/// For each output, the positions of the dims that only a run tells.
std::vector<std::vector<unsigned>> findDataDims(const runtime::Plan &plan);

/// The sizes of a call, which follow from the types of its inputs.
struct Signature {
  Bindings bindings;
  /// A dim that only a run tells is 0.
  std::vector<runtime::StaticType> outputs;
};

class Executable {
public:
  /// The plan, the device and the workspace must outlive it. A plan with
  /// parameters still needs `executor.loadWeights`.
  Executable(const runtime::Plan &plan, runtime::Device &device,
             Workspace &workspace, ExecutableOptions options,
             ExecutableSetup setup = {});
  Executable(const Executable &) = delete;

  /// Fails if the model does not take such inputs.
  llvm::Expected<Signature>
  getSignature(llvm::ArrayRef<runtime::DeviceTensor> inputs) const;
  /// Adds what the tuner has chosen for `task` to the plan, or to a copy of it.
  void storeChoices(unsigned task, runtime::Plan &into) const;

  const runtime::Plan &plan;
  runtime::Device &device;
  const ExecutableOptions options;
  runtime::Program program{plan, device};
  runtime::Tuner tuner;
  runtime::Executor executor;
  /// How often the executor has met new shapes or addresses. Within a launch,
  /// new sizes from data also count.
  uint64_t numPreparations = 0;

private:
  llvm::Expected<runtime::Choices> choose(llvm::ArrayRef<unsigned> tasks,
                                          const Bindings &bindings);

  ExecutableSetup setup;
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_EXECUTABLE_H
