//===- GroupedMatmulOp.h - Products of groups of rows -----------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GROUPEDMATMULOP_H
#define HIDETDIALECT_GRAPH_IR_GROUPEDMATMULOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h.inc"

namespace hidet::graph {
void registerGroupedMatmulOp(mlir::Dialect &dialect);
} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_IR_GROUPEDMATMULOP_H
