//===- FusionRules.h - What may be fused, and what pays ---------*- C++ -*-===//
//
// The `isLegal` rules say whether a task can compute the enlarged group; the
// `pays` rules, whether that is faster. None of them changes the IR.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_FUSIONRULES_H
#define HIDET_LIB_GRAPH_TRANSFORMS_FUSIONRULES_H

#include "Graph/Transforms/Decision.h"
#include "Graph/Transforms/FusionGroup.h"
#include "Graph/Transforms/WeightAnalysis.h"

namespace hidet::graph {

/// Whether `op`, which is no anchor, should start a group as if it were one.
bool paysToLead(ComputeOpInterface op);

/// For any `op` and any group that it could join: work on weights stays apart
/// from the work of each run.
Decision paysAtRunTime(const WeightAnalysis &weights, const Group &group,
                       mlir::Operation *op);

/// For `op`, which reads results of `group`.
Decision isLegalAsEpilogue(const Grouping &grouping, const Group &group,
                           ComputeOpInterface op);
Decision paysAsEpilogue(const Group &group, ComputeOpInterface op);
/// Where `group` would compute an `op` that is legal as its epilogue.
Exprs getEpilogueIndex(const Group &group, ComputeOpInterface op);

/// For `op`, which is no view and whose first user is in `group`.
Decision isLegalAsProducer(const Group &group, ComputeOpInterface op);
/// For any `op` whose result `group` reads. A copy of a view is always legal.
Decision paysAsProducer(const Group &group, ComputeOpInterface op);
/// An update writes into the memory of its input, so its group neither computes
/// that nor reads it.
Decision sparesUpdatedTensor(const Group &group, mlir::Operation *op);

/// For two groups without anchors, both of which read `shared`.
Decision isLegalToMerge(const Grouping &grouping, const Group &group,
                        const Group &later, mlir::Value shared);
Decision paysToMerge(const Group &group, const Group &later);

/// Whether `view`, at the end of an epilogue, is better left to its users.
bool paysToRelease(const Group &group, ComputeOpInterface view);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_FUSIONRULES_H
