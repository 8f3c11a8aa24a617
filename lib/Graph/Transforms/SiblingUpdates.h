//===- SiblingUpdates.h - Updates that share a kernel -----------*- C++ -*-===//

#ifndef HIDET_GRAPH_TRANSFORMS_SIBLINGUPDATES_H
#define HIDET_GRAPH_TRANSFORMS_SIBLINGUPDATES_H

#include "Graph/Transforms/WeightAnalysis.h"

namespace hidet::graph {

/// Makes one group of each run of groups that update different tensors with
/// values of one shape. None of them may read what another changes. A cheap
/// group right before them, which only they use, joins them.
void mergeSiblingUpdates(mlir::Block &block, const WeightAnalysis &weights);

} // namespace hidet::graph

#endif // HIDET_GRAPH_TRANSFORMS_SIBLINGUPDATES_H
