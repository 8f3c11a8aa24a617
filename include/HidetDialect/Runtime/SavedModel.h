//===- SavedModel.h - Compiled models in .hidet files -----------*- C++ -*-===//
//
// `docs/guide/formats.md` describes the file. It holds machine code, so load
// only files that you would also run as programs. Every error names the file.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_SAVEDMODEL_H
#define HIDETDIALECT_RUNTIME_SAVEDMODEL_H

#include "HidetDialect/Runtime/Program.h"

namespace hidet::runtime {

struct SavedModel {
  Plan plan;
  /// The weights of `Phases::given` by name, as views into the mapped file.
  std::map<std::string, HostTensor, std::less<>> parameters;
};

/// The computed weights that a file had better hold in place of the parameters
/// that they are made of.
std::vector<unsigned> chooseWeightsToPrepare(const Plan &plan);
/// Makes a loaded plan compute anew all that depends on the named parameters.
void forgetPreparedWeights(Plan &plan, llvm::ArrayRef<std::string> replaced);

/// Writes the whole file or none. Equal weights are stored once. `preparer` is
/// a program with the steps of `plan`, for any target, that computes those of
/// `chooseWeightsToPrepare`. Without one, weights are stored as they are given.
llvm::Error saveModel(llvm::StringRef path, const Plan &plan,
                      ParameterSource source,
                      const Program *preparer = nullptr);
/// The same, with the weights prepared on `device`, which gives the very bits
/// that its runs read. If it is null the host stands in; for a GPU's plan only
/// if `compileForHost` gives the same steps. This needs `HidetHostRuntime`.
llvm::Error
savePreparedModel(llvm::StringRef path, const Plan &plan,
                  ParameterSource source, Device *device,
                  llvm::function_ref<std::optional<Plan>()> compileForHost);

/// Checks the version, the checksum, each position in the plan, and that this
/// CPU can run any host code. It runs nothing.
llvm::Expected<SavedModel> loadModel(llvm::StringRef path);

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_SAVEDMODEL_H
