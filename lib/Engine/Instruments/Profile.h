//===- Profile.h - The time of each kernel ----------------------*- C++ -*-===//

#ifndef HIDET_ENGINE_INSTRUMENTS_PROFILE_H
#define HIDET_ENGINE_INSTRUMENTS_PROFILE_H

#include "Engine/Report.h"
#include "HidetDialect/Runtime/Executor.h"

namespace hidet::engine {

/// Times the kernels of the run that `executor` is ready for, and writes a
/// Chrome trace to `tracePath` unless that is empty.
llvm::Error profile(runtime::Program &program, runtime::Executor &executor,
                    llvm::StringRef tracePath, Report &report);

} // namespace hidet::engine

#endif // HIDET_ENGINE_INSTRUMENTS_PROFILE_H
