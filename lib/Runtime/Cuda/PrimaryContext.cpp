//===- PrimaryContext.cpp - Calling the driver as a guest -----------------===//

#include "Runtime/Cuda/PrimaryContext.h"

#include "Support/Errors.h"

#include "llvm/ADT/ScopeExit.h"

using namespace hidet::runtime::cuda;
using llvm::consumeError;
using llvm::Error;

Error PrimaryContext::retain() {
  return runRelaxed(
      [&] { return driver.cuDevicePrimaryCtxRetain(&context, device); });
}

PrimaryContext::~PrimaryContext() {
  if (context && !isInherited)
    consumeError(
        runRelaxed([&] { return driver.cuDevicePrimaryCtxRelease(device); }));
}

Error PrimaryContext::runRelaxed(llvm::function_ref<Error()> work) const {
  int mode = kCaptureRelaxed;
  HIDET_TRY(driver.cuThreadExchangeStreamCaptureMode(&mode));
  llvm::scope_exit restore(
      [&] { consumeError(driver.cuThreadExchangeStreamCaptureMode(&mode)); });
  return work();
}

Error PrimaryContext::run(llvm::function_ref<Error()> work) const {
  if (isInherited)
    return llvm::createStringError(kForkAdvice);
  Context found = nullptr;
  HIDET_TRY(driver.cuCtxGetCurrent(&found));
  if (found == context)
    return runRelaxed(work);
  HIDET_TRY(driver.cuCtxPushCurrent(context));
  llvm::scope_exit pop([&] { consumeError(driver.cuCtxPopCurrent(&found)); });
  return runRelaxed(work);
}
