//===- UpdateOp.h - Writing a part of a tensor ------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_UPDATEOP_H
#define HIDETDIALECT_GRAPH_IR_UPDATEOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/UpdateOp.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_UPDATEOP_H
