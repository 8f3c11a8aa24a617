//===- Phases.h - A transposed convolution without zeros --------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_PHASES_H
#define HIDET_LIB_GRAPH_TRANSFORMS_PHASES_H

#include "HidetDialect/Graph/IR/WindowOps.h"

namespace hidet::graph {

/// Replaces a transposed convolution by ordinary ones, unless its window has
/// gaps that the stride falls into.
void splitIntoPhases(ConvOp op);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_PHASES_H
