//===- Device.h - What plans run on -----------------------------*- C++ -*-===//
//
// A device holds memory and runs kernels, in the order in which it was asked
// to. It knows nothing of plans or symbols: all that reaches it is a number.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_DEVICE_H
#define HIDETDIALECT_RUNTIME_DEVICE_H

#include "HidetDialect/Format/Plan.h"

#include "llvm/Support/Error.h"

#include <memory>
#include <utility>

namespace hidet::runtime {

class Scratch;
class WeightPool;

/// A place in the memory of a device.
using Address = uint64_t;

struct DeviceInfo {
  /// As `--device` spells it: `cuda:0`, `cpu`, `ref` or `sim`.
  std::string name;
  /// The hardware, such as `NVIDIA H200`. Timings are recorded under it.
  std::string model;
  /// The target whose code suits the device best.
  std::string target;
  /// The value of `sms` in a plan.
  int64_t processors = 1;
  /// The size of the last-level cache, or 0 if it is not known.
  uint64_t cacheBytes = 0;
  /// The most shared memory of a block. A candidate that needs more is not run.
  uint64_t sharedBytes = UINT64_MAX;
  /// The operations per microsecond of its tensor cores on 16-bit floats, at
  /// its highest clock; 0 if that is not known.
  double matrixRate = 0;
  /// Whether times mean anything. If not, candidates are chosen by their costs.
  bool isTimeable = true;
  /// Whether an access beyond an allocation is reported. Each tensor then gets
  /// an allocation of its own, not a part of an arena.
  bool checksBounds = false;
  /// Whether any aligned pointer of this process is an address. Weights are
  /// then used where they are.
  bool readsHostMemory = false;
};

/// A `TensorMapArgument` with all its expressions evaluated. Lists start at the
/// innermost dim.
struct TensorMap {
  DType dtype;
  /// The first element of the view.
  Address base;
  llvm::SmallVector<uint64_t, 5> extents;
  /// The first is the size of an element.
  llvm::SmallVector<uint64_t, 5> strideBytes;
  llvm::SmallVector<uint32_t, 5> box;
  unsigned swizzleBytes;
  bool roundsToTf32;
  llvm::SmallVector<PixelWalk, 0> walks;

  bool operator==(const TensorMap &) const = default;
};

/// An address or a scalar, which are passed alike, or a tensor map.
using BoundArgument = std::variant<uint64_t, TensorMap>;

/// An entry point of a loaded image. Each device has its own subclass.
class Kernel {
public:
  virtual ~Kernel() = default;

  std::string name;
  /// Per thread; 0 where the device has no such thing.
  unsigned registers = 0;
  /// Stack and spills per thread.
  unsigned localBytes = 0;
};

/// A loaded image. It must not outlive its device, nor its kernels it.
class Module {
public:
  virtual ~Module() = default;
  virtual llvm::Expected<std::unique_ptr<Kernel>>
  findKernel(llvm::StringRef name) = 0;
};

/// A `Launch` with all its expressions evaluated. It has at least one block.
struct KernelCall {
  const Kernel *kernel;
  int64_t blocks;
  unsigned threads;
  unsigned clusterSize;
  unsigned sharedBytes;
  bool startsEarly;
  std::vector<BoundArgument> arguments;

  bool operator==(const KernelCall &) const = default;
};

/// Of at least one byte.
struct CopyCall {
  Address to, from;
  uint64_t bytes;

  bool operator==(const CopyCall &) const = default;
};

struct Work;

/// Work that depends on the byte at `condition`.
struct Conditional {
  Address condition;
  /// Whether `taken` is done again for as long as that byte is not 0.
  bool repeats;
  std::vector<Work> taken, otherwise;
  /// The reports of checks. A loop also ends once the 64 bits at one of these
  /// are not 0, since it might never end on what a failed check has let
  /// through.
  std::vector<Address> alarms;

  bool operator==(const Conditional &) const;
};

/// What a device can do with no decision by its user.
struct Work : std::variant<KernelCall, CopyCall, Conditional> {
  using variant::variant;
  const variant &get() const { return *this; }
  bool operator==(const Work &other) const { return get() == other.get(); }
};

inline bool Conditional::operator==(const Conditional &) const = default;

/// Work that can be repeated at little cost: on a GPU, a CUDA graph.
class Recording {
public:
  virtual ~Recording() = default;
  virtual llvm::Error replay() = 0;
};

/// Memory that both the host and a device can reach.
struct MappedMemory {
  std::shared_ptr<void> onHost;
  Address address;
};

/// Only `load` may be called by several threads at once.
class Device {
public:
  virtual ~Device() = default;

  const DeviceInfo &getInfo() const { return info; }
  /// Fails unless the device runs code for `target`; by default only its own.
  virtual llvm::Error checkTarget(llvm::StringRef target) const;
  /// Sets how many threads the CPU uses from now on; 0 stands for its default.
  virtual llvm::Error setThreads(unsigned threads);

  /// Uninitialized memory at a multiple of `kTensorAlignment`. Sizes, here and
  /// below, may be zero.
  virtual llvm::Expected<Address> allocate(uint64_t bytes) = 0;
  /// Frees memory once the work that was started before has ended.
  virtual void release(Address address) = 0;
  /// The same in memory of the host, which sees what a kernel wrote there once
  /// it has waited for the kernel.
  virtual llvm::Expected<MappedMemory> allocateMapped(uint64_t bytes);
  /// About how much more can be allocated. By default it is a quarter of the
  /// host's memory, which all processes share.
  virtual llvm::Expected<uint64_t> getSpareBytes();
  /// These two are done with the host's memory when they return.
  virtual llvm::Error upload(Address to, const void *from, uint64_t bytes) = 0;
  virtual llvm::Error download(void *to, Address from, uint64_t bytes) = 0;
  virtual llvm::Error copy(Address to, Address from, uint64_t bytes) = 0;
  virtual llvm::Error fill(Address to, uint8_t value, uint64_t bytes) = 0;

  virtual llvm::Expected<std::unique_ptr<Module>> load(const Image &image) = 0;
  /// May return before the kernel has ended, in which case a later call
  /// reports its faults.
  virtual llvm::Error launch(const KernelCall &call) = 0;
  llvm::Error launchAll(llvm::ArrayRef<KernelCall> calls);
  /// Starts each in turn. For a `Conditional` the host waits and reads, unless
  /// it can be left to a graph that is being captured.
  virtual llvm::Error perform(llvm::ArrayRef<Work> work);
  /// Waits for the bytes at `from`, which decide what the host does next.
  llvm::Error readBack(void *to, Address from, uint64_t bytes);
  virtual llvm::Error synchronize() { return llvm::Error::success(); }
  /// `awaitMark` waits only for the work before the last `mark`.
  virtual llvm::Error mark() { return llvm::Error::success(); }
  virtual llvm::Error awaitMark() { return synchronize(); }

  /// Runs nothing. By default a replay performs the work.
  virtual llvm::Expected<std::unique_ptr<Recording>>
  record(llvm::ArrayRef<Work> work);
  /// The microseconds that the device spends on what `work` starts. By default
  /// they are read from the host's clock.
  virtual llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work);

  /// For a thread that also uses the GPU by other means. Until `detach`, work
  /// goes to the `CUstream`, or else to the device's own, after all earlier
  /// work. A device that has been attached once is to be used only while it is,
  /// except to free what it has made.
  virtual llvm::Error attach(std::optional<void *> stream) {
    return llvm::Error::success();
  }
  virtual void detach() {}
  /// The `CUstream` to which work goes now; null on other devices.
  virtual void *getStreamHandle() const { return nullptr; }
  /// While the owner of that stream captures it into a graph, the number of the
  /// capture. Nothing may then be recorded, replayed or waited for.
  virtual std::optional<uint64_t> getCapture() const { return std::nullopt; }
  bool isCapturing() const { return getCapture().has_value(); }
  /// Keeps `owner` for as long as that graph can be launched. Any thread may
  /// then be the one to let it go.
  virtual llvm::Error keepWithCapture(const std::shared_ptr<void> &owner) {
    return llvm::Error::success();
  }
  /// Makes that graph fail at this point, unless the 64 bits at `word` are 0.
  virtual llvm::Error assertZero(Address word) {
    return llvm::Error::success();
  }

protected:
  explicit Device(DeviceInfo info) : info(std::move(info)) {}
  void setProcessors(int64_t processors) { info.processors = processors; }

private:
  friend Scratch;
  friend WeightPool;

  DeviceInfo info;
  std::weak_ptr<Scratch> scratch;
  std::weak_ptr<WeightPool> weightPool;
};

/// Owns memory of a device.
class Allocation {
public:
  static llvm::Expected<Allocation> create(Device &device, uint64_t bytes);
  Allocation() = default;

  Address getAddress() const { return device.get_deleter().address; }
  uint64_t getSize() const { return device ? size : 0; }

private:
  struct Release {
    Address address;
    void operator()(Device *device) const { device->release(address); }
  };
  std::unique_ptr<Device, Release> device{nullptr, Release{0}};
  uint64_t size = 0;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_DEVICE_H
