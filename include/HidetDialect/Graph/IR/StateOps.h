//===- StateOps.h - Reading and writing state -------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_STATEOPS_H
#define HIDETDIALECT_GRAPH_IR_STATEOPS_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/StateOps.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_STATEOPS_H
