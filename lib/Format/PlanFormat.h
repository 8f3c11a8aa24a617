//===- PlanFormat.h - A plan as bytes ---------------------------*- C++ -*-===//

#ifndef HIDET_FORMAT_PLANFORMAT_H
#define HIDET_FORMAT_PLANFORMAT_H

#include "HidetDialect/Format/Plan.h"

#include "llvm/Support/Error.h"

namespace hidet::runtime {

std::string encodePlan(const Plan &plan);
/// Takes any bytes. A plan that it returns has passed `validatePlan`.
llvm::Expected<Plan> decodePlan(llvm::StringRef bytes);

/// Checks all that the runtime assumes of a plan: that each position is in
/// range, that steps fit their tasks, and that a buffer is written once, before
/// it is read.
llvm::Error validatePlan(const Plan &plan);

} // namespace hidet::runtime

#endif // HIDET_FORMAT_PLANFORMAT_H
