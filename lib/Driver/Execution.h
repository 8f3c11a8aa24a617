//===- Execution.h - A run, and all that is asked about it ------*- C++ -*-===//

#ifndef HIDET_DRIVER_EXECUTION_H
#define HIDET_DRIVER_EXECUTION_H

#include "Driver/Feeds.h"
#include "Driver/Placement.h"
#include "Engine/Compiler/WeightSource.h"
#include "Engine/Workspace.h"
#include "HidetDialect/Compiler/Model.h"
#include "Support/FileUses.h"
#include "Support/Stopwatch.h"

namespace hidet::driver {

/// What the parts of one invocation share.
struct Context : engine::Workspace {
  Context(const RunOptions &options, llvm::raw_ostream &text)
      : Workspace(options.executable.cacheDirectory), options(options),
        report{text} {}

  /// Names the parameters of `plan` that have no value and may not be made up.
  llvm::Error checkWeights(const runtime::Plan &plan) const;

  const RunOptions &options;
  engine::Report report;
  engine::WeightSource weights;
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
