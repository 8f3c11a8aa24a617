//===- OrderOps.h - Anchors that sort or cumulate lines ---------*- C++ -*-===//

#ifndef HIDETDIALECT_TASK_IR_ORDEROPS_H
#define HIDETDIALECT_TASK_IR_ORDEROPS_H

#include "HidetDialect/Task/IR/ReductionOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/OrderOps.h.inc"

#endif // HIDETDIALECT_TASK_IR_ORDEROPS_H
