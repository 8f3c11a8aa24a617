//===- Devices.cpp - Devices that need the compiler -----------------------===//

#include "Engine/Compiler/Devices.h"

#include "Engine/Devices.h"
#include "HidetDialect/Runtime/CudaDevice.h"
#include "HidetDialect/Runtime/HostDevice.h"
#include "HidetDialect/Support/Options.h"
#include "Simulator/Device.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Expected;
using llvm::StringRef;

Expected<std::unique_ptr<Device>>
engine::openAnyDevice(StringRef name, StringRef target, unsigned threads,
                      llvm::function_ref<void(StringRef)> onNoGpu) {
  if (name == "cpu" || parseCudaOrdinal(name))
    return openDevice(name, threads);
  if (name == "ref")
    return createHostDevice(name, threads);
  if (name == "sim")
    return sim::createDevice(isGpuTarget(target) ? target.str()
                                                 : CompileOptions().target);
  if (name != "auto")
    return makeError("unknown device '{0}'; the devices are auto, cuda, "
                     "cuda:N, cpu, ref and sim",
                     name);
  if (target != "cpu") {
    Expected<std::unique_ptr<Device>> gpu = openDevice("cuda");
    if (gpu)
      return gpu;
    onNoGpu(toString(gpu.takeError()));
  }
  return openDevice("cpu", threads);
}
