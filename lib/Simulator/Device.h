//===- Device.h - A GPU simulated on the host -------------------*- C++ -*-===//
//
// A test tool that runs the real GPU kernels and stops at their faults. See
// docs/design/simulator.md.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SIMULATOR_DEVICE_H
#define HIDET_SIMULATOR_DEVICE_H

#include "HidetDialect/Runtime/Device.h"

namespace hidet::sim {

/// A device with the limits of `target`, which loads `SimulatorObject` images.
llvm::Expected<std::unique_ptr<runtime::Device>>
createDevice(llvm::StringRef target);

} // namespace hidet::sim

#endif // HIDET_SIMULATOR_DEVICE_H
