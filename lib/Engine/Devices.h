//===- Devices.h - Devices by name ------------------------------*- C++ -*-===//

#ifndef HIDET_ENGINE_DEVICES_H
#define HIDET_ENGINE_DEVICES_H

#include "HidetDialect/Runtime/Device.h"

namespace hidet::engine {

/// Opens `cpu`, `cuda` or `cuda:N`: the devices that run saved code. With 0
/// `threads`, the CPU has one on each core.
llvm::Expected<std::unique_ptr<runtime::Device>>
openDevice(llvm::StringRef name, unsigned threads = 0);

} // namespace hidet::engine

#endif // HIDET_ENGINE_DEVICES_H
