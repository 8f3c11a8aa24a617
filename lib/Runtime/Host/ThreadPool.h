//===- ThreadPool.h - Threads that share the blocks of a launch -*- C++ -*-===//

#ifndef HIDET_RUNTIME_HOST_THREADPOOL_H
#define HIDET_RUNTIME_HOST_THREADPOOL_H

#include "Support/Fork.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>
#include <cstdint>
#include <pthread.h>
#include <vector>

namespace hidet::runtime {

/// A model is a chain of short kernels, and waking a thread takes longer than
/// many of them. So workers spin for a while before they sleep. The caller
/// works too, and never waits for a worker that has taken nothing.
class ThreadPool {
public:
  /// The caller counts as one. The others start when there is work for them.
  explicit ThreadPool(unsigned threads) : missing(threads - 1) {}
  ~ThreadPool() { stopWorkers(); }

  void resize(unsigned threads);

  /// Calls `job` with each number below `count`, and returns when all are done.
  /// Once the caller's work is cancelled, it leaves out those not yet begun.
  void run(int64_t count, llvm::function_ref<void(int64_t)> job);

private:
  void startWorkers();
  void stopWorkers();
  void forgetWorkers();
  void serve();
  bool runOne();
  void wake();

  unsigned missing;
  std::vector<pthread_t> workers;

  /// Only who has claimed a number may read these two.
  llvm::function_ref<void(int64_t)> job;
  int64_t count = 0;

  alignas(64) std::atomic<int64_t> unclaimed = 0;
  alignas(64) std::atomic<int64_t> unfinished = 0;
  /// Changes with each run, and at the end.
  alignas(64) std::atomic<int> generation = 0;
  std::atomic<bool> isStopping = false;
  AfterFork forget{[this] { forgetWorkers(); }};
};

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_HOST_THREADPOOL_H
