//===- RequireOp.h - Conditions on symbols ----------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_REQUIREOP_H
#define HIDETDIALECT_GRAPH_IR_REQUIREOP_H

#include "HidetDialect/Graph/IR/GraphOps.h"

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/RequireOp.h.inc"

namespace hidet::graph {

/// The slacks that a run of `op` needs not to be negative: its own
/// requirements, and those without which one of its dims would have no value.
Exprs collectRequirements(mlir::Operation *op);

} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_IR_REQUIREOP_H
