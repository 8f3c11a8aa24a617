//===- BitcastOp.h - Elements as their bits ---------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_BITCASTOP_H
#define HIDETDIALECT_GRAPH_IR_BITCASTOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/BitcastOp.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_BITCASTOP_H
