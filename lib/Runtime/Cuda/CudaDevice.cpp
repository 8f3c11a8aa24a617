//===- CudaDevice.cpp - An NVIDIA GPU as a device -------------------------===//
//
// Destructors drop the driver's errors: a fault makes every later call fail,
// and has been reported by then.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Runtime/CudaDevice.h"

#include "Runtime/Cuda/CudaKernel.h"
#include "Runtime/Cuda/StreamOrder.h"
#include "Support/Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringSwitch.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::cuda;
using llvm::consumeError;
using llvm::Error;
using llvm::Expected;

/// A capability is 10 times the major version plus the minor one.
static llvm::StringRef getBestTarget(int capability) {
  switch (capability) {
  case 86:
  case 87:
    return "sm_86";
  case 89:
    return "sm_89";
  case 90:
    return "sm_90a";
  default:
    return "sm_80";
  }
}

static bool canRun(int capability, llvm::StringRef target) {
  return llvm::StringSwitch<bool>(target)
      .Case("sm_80", capability >= 80)
      .Case("sm_86", capability >= 86)
      .Case("sm_89", capability >= 89)
      .Case("sm_90a", capability == 90)
      .Default(false);
}

namespace {
class CudaGraph final : public Recording {
public:
  CudaGraph(const Driver &driver, const StreamOrder &streams, GraphExec graph)
      : driver(driver), streams(streams), graph(graph) {}
  ~CudaGraph() override { consumeError(driver.cuGraphExecDestroy(graph)); }

  Error replay() override {
    return driver.cuGraphLaunch(graph, streams.getCurrent());
  }

private:
  const Driver &driver;
  const StreamOrder &streams;
  GraphExec graph;
};

class CudaDevice final : public Device {
public:
  CudaDevice(DeviceInfo info, const Driver &driver, int handle, int capability)
      : Device(std::move(info)), driver(driver), handle(handle),
        capability(capability) {}

  Error initialize() {
    HIDET_TRY(driver.cuDevicePrimaryCtxRetain(&context, handle));
    HIDET_TRY(enter());
    openAssembler(driver);
    HIDET_TRY(streams.initialize());
    HIDET_TRY(driver.cuEventCreate(&start, 0U));
    return driver.cuEventCreate(&stop, 0U);
  }

  ~CudaDevice() override {
    for (Event event : {start, stop})
      if (event)
        consumeError(driver.cuEventDestroy(event));
    streams.destroy();
    if (context)
      consumeError(driver.cuDevicePrimaryCtxRelease(handle));
  }

  Error checkTarget(llvm::StringRef target) const override {
    if (canRun(capability, target))
      return Error::success();
    return makeError(
        "{0} ({1}, compute capability {2}.{3}) cannot run code for "
        "{4}; compile the model for the target {5}",
        getInfo().name, getInfo().model, capability / 10, capability % 10,
        target, getInfo().target);
  }

  Expected<Address> allocate(uint64_t bytes) override {
    HIDET_TRY(enter());
    Pointer pointer = 0;
    if (Error error = driver.cuMemAlloc(&pointer, std::max<size_t>(bytes, 1)))
      return makeError("{0} cannot allocate {1} bytes: {2}", getInfo().name,
                       bytes, toString(std::move(error)));
    return pointer;
  }

  void release(Address address) override {
    // A garbage collector may get here while its thread captures a stream.
    int mode = kCaptureRelaxed;
    consumeError(driver.cuThreadExchangeStreamCaptureMode(&mode));
    if (!isCapturing())
      consumeError(synchronize());
    consumeError(driver.cuMemFree(address));
    consumeError(driver.cuThreadExchangeStreamCaptureMode(&mode));
  }

  Error upload(Address to, const void *from, uint64_t bytes) override {
    HIDET_TRY(enter());
    if (bytes)
      HIDET_TRY(driver.cuMemcpyHtoDAsync(to, from, bytes, getStream()));
    return synchronize();
  }

  Error download(void *to, Address from, uint64_t bytes) override {
    HIDET_TRY(enter());
    if (bytes)
      HIDET_TRY(driver.cuMemcpyDtoHAsync(to, from, bytes, getStream()));
    return synchronize();
  }

  Error copy(Address to, Address from, uint64_t bytes) override {
    HIDET_TRY(enter());
    return bytes ? driver.cuMemcpyDtoDAsync(to, from, bytes, getStream())
                 : Error::success();
  }

  Error fill(Address to, uint8_t value, uint64_t bytes) override {
    HIDET_TRY(enter());
    return bytes ? driver.cuMemsetD8Async(to, value, bytes, getStream())
                 : Error::success();
  }

  Expected<std::unique_ptr<Module>> load(const Image &image) override {
    if (image.kind != Image::Kind::Ptx)
      return makeError("device {0} loads only PTX", getInfo().name);
    HIDET_TRY(enter());
    return loadPtx(driver, image.bytes);
  }

  Error launch(const KernelCall &call) override {
    HIDET_TRY(enter());
    return launchOn(getStream(), call);
  }

  Error synchronize() override {
    HIDET_TRY(enter());
    return driver.cuStreamSynchronize(getStream());
  }

  Expected<std::unique_ptr<Recording>>
  record(llvm::ArrayRef<KernelCall> calls) override {
    if (calls.empty())
      return Device::record(calls);
    HIDET_TRY(enter());
    // A caller's stream may be the default one, which cannot be captured.
    Stream own = streams.getOwn();
    HIDET_TRY(driver.cuStreamBeginCapture(own, kCaptureThreadLocal));
    Error launched = [&]() -> Error {
      for (const KernelCall &call : calls)
        HIDET_TRY(launchOn(own, call));
      return Error::success();
    }();
    // The capture must end even so, or the stream stays unusable.
    Graph graph = nullptr;
    Error ended = driver.cuStreamEndCapture(own, &graph);
    llvm::scope_exit destroyGraph([&] {
      if (graph)
        consumeError(driver.cuGraphDestroy(graph));
    });
    HIDET_TRY(llvm::joinErrors(std::move(launched), std::move(ended)));

    GraphExec executable = nullptr;
    HIDET_TRY(driver.cuGraphInstantiateWithFlags(&executable, graph, 0ULL));
    auto recording = std::make_unique<CudaGraph>(driver, streams, executable);
    // Otherwise the first replay would pay for this.
    HIDET_TRY(driver.cuGraphUpload(executable, getStream()));
    return recording;
  }

  Expected<double> time(llvm::function_ref<Error()> work) override {
    HIDET_TRY(enter());
    HIDET_TRY(driver.cuEventRecord(start, getStream()));
    HIDET_TRY(work());
    HIDET_TRY(driver.cuEventRecord(stop, getStream()));
    HIDET_TRY(driver.cuStreamSynchronize(getStream()));
    float milliseconds = 0;
    HIDET_TRY(driver.cuEventElapsedTime(&milliseconds, start, stop));
    return 1e3 * milliseconds;
  }

  Error attach(std::optional<void *> stream) override {
    // An instrument may use the device in the middle of a run.
    if (!visits.empty())
      HIDET_TRY(streams.leave());
    HIDET_TRY(driver.cuCtxPushCurrent(context));
    visits.push_back(stream ? static_cast<Stream>(*stream) : streams.getOwn());
    Error error = streams.enter(visits.back());
    if (error)
      detach();
    return error;
  }

  void detach() override {
    consumeError(streams.leave());
    visits.pop_back();
    if (!visits.empty())
      consumeError(streams.enter(visits.back()));
    Context popped = nullptr;
    consumeError(driver.cuCtxPopCurrent(&popped));
  }

  bool isCapturing() const override { return streams.isCapturing(); }

private:
  Stream getStream() const { return streams.getCurrent(); }

  Error launchOn(Stream stream, const KernelCall &call) const {
    return withPlace(llvm::Twine("kernel '") + call.kernel->name + "'",
                     launchKernel(driver, stream, call));
  }

  /// Each thread has its own current context.
  Error enter() const { return driver.cuCtxSetCurrent(context); }

  const Driver driver;
  int handle, capability;
  Context context = nullptr;
  StreamOrder streams{driver};
  /// The stream of each `attach` that is not yet undone.
  llvm::SmallVector<Stream, 2> visits;
  Event start = nullptr, stop = nullptr;
};
} // namespace

std::optional<int> runtime::parseCudaOrdinal(llvm::StringRef name) {
  int ordinal = 0;
  if (name == "cuda" ||
      (name.consume_front("cuda:") && !name.getAsInteger(10, ordinal)))
    return ordinal;
  return std::nullopt;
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

  int handle = 0, major = 0, minor = 0, processors = 0, cacheBytes = 0;
  char model[256] = "";
  HIDET_TRY(driver.cuDeviceGet(&handle, ordinal));
  HIDET_TRY(driver.cuDeviceGetName(model, int(sizeof(model) - 1), handle));
  for (auto [value, attribute] :
       {std::pair(&major, DeviceAttribute::Major),
        std::pair(&minor, DeviceAttribute::Minor),
        std::pair(&processors, DeviceAttribute::Processors),
        std::pair(&cacheBytes, DeviceAttribute::L2Bytes)})
    HIDET_TRY(driver.cuDeviceGetAttribute(value, attribute, handle));
  if (major < 8)
    return makeError("{0} is unsupported: its compute capability is {1}.{2}, "
                     "and 8.0 is needed",
                     llvm::StringRef(model), major, minor);

  int capability = 10 * major + minor;
  DeviceInfo info{.name = "cuda:" + std::to_string(ordinal),
                  .model = model,
                  .target = getBestTarget(capability).str(),
                  .processors = processors,
                  .cacheBytes = uint64_t(cacheBytes)};
  auto device =
      std::make_unique<CudaDevice>(std::move(info), driver, handle, capability);
  HIDET_TRY(device->initialize());
  return device;
}
