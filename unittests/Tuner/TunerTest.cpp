//===- TunerTest.cpp - Choosing among candidates --------------------------===//

#include "HidetDialect/Tuner/Tuner.h"
#include "../Runtime/FakeDevice.h"
#include "HidetDialect/Support/DiskCache.h"

#include "llvm/Support/Path.h"

#include <set>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;

namespace {
/// One task that doubles a parameter, with a slow trusted candidate.
struct TunerTest : testing::Test, PlanBuilder {
  TunerTest() {
    plan.space = 2;
    plan.outputs = {addStep(addTask(), {addBuffer(Buffer::Kind::Parameter)})};
    plan.tasks[0].trusted = 0;
    add("plain", 50000, twice, /*cost=*/1000);
  }

  Candidate &add(const std::string &name, double microseconds,
                 FakeKernel::Body body = twice, int64_t cost = 10,
                 unsigned scratch = 0) {
    device.define(name, microseconds, std::move(body));
    return addCandidate(name, cost, scratch);
  }

  /// Chooses as a new process would.
  std::string choose(int64_t size = 100) {
    Program program(inOrder(plan), device);
    Choices choices = take(Tuner(program, options).choose(0, {{{"n", size}}}));
    return plan.tasks[0].candidates[choices[0]].schedule;
  }
  bool isTimed(int64_t size) {
    device.timings = 0;
    choose(size);
    return device.timings != 0;
  }

  FakeDevice device{{"fake", "fake model", "fake", 1, /*cacheBytes=*/4000}};
  TemporaryFolder folder;
  DiskCache cache{folder.getPath()};
  std::string warnings;
  llvm::raw_string_ostream warningStream{warnings};
  TunerOptions options{.cache = &cache, .warnings = &warningStream};
};
} // namespace

static void skipLast(llvm::ArrayRef<float *> tensors, size_t size) {
  twice(tensors, size - 1);
}

TEST_F(TunerTest, SpaceZeroGoesByCost) {
  plan.space = 0;
  add("fast", 1, twice, 20);
  add("cheap", 9, twice, 10);
  EXPECT_EQ(choose(), "cheap");
  EXPECT_EQ(device.loads, 0U);
  options.measureAll = true;
  EXPECT_EQ(choose(), "cheap");
  EXPECT_GT(device.launches["fast"], 0U);
}

TEST_F(TunerTest, AHundredCandidatesTakeUnderASecondDespiteDrift) {
  // The chip loses a third of its speed, and the best comes last.
  device.slowdown = 5e-7;
  for (int i = 99; i >= 0; --i)
    add("tile" + std::to_string(i), 200 + 2 * i);
  EXPECT_EQ(choose(), "tile0");
  EXPECT_LT(device.clock, 1e6);
  EXPECT_EQ(device.launches["plain"], 1U);
}

TEST_F(TunerTest, AFastWrongCandidateLoses) {
  add("idle", 1, [](auto, size_t) {});
  add("ragged", 2, skipLast);
  add(
      "dirty", 3,
      [](auto tensors, size_t size) {
        twice(tensors, size);
        tensors[1][0] += tensors[2][0];
      },
      10, /*scratch=*/1);
  add("vandal", 4, [](auto tensors, size_t size) {
    std::fill_n(tensors[0], size, 0);
    twice(tensors, size);
  });
  add("second", 901);
  add("right", 900);
  addCandidate("unloadable");
  EXPECT_EQ(choose(), "right");
  EXPECT_EQ(llvm::StringRef(warnings).count("WRONG CANDIDATE"), 5U);
  EXPECT_TRUE(contains(warnings, "[99] is -nan"));
}

TEST_F(TunerTest, TheTrustedCandidateIsTheLastResort) {
  add("ragged", 2, skipLast);
  EXPECT_EQ(choose(), "plain");
}

TEST_F(TunerTest, AnEmptyCacheDoesNotMakeTheTrustedCandidateWin) {
  options.cache = nullptr;
  device.define("plain", 1, twice);
  add("cheap", 9, twice, 10);
  add("split", 5, twice, 20);
  EXPECT_EQ(choose(), "plain");
  plan.tasks[0].updated = {0};
  EXPECT_EQ(choose(), "split");
  options.measureAll = true;
  EXPECT_EQ(choose(), "split");
}

TEST_F(TunerTest, ExamplesStandInForRandomInputs) {
  std::set<float> seen;
  add("tile", 5, [&](auto tensors, size_t size) {
    seen.insert(tensors[0][size - 1]);
    twice(tensors, size);
  });
  plan.tasks[0].examples = {{0, {0, Expr::variable(0) * 10 + n}, {}}};
  EXPECT_EQ(choose(100), "tile");
  EXPECT_EQ(seen, std::set<float>{49 * 10 + 100});
}

TEST_F(TunerTest, WithACacheTheTrustedCandidateIsStillTheLastResort) {
  plan.tasks[0].updated = {0};
  add("ragged", 2, skipLast);
  EXPECT_EQ(choose(), "plain");
}

TEST_F(TunerTest, ARecordServesItsRangeOfSizes) {
  add("any", 5);
  add("even", 2).guards = {{n, Guard::Kind::MultipleOf, 2}};
  EXPECT_EQ(choose(101), "any");
  EXPECT_EQ(choose(100), "even");
  device.loads = 0;
  EXPECT_FALSE(isTimed(128));
  EXPECT_FALSE(isTimed(65));
  EXPECT_EQ(choose(65), "any");
  EXPECT_EQ(device.loads, 0U);
  EXPECT_TRUE(isTimed(130));
}

TEST_F(TunerTest, ARecordServesOnlyItsTaskAndDevice) {
  add("tile", 5);
  choose();
  plan.tasks[0].key = "another build";
  EXPECT_TRUE(isTimed(100));
  FakeDevice other({"fake", "other model", "fake"});
  other.define("plain", 1, twice);
  other.define("tile", 5, twice);
  Program program(inOrder(plan), other);
  EXPECT_EQ(take(Tuner(program, options).choose(0, {{{"n", 100}}}))[0], 0U);
}

TEST_F(TunerTest, ADamagedRecordIsMadeAgain) {
  add("tile", 5);
  choose();
  for (const std::string &path : folder.list())
    folder.write(llvm::sys::path::filename(path), "plain");
  EXPECT_TRUE(isTimed(100));
  EXPECT_FALSE(isTimed(100));
}

TEST_F(TunerTest, AScheduleNarrowsTheChoiceAndLeavesNoMark) {
  add("wide 1", 9);
  add("wide 2", 7);
  add("narrow", 5);
  options.schedule = "wide";
  EXPECT_EQ(choose(), "wide 2");
  EXPECT_EQ(device.launches["narrow"], 0U);
  options.schedule = "of another task";
  EXPECT_EQ(choose(), "narrow");
}

TEST_F(TunerTest, ParametersThatOutgrowTheCacheAreRotated) {
  std::set<float *> seen;
  add("tile", 5, [&](auto tensors, size_t size) {
    seen.insert(tensors[0]);
    twice(tensors, size);
  });
  // One more for the verification.
  plan.buffers[0].type.shape = {1000};
  choose();
  EXPECT_EQ(std::exchange(seen, {}).size(), 2U);
  plan.buffers[0].type.shape = {1001};
  choose();
  EXPECT_EQ(seen.size(), 3 * 4000 / 400 + 1U);
}

TEST_F(TunerTest, CheckingFindsSlowAndUnsteadyCandidatesToo) {
  add("right", 1);
  add("slow", 1e6, skipLast);
  add("unsteady", 1, [runs = 0](auto tensors, size_t size) mutable {
    twice(tensors, size);
    tensors[1][3] += 1e-6F * float(runs++);
  });
  Program program(inOrder(plan), device);
  Tuner tuner(program, options);
  take(tuner.checkCandidates(0, {{{"n", 100}}}));
  llvm::ArrayRef<Trial> trials = tuner.getTrials(0);
  EXPECT_TRUE(trials[0].isVerified && trials[1].isVerified);
  EXPECT_TRUE(contains(trials[2].failure.value_or(""), "mismatched"));
  EXPECT_TRUE(contains(trials[3].failure.value_or(""), "other bits"));
}
