//===- OldForms.h - Nodes from older and laxer exporters --------*- C++ -*-===//

#ifndef HIDET_IMPORT_ONNX_OLDFORMS_H
#define HIDET_IMPORT_ONNX_OLDFORMS_H

#include "Import/Onnx/Node.h"

#include <list>

namespace hidet::import {

/// Rewrites a node of a file to the form that the row of its operator reads.
/// New attributes live in `storage`.
void modernize(Node &node, std::list<proto::Attribute> &storage);

} // namespace hidet::import

#endif // HIDET_IMPORT_ONNX_OLDFORMS_H
