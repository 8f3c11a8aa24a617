//===- Cancellation.cpp - Stopping long work early ------------------------===//

#include "HidetDialect/Support/Cancellation.h"

#include "llvm/Support/SaveAndRestore.h"

#include <ctime>

using namespace hidet;

static constexpr int64_t kMillisecondsBetweenTurns = 100;

static constinit thread_local CancelScope *current = nullptr;

/// The coarse clock is read several times as fast as `steady_clock`.
static int64_t getMilliseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

CancelScope::CancelScope(llvm::function_ref<bool()> shouldCancel)
    : shouldCancel(shouldCancel), outer(current) {
  current = shouldCancel ? this : nullptr;
}

CancelScope::~CancelScope() { current = outer; }

CancelScope *CancelScope::getCurrent() { return current; }

void CancelScope::runUnder(CancelScope *scope,
                           llvm::function_ref<void()> work) {
  llvm::SaveAndRestore under(current, scope);
  work();
}

bool CancelScope::poll() {
  if (cancelled || std::this_thread::get_id() != owner ||
      getMilliseconds() < nextTurn)
    return cancelled;
  if (nextTurn)
    runUnder(nullptr, [&] { cancelled = shouldCancel(); });
  nextTurn = getMilliseconds() + kMillisecondsBetweenTurns;
  return cancelled;
}

bool hidet::isCancelled() { return current && current->poll(); }

llvm::Error hidet::checkCancelled() {
  return isCancelled() ? llvm::createStringError("the call was cancelled")
                       : llvm::Error::success();
}
