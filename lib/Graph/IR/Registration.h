//===- Registration.h - Adding a family of ops to its dialect ---*- C++ -*-===//

#ifndef HIDET_GRAPH_IR_REGISTRATION_H
#define HIDET_GRAPH_IR_REGISTRATION_H

#include "mlir/IR/OperationSupport.h"

namespace hidet::graph {

/// `Dialect::addOperations`, for a family that the dialect's header, and so
/// every source that includes it, need not know of.
template <typename... Ops>
void addOpsTo(mlir::Dialect &dialect) {
  (mlir::RegisteredOperationName::insert<Ops>(dialect), ...);
}

void registerAttentionOps(mlir::Dialect &dialect);
void registerBitcastOp(mlir::Dialect &dialect);
void registerCheckedOp(mlir::Dialect &dialect);
void registerControlOps(mlir::Dialect &dialect);
void registerSearchOp(mlir::Dialect &dialect);
void registerBinOps(mlir::Dialect &dialect);
void registerOrderOps(mlir::Dialect &dialect);
void registerGroupNormOp(mlir::Dialect &dialect);
void registerSampleOp(mlir::Dialect &dialect);
void registerStateOps(mlir::Dialect &dialect);
void registerUpdateOp(mlir::Dialect &dialect);
void registerRequireOp(mlir::Dialect &dialect);
void registerIndexingOps(mlir::Dialect &dialect);
void registerReductionOps(mlir::Dialect &dialect);
void registerWindowOps(mlir::Dialect &dialect);

} // namespace hidet::graph

#endif // HIDET_GRAPH_IR_REGISTRATION_H
