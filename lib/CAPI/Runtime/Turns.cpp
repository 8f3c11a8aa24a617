//===- Turns.cpp - One thread at a time -----------------------------------===//

#include "CAPI/Runtime/Turns.h"

#include "CAPI/Runtime/Boundary.h"
#include "HidetDialect/Support/Cancellation.h"

#include "llvm/ADT/ScopeExit.h"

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
  // A fork in between has reset the count.
  llvm::scope_exit leave([&] { takers -= takers != 0; });
  return work();
}

void Turns::renew() {
  std::construct_at(&mutex);
  takers = 0;
}
