//===- HostDevice.h - The CPU as a device -----------------------*- C++ -*-===//

#ifndef HIDETDIALECT_RUNTIME_HOSTDEVICE_H
#define HIDETDIALECT_RUNTIME_HOSTDEVICE_H

#include "HidetDialect/Runtime/Device.h"

namespace hidet::runtime {

/// Runs host objects, with the blocks of a launch spread over `threads`: by
/// default one for each core that the process may use. `cpu` and `ref` are this
/// device under two names; what differs is their code.
std::unique_ptr<Device> createHostDevice(llvm::StringRef name = "cpu",
                                         unsigned threads = 0);

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_HOSTDEVICE_H
