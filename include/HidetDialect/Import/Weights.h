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

/// What the caller tells an importer of the inputs. Either may be absent.
struct InputSource {
  /// Gives the value of an input, if it has one. An importer asks only for the
  /// inputs that decide a shape, an axis or a branch. Unless the value
  /// `isRequired`, a run can give it instead, so its absence is no error.
  std::function<llvm::Expected<std::optional<runtime::HostTensor>>(
      llvm::StringRef name, unsigned position, bool isRequired)>
      getValue;
  /// The shape that an input has in one run; empty if it is not known. Where a
  /// symbolic dim of 1 broadcasts in that run, it may do so in any.
  std::function<llvm::ArrayRef<int64_t>(llvm::StringRef name,
                                        unsigned position)>
      getExample;
};

} // namespace hidet

#endif // HIDETDIALECT_IMPORT_WEIGHTS_H
