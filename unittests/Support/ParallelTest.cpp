//===- ParallelTest.cpp - Shared threads, across forks and cancellations --===//

#include "Support/Parallel.h"
#include "HidetDialect/Support/Cancellation.h"
#include "Support/Fork.h"

#include "llvm/Support/ThreadPool.h"
#include "gtest/gtest.h"

#include <latch>

using namespace hidet;

/// Ends only if all threads take part.
static void meetOnAllThreads(llvm::function_ref<void()> then = [] {}) {
  std::latch all(getParallelism());
  parallelFor(getParallelism(), [&](size_t) {
    all.arrive_and_wait();
    then();
  });
}

TEST(Parallel, CallsEachNumberOnceAlsoWhenNested) {
  for (size_t count : {0, 1, 2, 4097, 100'003}) {
    std::vector<int> calls(3 * count);
    parallelFor(3, [&](size_t outer) {
      parallelFor(count,
                  [&](size_t inner) { ++calls.at(outer * count + inner); });
    });
    EXPECT_EQ(calls, std::vector(3 * count, 1));
  }
}

TEST(Parallel, HelpersAreCancelledWithTheCaller) {
  auto isCaller = [caller = std::this_thread::get_id()] {
    return std::this_thread::get_id() == caller;
  };
  auto askedOnCaller = [&] {
    EXPECT_TRUE(isCaller());
    return true;
  };
  CancelScope scope(askedOnCaller);
  meetOnAllThreads([&] {
    while (!isCaller() && !isCancelled())
      std::this_thread::yield();
  });
  EXPECT_EQ(scope.wasCancelled(), getParallelism() > 1);
}

TEST(Parallel, AForkedChildHasAllThreadsAndExits) {
  auto useBothPools = [&pool = getContextPool()] {
    meetOnAllThreads();
    pool.async([] {});
    pool.wait();
  };
  useBothPools();
  EXPECT_EXIT((useBothPools(), std::exit(0)), testing::ExitedWithCode(0), "");
}

TEST(Parallel, AForkWaitsForWhatIsBehindABarrier) {
  std::atomic<bool> isHalfDone = false;
  std::latch begun(1);
  std::jthread other([&] {
    ForkBarrier barrier;
    isHalfDone = true;
    begun.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    isHalfDone = false;
  });
  begun.wait();
  EXPECT_EXIT(std::_Exit(isHalfDone), testing::ExitedWithCode(0), "");
}
