//===- Refine.h - Attention that came as one op -----------------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_REFINE_H
#define HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_REFINE_H

#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"

namespace hidet::graph {

/// Finds groups in the copied heads of `op`, and what its mask leaves to say
/// beside `causal`.
void refineAttention(GraphRewriter &b, AttentionOp op);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_ATTENTION_REFINE_H
