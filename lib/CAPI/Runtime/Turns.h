//===- Turns.h - One thread at a time ---------------------------*- C++ -*-===//

#ifndef HIDET_CAPI_RUNTIME_TURNS_H
#define HIDET_CAPI_RUNTIME_TURNS_H

#include "Support/Fork.h"

#include "llvm/Support/Error.h"

#include <mutex>

namespace hidet::capi {

/// A mutex for what handles share. It is recursive, because a garbage collector
/// may destroy a handle within a hook. The child of a fork finds it free.
class Turns {
public:
  void lock();
  void unlock() { mutex.unlock(); }
  /// Runs `work` under the lock, unless the wait for that is cancelled.
  llvm::Error take(llvm::function_ref<llvm::Error()> work);

private:
  void renew();

  std::recursive_timed_mutex mutex;
  /// How many calls of `take` hold the lock.
  unsigned takers = 0;
  AfterFork afterFork{[this] { renew(); }};
};

} // namespace hidet::capi

#endif // HIDET_CAPI_RUNTIME_TURNS_H
