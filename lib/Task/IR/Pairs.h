//===- Pairs.h - Products that give their columns in pairs ------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_PAIRS_H
#define HIDET_LIB_TASK_IR_PAIRS_H

#include "HidetDialect/Task/IR/TaskOps.h"

namespace hidet::task {

/// Whether each i32 of C holds two adjacent results of f16 or bf16, the first
/// in its low bits. C then has half as many columns as B.
inline bool isPaired(MatmulOp op) {
  return op.getC().getType().getElementType().isSignlessInteger(32) &&
         llvm::isa<mlir::Float16Type, mlir::BFloat16Type>(
             op.getA().getType().getElementType());
}

/// The i32 of two floats of 16 bits.
mlir::Value buildPair(mlir::ImplicitLocOpBuilder &b, mlir::Value first,
                      mlir::Value second);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_PAIRS_H
