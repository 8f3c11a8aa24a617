//===- CheckOps.h - Conditions on data --------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_TASK_IR_CHECKOPS_H
#define HIDETDIALECT_TASK_IR_CHECKOPS_H

#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Task/IR/TaskOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/CheckOps.h.inc"

#endif // HIDETDIALECT_TASK_IR_CHECKOPS_H
