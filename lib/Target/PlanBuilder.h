//===- PlanBuilder.h - From lowered IR to the runtime's plan ----*- C++ -*-===//

#ifndef HIDET_LIB_TARGET_PLANBUILDER_H
#define HIDET_LIB_TARGET_PLANBUILDER_H

#include "HidetDialect/Format/Plan.h"

#include "mlir/IR/BuiltinOps.h"

namespace hidet {

/// The `hplan.entry` of `graph`, as data. The tasks that it dispatches are
/// found in `lowered`: modules that each hold tasks and the code of their
/// kernels.
mlir::FailureOr<runtime::Plan>
buildPlan(mlir::ModuleOp graph, llvm::ArrayRef<mlir::ModuleOp> lowered);

/// The PTX or the object file of a lowered module, if it has got that far.
std::optional<llvm::StringRef> getCode(mlir::ModuleOp lowered);

} // namespace hidet

#endif // HIDET_LIB_TARGET_PLANBUILDER_H
