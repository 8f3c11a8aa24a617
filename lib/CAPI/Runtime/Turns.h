//===- Turns.h - One thread at a time ---------------------------*- C++ -*-===//

#ifndef HIDET_CAPI_RUNTIME_TURNS_H
#define HIDET_CAPI_RUNTIME_TURNS_H

#include "Support/Fork.h"

#include "llvm/Support/Error.h"

#include <mutex>
#include <vector>

namespace hidet::capi {

/// A mutex for what handles share. It is recursive, because a garbage collector
/// may destroy a handle within a hook. The child of a fork finds it free.
class Turns {
public:
  void lock();
  void unlock() { mutex.unlock(); }
  /// Runs `work` under the lock, unless the wait for that is cancelled.
  llvm::Error take(llvm::function_ref<llvm::Error()> work);
  /// Within `take`: whether this thread was within another before.
  bool isNested() const { return takers > 1; }
  /// Within a `take` that is not nested, lets others in while `work` runs.
  llvm::Error pause(llvm::function_ref<llvm::Error()> work);
  /// Runs `work` under the lock too. If this thread is within `take`, from a
  /// hook, kernels may be running, so `work` is put off until that has ended.
  void runBetween(std::function<void()> work);

private:
  void renew();

  std::recursive_timed_mutex mutex;
  /// How many calls of `take` hold the lock.
  unsigned takers = 0;
  std::vector<std::function<void()>> postponed;
  AfterFork afterFork{[this] { renew(); }};
};

} // namespace hidet::capi

#endif // HIDET_CAPI_RUNTIME_TURNS_H
