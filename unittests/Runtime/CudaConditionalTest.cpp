//===- CudaConditionalTest.cpp - Branches and loops, on a mock GPU --------===//

#include "HidetDialect/Runtime/CudaDevice.h"
#include "HidetDialect/Runtime/Executor.h"
#include "MockCuda.h"
#include "Testing.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Program.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;

namespace {
/// The mock runs copies but no kernels. So conditions come from tapes of bytes,
/// which a copy moves on, and each kernel's argument is its name.
struct CudaConditionalTest : testing::Test {
  void SetUp() override { open({}); }
  void TearDown() override {
    close();
    EXPECT_EQ(mock.resources, 0);
  }

  void close() {
    kernels.clear();
    module.reset();
    device.reset();
  }
  void open(MockCuda settings) {
    close();
    EXPECT_EQ(mock.resources, 0);
    mock = std::move(settings);
    device = take(createCudaDevice(0, HIDET_MOCK_CUDA));
    module = take(device->load({Image::Kind::Ptx, ".version 8.0"}));
  }

  KernelCall call(char name) {
    kernels.push_back(take(module->findKernel(std::string(1, name))));
    return {kernels.back().get(), 1, 1, 1, 0, true, {uint64_t(name)}};
  }
  static Address at(const void *memory) {
    return reinterpret_cast<Address>(memory);
  }
  using Tape = std::array<char, 8>;
  static CopyCall advance(const Tape &tape) {
    return {at(tape.data()), at(&tape[1]), tape.size() - 1};
  }

  /// A loop around a branch, each side of which changes its condition.
  std::vector<Work> makeWork() {
    Conditional branch{at(sides.data()),
                       false,
                       {call('t'), advance(sides)},
                       {advance(sides), call('e')}};
    Conditional loop{at(turns.data()),
                     true,
                     {call('b'), call('c'), branch, advance(turns)},
                     {},
                     {at(&alarms[0]), at(&alarms[2]), at(&alarms[4])}};
    return {call('a'), loop, call('y'), call('z')};
  }

  /// Gives the kernels that `run` launches.
  std::string trace(llvm::function_ref<void()> run) {
    turns = {1, 1, 1};
    sides = {1, 0, 1};
    mock.launches.clear();
    run();
    std::string names;
    for (const MockLaunch &launch : mock.launches)
      names += char(launch.firstArgument);
    return names;
  }
  std::string trace(Recording &recording) {
    return trace([&] { take(recording.replay()); });
  }

  static constexpr const char *kTrace = "abctbcebctyz";
  static constexpr const char *kLoop =
      "set while(b ^c set set if(t copy) if(copy e) copy set)";

  MockCuda &mock = getMockCuda();
  std::unique_ptr<Device> device;
  std::unique_ptr<Module> module;
  std::vector<std::unique_ptr<Kernel>> kernels;
  Tape turns{}, sides{};
  uint64_t alarms[5] = {};
  char stream = 0;
};
} // namespace

TEST_F(CudaConditionalTest, ANestOfThemIsOneLaunch) {
  auto recording = take(device->record(makeWork()));
  for (int run = 0; run < 2; ++run) {
    mock.calls = 0;
    EXPECT_EQ(trace(*recording), kTrace);
    EXPECT_EQ(mock.calls, 1U);
  }
  EXPECT_EQ(mock.lastGraph, std::string("^a ") + kLoop + " y ^z");
}

TEST_F(CudaConditionalTest, AnEmptySideHasNoNode) {
  Address yes = at(turns.data()), no = at(&turns.back());
  auto recording = take(device->record(
      {Conditional{yes, false, {}, {call('a')}}, Conditional{yes, false},
       Conditional{no, true}, Conditional{no, false, {}, {call('b')}}}));
  EXPECT_EQ(trace(*recording), "b");
  EXPECT_EQ(mock.lastGraph, "set if(a) set while(set) set if(b)");
}

TEST_F(CudaConditionalTest, AnAlarmEndsALoop) {
  std::vector<Work> work = makeWork();
  std::get<Conditional>(work[1]).taken.emplace_back(
      CopyCall{at(&alarms[4]), at(turns.data()), 1});
  auto recording = take(device->record(work));
  EXPECT_EQ(trace(*recording), "abctyz");
  EXPECT_EQ(trace(*recording), "ayz");
  EXPECT_EQ(mock.graphLaunches, 2U);
}

TEST_F(CudaConditionalTest, TheHostDecidesUnderAnOlderDriver) {
  open({.version = 12030});
  EXPECT_EQ(trace(*take(device->record(makeWork()))), kTrace);
  EXPECT_EQ(mock.graphLaunches, 0U);
}

TEST_F(CudaConditionalTest, TheHostDecidesAfterAnyFailure) {
  for (llvm::StringRef name : llvm::split(
           "cuStreamBeginCapture_v2 cuStreamBeginCaptureToGraph "
           "cuStreamGetCaptureInfo_v2 cuStreamUpdateCaptureDependencies "
           "cuGraphConditionalHandleCreate cuGraphAddNode cuLibraryLoadData "
           "cuModuleGetFunction cuLaunchKernelEx cuMemcpyDtoDAsync_v2 "
           "cuGraphInstantiateWithFlags cuGraphUpload",
           ' ')) {
    // Each call of that name fails in turn, until there is none left to fail.
    for (unsigned spared = 0;; ++spared) {
      open({});
      std::vector<Work> work = makeWork();
      mock.failing = name;
      mock.failure = 801;
      mock.spared = spared;
      auto recording = take(device->record(work));
      mock.failing.clear();
      ASSERT_EQ(trace(*recording), kTrace) << name.str() << spared;
      if (mock.graphLaunches) {
        EXPECT_GT(spared, 0U) << name.str();
        break;
      }
      ASSERT_LT(spared, 20U) << name.str();
    }
  }
}

TEST_F(CudaConditionalTest, TheyJoinTheCallersGraph) {
  std::vector<Work> work = makeWork();
  mock.capturedByCaller = {&stream};
  take(device->attach(&stream));
  take(device->perform(llvm::ArrayRef(work).take_front(2)));
  take(device->perform(llvm::ArrayRef(work).drop_front(2)));
  device->detach();
  EXPECT_EQ(mock.callersGraph.str(), std::string("a ") + kLoop + " y ^z");
  EXPECT_EQ(trace([&] { EXPECT_TRUE(mock.callersGraph.run()); }), kTrace);
  EXPECT_FALSE(mock.isCaptureRuined);
}

TEST_F(CudaConditionalTest, ARefusalLeavesTheCallersGraphAlone) {
  for (const auto &[settings, reason] :
       {std::pair(MockCuda{.version = 12000}, "a driver for CUDA 12.4"),
        std::pair(MockCuda{.failing = "cuGraphAddNode", .failure = 801},
                  "cannot capture the branches and loops")}) {
    open(settings);
    mock.capturedByCaller = {&stream};
    take(device->attach(&stream));
    EXPECT_TRUE(failsWith(device->perform(makeWork()), reason));
    device->detach();
    EXPECT_EQ(mock.callersGraph.str(), "");
    EXPECT_FALSE(mock.isCaptureRuined);
  }
}

TEST_F(CudaConditionalTest, ARunWithACheckInItsLoopIsOneLaunch) {
  using namespace command;
  TensorType flag{DType::Bool, {}};
  Plan plan =
      makeOneKernelPlan(flag, {0, "k", 1, 1, 1, 0, false, {TensorArgument{0}}});
  Task &checking = plan.tasks.emplace_back(Task(plan.tasks[0]));
  checking.checks = {{DataCheck::Kind::Position, {10}, "embedding"}};
  checking.candidates[0].scratch = {{DType::I64, {2}}};
  plan.buffers.insert(plan.buffers.end(), 2, Buffer(plan.buffers[1]));
  plan.steps = {{0, {0}, {1}}, {1, {0}, {2}}};
  // The kernel leaves its output 0, so the loop takes one turn.
  plan.commands = {{Allocate{1}},
                   {Allocate{2}},
                   {Allocate{3}},
                   {Copy{0, 3}},
                   {While{3, {{Dispatch{1}}, {Copy{2, 3}}}}},
                   {Dispatch{0}}};
  Program program(plan, *device);
  Executor executor(program);
  take(executor.run(HostTensor(makeType(DType::Bool, {}), "\1", nullptr)));
  EXPECT_EQ(mock.graphLaunches, 1U);
  EXPECT_EQ(mock.lastGraph, "copy set while(k copy set) k");
  EXPECT_EQ(mock.launches.size(), 2U);
}

TEST_F(CudaConditionalTest, PtxasTakesTheKernelThatSetsConditions) {
  auto ptxas = llvm::sys::findProgramByName("ptxas");
  if (!ptxas)
    ptxas = llvm::sys::findProgramByName("ptxas", {"/usr/local/cuda/bin"});
  if (!ptxas)
    GTEST_SKIP() << "there is no ptxas";
  take(device->record(makeWork()));
  ASSERT_TRUE(llvm::StringRef(mock.ptx).contains("cudaGraphSetConditional"));
  TemporaryFolder folder;
  std::string file = folder.write("condition.ptx", mock.ptx);
  for (const char *target : {"-arch=sm_80", "-arch=sm_90a"})
    EXPECT_EQ(
        llvm::sys::ExecuteAndWait(*ptxas, {*ptxas, "--warning-as-error", target,
                                           file, "-o", file + ".cubin"}),
        0);
}
