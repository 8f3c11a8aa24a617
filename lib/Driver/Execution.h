//===- Execution.h - A run, and all that is asked about it ------*- C++ -*-===//

#ifndef HIDET_DRIVER_EXECUTION_H
#define HIDET_DRIVER_EXECUTION_H

#include "Driver/Feeds.h"
#include "Driver/Placement.h"
#include "HidetDialect/Compiler/Model.h"
#include "HidetDialect/Support/DiskCache.h"
#include "Support/FileUses.h"
#include "Support/Stopwatch.h"
#include "Tuner/ProgressBar.h"

namespace hidet::driver {

/// What the parts of one invocation share.
struct Context {
  const RunOptions &options;
  DiskCache cache;
  Report report;
  ProgressBar progress{llvm::errs()};
  WeightSource weights{options};
  Stopwatch sinceStart;
  InputFiles inputs;
  FileUses files;
  /// A `.hidet` file has none.
  std::optional<Model> model;
};

/// Runs, checks and times `plan`, and leaves in it the tuner's choices.
llvm::Error execute(runtime::Plan &plan, const Placement &placement,
                    Context &context);

} // namespace hidet::driver

#endif // HIDET_DRIVER_EXECUTION_H
