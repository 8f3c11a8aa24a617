//===- PlanFormat.h - A plan as bytes ---------------------------*- C++ -*-===//

#ifndef HIDET_FORMAT_PLANFORMAT_H
#define HIDET_FORMAT_PLANFORMAT_H

#include "HidetDialect/Format/Plan.h"

#include "llvm/Support/Error.h"

namespace hidet::runtime {

inline constexpr unsigned kFileVersion = 2;

std::string encodePlan(const Plan &plan);
/// Takes any bytes, of a file of this `version`. A plan that it returns is in
/// the newest form, and has passed `validatePlan`.
llvm::Expected<Plan> decodePlan(llvm::StringRef bytes,
                                unsigned version = kFileVersion);

/// Checks that each position outside the commands is in range, and that steps
/// fit their tasks.
llvm::Error validateTables(const Plan &plan);
/// Checks all that the runtime assumes of a plan: that too, and that a command
/// uses a buffer only while it lives, and reads none that was never written.
llvm::Error validatePlan(const Plan &plan);

/// Gives commands to a plan of version 1, whose steps are one straight list. It
/// must have passed `validateTables`.
void migrateFromVersion1(Plan &plan);
/// Makes a helper of each task of its sampler, or of its own tasks if they are
/// a state store's. The helpers must have passed `validateTables` as well.
void migrateHelpersFromVersion1(Plan &plan);

} // namespace hidet::runtime

#endif // HIDET_FORMAT_PLANFORMAT_H
