//===- BinOps.h - Values that meet in places --------------------*- C++ -*-===//

#ifndef HIDETDIALECT_TASK_IR_BINOPS_H
#define HIDETDIALECT_TASK_IR_BINOPS_H

#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Task/IR/TaskOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/BinOps.h.inc"

#endif // HIDETDIALECT_TASK_IR_BINOPS_H
