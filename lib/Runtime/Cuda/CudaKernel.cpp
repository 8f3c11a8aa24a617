//===- CudaKernel.cpp - Loading and launching GPU kernels -----------------===//

#include "Runtime/Cuda/CudaKernel.h"

#include "Support/Errors.h"

#include <mutex>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::cuda;
using llvm::Error;
using llvm::Expected;

namespace {
struct CudaKernel final : Kernel {
  Function function = nullptr;
  /// The dynamic shared memory that the function has been allowed so far.
  mutable unsigned sharedLimit = 0;
};

class CudaModule final : public Module {
public:
  explicit CudaModule(const PrimaryContext &context) : context(context) {}
  ~CudaModule() override {
    if (library)
      context.free([&] { return driver.cuLibraryUnload(library); });
  }

  // The driver assembles libraries on many threads at once, but the modules of
  // `cuModuleLoadData` one after the other. The `cuLink` calls would hand out a
  // cubin that could be cached, but they assemble relocatable code, in which
  // `setmaxnreg` is ignored. The driver keeps its own cache of what it
  // assembles here.
  Error load(const std::string &ptx) {
    return context.run([&]() -> Error {
      HIDET_TRY(driver.cuLibraryLoadData(&library, ptx.c_str(), options, values,
                                         2U, nullptr, nullptr, 0U));
      return driver.cuLibraryGetModule(&module, library);
    });
  }
  llvm::StringRef getLog() const { return llvm::StringRef(log).rtrim(); }

  Expected<std::unique_ptr<Kernel>> findKernel(llvm::StringRef name) override {
    auto kernel = std::make_unique<CudaKernel>();
    kernel->name = name;
    int registers = 0, localBytes = 0;
    HIDET_TRY(context.run([&]() -> Error {
      HIDET_TRY(driver.cuModuleGetFunction(&kernel->function, module,
                                           kernel->name.c_str()));
      HIDET_TRY(driver.cuFuncGetAttribute(
          &registers, FunctionAttribute::Registers, kernel->function));
      return driver.cuFuncGetAttribute(
          &localBytes, FunctionAttribute::LocalBytes, kernel->function);
    }));
    kernel->registers = registers;
    kernel->localBytes = localBytes;
    return kernel;
  }

private:
  const PrimaryContext &context;
  const Driver &driver = context.driver;
  Library library = nullptr;
  ModuleHandle module = nullptr;
  /// A library is assembled when it is used, so its options live as long as it.
  char log[2048] = "";
  JitOption options[2] = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
  /// The size travels as a pointer.
  void *values[2] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
};
} // namespace

// The driver opens its assembler at the first PTX that its cache lacks, and
// without a lock: a thread that comes while another looks up the entry point
// crashes (seen with release 580). Making a linker opens it too, in 2 ms.
void cuda::openAssembler(const Driver &driver) {
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  Linker linker = nullptr;
  // Cached code loads without it, and other code reports what is wrong.
  llvm::consumeError(driver.cuLinkCreate(0U, nullptr, nullptr, &linker));
  if (linker)
    llvm::consumeError(driver.cuLinkDestroy(linker));
}

Expected<std::unique_ptr<Module>> cuda::loadPtx(const PrimaryContext &context,
                                                const std::string &ptx) {
  auto module = std::make_unique<CudaModule>(context);
  if (Error error = module->load(ptx))
    return makeError("{0}{1}{2}", toString(std::move(error)),
                     module->getLog().empty() ? "" : "\n", module->getLog());
  return module;
}

static MapType getMapType(const TensorMap &map) {
  switch (map.dtype) {
  case DType::F16:
    return MapType::F16;
  case DType::BF16:
    return MapType::BF16;
  case DType::F32:
    return map.roundsToTf32 ? MapType::TF32 : MapType::F32;
  case DType::F64:
    return MapType::F64;
  // A copy does not care about signs.
  case DType::Bool:
  case DType::I8:
  case DType::U8:
    return MapType::U8;
  case DType::I16:
  case DType::U16:
    return MapType::U16;
  case DType::I32:
  case DType::U32:
    return MapType::U32;
  case DType::I64:
  case DType::U64:
    return MapType::U64;
  }
  llvm_unreachable("unknown type");
}

static Error encode(const Driver &driver, const TensorMap &map,
                    EncodedMap &encoded) {
  MapSwizzle swizzle = map.swizzleBytes == 128  ? MapSwizzle::Bytes128
                       : map.swizzleBytes == 64 ? MapSwizzle::Bytes64
                       : map.swizzleBytes == 32 ? MapSwizzle::Bytes32
                                                : MapSwizzle::None;
  llvm::SmallVector<uint32_t, 5> steps(map.extents.size(), 1);
  llvm::SmallVector<int, 3> lower, upper;
  for (auto [dim, walk] : llvm::enumerate(map.walks)) {
    steps[dim + 1] = uint32_t(walk.step);
    lower.push_back(int(walk.lower));
    upper.push_back(int(walk.upper));
  }
  auto rank = uint32_t(map.extents.size());
  // The driver takes no stride for the innermost dim.
  const uint64_t *strides = map.strideBytes.data() + 1;
  Error error =
      map.walks.empty()
          ? driver.cuTensorMapEncodeTiled(
                &encoded, getMapType(map), rank, map.base, map.extents.data(),
                strides, map.box.data(), steps.data(), MapInterleave::None,
                swizzle, MapPromotion::Bytes256, MapFill::Zero)
          : driver.cuTensorMapEncodeIm2col(
                &encoded, getMapType(map), rank, map.base, map.extents.data(),
                strides, lower.data(), upper.data(), map.box[0], map.box[1],
                steps.data(), MapInterleave::None, swizzle,
                MapPromotion::Bytes256, MapFill::Zero);
  if (!error)
    return error;
  return makeError("{0}, for base {1:x}, extents [{2}], byte strides [{3}], "
                   "box [{4}] and swizzle {5}",
                   toString(std::move(error)), map.base,
                   llvm::iterator_range(map.extents),
                   llvm::iterator_range(map.strideBytes),
                   llvm::iterator_range(map.box), map.swizzleBytes);
}

static Error launch(const Driver &driver, Stream stream,
                    const KernelCall &call) {
  if (call.blocks > INT32_MAX)
    return makeError("a grid of {0} blocks is too large", call.blocks);
  const auto &kernel = static_cast<const CudaKernel &>(*call.kernel);
  if (call.sharedBytes > kernel.sharedLimit) {
    HIDET_TRY(driver.cuFuncSetAttribute(
        kernel.function, FunctionAttribute::MaxDynamicSharedBytes,
        int(call.sharedBytes)));
    kernel.sharedLimit = call.sharedBytes;
  }

  // The launch copies the arguments, also when it is captured.
  llvm::SmallVector<EncodedMap, 4> maps;
  maps.reserve(llvm::count_if(call.arguments, [](const BoundArgument &each) {
    return std::holds_alternative<TensorMap>(each);
  }));
  llvm::SmallVector<void *, 16> arguments;
  for (const BoundArgument &argument : call.arguments) {
    if (const auto *map = std::get_if<TensorMap>(&argument)) {
      HIDET_TRY(encode(driver, *map, maps.emplace_back()));
      arguments.push_back(&maps.back());
    } else {
      arguments.push_back(const_cast<uint64_t *>(&std::get<0>(argument)));
    }
  }

  using Id = LaunchAttribute::Id;
  llvm::SmallVector<LaunchAttribute, 2> attributes;
  if (call.clusterSize > 1)
    attributes.push_back({Id::ClusterDims, {call.clusterSize, 1, 1}});
  if (call.startsEarly)
    attributes.push_back({Id::ProgrammaticStreamSerialization, {1}});
  LaunchConfig config{.grid = {unsigned(call.blocks), 1, 1},
                      .block = {call.threads, 1, 1},
                      .sharedBytes = call.sharedBytes,
                      .stream = stream,
                      .attributes = attributes.data(),
                      .numAttributes = unsigned(attributes.size())};
  return driver.cuLaunchKernelEx(&config, kernel.function,
                                 arguments.empty() ? nullptr : arguments.data(),
                                 nullptr);
}

Error cuda::launchKernel(const Driver &driver, Stream stream,
                         const KernelCall &call) {
  return withPlace(llvm::Twine("kernel '") + call.kernel->name + "'",
                   launch(driver, stream, call));
}
