//===- Registration.h - Families of ops that htask adds ---------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_REGISTRATION_H
#define HIDET_LIB_TASK_IR_REGISTRATION_H

#include "mlir/IR/Dialect.h"

namespace hidet::task {

void registerAttentionOps(mlir::Dialect &dialect);
void registerBinOps(mlir::Dialect &dialect);
void registerCheckOps(mlir::Dialect &dialect);
void registerOrderOps(mlir::Dialect &dialect);
void registerReductionOps(mlir::Dialect &dialect);
void registerTemplateOps(mlir::Dialect &dialect);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_REGISTRATION_H
