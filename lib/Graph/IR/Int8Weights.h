//===- Int8Weights.h - Where weights lose their precision -------*- C++ -*-===//

#ifndef HIDET_LIB_GRAPH_IR_INT8WEIGHTS_H
#define HIDET_LIB_GRAPH_IR_INT8WEIGHTS_H

#include "Graph/IR/KnownAttrs.h"

namespace hidet::graph {

/// All that follows from a cast with `kQuantizesAttr` is only as precise as
/// floats with this many bits of fraction.
inline constexpr unsigned kInt8FractionBits = 7;

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_IR_INT8WEIGHTS_H
