//===- Lowering.h - Running the pipelines for a plan ------------*- C++ -*-===//

#ifndef HIDET_LIB_COMPILER_LOWERING_H
#define HIDET_LIB_COMPILER_LOWERING_H

#include "HidetDialect/Compiler/Model.h"

#include "mlir/IR/BuiltinOps.h"

namespace hidet {

/// Whether `module` has neither tasks nor a plan yet.
bool isGraph(mlir::ModuleOp module);

/// Takes `module`, at whatever stage, to code in one piece.
mlir::LogicalResult lowerWhole(mlir::ModuleOp module,
                               const CompileOptions &options,
                               const CompileEnvironment &environment);

/// The plan of `module`. Candidates that it does not have code for are compiled
/// apart, so that they use all cores, and are cached and loaded one by one.
mlir::FailureOr<runtime::Plan>
lowerToPlan(mlir::ModuleOp module, const CompileOptions &options,
            const CompileEnvironment &environment);

} // namespace hidet

#endif // HIDET_LIB_COMPILER_LOWERING_H
