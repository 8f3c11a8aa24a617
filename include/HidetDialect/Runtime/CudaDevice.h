//===- CudaDevice.h - An NVIDIA GPU as a device -----------------*- C++ -*-===//

#ifndef HIDETDIALECT_RUNTIME_CUDADEVICE_H
#define HIDETDIALECT_RUNTIME_CUDADEVICE_H

#include "HidetDialect/Runtime/Device.h"

namespace hidet::runtime {

/// Opens the driver, `library`, and the primary context of one GPU. The device
/// works on a stream of its own. Nothing that it does, or that frees what it
/// has made, changes a thread's current context or disturbs the capture of a
/// graph.
llvm::Expected<std::unique_ptr<Device>>
createCudaDevice(int ordinal, llvm::StringRef library = "libcuda.so.1");

/// The ordinal in `cuda` or `cuda:N`.
std::optional<int> parseCudaOrdinal(llvm::StringRef name);

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_CUDADEVICE_H
