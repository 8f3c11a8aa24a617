//===- LayoutRules.h - Fusions that would break vector accesses -*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_LAYOUTRULES_H
#define HIDET_LIB_GRAPH_TRANSFORMS_LAYOUTRULES_H

#include "Graph/Transforms/Decision.h"
#include "Graph/Transforms/FusionGroup.h"
#include "Graph/Transforms/WeightAnalysis.h"

namespace hidet::graph {

/// Whether `op` is a transpose after which other elements are adjacent.
bool breaksRows(mlir::Operation *op);

/// For an `op` whose result `group` reads. Products, windows and masks are
/// loaded at full speed only from memory that has them in rows.
Decision keepsLoadsWhole(const WeightAnalysis &weights, const Group &group,
                         ComputeOpInterface op);

/// For an `op` that is legal as an epilogue. An anchor stores vectors along its
/// rows, and only a kernel of its own can turn those in shared memory.
Decision keepsStoresWhole(const Group &group, ComputeOpInterface op);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_LAYOUTRULES_H
