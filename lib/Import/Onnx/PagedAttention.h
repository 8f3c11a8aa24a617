//===- PagedAttention.h - Attention over a pool of pages --------*- C++ -*-===//

#ifndef HIDET_LIB_IMPORT_ONNX_PAGEDATTENTION_H
#define HIDET_LIB_IMPORT_ONNX_PAGEDATTENTION_H

#include "Import/Onnx/Node.h"

namespace hidet::import {

/// `hgraph.attention` with a paged cache. The inputs are the query, the key and
/// the value, the four parts of the cache, and perhaps sinks of the shape
/// [heads] and a bias of the shape [heads, distances].
Tensor buildPagedAttention(Node &node);

} // namespace hidet::import

#endif // HIDET_LIB_IMPORT_ONNX_PAGEDATTENTION_H
