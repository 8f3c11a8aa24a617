//===- Turns.cpp - One thread at a time -----------------------------------===//

#include "CAPI/Runtime/Turns.h"

#include "CAPI/Runtime/Boundary.h"
#include "HidetDialect/Support/Cancellation.h"

using namespace hidet::capi;

void Turns::lock() {
  if (mutex.try_lock())
    return;
  ForkWindow window;
  mutex.lock();
}

Error Turns::take(llvm::function_ref<Error()> work) {
  if (!mutex.try_lock()) {
    ForkWindow window;
    while (!mutex.try_lock_for(std::chrono::milliseconds(20)))
      HIDET_TRY(checkCancelled());
  }
  std::scoped_lock lock(std::adopt_lock, mutex);
  if (takers && isInCancelCheck())
    return makeError("a signal handler or cancel check cannot use the device "
                     "of the call that it interrupts");
  ++takers;
  Error error = work();
  // A fork in between has reset the count.
  takers -= takers != 0;
  if (takers == 0 && !postponed.empty())
    for (const std::function<void()> &each : std::exchange(postponed, {}))
      each();
  return error;
}

Error Turns::pause(llvm::function_ref<Error()> work) {
  takers = 0;
  unlock();
  Error error = work();
  lock();
  takers = 1;
  return error;
}

void Turns::runBetween(std::function<void()> work) {
  std::scoped_lock guard(*this);
  if (takers)
    postponed.push_back(std::move(work));
  else
    work();
}

void Turns::renew() {
  std::construct_at(&mutex);
  takers = 0;
}
