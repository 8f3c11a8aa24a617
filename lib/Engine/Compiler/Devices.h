//===- Devices.h - Devices that need the compiler ---------------*- C++ -*-===//

#ifndef HIDET_ENGINE_COMPILER_DEVICES_H
#define HIDET_ENGINE_COMPILER_DEVICES_H

#include "HidetDialect/Runtime/Device.h"

namespace hidet::engine {

inline bool isGpuTarget(llvm::StringRef target) {
  return target.starts_with("sm_");
}

inline bool isSimulator(const runtime::Device &device) {
  return device.getInfo().name == "sim";
}

/// Opens `ref`, `sim`, `auto`, or a device of `openDevice`. `target` may be
/// empty, and guides `sim` and `auto`. If `auto` must make do with the CPU,
/// `onNoGpu` is told why.
llvm::Expected<std::unique_ptr<runtime::Device>>
openAnyDevice(llvm::StringRef name, llvm::StringRef target, unsigned threads,
              llvm::function_ref<void(llvm::StringRef reason)> onNoGpu);

} // namespace hidet::engine

#endif // HIDET_ENGINE_COMPILER_DEVICES_H
