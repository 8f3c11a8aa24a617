//===- WeightSource.h - The values of parameters ----------------*- C++ -*-===//

#ifndef HIDET_ENGINE_COMPILER_WEIGHTSOURCE_H
#define HIDET_ENGINE_COMPILER_WEIGHTSOURCE_H

#include "Engine/Report.h"
#include "HidetDialect/Format/Plan.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "HidetDialect/Import/Weights.h"

#include <set>

namespace hidet::engine {

/// Where the values of parameters come from: a file of weights, else the
/// model's own, else a generator that is seeded by their names.
class WeightSource {
public:
  /// Opens a safetensors file, the index of its shards, or their folder.
  llvm::Error open(llvm::StringRef name);
  /// Null unless one has been opened.
  const runtime::SafetensorsFile *getFile() const {
    return file ? &*file : nullptr;
  }

  /// The names of the parameters of `plan` that would have to be made up.
  std::vector<std::string> findMissing(const runtime::Plan &plan) const;
  /// The model's own values, and those that the file has for `plan`, as they
  /// are stored.
  llvm::Expected<Weights> collect(const runtime::Plan &plan) const;
  /// Serves as a `ParameterSource`. It converts what the file has.
  llvm::Expected<runtime::HostTensor> operator()(const runtime::Buffer &buffer);
  /// The first call notes which weights were made up, kept or converted.
  void summarize(Report &report);

  Weights builtIn;

private:
  bool isInFile(llvm::StringRef name) const {
    return file && file->contains(name);
  }
  llvm::Expected<runtime::HostTensor> get(const runtime::Buffer &buffer);

  std::string path;
  std::optional<runtime::SafetensorsFile> file;
  /// By name, since a weight may be asked for more than once.
  std::set<std::string> madeUp, kept;
  std::map<std::pair<runtime::DType, runtime::DType>, std::set<std::string>>
      conversions;
  bool isSummarized = false;
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_COMPILER_WEIGHTSOURCE_H
