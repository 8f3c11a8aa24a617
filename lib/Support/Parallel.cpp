//===- Parallel.cpp - The threads that the libraries share ----------------===//

#include "Support/Parallel.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Support/Fork.h"

#include "llvm/Support/ThreadPool.h"

using namespace hidet;

namespace {
/// They are never destroyed, so that an exit waits for no thread.
struct Pools {
  /// Apart, since MLIR waits for its short tasks without working on them, and
  /// they must not queue behind the long loop of another thread.
  llvm::DefaultThreadPool loops, contexts;
  /// Contexts keep the address. The old pools would wait for their threads if
  /// they were destroyed.
  AfterFork renew{[this] {
    std::construct_at(&loops);
    std::construct_at(&contexts);
  }};
};

/// A helper may start only after the loop has ended. It then claims nothing.
struct Loop {
  void work() {
    for (size_t first; (first = next.fetch_add(chunk)) < count;) {
      size_t end = std::min(first + chunk, count);
      for (size_t number = first; number < end; ++number)
        body(number);
      if (done.fetch_add(end - first) + end - first == count)
        ended.set_value();
    }
  }

  llvm::function_ref<void(size_t)> body;
  size_t count, chunk;
  std::atomic<size_t> next = 0, done = 0;
  std::promise<void> ended;
};
} // namespace

static Pools &getPools() {
  static Pools &pools = *new Pools;
  return pools;
}

unsigned hidet::getParallelism() {
  return getPools().loops.getMaxConcurrency();
}

llvm::ThreadPoolInterface &hidet::getContextPool() {
  return getPools().contexts;
}

void hidet::parallelFor(size_t count, llvm::function_ref<void(size_t)> body) {
  if (count == 0)
    return;
  constexpr size_t kMaxChunks = 4096;
  auto loop =
      std::make_shared<Loop>(body, count, llvm::divideCeil(count, kMaxChunks));
  std::future<void> ended = loop->ended.get_future();
  for (size_t threads = std::min<size_t>(count, getParallelism()); threads > 1;
       --threads) {
    ForkBarrier::retain();
    getPools().loops.async([loop, scope = CancelScope::getCurrent()] {
      CancelScope::runUnder(scope, [&] { loop->work(); });
      ForkBarrier::release();
    });
  }
  loop->work();
  // Only this thread can learn that the others are to stop.
  while (ended.wait_for(std::chrono::milliseconds(20)) !=
         std::future_status::ready)
    isCancelled();
}
