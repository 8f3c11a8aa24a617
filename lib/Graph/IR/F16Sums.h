//===- F16Sums.h - Leave to accumulate in f16 -------------------*- C++ -*-===//
//
// `--fp16-reduction` marks the matmuls of a graph. The mark passes to each
// one's anchor. If its schedule uses tensor cores, it goes on to the
// `htask.mma` and `htask.mma_wait` ops. Other schedules would gain nothing, and
// keep f32.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_IR_F16SUMS_H
#define HIDET_LIB_GRAPH_IR_F16SUMS_H

#include "Graph/IR/KnownAttrs.h"

#include "mlir/IR/Operation.h"

namespace hidet::graph {

inline bool hasF16Sums(mlir::Operation *op) {
  return op->hasAttr(kF16SumsAttrName);
}

inline void setF16Sums(mlir::Operation *op, bool isAllowed) {
  if (isAllowed)
    op->setAttr(kF16SumsAttrName, mlir::UnitAttr::get(op->getContext()));
}

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_IR_F16SUMS_H
