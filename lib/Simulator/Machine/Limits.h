//===- Limits.h - What the driver would refuse ------------------*- C++ -*-===//

#ifndef HIDET_SIMULATOR_MACHINE_LIMITS_H
#define HIDET_SIMULATOR_MACHINE_LIMITS_H

#include "HidetDialect/Runtime/Device.h"
#include "Simulator/Abi.h"

namespace hidet::sim {

/// Fails where launching the kernel or encoding one of its tensor maps would.
llvm::Error checkLaunch(const runtime::KernelCall &call, const KernelInfo &info,
                        const Architecture &target);

} // namespace hidet::sim

#endif // HIDET_SIMULATOR_MACHINE_LIMITS_H
