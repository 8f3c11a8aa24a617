//===- Devices.cpp - Devices by name --------------------------------------===//

#include "Engine/Devices.h"

#include "HidetDialect/Runtime/CudaDevice.h"
#include "HidetDialect/Runtime/HostDevice.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Expected;

Expected<std::unique_ptr<Device>> engine::openDevice(llvm::StringRef name,
                                                     unsigned threads) {
  if (name == "cpu")
    return createHostDevice(name, threads);
  if (std::optional<int> ordinal = parseCudaOrdinal(name))
    return createCudaDevice(*ordinal);
  return makeError("unknown device '{0}'; the devices are cpu, cuda and cuda:N",
                   name);
}
