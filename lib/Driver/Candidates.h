//===- Candidates.h - Reports on the tuner's work ---------------*- C++ -*-===//

#ifndef HIDET_DRIVER_CANDIDATES_H
#define HIDET_DRIVER_CANDIDATES_H

#include "Engine/Report.h"
#include "HidetDialect/Tuner/Tuner.h"

namespace hidet::driver {

/// Reports the schedule of each step, and how many candidates were timed,
/// verified and found wrong. With `wrongIsFailure`, any that is wrong fails the
/// run.
void reportChoices(const runtime::Plan &plan, const runtime::Tuner &tuner,
                   llvm::ArrayRef<runtime::BoundStep> steps,
                   bool wrongIsFailure, engine::Report &report);

/// Reports a table of the eligible candidates of each task in `choices`.
llvm::Error reportCandidates(runtime::Program &program,
                             const runtime::Tuner &tuner,
                             const runtime::Choices &choices,
                             const Bindings &bindings, engine::Report &report);

} // namespace hidet::driver

#endif // HIDET_DRIVER_CANDIDATES_H
