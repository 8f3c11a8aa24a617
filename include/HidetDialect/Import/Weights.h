//===- Weights.h - The tensors that an import takes and gives ---*- C++ -*-===//

#ifndef HIDETDIALECT_IMPORT_WEIGHTS_H
#define HIDETDIALECT_IMPORT_WEIGHTS_H

#include "HidetDialect/Format/Tensor.h"

#include <functional>
#include <map>

namespace hidet {

/// The values of a graph's parameters, by name.
using Weights = std::map<std::string, runtime::HostTensor, std::less<>>;

/// Writes a safetensors file, whole or not at all.
llvm::Error writeWeights(llvm::StringRef path, const Weights &weights);

/// Gives the value of an input, if it has one. An importer asks only for the
/// inputs that decide a shape, an axis or a branch. Unless the value
/// `isRequired`, a run can give it instead, so its absence is no error.
using InputSource =
    std::function<llvm::Expected<std::optional<runtime::HostTensor>>(
        llvm::StringRef name, unsigned position, bool isRequired)>;

} // namespace hidet

#endif // HIDETDIALECT_IMPORT_WEIGHTS_H
