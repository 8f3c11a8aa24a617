//===- LayoutRules.h - Fusions that would break vector accesses -*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_LAYOUTRULES_H
#define HIDET_LIB_GRAPH_TRANSFORMS_LAYOUTRULES_H

#include "Graph/Transforms/FusionRules.h"

namespace hidet::graph {

/// For an `op` whose result `group` reads. Each tile of a product loads its
/// operands anew, and at full speed only from memory that has them in rows.
Decision paysInProduct(const WeightAnalysis &weights, const Group &group,
                       ComputeOpInterface op);

/// For an `op` that is legal as an epilogue. An anchor stores vectors along its
/// rows, and only a kernel of its own can turn those in shared memory.
Decision keepsStoresWhole(const Group &group, ComputeOpInterface op);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_LAYOUTRULES_H
