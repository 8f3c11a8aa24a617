//===- AttentionExamples.h - A cache as the tuner fills it ------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_ATTENTIONEXAMPLES_H
#define HIDET_LIB_TASK_IR_ATTENTIONEXAMPLES_H

#include "HidetDialect/Task/IR/AttentionOps.h"

namespace hidet::task {

/// Gives the task of `op` examples in which its cache holds sequences of
/// unequal lengths. It gets none if it computes the lists that describe them.
void addCacheExamples(AttentionOp op);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_ATTENTIONEXAMPLES_H
