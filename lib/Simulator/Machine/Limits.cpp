//===- Limits.cpp - What the driver would refuse --------------------------===//

#include "Simulator/Machine/Limits.h"

#include "Support/Errors.h"

#include "llvm/Support/MathExtras.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::sim;
using llvm::Error;

static Error checkRange(const llvm::Twine &what, uint64_t value, uint64_t low,
                        uint64_t high) {
  if (low <= value && value <= high)
    return Error::success();
  if (low == high)
    return makeError("{0} is {1}, but must be {2}", what, value, low);
  return makeError("{0} is {1}, but must be {2} to {3}", what, value, low,
                   high);
}

static Error checkMultiple(const llvm::Twine &what, uint64_t value,
                           uint64_t factor) {
  if (value % factor == 0)
    return Error::success();
  return makeError("{0} is {1}, but must be a multiple of {2}", what, value,
                   factor);
}

static Error checkWalks(const TensorMap &map) {
  for (auto [dim, walk] : llvm::enumerate(map.walks)) {
    std::string number = std::to_string(dim + 1);
    HIDET_TRY(checkRange("step " + number, walk.step, 1, 8));
    // The driver takes more, but a GPU has then faulted.
    HIDET_TRY(
        checkRange("extent " + number, map.extents[dim + 1], 1, INT16_MAX));
    auto bits = unsigned(16 / map.walks.size());
    if (!llvm::isIntN(bits, walk.lower) || !llvm::isIntN(bits, walk.upper) ||
        int64_t(map.extents[dim + 1]) + walk.upper <= walk.lower)
      return makeError("dim {0} cannot have the corners {1} and {2}", number,
                       walk.lower, walk.upper);
  }
  return Error::success();
}

/// The rules of `cuTensorMapEncodeTiled` and `cuTensorMapEncodeIm2col`.
static Error checkTensorMap(const TensorMap &map, const Architecture &target) {
  HIDET_TRY(checkRange("the rank", map.extents.size(), 1, 5));
  HIDET_TRY(checkMultiple("the address", map.base, 16));
  HIDET_TRY(checkWalks(map));
  uint64_t boxBytes = map.strideBytes[0];
  for (auto [dim, extent] : llvm::enumerate(map.box)) {
    HIDET_TRY(checkRange("box extent " + llvm::Twine(dim), extent, 1, 256));
    boxBytes *= extent;
  }
  for (unsigned dim = 0; dim < map.extents.size(); ++dim) {
    std::string number = std::to_string(dim);
    HIDET_TRY(checkRange("extent " + number, map.extents[dim], 1, 1ull << 32));
    if (dim == 0)
      continue;
    uint64_t stride = map.strideBytes[dim];
    HIDET_TRY(checkMultiple("byte stride " + number, stride, 16));
    HIDET_TRY(checkRange("byte stride " + number, stride, 0, (1ull << 40) - 1));
  }
  HIDET_TRY(checkRange("the box's size", boxBytes, 1, target.sharedBytes));
  uint64_t rowBytes = map.box[0] * map.strideBytes[0];
  HIDET_TRY(checkMultiple("the size of the box's rows", rowBytes, 16));
  if (!llvm::is_contained({0u, 32u, 64u, 128u}, map.swizzleBytes))
    return makeError("there is no swizzle of {0} bytes", map.swizzleBytes);
  if (map.roundsToTf32 && map.dtype != DType::F32)
    return makeError("only f32 can be rounded to tf32");
  // The driver also takes shorter rows, whose layout is not simulated.
  if (map.swizzleBytes != 0)
    return checkRange("the size of the box's swizzled rows", rowBytes,
                      map.swizzleBytes, map.swizzleBytes);
  return Error::success();
}

static Error checkShape(const KernelCall &call, const KernelInfo &info,
                        const Architecture &target) {
  HIDET_TRY(checkRange("the number of blocks", call.blocks, 1, INT32_MAX));
  HIDET_TRY(checkRange(
      "the number of threads", call.threads,
      std::max<uint64_t>(info.requiredThreads, 1),
      info.maxThreads ? std::min<uint64_t>(info.maxThreads, 1024) : 1024));
  HIDET_TRY(checkRange("the cluster's size", call.clusterSize, 1,
                       target.clusterBlocks));
  if (info.clusterSize != 0)
    HIDET_TRY(checkRange("the cluster's size", call.clusterSize,
                         info.clusterSize, info.clusterSize));
  HIDET_TRY(
      checkMultiple("the number of blocks", call.blocks, call.clusterSize));
  HIDET_TRY(checkRange("the block's number of registers",
                       info.registers * call.threads, 0, 64 << 10));
  return checkRange("the size of shared memory", call.sharedBytes, 0,
                    target.sharedBytes);
}

Error sim::checkLaunch(const KernelCall &call, const KernelInfo &info,
                       const Architecture &target) {
  Features needed = info.features;
  if (call.startsEarly)
    needed |= Feature::EarlyStart;
  if (std::optional<Feature> missing = target.features.findMissing(needed))
    return makeError("it needs {0}, which {1} lacks", getFeatureName(*missing),
                     target.name);
  HIDET_TRY(checkShape(call, info, target));
  HIDET_TRY(checkRange("the number of arguments", call.arguments.size(),
                       info.arguments, info.arguments));
  for (auto [index, argument] : llvm::enumerate(call.arguments))
    if (const auto *map = std::get_if<TensorMap>(&argument))
      HIDET_TRY(withPlace("the tensor map in argument " + llvm::Twine(index),
                          checkTensorMap(*map, target)));
  return Error::success();
}
