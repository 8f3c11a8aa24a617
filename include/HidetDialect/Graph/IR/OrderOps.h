//===- OrderOps.h - Sorts and running extremes ------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_ORDEROPS_H
#define HIDETDIALECT_GRAPH_IR_ORDEROPS_H

#include "HidetDialect/Graph/IR/ReductionOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/OrderOps.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_ORDEROPS_H
