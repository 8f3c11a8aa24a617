//===- SearchOp.h - Binary search -------------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_SEARCHOP_H
#define HIDETDIALECT_GRAPH_IR_SEARCHOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/SearchOp.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_SEARCHOP_H
