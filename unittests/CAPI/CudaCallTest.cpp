//===- CudaCallTest.cpp - The caller's streams and memory, on a mock GPU --===//

#include "../Runtime/MockCuda.h"
#include "../Runtime/Testing.h"
#include "CAPI/Runtime/Call.h"
#include "HidetDialect/Runtime/CudaDevice.h"

#include <thread>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;

namespace {
struct CudaCallTest : testing::Test {
  virtual Plan makePlan() const {
    TensorType type{DType::F32, {64}};
    Launch launch{0, "k", 1, 64, 1, 0, false, {TensorArgument{0}}};
    return makeOneKernelPlan(type, launch);
  }

  void SetUp() override {
    mock = {};
    Plan plan = makePlan();
    std::unique_ptr<HidetProgram> program(HidetProgram::create(plan, {}));
    std::unique_ptr<HidetDevice> device(
        HidetDevice::create(take(createCudaDevice(0, HIDET_MOCK_CUDA))));
    HidetExecutable *executable = nullptr;
    ASSERT_FALSE(hidetExecutableCreate(&*program, &*device, "{}", &executable));
    int64_t size = 64;
    HidetType input{HidetF32, 1, &size};
    ASSERT_FALSE(hidetCallCreate(executable, &input, 1, HidetOnDevice, &call));
    hidetExecutableDestroy(executable);
  }

  void TearDown() override {
    hidetCallDestroy(call);
    mock.keptByCallersGraph.clear();
    // Another thread frees what that graph has kept.
    while (countResources() != 0)
      std::this_thread::yield();
    EXPECT_FALSE(mock.isCaptureRuined);
    EXPECT_EQ(getMockThread(), MockThread());
  }

  int countResources() const {
    std::scoped_lock lock(getMockMutex());
    return mock.resources;
  }

  /// Gives the address at which the kernel reads its input.
  void *run(void *stream, float *input) {
    void *tensors[] = {input, memory[0]};
    EXPECT_FALSE(hidetCallRun(call, tensors, stream));
    EXPECT_EQ(mock.lastStream, stream);
    EXPECT_EQ(getMockThread(), MockThread());
    return reinterpret_cast<void *>(mock.launches.back().firstArgument);
  }

  HidetCallStatistics getStatistics() const {
    HidetCallStatistics statistics;
    hidetCallGetStatistics(call, &statistics);
    return statistics;
  }

  alignas(kTensorAlignment) float memory[200][64] = {};
  MockCuda &mock = getMockCuda();
  HidetCall *call = nullptr;
  char streams[3] = {};
};
} // namespace

TEST_F(CudaCallTest, ReplaysOnTheDefaultStreamWithoutWaitingOrCopying) {
  mock.failing = "cuStreamSynchronize";
  mock.failure = 999;
  for (int round = 0; round < 3; ++round)
    for (float *input : {memory[1], memory[2]})
      EXPECT_EQ(run(nullptr, input), input);
  EXPECT_EQ(getStatistics().replays, 4U);
  EXPECT_EQ(getStatistics().copies, 0U);
}

TEST_F(CudaCallTest, ANewStreamWaitsForTheLastOne) {
  run(streams, memory[1]);
  mock.waits.clear();
  for (char *stream :
       {streams + 0, streams + 1, static_cast<char *>(nullptr), streams + 0})
    for (int round = 0; round < 2; ++round)
      run(stream, memory[1]);
  EXPECT_EQ(mock.waits, (MockCuda::Waits{{streams + 1, streams},
                                         {nullptr, streams + 1},
                                         {streams, nullptr}}));
}

TEST_F(CudaCallTest, AStreamMayBeGoneAfterItsRun) {
  run(streams, memory[1]);
  mock.destroyedByCaller = streams;
  mock.waits.clear();
  run(streams + 1, memory[1]);
  EXPECT_EQ(mock.waits, (MockCuda::Waits{{streams + 1, streams}}));
}

TEST_F(CudaCallTest, LaunchesIntoTheCallersCapture) {
  for (int round = 0; round < 2; ++round)
    run(streams, memory[1]);
  mock.capturedByCaller = {streams + 1};
  mock.waits.clear();
  for (float *input : {memory[1], memory[2], memory[2]})
    EXPECT_EQ(run(streams + 1, input), input);
  EXPECT_EQ(getStatistics().replays, 1U);
  EXPECT_TRUE(mock.waits.empty());
}

TEST_F(CudaCallTest, CapturedRunsAndOthersEachKeepTheirOrder) {
  run(streams, memory[1]);
  mock.capturedByCaller = {streams, streams + 1};
  mock.waits.clear();
  for (int stream : {1, 0, 2})
    run(streams + stream, memory[1]);
  EXPECT_EQ(mock.waits,
            (MockCuda::Waits{{streams, streams + 1}, {streams + 2, streams}}));
}

TEST_F(CudaCallTest, ACallersGraphKeepsAllThatItHasCaptured) {
  run(streams, memory[1] + 1);
  mock.capturedByCaller = {streams};
  for (int capture = 0; capture < 2; ++capture, ++mock.captureId)
    for (int round = 0; round < 2; ++round)
      run(streams, memory[1] + 1);
  EXPECT_EQ(mock.keptByCallersGraph.size(), 2U);
  int resources = countResources();
  hidetCallDestroy(std::exchange(call, nullptr));
  mock.keptByCallersGraph.pop_back();
  EXPECT_EQ(countResources(), resources);
}

TEST_F(CudaCallTest, IsFreedDuringACaptureOnAnyThread) {
  for (bool isOnAnotherThread : {false, true}) {
    for (char *last : {streams + 0, static_cast<char *>(nullptr)}) {
      for (int round = 0; round < 2; ++round)
        run(last, memory[1] + 1);
      mock.capturedByCaller = {streams};
      mock.isCaptureBlocking = true;
      if (isOnAnotherThread)
        std::thread(hidetCallDestroy, call).join();
      else
        hidetCallDestroy(call);
      EXPECT_FALSE(mock.isCaptureRuined);
      EXPECT_EQ(mock.resources, 0);
      SetUp();
    }
  }
}

TEST_F(CudaCallTest, RefusesToWaitInACaptureAndLeavesItValid) {
  HidetExecutable executable{call->executable};
  HidetType input = capi::toC(call->tensors[0].type);
  HidetCall *onHost = nullptr;
  ASSERT_FALSE(hidetCallCreate(&executable, &input, 1, HidetOnHost, &onHost));
  mock.capturedByCaller = {streams};
  void *tensors[] = {memory[1], memory[0]};
  HidetError *error = hidetCallRun(onHost, tensors, streams);
  ASSERT_TRUE(error);
  EXPECT_TRUE(
      llvm::StringRef(hidetErrorGetMessage(error)).contains("being captured"));
  hidetErrorDestroy(error);
  hidetCallDestroy(onHost);
}

TEST_F(CudaCallTest, CopiesAMisalignedTensor) {
  memory[1][1] = 7;
  auto *copy = static_cast<float *>(run(nullptr, memory[1] + 1));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(copy) % kTensorAlignment, 0U);
  EXPECT_EQ(*copy, 7);
}

TEST_F(CudaCallTest, CopiesATensorThatNeverSettles) {
  for (float *input : llvm::drop_begin(memory)) {
    *input = float(input - memory[0]);
    EXPECT_EQ(*static_cast<float *>(run(nullptr, input)), *input);
  }
  EXPECT_GT(getStatistics().replays, 100U);
}

namespace {
/// The first of two steps has a check, and its report as its first argument.
struct CheckedCallTest : CudaCallTest {
  Plan makePlan() const override {
    Plan plan = CudaCallTest::makePlan();
    Task &task = plan.tasks.emplace_back(Task(plan.tasks[0]));
    task.checks = {{DataCheck::Kind::Position, {10}, "embedding"}};
    task.candidates[0].scratch = {{DType::I64, {2}}};
    task.candidates[0].launches[0].arguments = {TensorArgument{2}};
    plan.buffers.push_back(plan.buffers[1]);
    plan.steps = {{1, {0}, {2}}, {0, {2}, {1}}};
    return inOrder(plan);
  }
};
} // namespace

TEST_F(CheckedCallTest, WaitsOnlyForTheLastCheck) {
  for (size_t runs = 1; runs <= 3; ++runs) {
    run(streams, memory[1]);
    EXPECT_EQ(mock.launches.size(), 2 * runs);
    EXPECT_EQ(mock.awaitedLaunches, 2 * runs - 1);
    EXPECT_EQ(mock.launches.end()[-2].firstArgument, uint64_t(mock.mapped));
  }
  EXPECT_EQ(getStatistics().replays, 2U);
}

TEST_F(CheckedCallTest, FailsOnceForAReport) {
  run(streams, memory[1]);
  std::ranges::copy(std::array<int64_t, 2>{4, -1},
                    static_cast<int64_t *>(mock.mapped));
  void *tensors[] = {memory[1], memory[0]};
  HidetError *error = hidetCallRun(call, tensors, streams);
  ASSERT_TRUE(error);
  EXPECT_STREQ(hidetErrorGetMessage(error),
               "embedding has the index -1, at element 3 of its indices, which "
               "is out of range for a dim of 10");
  hidetErrorDestroy(error);
  // The rest of the run may have a loop, which only the report can end.
  EXPECT_EQ(mock.awaitedLaunches, mock.launches.size());
  run(streams, memory[1]);
}

TEST_F(CheckedCallTest, EndsACapturedRunWithAnAssertion) {
  run(streams, memory[1]);
  mock.capturedByCaller = {streams};
  void *asserted = run(streams, memory[1]);
  mock.capturedByCaller.clear();
  ASSERT_EQ(mock.launches.size(), 5U);
  EXPECT_EQ(mock.launches[2].firstArgument, uint64_t(asserted));
  EXPECT_NE(asserted, mock.mapped);
}

namespace {
/// Its kernel's first argument is scratch.
struct ScratchCallTest : CudaCallTest {
  Plan makePlan() const override {
    Plan plan = CudaCallTest::makePlan();
    Candidate &candidate = plan.tasks[0].candidates[0];
    candidate.scratch = {{DType::F32, {64}}};
    candidate.launches[0].arguments = {TensorArgument{2}};
    return plan;
  }
};
} // namespace

TEST_F(ScratchCallTest, SharesNoScratchWithACallersGraph) {
  void *plain = run(streams, memory[1]);
  mock.capturedByCaller = {streams};
  void *first = run(streams, memory[1]);
  EXPECT_EQ(run(streams, memory[2]), first);
  ++mock.captureId;
  void *second = run(streams, memory[1]);
  mock.capturedByCaller.clear();
  EXPECT_EQ(std::set({plain, first, second}).size(), 3U);
  EXPECT_EQ(run(streams, memory[1]), plain);
}

namespace {
/// "f" first gives a size, and then fills a tensor of that size. The second
/// output shows the same bytes, in a shape that is known before the run.
struct OutsideCallTest : CudaCallTest {
  Plan makePlan() const override {
    using namespace command;
    Plan plan = CudaCallTest::makePlan();
    plan.buffers[1].type = {DType::I64, {Expr::symbol("count")}};
    plan.buffers.push_back({Buffer::Kind::Computed, {DType::I64, {1}}});
    plan.buffers.push_back(
        {.kind = Buffer::Kind::Alias, .type = {DType::I64, {2}}, .aliasOf = 1});
    plan.outputs = {1, 3};
    plan.tasks.clear();
    plan.steps.clear();
    plan.commands = {{Allocate{2}},
                     {Call{"f", {0}, {2}}},
                     {Define{{"count"}, 2}},
                     {Allocate{1}},
                     {Call{"f", {0}, {1}}}};
    return plan;
  }

  void SetUp() override {
    CudaCallTest::SetUp();
    HidetFunction fill = [](void *user, const HidetTensor *inputs, size_t,
                            const HidetTensor *outputs, size_t,
                            void *stream) -> HidetError * {
      auto &test = *static_cast<OutsideCallTest *>(user);
      EXPECT_EQ(inputs->data, test.memory[1]);
      EXPECT_EQ(stream, test.streams);
      EXPECT_EQ(getMockThread(), MockThread());
      std::fill_n(static_cast<int64_t *>(outputs->data), outputs->type.shape[0],
                  2);
      test.mock.failing = test.failingNext;
      return nullptr;
    };
    HidetExecutable executable{call->executable};
    ASSERT_FALSE(hidetExecutableSetFunction(&executable, "f", fill, this));
    ASSERT_FALSE(hidetResultCreate(&executable, &result));
  }
  void TearDown() override {
    hidetResultDestroy(result);
    CudaCallTest::TearDown();
  }

  HidetError *run() {
    void *tensors[] = {memory[1], result, known};
    return hidetCallRun(call, tensors, streams);
  }

  HidetResult *result = nullptr;
  alignas(kTensorAlignment) int64_t known[2] = {};
  std::string failingNext;
};
} // namespace

TEST_F(OutsideCallTest, UsesTheStreamAndFetchesWithoutWaiting) {
  EXPECT_EQ(hidetCallGetOutputs(call)[0].shape[0], HidetUnknownDim);
  EXPECT_EQ(hidetCallGetOutputs(call)[1].shape[0], 2);
  ASSERT_FALSE(run());
  EXPECT_EQ(known[1], 2);
  mock.failing = "cuStreamSynchronize";
  mock.failure = 999;
  mock.waits.clear();
  int64_t fetched[3] = {};
  ASSERT_FALSE(hidetResultFetch(result, fetched, sizeof(fetched), HidetOnDevice,
                                streams + 1));
  EXPECT_EQ(std::vector(fetched, fetched + 3), (std::vector<int64_t>{2, 2, 0}));
  EXPECT_EQ(mock.waits, (MockCuda::Waits{{streams + 1, streams}}));
}

TEST_F(OutsideCallTest, GoesOnAfterTheStreamCouldNotBeTakenBack) {
  failingNext = "cuStreamWaitEvent";
  mock.failure = 999;
  EXPECT_TRUE(failsWith(capi::fromC(run()), "cuStreamWaitEvent failed"));
  mock.failing = failingNext = "";
  EXPECT_FALSE(run());
}
