//===- ModuleLayout.h - The parts of a module being compiled ----*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_MODULELAYOUT_H
#define HIDET_LIB_TASK_IR_MODULELAYOUT_H

#include "HidetDialect/Support/Architecture.h"
#include "Task/IR/KnownAttrs.h"

#include "mlir/IR/BuiltinOps.h"

namespace hidet::task {

/// The symbol of the nested module with the graph as the user wrote it.
inline constexpr llvm::StringLiteral kSourceSymbol = "source";
/// The symbol of the module with all kernels, and later of their code.
inline constexpr llvm::StringLiteral kKernelsSymbol = "kernels";

/// The target of the module that is or holds `op`. Emits an error if it has
/// none.
inline const Architecture *getArchitecture(mlir::Operation *op) {
  for (mlir::Operation *parent = op; parent; parent = parent->getParentOp())
    if (auto name = parent->getAttrOfType<mlir::StringAttr>(kTargetAttr))
      if (const Architecture *architecture = findArchitecture(name))
        return architecture;
  mlir::emitError(op->getLoc())
      << "the module needs a supported '" << kTargetAttr
      << "'; --hidet-enumerate-candidates sets it";
  return nullptr;
}

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_MODULELAYOUT_H
