//===- Feeds.h - The inputs and weights of a run ----------------*- C++ -*-===//

#ifndef HIDET_DRIVER_FEEDS_H
#define HIDET_DRIVER_FEEDS_H

#include "Driver/Report.h"
#include "HidetDialect/Driver/Driver.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "HidetDialect/Import/Weights.h"
#include "HidetDialect/Runtime/Executor.h"
#include "Import/InputFiles.h"

namespace hidet::driver {

struct Inputs {
  std::vector<runtime::HostTensor> tensors;
  /// Every symbol of the plan.
  Bindings bindings;
};

/// Binds the symbols, and makes up the inputs that are not given, if it may.
llvm::Expected<Inputs> makeInputs(const runtime::Plan &plan,
                                  const InputFiles &files,
                                  const RunOptions &options, Report &report);

/// Where the values of parameters come from: `--weights`, else the model's own
/// file, else a generator that is seeded by their names.
class WeightSource {
public:
  explicit WeightSource(const RunOptions &options) : options(options) {}

  /// Names all the parameters of `plan` that it lacks.
  llvm::Error open(const runtime::Plan &plan);
  /// Serves as a `ParameterSource`.
  llvm::Expected<runtime::HostTensor> operator()(const runtime::Buffer &buffer);
  /// The first call notes which weights were made up, kept or converted.
  void summarize(Report &report);

  Weights builtIn;
  std::optional<runtime::SafetensorsFile> file;

private:
  bool isInFile(llvm::StringRef name) const {
    return file && file->contains(name);
  }
  llvm::Expected<runtime::HostTensor> get(const runtime::Buffer &buffer);

  const RunOptions &options;
  /// By name, since a weight may be asked for more than once.
  std::set<std::string> madeUp, kept;
  std::map<std::pair<runtime::DType, runtime::DType>, std::set<std::string>>
      conversions;
  bool isSummarized = false;
};

} // namespace hidet::driver

#endif // HIDET_DRIVER_FEEDS_H
