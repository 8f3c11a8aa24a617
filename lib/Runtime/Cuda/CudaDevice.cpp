//===- CudaDevice.cpp - An NVIDIA GPU as a device -------------------------===//

#include "HidetDialect/Runtime/CudaDevice.h"

#include "HidetDialect/Support/Architecture.h"
#include "HidetDialect/Support/Cancellation.h"
#include "Runtime/Cuda/Assertion.h"
#include "Runtime/Cuda/GraphBuilder.h"
#include "Runtime/Cuda/GraphOwners.h"
#include "Runtime/Cuda/StreamOrder.h"
#include "Support/Errors.h"

#include "llvm/ADT/SmallVector.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::cuda;
using llvm::consumeError;
using llvm::Error;
using llvm::Expected;

namespace {
class CudaGraph final : public Recording {
public:
  CudaGraph(const PrimaryContext &context, const StreamOrder &streams,
            GraphExec graph)
      : context(context), streams(streams), graph(graph) {}
  ~CudaGraph() override {
    context.free([&] { return context.driver.cuGraphExecDestroy(graph); });
  }

  Error replay() override {
    return context.run([&] {
      return context.driver.cuGraphLaunch(graph, streams.getCurrent());
    });
  }

private:
  const PrimaryContext &context;
  const StreamOrder &streams;
  GraphExec graph;
};

class CudaDevice final : public Device {
public:
  CudaDevice(DeviceInfo info, const Driver &driver, int handle,
             unsigned capability)
      : Device(std::move(info)), context(driver, handle),
        capability(capability) {}

  Error initialize() {
    HIDET_TRY(context.retain());
    return context.run([&]() -> Error {
      openAssembler(driver);
      HIDET_TRY(streams.initialize());
      HIDET_TRY(driver.cuEventCreate(&marked, kEventWithoutTime));
      HIDET_TRY(driver.cuEventCreate(&start, 0U));
      return driver.cuEventCreate(&stop, 0U);
    });
  }

  ~CudaDevice() override {
    context.free([&] {
      for (Event event : {marked, start, stop})
        if (event)
          consumeError(driver.cuEventDestroy(event));
      streams.destroy();
      return Error::success();
    });
  }

  Error checkTarget(llvm::StringRef target) const override {
    if (const Architecture *known = findArchitecture(target);
        known && known->runsOn(capability))
      return Error::success();
    return makeError(
        "{0} ({1}, compute capability {2}.{3}) cannot run code for "
        "{4}; compile the model for the target {5}",
        getInfo().name, getInfo().model, capability / 10, capability % 10,
        target, getInfo().target);
  }

  Expected<Address> allocate(uint64_t bytes) override {
    Pointer pointer = 0;
    if (Error error = context.run([&] {
          return driver.cuMemAlloc(&pointer, std::max<size_t>(bytes, 1));
        }))
      return makeError("{0} cannot allocate {1} bytes: {2}", getInfo().name,
                       bytes, toString(std::move(error)));
    return pointer;
  }

  /// The driver itself waits for all work before it frees. To wait for a stream
  /// could ruin a capture that has begun on it, or that it is ordered with.
  void release(Address address) override {
    context.free([&] { return driver.cuMemFree(address); });
  }

  Expected<MappedMemory> allocateMapped(uint64_t bytes) override {
    void *memory = nullptr;
    HIDET_TRY(context.run([&] {
      return driver.cuMemHostAlloc(&memory, bytes, kHostMemoryMapped);
    }));
    auto free = [this](void *unused) {
      context.free([&] { return driver.cuMemFreeHost(unused); });
    };
    return MappedMemory{{memory, free}, reinterpret_cast<Address>(memory)};
  }

  Expected<uint64_t> getSpareBytes() override {
    size_t spare = 0, total = 0;
    HIDET_TRY(context.run([&] { return driver.cuMemGetInfo(&spare, &total); }));
    return spare;
  }

  Error upload(Address to, const void *from, uint64_t bytes) override {
    return transfer(bytes, [&] {
      return driver.cuMemcpyHtoDAsync(to, from, bytes, getStream());
    });
  }

  Error download(void *to, Address from, uint64_t bytes) override {
    return transfer(bytes, [&] {
      return driver.cuMemcpyDtoHAsync(to, from, bytes, getStream());
    });
  }

  Error copy(Address to, Address from, uint64_t bytes) override {
    return context.run([&]() -> Error {
      return bytes ? driver.cuMemcpyDtoDAsync(to, from, bytes, getStream())
                   : Error::success();
    });
  }

  Error fill(Address to, uint8_t value, uint64_t bytes) override {
    return context.run([&]() -> Error {
      return bytes ? driver.cuMemsetD8Async(to, value, bytes, getStream())
                   : Error::success();
    });
  }

  Expected<std::unique_ptr<Module>> load(const Image &image) override {
    if (image.kind != Image::Kind::Ptx)
      return makeError("device {0} loads only PTX", getInfo().name);
    return loadPtx(context, image.bytes);
  }

  Error launch(const KernelCall &call) override {
    return context.run([&] {
      if (!std::exchange(followsConditional, false))
        return launchKernel(driver, getStream(), call);
      KernelCall late = call;
      late.startsEarly = false;
      return launchKernel(driver, getStream(), late);
    });
  }

  Error perform(llvm::ArrayRef<Work> work) override {
    if (!isCapturing() || !hasConditionals(work))
      return Device::perform(work);
    followsConditional = !std::holds_alternative<KernelCall>(work.back());
    return withPlace(
        "a CUDA graph cannot capture the branches and loops of this model",
        context.run([&] { return makeBuilder().appendTo(getStream(), work); }));
  }

  Error synchronize() override {
    return context.run([&] { return streams.wait(); });
  }

  Error mark() override {
    return context.run(
        [&] { return driver.cuEventRecord(marked, getStream()); });
  }

  Error awaitMark() override {
    return context.run([&] { return streams.wait(marked); });
  }

  Expected<std::unique_ptr<Recording>>
  record(llvm::ArrayRef<Work> work) override {
    if (work.empty() ||
        (hasConditionals(work) && !driver.hasConditionalNodes()))
      return Device::record(work);
    std::unique_ptr<Recording> recording;
    Error error = context.run([&]() -> Error {
      HIDET_TRY_ASSIGN(GraphExec graph, makeBuilder().instantiate(work));
      recording = std::make_unique<CudaGraph>(context, streams, graph);
      // Otherwise the first replay would pay for this.
      return driver.cuGraphUpload(graph, getStream());
    });
    if (!error)
      return recording;
    if (!hasConditionals(work))
      return error;
    // The host can still decide. A fault in the work itself shows again then.
    consumeError(std::move(error));
    return Device::record(work);
  }

  Expected<double> time(llvm::function_ref<Error()> work) override {
    float milliseconds = 0;
    HIDET_TRY(context.run([&]() -> Error {
      HIDET_TRY(driver.cuEventRecord(start, getStream()));
      HIDET_TRY(work());
      HIDET_TRY(driver.cuEventRecord(stop, getStream()));
      HIDET_TRY(streams.wait());
      return driver.cuEventElapsedTime(&milliseconds, start, stop);
    }));
    return 1e3 * milliseconds;
  }

  Error attach(std::optional<void *> stream) override {
    return context.run([&]() -> Error {
      // An instrument may use the device in the middle of a run.
      if (!visits.empty())
        HIDET_TRY(streams.leave());
      visits.push_back(stream ? static_cast<Stream>(*stream)
                              : streams.getOwn());
      Error error = streams.enter(visits.back());
      if (error)
        detach();
      return error;
    });
  }

  void detach() override {
    visits.pop_back();
    consumeError(context.run([&] {
      consumeError(streams.leave());
      return visits.empty() ? Error::success() : streams.enter(visits.back());
    }));
  }

  void *getStreamHandle() const override { return getStream(); }

  std::optional<uint64_t> getCapture() const override {
    return streams.getCapture();
  }

  Error keepWithCapture(const std::shared_ptr<void> &owner) override {
    return context.run(
        [&] { return graphOwners.add(driver, getStream(), owner); });
  }

  Error assertZero(Address word) override {
    HIDET_TRY_ASSIGN(KernelCall call, assertion.getCall(context, word));
    return launch(call);
  }

private:
  Stream getStream() const { return streams.getCurrent(); }

  /// A caller's stream may be the default one, which cannot be captured.
  GraphBuilder makeBuilder() { return {context, condition, streams.getOwn()}; }

  /// A copy that has begun cannot be given up, since the host's memory is in
  /// use. A wait that may be cancelled or refused therefore comes before it.
  Error transfer(uint64_t bytes, llvm::function_ref<Error()> begin) {
    return context.run([&]() -> Error {
      if (CancelScope::getCurrent() || isCapturing())
        HIDET_TRY(streams.wait());
      if (bytes)
        HIDET_TRY(begin());
      return driver.cuStreamSynchronize(getStream());
    });
  }

  PrimaryContext context;
  const Driver &driver = context.driver;
  unsigned capability;
  StreamOrder streams{driver};
  /// The stream of each `attach` that is not yet undone.
  llvm::SmallVector<Stream, 2> visits;
  GraphOwners graphOwners;
  Assertion assertion;
  Condition condition;
  /// Whether a caller's graph may end in a node that no kernel can overlap.
  bool followsConditional = false;
  Event marked = nullptr, start = nullptr, stop = nullptr;
};
} // namespace

std::optional<int> runtime::parseCudaOrdinal(llvm::StringRef name) {
  int ordinal = 0;
  if (name == "cuda" ||
      (name.consume_front("cuda:") && !name.getAsInteger(10, ordinal)))
    return ordinal;
  return std::nullopt;
}

/// Of one processor's tensor cores, on dense 16-bit floats.
static int64_t getOperationsPerCycle(int major, int minor) {
  bool isForDataCenters = major == 8 ? minor == 0 : major <= 10;
  return isForDataCenters ? int64_t(2048) << (major - 8) : 1024;
}

Expected<std::unique_ptr<Device>>
runtime::createCudaDevice(int ordinal, llvm::StringRef library) {
  HIDET_TRY_ASSIGN(Driver driver, Driver::open(library));
  HIDET_TRY(driver.cuInit(0U));
  int count = 0;
  HIDET_TRY(driver.cuDeviceGetCount(&count));
  if (ordinal < 0 || ordinal >= count)
    return makeError("there is no cuda:{0}; the number of GPUs is {1}", ordinal,
                     count);

  int handle = 0, major = 0, minor = 0, processors = 0, cacheBytes = 0,
      sharedBytes = 0, kilohertz = 0;
  char model[256] = "";
  HIDET_TRY(driver.cuDeviceGet(&handle, ordinal));
  HIDET_TRY(driver.cuDeviceGetName(model, int(sizeof(model) - 1), handle));
  for (auto [value, attribute] :
       {std::pair(&major, DeviceAttribute::Major),
        std::pair(&minor, DeviceAttribute::Minor),
        std::pair(&processors, DeviceAttribute::Processors),
        std::pair(&kilohertz, DeviceAttribute::Kilohertz),
        std::pair(&cacheBytes, DeviceAttribute::L2Bytes),
        std::pair(&sharedBytes, DeviceAttribute::SharedBytes)})
    HIDET_TRY(driver.cuDeviceGetAttribute(value, attribute, handle));
  unsigned capability = 10 * major + minor;
  const Architecture *target = findBestArchitecture(capability, sharedBytes);
  if (!target) {
    unsigned least = getArchitectures().front().firstCapability;
    return makeError("{0} is unsupported: its compute capability is {1}.{2}, "
                     "and {3}.{4} is needed",
                     llvm::StringRef(model), major, minor, least / 10,
                     least % 10);
  }

  DeviceInfo info{.name = "cuda:" + std::to_string(ordinal),
                  .model = model,
                  .target = target->name.str(),
                  .processors = processors,
                  .cacheBytes = uint64_t(cacheBytes),
                  .sharedBytes = uint64_t(sharedBytes),
                  .matrixRate = kilohertz / 1e3 * processors *
                                double(getOperationsPerCycle(major, minor))};
  auto device =
      std::make_unique<CudaDevice>(std::move(info), driver, handle, capability);
  HIDET_TRY(device->initialize());
  return device;
}
