//===- Saving.h - Preparing weights for a .hidet file -----------*- C++ -*-===//

#ifndef HIDET_DRIVER_SAVING_H
#define HIDET_DRIVER_SAVING_H

#include "HidetDialect/Compiler/Model.h"
#include "HidetDialect/Runtime/Device.h"

namespace hidet::driver {

struct Context;

/// The steps of `plan` with code for the host, which can then prepare weights
/// for a GPU that is absent. A lowered file may not yield those steps again.
std::optional<runtime::Plan>
compileSameStepsForHost(Model &model, const runtime::Plan &plan,
                        const CompileOptions &options, DiskCache &cache);

/// Serves `--save`. `device` has run the plan, or is null.
llvm::Error savePrepared(const runtime::Plan &plan, runtime::Device *device,
                         Context &context);

} // namespace hidet::driver

#endif // HIDET_DRIVER_SAVING_H
