//===- Fork.h - Staying usable in the child of a fork -----------*- C++ -*-===//
//
// The child has only the thread that forked. Whatever the others were changing
// would stay half changed, and the locks that they held, LLVM's among them,
// would stay locked. So a fork first waits for the calls that are in progress
// (`ForkBarrier`), and the child then forgets the threads that were idle
// (`AfterFork`).
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SUPPORT_FORK_H
#define HIDET_SUPPORT_FORK_H

#include <functional>
#include <list>

namespace hidet {

/// A fork on another thread waits until this is gone. Barriers may nest.
class ForkBarrier {
public:
  /// Lets a fork that is waiting go first.
  ForkBarrier();
  ForkBarrier(const ForkBarrier &) = delete;
  ~ForkBarrier();

  /// Keeps a fork waiting until `release` is called, on any thread. For work
  /// that a thread behind a barrier hands to another.
  static void retain();
  static void release();
};

/// Lifts this thread's barriers while it runs the user's code or waits for a
/// lock. Either may in turn wait for the thread that forks, as for Python's
/// interpreter lock.
class ForkWindow {
public:
  ForkWindow();
  ForkWindow(const ForkWindow &) = delete;
  ~ForkWindow();

private:
  unsigned barriers;
};

/// For as long as this lives, the child of each fork begins with `repair`.
class AfterFork {
public:
  explicit AfterFork(std::function<void()> repair);
  AfterFork(const AfterFork &) = delete;
  ~AfterFork();

private:
  std::list<std::function<void()>>::iterator entry;
};

} // namespace hidet

#endif // HIDET_SUPPORT_FORK_H
