//===- Groups.h - Group norm of a channels-last image -----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_REDUCTION_GROUPS_H
#define HIDET_LIB_SCHEDULE_REDUCTION_GROUPS_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule {

/// Whether the template serves `anchor`, whose lines are then no plain columns.
bool isGroupNorm(mlir::Operation *anchor);

const Template &getGroupsTemplate();

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_REDUCTION_GROUPS_H
