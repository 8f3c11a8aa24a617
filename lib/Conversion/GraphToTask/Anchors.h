//===- Anchors.h - The task's anchor for a graph's --------------*- C++ -*-===//

#ifndef HIDET_LIB_CONVERSION_GRAPHTOTASK_ANCHORS_H
#define HIDET_LIB_CONVERSION_GRAPHTOTASK_ANCHORS_H

#include "HidetDialect/Graph/IR/GraphInterfaces.h"

namespace hidet {

/// Gives the anchors of `hgraph` and `htask` their `ToTaskOpInterface`.
void registerAnchorModels(mlir::DialectRegistry &registry);

/// The buffers have the shapes of the anchor's canonical form.
mlir::LogicalResult buildAnchor(mlir::ImplicitLocOpBuilder &builder,
                                graph::AnchorOpInterface anchor,
                                mlir::ValueRange sources,
                                mlir::Value destination);

} // namespace hidet

#endif // HIDET_LIB_CONVERSION_GRAPHTOTASK_ANCHORS_H
