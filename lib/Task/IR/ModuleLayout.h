//===- ModuleLayout.h - The parts of a module being compiled ----*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_MODULELAYOUT_H
#define HIDET_LIB_TASK_IR_MODULELAYOUT_H

#include "HidetDialect/Support/Architecture.h"

#include "mlir/IR/BuiltinOps.h"

namespace hidet::task {

/// The symbol of the nested module with the graph as the user wrote it.
inline constexpr llvm::StringLiteral kSourceSymbol = "source";
/// The symbol of the module with all kernels, and later of their code.
inline constexpr llvm::StringLiteral kKernelsSymbol = "kernels";

/// Attributes that the module has once its candidates are enumerated.
inline constexpr llvm::StringLiteral kTargetAttr = "htask.target";
inline constexpr llvm::StringLiteral kSpaceAttr = "htask.space";
inline constexpr llvm::StringLiteral kVersionAttr = "htask.version";
/// The version of the format of lowered modules.
inline constexpr int64_t kFormatVersion = 2;

/// On a kernel: the width of its indices.
inline constexpr llvm::StringLiteral kIndexBitsAttr = "htask.index_bits";
/// On a kernel for the host: its math functions need not be the C library's.
inline constexpr llvm::StringLiteral kVectorMathAttr = "htask.vector_math";
/// On a scalar argument of a kernel: the symbol, or `sms`, that it carries, and
/// a number that the guards have shown to divide it.
inline constexpr llvm::StringLiteral kLeafAttr = "htask.leaf";
inline constexpr llvm::StringLiteral kMultipleOfAttr = "htask.multiple_of";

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
