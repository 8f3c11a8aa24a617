//===- PlanOps.h - The hplan dialect and its ops ----------------*- C++ -*-===//

#ifndef HIDETDIALECT_PLAN_IR_PLANOPS_H
#define HIDETDIALECT_PLAN_IR_PLANOPS_H

#include "HidetDialect/Task/IR/TaskOps.h"

#include "HidetDialect/Plan/IR/PlanDialect.h.inc"
#include "HidetDialect/Plan/IR/PlanEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "HidetDialect/Plan/IR/PlanTypes.h.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Plan/IR/PlanOps.h.inc"

namespace hidet::plan {

inline BufferType getType(mlir::Value buffer) {
  return llvm::cast<BufferType>(buffer.getType());
}
inline bool isWeight(mlir::Value buffer) {
  return getType(buffer).getKind() == Kind::Weight;
}

/// The buffer whose memory `buffer` shows: itself, unless it is a view.
mlir::Value getStorage(mlir::Value buffer);

/// Changes the kind of a buffer and of all its views.
void setKind(mlir::Value buffer, Kind kind);

/// The storage that `op` itself reads and writes, without its regions.
struct Accesses {
  explicit Accesses(mlir::Operation *op);
  llvm::SmallVector<mlir::Value, 4> reads, writes;
};

} // namespace hidet::plan

#endif // HIDETDIALECT_PLAN_IR_PLANOPS_H
