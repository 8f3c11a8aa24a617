//===- ReadOrder.h - Reads of a tensor before its update --------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_READORDER_H
#define HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_READORDER_H

#include "mlir/IR/Block.h"

namespace hidet::graph {

/// For an op, the update that it should not be moved past.
using Deadlines = llvm::DenseMap<mlir::Operation *, mlir::Operation *>;

/// An update must copy its input if that is read later. So this moves each
/// update's other readers before it, unless they need its result. Those whose
/// results are cheaper to store than that copy get a deadline.
Deadlines moveReadsBeforeUpdates(mlir::Block &block);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_UPDATES_READORDER_H
