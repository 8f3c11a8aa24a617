//===- Bytecode.h - A guard around MLIR's reader of bytecode ----*- C++ -*-===//

#ifndef HIDET_LIB_DRIVER_BYTECODE_H
#define HIDET_LIB_DRIVER_BYTECODE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace hidet::driver {

/// Calls `read`, which reads the `bytes` of bytecode at `path`. MLIR's reader
/// trusts its input, and on a damaged file may crash or never end. Neither can
/// be undone, so the process of the `tool` then ends at once, with an error.
void readBytecodeOrExit(llvm::StringRef tool, llvm::StringRef path,
                        uint64_t bytes, llvm::function_ref<void()> read);

} // namespace hidet::driver

#endif // HIDET_LIB_DRIVER_BYTECODE_H
