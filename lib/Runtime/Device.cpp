//===- Device.cpp - The defaults of a device ------------------------------===//

#include "HidetDialect/Runtime/Device.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Support/Errors.h"
#include "Support/Stopwatch.h"

#include <bit>
#include <unistd.h>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

namespace {
class WorkList final : public Recording {
public:
  WorkList(Device &device, llvm::ArrayRef<Work> work)
      : device(device), work(work) {}

  Error replay() override { return device.perform(work); }

private:
  Device &device;
  std::vector<Work> work;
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

Expected<uint64_t> Device::getSpareBytes() {
  return uint64_t(sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE));
}

Error Device::launchAll(llvm::ArrayRef<KernelCall> calls) {
  for (const KernelCall &call : calls)
    HIDET_TRY(launch(call));
  return Error::success();
}

Error Device::readBack(void *to, Address from, uint64_t bytes) {
  if (isCapturing())
    return makeError("a CUDA graph cannot capture this model, since the host "
                     "must read a condition or a size during its run");
  HIDET_TRY(checkCancelled());
  return download(to, from, bytes);
}

static Error performIf(Device &device, const Conditional &work) {
  do {
    uint8_t holds = 0;
    HIDET_TRY(device.readBack(&holds, work.condition, 1));
    if (!holds)
      return device.perform(work.otherwise);
    for (Address alarm : work.alarms) {
      uint64_t report = 0;
      HIDET_TRY(device.readBack(&report, alarm, sizeof(report)));
      if (report)
        return Error::success();
    }
    HIDET_TRY(device.perform(work.taken));
  } while (work.repeats);
  return Error::success();
}

Error Device::perform(llvm::ArrayRef<Work> work) {
  for (const Work &each : work) {
    if (const auto *call = std::get_if<KernelCall>(&each))
      HIDET_TRY(launch(*call));
    else if (const auto *bytes = std::get_if<CopyCall>(&each))
      HIDET_TRY(copy(bytes->to, bytes->from, bytes->bytes));
    else
      HIDET_TRY(performIf(*this, std::get<Conditional>(each)));
  }
  return Error::success();
}

Expected<std::unique_ptr<Recording>> Device::record(llvm::ArrayRef<Work> work) {
  return std::make_unique<WorkList>(*this, work);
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
