//===- Driver.h - What hidet-run does ---------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_DRIVER_DRIVER_H
#define HIDETDIALECT_DRIVER_DRIVER_H

#include "HidetDialect/Engine/Timing.h"
#include "HidetDialect/Support/Options.h"

#include <string>
#include <vector>

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace hidet {

/// One field for each flag of `hidet-run`; `docs/guide/` describes them. An
/// empty text stands for a flag that was not given.
struct RunOptions {
  std::string model, entry;
  std::string device = "auto";
  /// Takes the place of `compile.target`, which has no empty value.
  std::string target;
  CompileOptions compile;
  ExecutableOptions executable;

  /// Each is `NAME=VALUE`, or for inputs an `.npz` file.
  std::vector<std::string> inputs, dims;
  std::string weights;
  bool randomInputs = false, randomWeights = false;
  std::string outputDirectory;
  /// 0 stands for one thread on each core.
  unsigned threads = 0;

  bool kvCache = false, session = false;
  /// 0 stands for a plain run.
  unsigned generate = 0;
  /// Lists of tokens, with commas between them.
  std::vector<std::string> prompts;
  std::string stopTokens;
  double temperature = 0;
  unsigned topK = 0;
  uint64_t seed = 0;

  bool check = false;
  bool benchmark = false, profile = false;
  TimingOptions timing;

  std::string schedule;
  bool printCandidates = false, checkCandidates = false;

  bool printInputGraph = false, remarks = false;
  std::string dumpDirectory, ptxFile, jsonFile;
  std::string saveFile, pictureFile, traceFile;
  bool debugTensors = false;
  std::string tensorDirectory;

  bool showCache = false, clearCache = false;

  /// Has no flag. See `Model::load`.
  const mlir::DialectRegistry *extensions = nullptr;
};

/// Does all that `options` asks for. Reports go to the standard output; notes,
/// warnings and progress to the standard error.
llvm::Error runDriver(const RunOptions &options);

} // namespace hidet

#endif // HIDETDIALECT_DRIVER_DRIVER_H
