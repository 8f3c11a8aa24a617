//===- Device.cpp - A GPU simulated on the host ---------------------------===//

#include "Simulator/Device.h"

#include "Simulator/Machine/Cluster.h"
#include "Simulator/Machine/Instructions.h"
#include "Simulator/Machine/Limits.h"
#include "Support/Errors.h"
#include "Support/Parallel.h"

#include "llvm/Support/StringSaver.h"

#include <atomic>
#include <mutex>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::sim;
using llvm::Error;
using llvm::Expected;

/// So few that persistent kernels take several turns on small shapes.
static constexpr int64_t kProcessors = 4;

/// Runs clusters on all cores. They start in order, so the fault that is
/// reported, the first cluster's that has one, is the same on each run.
static Error runGrid(const Grid &grid) {
  std::atomic<int64_t> next = 0, end = grid.call.blocks / grid.call.clusterSize;
  std::mutex mutex;
  std::string failure;
  auto work = [&](size_t) {
    for (int64_t number = next++; number < end; number = next++) {
      if (Error error = Cluster::run(grid, number)) {
        std::string message = toString(std::move(error));
        std::scoped_lock lock(mutex);
        if (number < end) {
          end = number;
          failure = std::move(message);
        }
      }
    }
  };
  int64_t cores = getParallelism();
  parallelFor(std::min(cores, end.load()), work);
  return failure.empty() ? Error::success() : llvm::createStringError(failure);
}

namespace {
struct SimulatedKernel final : Kernel {
  KernelEntry entry;
  const KernelInfo *info;
};

class SimulatedModule final : public Module {
public:
  explicit SimulatedModule(LoadedObject object) : object(std::move(object)) {}

  Expected<std::unique_ptr<Kernel>> findKernel(llvm::StringRef name) override {
    HIDET_TRY_ASSIGN(void *entry, object.lookup(name.str() + kEntrySuffix));
    HIDET_TRY_ASSIGN(void *info, object.lookup(name.str() + kInfoSuffix));
    auto kernel = std::make_unique<SimulatedKernel>();
    kernel->name = name;
    kernel->entry = reinterpret_cast<KernelEntry>(entry);
    kernel->info = static_cast<const KernelInfo *>(info);
    if (kernel->info->abiVersion != kAbiVersion)
      return makeError(
          "kernel '{0}' is for version {1} of the simulator, not {2}", name,
          kernel->info->abiVersion, kAbiVersion);
    return kernel;
  }

private:
  LoadedObject object;
};

class SimulatedDevice final : public Device {
public:
  explicit SimulatedDevice(const Architecture &target)
      : Device({.name = "sim",
                .model = "simulated " + target.name.str(),
                .target = target.name.str(),
                .processors = kProcessors,
                .isTimeable = false,
                .checksBounds = true}),
        target(target) {
    for (auto getTable :
         {getScalarInstructions, getSynchronizationInstructions,
          getMemoryInstructions, getWarpInstructions, getWgmmaInstructions})
      llvm::append_range(instructions, getTable());
    for (HostSymbol &instruction : instructions)
      instruction.name =
          llvm::StringSaver(names).save(kInstructionPrefix + instruction.name);
  }

  Expected<Address> allocate(uint64_t bytes) override {
    return memory.allocate(bytes);
  }

  void release(Address address) override { memory.release(address); }

  Expected<MappedMemory> allocateMapped(uint64_t bytes) override {
    HIDET_TRY_ASSIGN(MappedMemory mapped, Device::allocateMapped(bytes));
    mapped.onHost = {mapped.onHost, memory.find(mapped.address, bytes)};
    return mapped;
  }

  Error upload(Address to, const void *from, uint64_t bytes) override {
    HIDET_TRY_ASSIGN(char *target, find(to, bytes));
    std::copy_n(static_cast<const char *>(from), bytes, target);
    if (target)
      memory.noteWrite(to);
    return Error::success();
  }

  Error download(void *to, Address from, uint64_t bytes) override {
    HIDET_TRY_ASSIGN(const char *source, find(from, bytes));
    std::copy_n(source, bytes, static_cast<char *>(to));
    return Error::success();
  }

  Error copy(Address to, Address from, uint64_t bytes) override {
    HIDET_TRY_ASSIGN(const char *source, find(from, bytes));
    return upload(to, source, bytes);
  }

  Error fill(Address to, uint8_t value, uint64_t bytes) override {
    HIDET_TRY_ASSIGN(char *target, find(to, bytes));
    std::fill_n(target, bytes, value);
    return Error::success();
  }

  Error synchronize() override {
    memory.settle();
    return Error::success();
  }

  Expected<std::unique_ptr<Module>> load(const Image &image) override {
    if (image.kind != Image::Kind::SimulatorObject)
      return makeError("device sim loads only code that was compiled for it");
    HIDET_TRY_ASSIGN(LoadedObject object,
                     LoadedObject::load(image.bytes, instructions));
    return std::make_unique<SimulatedModule>(std::move(object));
  }

  Error launch(const KernelCall &call) override {
    return withPlace("kernel '" + call.kernel->name + "'", run(call));
  }

private:
  Expected<char *> find(Address address, uint64_t bytes) const {
    char *data = memory.find(address, bytes);
    if (!data && bytes != 0)
      return makeError("a transfer of {0} bytes at {1} is out of bounds", bytes,
                       memory.locate(address));
    return data;
  }

  Error run(const KernelCall &call) {
    const auto &kernel = static_cast<const SimulatedKernel &>(*call.kernel);
    HIDET_TRY(checkLaunch(call, *kernel.info, target));
    Grid grid = {call, *kernel.info, kernel.entry, {}, memory};
    for (const BoundArgument &argument : call.arguments)
      grid.arguments.push_back(std::visit(
          [](const auto &value) -> const void * { return &value; }, argument));
    if (!call.startsEarly)
      memory.settle();
    memory.tick();
    Error error = runGrid(grid);
    memory.tick();
    return error;
  }

  const Architecture &target;
  GlobalMemory memory;
  llvm::BumpPtrAllocator names;
  SymbolTable instructions;
};
} // namespace

Expected<std::unique_ptr<Device>> sim::createDevice(llvm::StringRef target) {
  const Architecture *known = findArchitecture(target);
  if (!known || known->isHost())
    return makeError(
        "target '{0}' is unsupported on the simulator; expected {1}", target,
        listTargets(/*withHost=*/false));
  return std::make_unique<SimulatedDevice>(*known);
}
