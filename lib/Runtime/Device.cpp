//===- Device.cpp - The defaults of a device ------------------------------===//

#include "HidetDialect/Runtime/Device.h"

#include "Support/Errors.h"
#include "Support/Stopwatch.h"

#include <bit>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

namespace {
class CallList final : public Recording {
public:
  CallList(Device &device, llvm::ArrayRef<KernelCall> calls)
      : device(device), calls(calls) {}

  Error replay() override { return device.launchAll(calls); }

private:
  Device &device;
  std::vector<KernelCall> calls;
};
} // namespace

Error Device::checkTarget(llvm::StringRef target) const {
  if (target == info.target)
    return Error::success();
  return makeError("device {0} runs code for {1}, not for {2}", info.name,
                   info.target, target);
}

Error Device::setThreads(unsigned) {
  return makeError("device {0} has no number of threads to set", info.name);
}

Expected<MappedMemory> Device::allocateMapped(uint64_t bytes) {
  HIDET_TRY_ASSIGN(Address address, allocate(bytes));
  return MappedMemory{{std::bit_cast<void *>(address),
                       [this, address](void *) { release(address); }},
                      address};
}

Error Device::launchAll(llvm::ArrayRef<KernelCall> calls) {
  for (const KernelCall &call : calls)
    HIDET_TRY(launch(call));
  return Error::success();
}

Expected<std::unique_ptr<Recording>>
Device::record(llvm::ArrayRef<KernelCall> calls) {
  return std::make_unique<CallList>(*this, calls);
}

Expected<double> Device::time(llvm::function_ref<Error()> work) {
  HIDET_TRY(synchronize());
  Stopwatch stopwatch;
  HIDET_TRY(work());
  HIDET_TRY(synchronize());
  return 1e6 * stopwatch.getSeconds();
}

Expected<Allocation> Allocation::create(Device &device, uint64_t bytes) {
  HIDET_TRY_ASSIGN(Address address, device.allocate(bytes));
  Allocation allocation;
  allocation.device = {&device, Release{address}};
  allocation.size = bytes;
  return allocation;
}
