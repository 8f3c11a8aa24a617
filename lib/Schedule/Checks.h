//===- Checks.h - Checks of data, as part of a kernel -----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_CHECKS_H
#define HIDET_LIB_SCHEDULE_CHECKS_H

#include "HidetDialect/Task/IR/TaskOps.h"

namespace hidet::schedule {

/// Replaces each `htask.check` of a scheduled task by a loop in its last
/// kernel.
mlir::LogicalResult expandChecks(task::TaskOp task);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_CHECKS_H
