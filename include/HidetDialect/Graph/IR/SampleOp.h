//===- SampleOp.h - Resizing and grid sampling ------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_SAMPLEOP_H
#define HIDETDIALECT_GRAPH_IR_SAMPLEOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#include "HidetDialect/Graph/IR/SampleModes.h.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/SampleOp.h.inc"

#endif // HIDETDIALECT_GRAPH_IR_SAMPLEOP_H
