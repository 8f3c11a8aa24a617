//===- Elements.cpp - Checking and converting a user's data ---------------===//

#include "Format/Elements.h"

#include "Format/MappedFile.h"
#include "Support/Errors.h"

#include "llvm/Support/Format.h"

#include <cmath>
#include <mutex>

using namespace hidet;
using namespace hidet::runtime;

llvm::Error runtime::checkElements(DType dtype, llvm::StringRef bytes) {
  if (dtype == DType::Bool &&
      llvm::any_of(bytes, [](uint8_t byte) { return byte > 1; }))
    return makeError("a boolean is neither 0 nor 1");
  return llvm::Error::success();
}

bool runtime::canStandIn(DType from, DType to) {
  if (from == to || (isFloat(from) && isFloat(to)))
    return true;
  auto isInteger = [](DType dtype) {
    return !isFloat(dtype) && dtype != DType::Bool;
  };
  return isInteger(from) && isInteger(to) &&
         getByteSize(from) != getByteSize(to);
}

/// The finite values that fit lie strictly between these two.
static std::pair<double, double> getBounds(DType dtype) {
  if (isFloat(dtype)) {
    int exponent = dtype == DType::F16 ? 15 : dtype == DType::F64 ? 1024 : 127;
    // From half a gap above the greatest value on, rounding gives infinity.
    double bound = std::ldexp(2 - getEpsilon(dtype) / 2, exponent);
    return {-bound, bound};
  }
  double count = std::ldexp(1, 8 * int(getByteSize(dtype)));
  if (getName(dtype).starts_with("u"))
    return {-1, count};
  return {-count / 2 - 1, count / 2};
}

llvm::Expected<HostTensor> runtime::convertWithinRange(const HostTensor &tensor,
                                                       DType dtype) {
  if (dtype == tensor.getType().getDType())
    return tensor;
  auto [low, high] = getBounds(dtype);
  std::mutex mutex;
  std::pair<uint64_t, double> misfit{UINT64_MAX, 0};
  auto produce = [&](uint64_t first, llvm::MutableArrayRef<double> values) {
    tensor.read(first, values);
    for (auto [offset, value] : llvm::enumerate(values)) {
      if ((low < value && value < high) || !std::isfinite(value))
        continue;
      std::scoped_lock lock(mutex);
      misfit = std::min(misfit, {first + offset, std::exchange(value, 0)});
    }
  };
  HIDET_TRY_ASSIGN(HostTensor converted, whileUnchanged(tensor.getBytes(), [&] {
                     return HostTensor::generate(
                         tensor.getType().withDType(dtype), produce);
                   }));
  if (misfit.first != UINT64_MAX)
    return makeError("element {0} is {1}, which does not fit in {2}",
                     misfit.first, llvm::format("%.15g", misfit.second),
                     getName(dtype));
  return converted;
}
