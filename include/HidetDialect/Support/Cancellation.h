//===- Cancellation.h - Stopping long work early ----------------*- C++ -*-===//
//
// Compiling, tuning, running and waiting all call `checkCancelled` wherever
// they could as well fail, so what is cancelled stays as usable as after any
// other error. Whoever wants to stop them opens a scope around the call:
//
//   auto isLate = [&] { return Clock::now() > deadline; };
//   CancelScope scope(isLate);
//   Expected<Plan> plan = model.compile(options, environment);
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SUPPORT_CANCELLATION_H
#define HIDETDIALECT_SUPPORT_CANCELLATION_H

#include "llvm/Support/Error.h"

#include <atomic>
#include <thread>

namespace hidet {

class CancelScope {
public:
  /// `shouldCancel` must outlive the scope. It is asked on this thread alone,
  /// ten times a second, and not by work that ends before its first turn. If it
  /// is null, the work cannot be cancelled, not even by an outer scope.
  explicit CancelScope(llvm::function_ref<bool()> shouldCancel);
  CancelScope(const CancelScope &) = delete;
  ~CancelScope();

  /// Null if this thread's work cannot be cancelled.
  static CancelScope *getCurrent();
  /// Runs `work`, which is a share of another thread's, under that one's scope.
  static void runUnder(CancelScope *scope, llvm::function_ref<void()> work);

  /// Asks if it is time to. Any thread may call this. Once true, it stays so.
  bool poll();
  bool wasCancelled() const { return cancelled; }

private:
  llvm::function_ref<bool()> shouldCancel;
  CancelScope *outer;
  std::thread::id owner = std::this_thread::get_id();
  /// In milliseconds; 0 before the first poll.
  int64_t nextTurn = 0;
  std::atomic<bool> cancelled = false;
};

/// Polls the current scope, which takes some nanoseconds.
bool isCancelled();
/// The same, as an error.
llvm::Error checkCancelled();

} // namespace hidet

#endif // HIDETDIALECT_SUPPORT_CANCELLATION_H
