//===- Batch.h - Several anchors in one kernel ------------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_BATCH_H
#define HIDET_LIB_SCHEDULE_BATCH_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule {

/// Whether the task of `anchor` has several `htask.compute`.
bool isBatch(task::AnchorOpInterface anchor);

/// The only template that serves such a task.
const Template &getBatchTemplate();

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_BATCH_H
