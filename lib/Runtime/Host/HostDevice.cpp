//===- HostDevice.cpp - The CPU as a device -------------------------------===//

#include "HidetDialect/Runtime/HostDevice.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Runtime/Host/ObjectLoader.h"
#include "Runtime/Host/ThreadPool.h"
#include "Runtime/HostMemoryDevice.h"
#include "Support/Errors.h"

#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/Host.h"

#include <sys/mman.h>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

/// 0 stands for one on each core. Two threads of one core share its vector
/// units, and gain nothing.
static unsigned resolveThreads(unsigned threads) {
  static const unsigned cores =
      llvm::heavyweight_hardware_concurrency().compute_thread_count();
  return threads ? threads : cores;
}

namespace {
struct HostKernel final : Kernel {
  void (*function)(void **arguments, int64_t block);
};

class HostModule final : public Module {
public:
  explicit HostModule(LoadedObject object) : object(std::move(object)) {}

  Expected<std::unique_ptr<Kernel>> findKernel(llvm::StringRef name) override {
    HIDET_TRY_ASSIGN(void *address, object.lookup(name));
    auto kernel = std::make_unique<HostKernel>();
    kernel->name = name;
    kernel->function = reinterpret_cast<decltype(kernel->function)>(address);
    return kernel;
  }

private:
  LoadedObject object;
};

class HostDevice final : public HostMemoryDevice {
public:
  HostDevice(llvm::StringRef name, unsigned threads)
      : HostMemoryDevice({.name = name.str(),
                          .model = llvm::sys::getHostCPUName().str(),
                          .target = "cpu",
                          .processors = threads,
                          .readsHostMemory = true}),
        pool(threads) {}

  Error setThreads(unsigned threads) override {
    pool.resize(resolveThreads(threads));
    setProcessors(resolveThreads(threads));
    return Error::success();
  }

  /// Weights stream through the caches faster from huge pages.
  Expected<Address> allocate(uint64_t bytes) override {
    HIDET_TRY_ASSIGN(Address address, HostMemoryDevice::allocate(bytes));
    constexpr uint64_t kHugePage = 2 << 20;
    Address begin = llvm::alignTo(address, kHugePage);
    Address end = llvm::alignDown(address + bytes, kHugePage);
    if (begin < end)
      madvise(toPointer(begin), end - begin, MADV_HUGEPAGE);
    return address;
  }

  Expected<std::unique_ptr<Module>> load(const Image &image) override {
    if (image.kind != Image::Kind::HostObject)
      return makeError("device {0} cannot load GPU code", getInfo().name);
    HIDET_TRY_ASSIGN(LoadedObject object, LoadedObject::load(image.bytes));
    return std::make_unique<HostModule>(std::move(object));
  }

  Error launch(const KernelCall &call) override {
    llvm::SmallVector<void *, 16> arguments;
    for (const BoundArgument &argument : call.arguments) {
      const auto *value = std::get_if<uint64_t>(&argument);
      if (!value)
        return makeError("kernel '{0}': tensor maps are unsupported on the CPU",
                         call.kernel->name);
      arguments.push_back(const_cast<uint64_t *>(value));
    }
    auto *function = static_cast<const HostKernel *>(call.kernel)->function;
    pool.run(call.blocks,
             [&](int64_t block) { function(arguments.data(), block); });
    return checkCancelled();
  }

private:
  ThreadPool pool;
};
} // namespace

std::unique_ptr<Device> runtime::createHostDevice(llvm::StringRef name,
                                                  unsigned threads) {
  return std::make_unique<HostDevice>(name, resolveThreads(threads));
}
