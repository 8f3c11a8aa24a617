//===- Driver.cpp - Opening the CUDA driver -------------------------------===//

#include "Runtime/Cuda/Driver.h"

#include "Support/Errors.h"

#include <dlfcn.h>

using namespace hidet;
using namespace hidet::runtime::cuda;

llvm::Expected<Driver> Driver::open(llvm::StringRef library) {
  // It is never closed, because the driver's own threads outlive its users.
  void *handle = dlopen(library.str().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return makeError("no CUDA driver: {0}", dlerror());

  Driver driver;
  const char *missing = nullptr;
  auto resolve = [&]<typename Entry>(Entry &entry, const char *symbol) {
    entry = reinterpret_cast<Entry>(dlsym(handle, symbol));
    if (!entry)
      missing = symbol;
  };
#define HIDET_CUDA_RESOLVE(name, suffix, ...)                                  \
  resolve(driver.entries.name, #name suffix);
  HIDET_CUDA_ENTRY_POINTS(HIDET_CUDA_RESOLVE)
  if (missing)
    return makeError("the CUDA driver is too old: {0} lacks {1}; install one "
                     "for CUDA 12.4 or later",
                     library, missing);
  HIDET_CUDA_CONDITIONAL_ENTRY_POINTS(HIDET_CUDA_RESOLVE)
#undef HIDET_CUDA_RESOLVE
  // 12.3 has the entry points, but NVIDIA names 12.4 as the first release.
  int version = 0;
  driver.areConditionalsThere =
      !missing && driver.entries.cuDriverGetVersion(&version) == kSuccess &&
      version >= 12040;
  return driver;
}

/// What the user can do about a failure, if anything.
static std::string getAdvice(Result result) {
  constexpr Result kOutOfMemory = 2, kNotInitialized = 3,
                   kUnsupportedPtxVersion = 222;
  switch (result) {
  case kOutOfMemory:
    return "; free memory on the GPU, or use smaller inputs or narrower types";
  case kNotInitialized:
    return "; " + kForkAdvice.str();
  case kUnsupportedPtxVersion:
    return "; the driver is too old for this code: install one for CUDA 12.4 "
           "or later, or compile for the target sm_80";
  default:
    return "";
  }
}

llvm::Expected<bool> Driver::checkQuery(llvm::StringRef call,
                                        Result result) const {
  if (result == kNotReady)
    return false;
  HIDET_TRY(check(call, result));
  return true;
}

llvm::Error Driver::check(llvm::StringRef call, Result result) const {
  if (result == kSuccess)
    return llvm::Error::success();
  const char *name = nullptr, *meaning = nullptr;
  if (entries.cuGetErrorName(result, &name) != kSuccess ||
      entries.cuGetErrorString(result, &meaning) != kSuccess)
    return makeError("{0} failed with code {1}", call, result);
  return makeError("{0} failed: {1} ({2}){3}", call, meaning, name,
                   getAdvice(result));
}
