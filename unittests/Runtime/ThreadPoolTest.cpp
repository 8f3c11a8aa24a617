//===- ThreadPoolTest.cpp - Each job runs once, before `run` returns ------===//

#include "Runtime/Host/ThreadPool.h"

#include "HidetDialect/Support/Cancellation.h"

#include "gtest/gtest.h"

#include <algorithm>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

using hidet::runtime::ThreadPool;

TEST(ThreadPool, RunsEachJobOnceInRunsBackToBack) {
  for (unsigned threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int run = 0; run < 20000; ++run) {
      std::vector<int> calls(run % 9);
      pool.run(run % 9, [&](int64_t number) { ++calls.at(number); });
      ASSERT_EQ(std::ranges::count(calls, 1), run % 9);
    }
  }
}

TEST(ThreadPool, WakesWorkersThatHaveGoneToSleep) {
  ThreadPool pool(3);
  for (int run = 0; run < 3; ++run) {
    // No job ends until three threads each have one.
    std::latch all(3);
    std::atomic<int> ended = 0;
    pool.run(3, [&](int64_t) {
      all.arrive_and_wait();
      ++ended;
    });
    EXPECT_EQ(ended, 3);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

TEST(ThreadPool, UsesAsManyThreadsAsItWasLastGiven) {
  ThreadPool pool(2);
  for (unsigned threads : {2, 4, 1, 3, 3, 2}) {
    pool.resize(threads);
    std::latch all(threads);
    std::mutex mutex;
    std::set<std::thread::id> seen;
    pool.run(1000, [&](int64_t number) {
      if (number < threads)
        all.arrive_and_wait();
      std::scoped_lock lock(mutex);
      seen.insert(std::this_thread::get_id());
    });
    EXPECT_EQ(seen.size(), threads);
  }
}

TEST(ThreadPool, AForkedChildGetsWorkersOfItsOwn) {
  auto pool = std::make_unique<ThreadPool>(3);
  auto meet = [&] {
    std::latch all(3);
    pool->run(3, [&](int64_t) { all.arrive_and_wait(); });
  };
  meet();
  EXPECT_EXIT((meet(), pool.reset(), std::_Exit(0)), testing::ExitedWithCode(0),
              "");
}

TEST(ThreadPool, LeavesOutTheRestOnceItIsCancelled) {
  for (unsigned threads : {1, 3}) {
    ThreadPool pool(threads);
    auto always = [] { return true; };
    {
      hidet::CancelScope scope(always);
      pool.run(INT64_MAX, [](int64_t) {});
      EXPECT_TRUE(scope.wasCancelled());
    }
    std::atomic<int> calls = 0;
    pool.run(100, [&](int64_t) { ++calls; });
    EXPECT_EQ(calls, 100);
  }
}
