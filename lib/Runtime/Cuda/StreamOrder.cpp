//===- StreamOrder.cpp - Keeps work in order across streams ---------------===//

#include "Runtime/Cuda/StreamOrder.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Support/Errors.h"
#include "Support/Stopwatch.h"

#include <utility>

using namespace hidet::runtime::cuda;
using llvm::Error;

Error StreamOrder::initialize() {
  HIDET_TRY(driver.cuStreamCreate(&own, kStreamNonBlocking));
  unmarked = current = own;
  HIDET_TRY(driver.cuEventCreate(&eagerEnd, kEventWithoutTime));
  return driver.cuEventCreate(&capturedEnd, kEventWithoutTime);
}

void StreamOrder::destroy() {
  for (Event *event : {&eagerEnd, &capturedEnd})
    if (*event)
      llvm::consumeError(driver.cuEventDestroy(std::exchange(*event, {})));
  if (own)
    llvm::consumeError(driver.cuStreamDestroy(std::exchange(own, {})));
}

Error StreamOrder::followEagerWork() {
  if (unmarked == current)
    return Error::success();
  if (unmarked)
    HIDET_TRY(driver.cuEventRecord(eagerEnd, *unmarked));
  HIDET_TRY(driver.cuStreamWaitEvent(current, eagerEnd, 0U));
  unmarked = isLasting(current) ? std::optional(current) : std::nullopt;
  return Error::success();
}

Error StreamOrder::enter(Stream next) {
  int status = 0;
  unsigned long long id = 0;
  if (!isLasting(next))
    HIDET_TRY(driver.cuStreamGetCaptureInfo(next, &status, &id, nullptr,
                                            nullptr, nullptr));
  current = next;
  capturing = status != 0;
  if (!capturing)
    return followEagerWork();
  bool forks = capture && capture->first == id && capture->second != current;
  capture = {id, current};
  return forks ? driver.cuStreamWaitEvent(current, capturedEnd, 0U)
               : Error::success();
}

Error StreamOrder::leave() {
  if (isLasting(current))
    return Error::success();
  return driver.cuEventRecord(capturing ? capturedEnd : eagerEnd, current);
}

Error StreamOrder::wait(Event end) const {
  if (capturing)
    return makeError("this needs to wait for the GPU, which a stream that is "
                     "being captured does not allow; run the model once before "
                     "the capture, at the same shapes, on tensors of the GPU");
  if (!CancelScope::getCurrent())
    return end ? driver.cuEventSynchronize(end)
               : driver.cuStreamSynchronize(current);
  // The driver spins too. A nap costs a wait that is this long very little.
  constexpr double kSpinSeconds = 0.05;
  for (Stopwatch stopwatch;;) {
    HIDET_TRY_ASSIGN(bool hasEnded,
                     end ? driver.hasEnded(end) : driver.hasEnded(current));
    if (hasEnded)
      return Error::success();
    HIDET_TRY(checkCancelled());
    if (stopwatch.getSeconds() > kSpinSeconds)
      std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}
