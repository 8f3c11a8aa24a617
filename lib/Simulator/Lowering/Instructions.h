//===- Instructions.h - NVVM ops as calls to the simulator ------*- C++ -*-===//

#ifndef HIDET_SIMULATOR_LOWERING_INSTRUCTIONS_H
#define HIDET_SIMULATOR_LOWERING_INSTRUCTIONS_H

#include "HidetDialect/Support/Architecture.h"
#include "Simulator/Lowering/Calls.h"

namespace hidet::sim {

/// Whether only a GPU can run the op: it is of the NVVM dialect, is assembly,
/// or is an intrinsic that is given by name.
bool isGPUInstruction(mlir::Operation *op);

/// The features that such an op needs, of those that not every GPU has.
Features getNeededFeatures(mlir::Operation *op);

/// Replaces such an op by calls. Fails, silently, unless it is in a form that
/// the compiler emits.
mlir::LogicalResult lowerInstruction(CallBuilder &builder, mlir::Operation *op);

} // namespace hidet::sim

#endif // HIDET_SIMULATOR_LOWERING_INSTRUCTIONS_H
