//===- Control.h - ONNX's `If`, `Loop` and `Scan` ---------------*- C++ -*-===//

#ifndef HIDET_IMPORT_ONNX_CONTROL_H
#define HIDET_IMPORT_ONNX_CONTROL_H

#include "Import/Onnx/Node.h"

namespace hidet::import {

/// Builds the nodes of a graph that is an attribute, and gives its outputs. Its
/// faults are reported by then, and have left null tensors.
using BodyImporter = llvm::function_ref<SmallVector<Tensor>(
    const proto::Graph &body, ArrayRef<Tensor> inputs)>;

bool isControl(StringRef type);

/// Unless the node `hasInputs`, its graphs are only searched for more faults.
void importControl(Node &node, bool hasInputs, BodyImporter importBody);

} // namespace hidet::import

#endif // HIDET_IMPORT_ONNX_CONTROL_H
