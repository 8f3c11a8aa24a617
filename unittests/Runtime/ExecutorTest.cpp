//===- ExecutorTest.cpp - Symbols, memory and runs ------------------------===//

#include "HidetDialect/Runtime/Executor.h"
#include "FakeDevice.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Arena.h"
#include "Runtime/Transfer.h"

#include <random>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;
using Kind = Buffer::Kind;

static const Expr past = Expr::symbol("past"), seq = Expr::symbol("seq");

static llvm::Expected<Bindings> bindShape(const Exprs &dims,
                                          llvm::ArrayRef<int64_t> sizes,
                                          const Bindings &given = {}) {
  Plan plan{.buffers = {{Kind::Input, {DType::F32, dims}, "x"}}, .inputs = {0}};
  StaticType type = makeType(DType::F32, sizes);
  return bindSymbols(plan, &type, given);
}

TEST(Symbols, AreSolvedInAnyOrder) {
  Bindings bindings =
      take(bindShape({past * seq, past + seq, 2 * seq + 1}, {21, 10, 7}));
  EXPECT_EQ(bindings.symbols["seq"], 3);
  EXPECT_EQ(bindings.symbols["past"], 7);
}

TEST(Symbols, NameTheirConflicts) {
  EXPECT_TRUE(failsWith(bindShape({seq, seq}, {3, 4}),
                        "dim 1 of input 'x' is 4, but must be seq; seq is 3 "
                        "from dim 0 of input 'x'"));
  EXPECT_TRUE(failsWith(bindShape({seq}, {3}, {{{"seq", 5}}}), "5 as given"));
  EXPECT_TRUE(failsWith(bindShape({2 * seq}, {3}), "is 3, but must be"));
  EXPECT_TRUE(failsWith(bindShape({seq + 4}, {3}), "is 3, but must be"));
  EXPECT_TRUE(failsWith(bindShape({past + seq}, {3}), "determines past, seq"));
  EXPECT_TRUE(failsWith(bindShape({seq}, {3}, {{{"s", 1}}}), "no symbol 's'"));
  EXPECT_TRUE(failsWith(bindShape({seq}, {3, 1}), "but must be f32[seq]"));
}

TEST(Arena, NeverOverlapsWhatIsInUse) {
  std::mt19937 random(1);
  std::vector<Lifetime> lifetimes;
  for (int i = 0; i < 300; ++i) {
    unsigned first = random() % 50;
    lifetimes.push_back(
        {random() % 4 * 700, first, first + unsigned(random() % 8)});
  }
  ArenaLayout layout = layOutArena(lifetimes);
  for (auto [i, a, begin] : llvm::enumerate(lifetimes, layout.offsets)) {
    ASSERT_EQ(begin % kTensorAlignment, 0U);
    ASSERT_LE(begin + a.bytes, layout.bytes);
    for (auto [j, b, other] : llvm::enumerate(lifetimes, layout.offsets))
      ASSERT_TRUE(i == j || a.last < b.first || b.last < a.first ||
                  begin + a.bytes <= other || other + b.bytes <= begin);
  }
}

/// Each step makes a tensor from the latest one and sometimes from an earlier
/// one, with sizes that differ as those in a network do.
TEST(Arena, StaysCloseToThePeakOfLiveTensors) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<Lifetime> lifetimes;
    for (unsigned step = 0, steps = 2 + random() % 200; step < steps; ++step) {
      uint64_t bytes = (1 + random() % 12) << (10 + random() % 4 * 2);
      unsigned lasts = 1 + (random() % 3 == 0 ? random() % 12 : 0);
      lifetimes.push_back({bytes, step, step + lasts});
    }
    ArenaLayout layout = layOutArena(lifetimes);
    ASSERT_GE(layout.bytes, layout.peakLive) << "seed " << seed;
    ASSERT_LE(layout.bytes, layout.peakLive * 1.2) << "seed " << seed;
  }
}

TEST(Arena, CountsWhatIsLiveAtOneTime) {
  EXPECT_EQ(layOutArena({{1024, 0, 1}, {1, 1, 2}, {512, 2, 2}}).peakLive,
            1280U);
}

namespace {
struct ExecutorTest : testing::Test, PlanBuilder {
  ExecutorTest() {
    device.define("twice", 1, twice);
    device.define("add", 1, sum);
    addCandidate("twice", 10);
  }

  unsigned addAlias(unsigned buffer) {
    plan.buffers.push_back(
        {.kind = Kind::Alias, .type = {DType::F32, {1, n}}, .aliasOf = buffer});
    return plan.buffers.size() - 1;
  }

  Executor &getExecutor() {
    if (!executor)
      executor.emplace(program.emplace(inOrder(plan), device));
    return *executor;
  }
  auto run(const Values &values) {
    return getExecutor().run(makeVector(values));
  }

  FakeDevice device;
  unsigned x = addBuffer(Kind::Input), doubling = addTask();
  std::optional<Program> program;
  std::optional<Executor> executor;
};
} // namespace

TEST_F(ExecutorTest, IntermediatesShareMemory) {
  unsigned value = x;
  for (int i = 0; i < 10; ++i)
    value = addStep(doubling, {value});
  plan.outputs = {value};
  EXPECT_EQ(getValues(take(run({1, 2}))[0]), (Values{1024, 2048}));
  EXPECT_EQ(device.allocations, std::vector<uint64_t>{3 * kTensorAlignment});
}

TEST_F(ExecutorTest, ARunOfSeveralStepsBeginsAfterEarlierWork) {
  plan.tasks[doubling].candidates[0].launches[0].startsEarly = true;
  plan.outputs = {addStep(doubling, {addStep(doubling, {x})})};
  take(run({1, 2}));
  std::vector<BoundStep> steps = getExecutor().getSteps();
  EXPECT_FALSE(steps[0].calls[0].startsEarly);
  EXPECT_TRUE(steps[1].calls[0].startsEarly);
}

TEST_F(ExecutorTest, AnAliasKeepsItsBufferAlive) {
  unsigned early = addStep(doubling, {x});
  unsigned alias = addAlias(addAlias(early));
  unsigned late = addStep(doubling, {addStep(doubling, {early})});
  unsigned adding = addTask(2);
  addCandidate("add");
  plan.outputs = {addStep(adding, {alias, late})};
  EXPECT_EQ(getValues(take(run({1}))[0]), Values{10});
}

TEST_F(ExecutorTest, OutputsRepeatAndPassThrough) {
  unsigned y = addStep(doubling, {x});
  unsigned z = addStep(doubling, {addStep(doubling, {y})});
  plan.buffers.push_back({Kind::Constant, {DType::U8, {}}, "", "\7"});
  unsigned constant = plan.buffers.size() - 1;
  plan.outputs = {y, y, x, constant, addAlias(y), z};
  std::vector<Values> values;
  for (const HostTensor &output : take(run({3})))
    values.push_back(getValues(output));
  EXPECT_EQ(values, (std::vector<Values>{{6}, {6}, {3}, {7}, {6}, {24}}));
}

TEST_F(ExecutorTest, RunsOnTheCallersTensors) {
  unsigned y = addStep(doubling, {x});
  plan.outputs = {y, y, x};
  Allocation memory = take(Allocation::create(device, 5UL * kTensorAlignment));
  auto at = [&](uint64_t place, int64_t size = 2) {
    return DeviceTensor{makeType(DType::F32, size),
                        memory.getAddress() + place * kTensorAlignment};
  };
  // The second run has the shapes of the first, at other addresses.
  for (uint64_t first : {0, 1}) {
    take(upload(device, at(first).address,
                makeVector({1, 2.0 + double(first)})));
    take(getExecutor().setTensors(
        at(first), {at(first + 1), at(first + 2), at(first + 3)}));
    take(executor->launch());
    take(executor->finish());
    for (uint64_t output : {1, 2, 3})
      EXPECT_EQ(getValues(take(download(device, at(first + output))))[1],
                (2 + first) * (output == 3 ? 1 : 2));
  }
  EXPECT_EQ(device.allocations.size(), 1U);

  EXPECT_TRUE(failsWith(executor->setTensors(at(0), {at(1), at(0), at(2)}),
                        "output 1 overlaps"));
  EXPECT_TRUE(failsWith(executor->setTensors(at(0), {at(1), at(2), at(3, 1)}),
                        "output 2 is f32[1], but must be f32[2]"));
  EXPECT_TRUE(failsWith(executor->setTensors({{at(0).type, at(0).address + 4}}),
                        "a multiple of 256"));
  EXPECT_TRUE(failsWith(executor->launch(), "have not been set"));
}

TEST_F(ExecutorTest, ShapesTakeTurnsWithoutAllocating) {
  plan.outputs = {addStep(doubling, {x})};
  HostTensor first = take(run({1}))[0];
  take(run(Values(1000, 1)));
  size_t allocations = device.allocations.size();
  EXPECT_EQ(getValues(take(run({5}))[0]), Values{10});
  EXPECT_EQ(getValues(take(run(Values(1000, 2)))[0]), Values(1000, 4));
  EXPECT_EQ(device.allocations.size(), allocations);
  EXPECT_EQ(getValues(first), Values{2});
}

TEST_F(ExecutorTest, StaysReadyOnlyForTheShapesUsedLast) {
  plan.outputs = {addStep(doubling, {x})};
  Values fresh;
  auto choose = [&](llvm::ArrayRef<unsigned>, const Bindings &bindings) {
    fresh.push_back(double(bindings.symbols.at("n")));
    return Choices{{0, 0}};
  };
  executor.emplace(program.emplace(inOrder(plan), device),
                   ExecutorOptions{.choose = choose, .maxShapes = 2});
  for (size_t size : {1, 2, 1, 3, 1, 2})
    EXPECT_EQ(getValues(take(run(Values(size, 1)))[0]), Values(size, 2));
  EXPECT_EQ(fresh, (Values{1, 2, 3, 2}));
}

TEST_F(ExecutorTest, ShapesThatCreepUpwardsSeldomAllocate) {
  plan.outputs = {addStep(doubling, {x})};
  for (size_t size = 6400; size < 12800; size += 64)
    take(run(Values(size, 1)));
  EXPECT_LE(device.allocations.size(), 7U);
  EXPECT_LE(device.allocations.back(),
            getExecutor().getMemoryUse().peakLive * 1.2);
}

TEST_F(ExecutorTest, KeepsAnArenaAsLongAsTheCallersGraph) {
  plan.outputs = {addStep(doubling, {x})};
  take(run({1}));
  device.isCapturedByCaller = true;
  take(run({1}));
  device.isCapturedByCaller = false;
  auto held = device.allocated;
  take(run(Values(1000, 1)));
  EXPECT_EQ(device.allocated, held);
  device.keptByCallersGraph.clear();
  take(run({1}));
  EXPECT_EQ(device.allocated, held - 1);
}

TEST_F(ExecutorTest, TakesARecordedChoiceWithinItsRange) {
  device.define("measured", 1, twice);
  addCandidate("measured", 100);
  plan.tasks[0].choices = {
      {describeSetting(plan.tasks[0], device.getInfo(), {{{"n", 4}}}), 1}};
  plan.outputs = {addStep(doubling, {x})};
  for (size_t size : {2, 3, 4, 5, 6})
    take(run(Values(size, 1)));
  EXPECT_EQ(device.launches,
            (decltype(device.launches){{"measured", 2}, {"twice", 3}}));
}

namespace {
/// Notes the hooks that are called, and the first element of each result.
struct Journal : Instrument {
  explicit Journal(Device &device) : device(device) {}
  llvm::Error note(const std::string &event) {
    text += event;
    return event == failing ? llvm::createStringError("stopped")
                            : llvm::Error::success();
  }
  llvm::Error beforeRun(const Bindings &) override { return note("{"); }
  llvm::Error beforeStep(const BoundStep &) override { return note("["); }
  llvm::Error beforeKernel(const BoundStep &, const KernelCall &call) override {
    return note("(" + call.kernel->name);
  }
  llvm::Error afterKernel(const BoundStep &, const KernelCall &) override {
    return note(")");
  }
  llvm::Error afterStep(const BoundStep &step) override {
    float first = 0;
    take(device.download(&first, step.outputs[0].address, sizeof(first)));
    return note(std::to_string(int(first)) + "]");
  }
  llvm::Error afterRun() override { return note("}"); }

  Device &device;
  std::string text, failing;
};
} // namespace

TEST_F(ExecutorTest, InstrumentsSeeEachKernelAndMayEndTheRun) {
  plan.outputs = {addStep(doubling, {addStep(doubling, {x})})};
  take(getExecutor().setInputs(makeVector({3})));
  Journal journal(device);
  take(getExecutor().launch(&journal));
  EXPECT_EQ(journal.text, "{[(twice)6][(twice)12]}");
  journal.failing = ")";
  EXPECT_TRUE(failsWith(getExecutor().launch(&journal), "stopped"));
  EXPECT_EQ(device.launches["twice"], 3U);
}

namespace {
/// Adds a task that doubles an `f32[2]`, and so uses no symbol.
struct WeightsTest : ExecutorTest {
  WeightsTest() {
    n = 2;
    vector.shape = {2};
    adding = addTask(2);
    addCandidate("add");
    preparing = addTask();
    device.define("prepare", 1, twice);
    addCandidate("prepare");
    plan.buffers[x].type = vector;
    plan.tasks[doubling] = plan.tasks[preparing];
  }
  llvm::Error load(double value, Instruments instruments = {}) {
    return getExecutor().loadWeights(
        [&](const Buffer &) { return makeVector({value, value}); },
        instruments);
  }
  unsigned adding, preparing;
};
} // namespace

TEST_F(WeightsTest, WorkOnWeightsRunsOnceForEachLoad) {
  unsigned weight = addStep(preparing, {addAlias(addBuffer(Kind::Parameter))});
  plan.outputs = {addStep(adding, {x, addStep(preparing, {weight})}), weight};
  for (double value : {1, 10}) {
    Journal journal(device);
    take(load(value, &journal));
    EXPECT_TRUE(contains(journal.text, "][(prepare)"));
    for (double input : {1, 2, 3}) {
      auto outputs = take(run({input, 0}));
      EXPECT_EQ(getValues(outputs[0]), (Values{input + 4 * value, 4 * value}));
      EXPECT_EQ(getValues(outputs[1]), Values(2, 2 * value));
    }
  }
  EXPECT_EQ(device.launches,
            (decltype(device.launches){{"add", 6}, {"prepare", 4}}));
}

TEST_F(WeightsTest, OriginalsAreReleasedOneByOne) {
  unsigned value = x;
  for (int i = 0; i < 10; ++i)
    value = addStep(adding,
                    {value, addStep(preparing, {addBuffer(Kind::Parameter)})});
  plan.outputs = {value};
  take(load(1));
  EXPECT_EQ(device.mostAllocated, 11U);
  EXPECT_EQ(device.allocated, 10U);
  EXPECT_EQ(getValues(take(run({0, 1}))[0]), (Values{20, 21}));
  EXPECT_EQ(getExecutor().getMemoryUse().weights, 80U);
}

TEST_F(WeightsTest, AParameterServesBothPhases) {
  unsigned weight = addBuffer(Kind::Parameter);
  unsigned first = addStep(adding, {x, addStep(preparing, {weight})});
  plan.outputs = {addStep(adding, {first, weight})};
  take(load(1));
  EXPECT_EQ(getValues(take(run({0, 1}))[0]), (Values{3, 4}));
}

TEST_F(WeightsTest, AParameterOfAnotherTypeIsNeverRead) {
  plan.outputs = {addStep(preparing, {addBuffer(Kind::Parameter)})};
  EXPECT_TRUE(failsWith(
      getExecutor().loadWeights([](const Buffer &) { return makeVector({1}); }),
      "is f32[1], but must be f32[2]"));
  EXPECT_TRUE(device.launches.empty());
}

TEST_F(WeightsTest, TheHostUsesAlignedWeightsInPlace) {
  plan.outputs = {addBuffer(Kind::Parameter), addBuffer(Kind::Parameter)};
  FakeDevice host({.target = "fake", .readsHostMemory = true});
  Program program(inOrder(plan), host);
  Executor executor(program);
  alignas(kTensorAlignment) float data[] = {1, 2, 3};
  size_t offset = 0;
  take(executor.loadWeights([&](const Buffer &) {
    return HostTensor(makeType(DType::F32, {2}),
                      reinterpret_cast<char *>(&data[offset++]), nullptr);
  }));
  EXPECT_EQ(host.allocated, 1U);
  auto outputs = take(executor.run(makeVector({0, 0})));
  EXPECT_EQ(getValues(outputs[0]), (Values{1, 2}));
  EXPECT_EQ(getValues(outputs[1]), (Values{2, 3}));
}

TEST_F(ExecutorTest, LoadsOnlyTheCheapestCandidateThatMayRun) {
  device.define("even", 1, twice);
  addCandidate("even", 1).guards = {{n, Guard::Kind::MultipleOf, 2}};
  plan.outputs = {addStep(doubling, {x})};
  take(run({}));
  EXPECT_EQ(device.loads, 0U);
  take(run({1, 2}));
  EXPECT_EQ(device.loads, 1U);
  take(run({1, 2, 3}));
  EXPECT_EQ(device.launches,
            (decltype(device.launches){{"even", 1}, {"twice", 1}}));
}

TEST_F(ExecutorTest, ScratchOverlapsNothing) {
  device.define("staged", 1, [](auto tensors, size_t size) {
    std::fill_n(tensors[2], size, 1);
    std::fill_n(tensors[3], size, 2);
    std::fill_n(tensors[1], size, 0);
    tensors[1][0] = tensors[0][0] * tensors[3][0] + tensors[2][0];
  });
  addCandidate("staged", 1, /*scratch=*/2);
  plan.outputs = {addStep(doubling, {addStep(doubling, {x})})};
  EXPECT_EQ(getValues(take(run({5}))[0]), Values{23});
}

TEST_F(ExecutorTest, ParametersAreNeededAndCanChange) {
  unsigned weight = addBuffer(Kind::Parameter);
  plan.buffers[weight].name = "w";
  plan.outputs = {addStep(doubling, {weight})};
  EXPECT_TRUE(failsWith(run({0}), "parameter 'w' has no value"));
  for (double value : {1, 2}) {
    take(getExecutor().loadWeights(
        [&](const Buffer &) { return makeVector({value}); }));
    EXPECT_EQ(getValues(take(run({0}))[0]), Values{2 * value});
  }
  EXPECT_TRUE(failsWith(run({0, 0}), "is f32[1], but must be f32[2]"));
}

TEST_F(ExecutorTest, ReportsWhatCannotRunAndGoesOn) {
  plan.tasks[0].requirements = {{n, Guard::Kind::AtMost, 3}};
  plan.tasks[0].candidates[0].scratch = {
      {DType::F32, {(n - 1) * (1LL << 55) * (n - 1)}}};
  plan.outputs = {addStep(doubling, {x})};
  EXPECT_TRUE(failsWith(run({1, 2, 3, 4}), "n to be at most 3, but it is 4"));
  EXPECT_TRUE(failsWith(run({1, 2, 3}), "too large"));
  EXPECT_TRUE(failsWith(run({1, 2}), "out of memory"));
  EXPECT_TRUE(failsWith(getExecutor().launch(), "inputs have not been set"));
  EXPECT_EQ(getValues(take(run({1}))[0]), Values{2});
}

TEST_F(ExecutorTest, ADeviceThatChecksBoundsGetsExactAllocations) {
  plan.outputs = {addStep(doubling, {x})};
  FakeDevice strict({.target = "fake", .checksBounds = true});
  strict.define("twice", 1, twice);
  Program program(inOrder(plan), strict);
  EXPECT_EQ(getValues(take(Executor(program).run(makeVector({1, 2, 3})))[0]),
            (Values{2, 4, 6}));
  EXPECT_EQ(strict.allocations, (std::vector<uint64_t>{12, 12}));
}
