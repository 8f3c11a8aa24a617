//===- Generation.h - What --generate does ----------------------*- C++ -*-===//

#ifndef HIDET_DRIVER_GENERATION_H
#define HIDET_DRIVER_GENERATION_H

#include "Engine/Executable.h"
#include "Engine/Report.h"
#include "HidetDialect/Driver/Driver.h"

namespace hidet::driver {

/// Finds fault with the flags of generation, before anything is compiled.
llvm::Error validateGeneration(const RunOptions &options);

/// Generates, reports and perhaps times the tokens. `model` has a sampler;
/// `whileReady` is called when it has just run the last step.
llvm::Error generate(engine::Executable &model, const RunOptions &options,
                     engine::Report &report,
                     llvm::function_ref<llvm::Error()> whileReady);

} // namespace hidet::driver

#endif // HIDET_DRIVER_GENERATION_H
