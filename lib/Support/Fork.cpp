//===- Fork.cpp - Staying usable in the child of a fork -------------------===//

#include "Support/Fork.h"

#include <atomic>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <utility>

using namespace hidet;

/// How many barriers this thread is behind.
static constinit thread_local unsigned depth = 0;
/// The threads that are behind one, and the work that has been retained.
static constinit std::atomic<unsigned> busy = 0;
/// The mutex is held for as long as the flag is set.
static constinit std::atomic<bool> isForking = false;
static constinit std::mutex forkMutex;

static constinit std::mutex repairsMutex;
/// Never destroyed, since objects may be freed after the static ones.
static std::list<std::function<void()>> &getRepairs() {
  static auto &repairs = *new std::list<std::function<void()>>;
  return repairs;
}

static void enter() {
  for (++busy; isForking; ++busy) {
    --busy;
    std::scoped_lock untilForked(forkMutex);
  }
}

static void beforeFork() {
  busy -= depth != 0;
  forkMutex.lock();
  isForking = true;
  while (busy != 0)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  repairsMutex.lock();
}

static void resumeParent() {
  repairsMutex.unlock();
  busy += depth != 0;
  isForking = false;
  forkMutex.unlock();
}

static void startChild() {
  // Another thread may have been about to turn back in `enter`.
  busy = 0;
  for (const std::function<void()> &repair : getRepairs())
    repair();
  resumeParent();
}

[[maybe_unused]] static const int registration =
    pthread_atfork(beforeFork, resumeParent, startChild);

ForkBarrier::ForkBarrier() {
  if (depth++ == 0)
    enter();
}

ForkBarrier::~ForkBarrier() {
  if (--depth == 0)
    --busy;
}

void ForkBarrier::retain() { ++busy; }
void ForkBarrier::release() { --busy; }

ForkWindow::ForkWindow() : barriers(std::exchange(depth, 0)) {
  if (barriers)
    --busy;
}

ForkWindow::~ForkWindow() {
  if (barriers)
    enter();
  depth = barriers;
}

AfterFork::AfterFork(std::function<void()> repair) {
  std::scoped_lock lock(repairsMutex);
  entry = getRepairs().insert(getRepairs().end(), std::move(repair));
}

AfterFork::~AfterFork() {
  std::scoped_lock lock(repairsMutex);
  getRepairs().erase(entry);
}
