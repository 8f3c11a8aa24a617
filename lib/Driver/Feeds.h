//===- Feeds.h - The inputs of a run ----------------------------*- C++ -*-===//

#ifndef HIDET_DRIVER_FEEDS_H
#define HIDET_DRIVER_FEEDS_H

#include "Engine/Report.h"
#include "HidetDialect/Driver/Driver.h"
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
                                  const RunOptions &options,
                                  engine::Report &report);

} // namespace hidet::driver

#endif // HIDET_DRIVER_FEEDS_H
