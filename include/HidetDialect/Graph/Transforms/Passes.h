//===- Passes.h - Passes on graphs ------------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_TRANSFORMS_PASSES_H
#define HIDETDIALECT_GRAPH_TRANSFORMS_PASSES_H

#include "HidetDialect/Graph/Transforms/Entries.h"

#include "mlir/Pass/Pass.h"

namespace hidet::graph {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "HidetDialect/Graph/Transforms/Passes.h.inc"

} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_TRANSFORMS_PASSES_H
