//===- BinOps.h - Values that meet in places --------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_BINOPS_H
#define HIDETDIALECT_GRAPH_IR_BINOPS_H

#include "HidetDialect/Graph/IR/ReductionOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/BinOps.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_BINOPS_H
