//===- Sampling.h - Reading a tensor at real coordinates --------*- C++ -*-===//

#ifndef HIDET_LIB_IMPORT_ONNX_SAMPLING_H
#define HIDET_LIB_IMPORT_ONNX_SAMPLING_H

#include "HidetDialect/Graph/IR/SampleOp.h"
#include "Import/Onnx/Node.h"

namespace hidet::import {

using graph::Interpolation;
using graph::Outside;

/// `hgraph.sample`. Coordinates of rank 1 run along their axis.
Tensor sample(Tensor x, ArrayRef<Tensor> coordinates, ArrayRef<int64_t> axes,
              Interpolation interpolation, Outside outside = Outside::Edge,
              double slope = -0.75);

Tensor buildGridSample(Node &node);
/// The first input, at the coordinates that the others have for the `axes`.
Tensor buildSample(Node &node);

} // namespace hidet::import

#endif // HIDET_LIB_IMPORT_ONNX_SAMPLING_H
