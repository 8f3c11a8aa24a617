//===- RepeatedChecks.h - Checks that fusion has copied ---------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_REPEATEDCHECKS_H
#define HIDET_LIB_GRAPH_TRANSFORMS_REPEATEDCHECKS_H

#include "mlir/IR/Block.h"

namespace hidet::graph {

/// A check is copied into each group that uses its elements. This drops the
/// copies that an earlier group makes needless, since a caller waits for the
/// last check of a run.
void dropRepeatedChecks(mlir::Block &block);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_REPEATEDCHECKS_H
