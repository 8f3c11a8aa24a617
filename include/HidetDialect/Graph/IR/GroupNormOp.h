//===- GroupNormOp.h - A norm over groups of channels -----------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GROUPNORMOP_H
#define HIDETDIALECT_GRAPH_IR_GROUPNORMOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/GroupNormOp.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_GROUPNORMOP_H
