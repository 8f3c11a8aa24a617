//===- ThreadPool.cpp - Threads that share the blocks of a launch ---------===//

#include "Runtime/Host/ThreadPool.h"

#include "HidetDialect/Support/Cancellation.h"

#include "llvm/Support/thread.h"

#include <chrono>
#include <thread>

using namespace hidet::runtime;

/// Kernels keep up to 1 MiB of packed operands on the stack.
constexpr size_t kStackBytes = 4 << 20;
constexpr std::chrono::microseconds kSpinTime(1000);

/// Returns whether `isDone` came true within `kSpinTime`.
static bool spinUntil(llvm::function_ref<bool()> isDone) {
  auto end = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int turn = 0; turn < 64; ++turn) {
      if (isDone())
        return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    // The thread that is waited for may need this very core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < end);
  return false;
}

/// Whether this thread has a stack on which kernels can run.
static bool hasRoomyStack() {
  static thread_local const bool isRoomy = [] {
    size_t bytes = kStackBytes;
    if (pthread_attr_t attributes;
        !pthread_getattr_np(pthread_self(), &attributes)) {
      pthread_attr_getstacksize(&attributes, &bytes);
      pthread_attr_destroy(&attributes);
    }
    return bytes >= kStackBytes / 2;
  }();
  return isRoomy;
}

void ThreadPool::resize(unsigned threads) {
  if (threads <= workers.size())
    stopWorkers();
  missing = threads - 1 - workers.size();
}

void ThreadPool::stopWorkers() {
  isStopping = true;
  wake();
  for (pthread_t worker : workers)
    pthread_join(worker, nullptr);
  workers.clear();
  isStopping = false;
}

/// The next run starts others.
void ThreadPool::forgetWorkers() {
  missing += workers.size();
  workers.clear();
  unclaimed = 0;
  unfinished = 0;
}

void ThreadPool::startWorkers() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  auto start = [](void *pool) -> void * {
    static_cast<ThreadPool *>(pool)->serve();
    return nullptr;
  };
  // If the system refuses a thread, the others do its share.
  for (; missing > 0; --missing)
    if (pthread_t worker; !pthread_create(&worker, &attributes, start, this))
      workers.push_back(worker);
  pthread_attr_destroy(&attributes);
}

void ThreadPool::wake() {
  ++generation;
  generation.notify_all();
}

void ThreadPool::serve() {
  while (true) {
    int seen = generation;
    if (isStopping)
      return;
    while (runOne()) {
    }
    if (!spinUntil([&] { return generation != seen; }))
      generation.wait(seen);
  }
}

bool ThreadPool::runOne() {
  // A run lasts until each claimed number is done, so a claim is always one of
  // the current run.
  int64_t left = unclaimed--;
  if (left <= 0)
    return false;
  job(count - left);
  --unfinished;
  return true;
}

void ThreadPool::run(int64_t newCount,
                     llvm::function_ref<void(int64_t)> newJob) {
  if (!hasRoomyStack()) {
    llvm::thread(std::optional<unsigned>(kStackBytes), [&] {
      run(newCount, newJob);
    }).join();
    return;
  }
  if (newCount > 1 && missing > 0)
    startWorkers();
  if (newCount <= 1 || workers.empty()) {
    for (int64_t number = 0; number < newCount && !isCancelled(); ++number)
      newJob(number);
    return;
  }
  job = newJob;
  count = newCount;
  unfinished = count;
  unclaimed = count;
  wake();
  while (runOne())
    if (isCancelled())
      unfinished -= std::max<int64_t>(unclaimed.exchange(0), 0);
  while (!spinUntil([&] { return unfinished == 0; })) {
  }
}
