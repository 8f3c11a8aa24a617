//===- SavedModel.h - Saving a model with prepared weights ------*- C++ -*-===//

#ifndef HIDETDIALECT_RUNTIME_SAVEDMODEL_H
#define HIDETDIALECT_RUNTIME_SAVEDMODEL_H

#include "HidetDialect/Format/ModelFile.h"
#include "HidetDialect/Runtime/Program.h"

namespace hidet::runtime {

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

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_SAVEDMODEL_H
