//===- CudaDeviceTest.cpp - The CUDA device, on a mock driver -------------===//

#include "HidetDialect/Runtime/CudaDevice.h"
#include "HidetDialect/Runtime/Executor.h"
#include "HidetDialect/Support/Cancellation.h"
#include "MockCuda.h"
#include "Support/Errors.h"
#include "Testing.h"

#include "llvm/ADT/StringExtras.h"

#include <thread>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;

namespace {
struct CudaDeviceTest : testing::Test {
  void SetUp() override {
    mock = {};
    getMockThread() = {};
  }
  void TearDown() override { EXPECT_EQ(mock.resources, 0); }

  static auto open(int ordinal = 0) {
    return createCudaDevice(ordinal, HIDET_MOCK_CUDA);
  }

  /// One kernel, which reads an `f32[n, 64]` from its second row on by TMA.
  static Plan makePlan() {
    Expr n = Expr::symbol("n");
    TensorType type{DType::F32, {n, 64}};
    TensorMapArgument map{0, 64, {64, n - 1}, {1, 64}, {32, 8}, 128, true};
    Launch launch{0, "k", 2 * Expr::processors(), 384, 2, 200000, true, {map}};
    return makeOneKernelPlan(type, launch);
  }

  /// Uses every entry point but those that free.
  llvm::Error useEverything() {
    HIDET_TRY_ASSIGN(auto device, open());
    Program program(plan, *device);
    Executor executor(program);
    HIDET_TRY(executor.run(input).takeError());
    Address address = executor.getAddresses()[0];
    HIDET_TRY(device->copy(address, address + 4, 4));
    HIDET_TRY(device->fill(address, 0, 4));
    return device->time([&] { return executor.launch(); }).takeError();
  }

  MockCuda &mock = getMockCuda();
  Plan plan = makePlan();
  float data[5 * 64] = {};
  HostTensor input{makeType(DType::F32, {5, 64}),
                   reinterpret_cast<char *>(data), nullptr};
};
} // namespace

TEST_F(CudaDeviceTest, SaysWhyThereIsNone) {
  EXPECT_TRUE(failsWith(createCudaDevice(0, "/no/libcuda"), "no CUDA driver"));
  EXPECT_TRUE(failsWith(createCudaDevice(0, "libm.so.6"), "too old"));
  EXPECT_TRUE(failsWith(open(1), "there is no cuda:1"));
  mock.major = 7;
  EXPECT_TRUE(failsWith(open(), "Mock GPU is unsupported"));
}

TEST_F(CudaDeviceTest, KnowsItsTargets) {
  for (auto [capability, kibibytes, best, refused] :
       {std::tuple(80, 163, "sm_80", "sm_86"),
        std::tuple(86, 99, "sm_86", "sm_89"),
        std::tuple(87, 163, "sm_80", "sm_89"),
        std::tuple(89, 99, "sm_89", "sm_90a"),
        std::tuple(90, 227, "sm_90a", "cpu"),
        std::tuple(100, 227, "sm_80", "sm_90a"),
        std::tuple(120, 99, "sm_89", "sm_90a")}) {
    mock.sharedBytes = kibibytes << 10;
    mock.major = capability / 10;
    mock.minor = capability % 10;
    auto device = take(open());
    EXPECT_EQ(device->getInfo().target, best);
    take(device->checkTarget(best));
    take(device->checkTarget("sm_80"));
    EXPECT_TRUE(
        failsWith(device->checkTarget(refused),
                  "compile the model for the target " + std::string(best)));
  }
}

TEST_F(CudaDeviceTest, LaunchesAlikeWithAndWithoutAGraph) {
  auto device = take(open());
  Program program(plan, *device);
  for (bool record : {false, true}) {
    mock.launches.clear();
    Executor executor(program, {.record = record});
    take(executor.run(input));
    ASSERT_EQ(mock.launches.size(), 1U);
    auto [blocks, threads, shared, cluster, early, base] = mock.launches[0];
    EXPECT_EQ(std::tuple(blocks, threads, shared, cluster, early),
              std::tuple(264U, 384U, 200000U, 2U, true));
    EXPECT_EQ(base, executor.getAddresses()[0] + 256);
    EXPECT_EQ(mock.tensorMap,
              "type 11 swizzle 3 l2 3, 32 of 64, 8 of 4 by 256");
    EXPECT_EQ(take(device->time([&] { return executor.launch(); })), 250);
  }
  const Kernel *kernel =
      take(program.getKernel(plan.tasks[0].candidates[0].launches[0]));
  EXPECT_EQ(kernel->registers, 168U);
  EXPECT_EQ(kernel->localBytes, 8U);
}

TEST_F(CudaDeviceTest, ASteadyRunIsOneCall) {
  auto device = take(open());
  Program program(plan, *device);
  Executor executor(program);
  take(executor.setInputs(input));
  mock.calls = 0;
  take(executor.launch());
  EXPECT_EQ(mock.calls, 1U);
}

TEST_F(CudaDeviceTest, ASteadyRunAllocatesAndRecordsNothing) {
  auto device = take(open());
  Program program(plan, *device);
  Executor executor(program);
  take(executor.run(input));
  int resources = mock.resources;
  mock.failure = 999;
  for (const char *name : {"cuMemAlloc_v2", "cuStreamBeginCapture_v2"}) {
    mock.failing = name;
    take(executor.run(input));
    EXPECT_EQ(mock.resources, resources);
  }
}

TEST_F(CudaDeviceTest, ChangingShapesDoNotPileUpGraphs) {
  auto device = take(open());
  Program program(plan, *device);
  Executor executor(program, {.maxShapes = 8});
  std::vector<float> zeros(size_t(40) * 64);
  int most = 0;
  for (int64_t run = 0; run < 2000; ++run) {
    take(executor.run(HostTensor(makeType(DType::F32, {40 - run % 37, 64}),
                                 reinterpret_cast<char *>(zeros.data()),
                                 nullptr)));
    if (run < 8)
      most = mock.resources;
    ASSERT_LE(mock.resources, most);
  }
}

TEST_F(CudaDeviceTest, NamesEachCallThatFailsAndLeaksNothing) {
  take(useEverything());
  for (llvm::StringRef name : llvm::split(
           "cuInit cuDeviceGetCount cuDeviceGet cuDeviceGetName "
           "cuDeviceGetAttribute cuDevicePrimaryCtxRetain cuCtxPushCurrent_v2 "
           "cuStreamCreate cuStreamSynchronize cuStreamBeginCapture_v2 "
           "cuStreamEndCapture cuGraphInstantiateWithFlags cuGraphUpload "
           "cuGraphLaunch cuEventCreate cuEventRecord cuEventElapsedTime "
           "cuMemAlloc_v2 cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 "
           "cuMemcpyDtoDAsync_v2 cuMemsetD8Async cuLibraryLoadData "
           "cuLibraryGetModule cuModuleGetFunction cuFuncGetAttribute "
           "cuFuncSetAttribute "
           "cuLaunchKernelEx cuTensorMapEncodeTiled",
           ' ')) {
    mock = {.failing = name.str(), .failure = 999};
    EXPECT_TRUE(failsWith(useEverything(),
                          name.split('_').first.str() +
                              " failed: mock failure (CUDA_ERROR_MOCK)"));
    EXPECT_EQ(mock.resources, 0) << name.str();
    EXPECT_EQ(getMockThread(), MockThread()) << name.str();
    EXPECT_EQ(mock.isCapturing, name == "cuStreamEndCapture");
  }
}

TEST_F(CudaDeviceTest, ReportsALackOfMemory) {
  auto device = take(open());
  EXPECT_TRUE(failsWith(device->allocate(1ULL << 40),
                        "cuda:0 cannot allocate 1099511627776 bytes: "
                        "cuMemAlloc failed: out of memory"));
  take(Allocation::create(*device, 0));
}

TEST_F(CudaDeviceTest, GoesOnAfterALackOfMemory) {
  auto device = take(open());
  Program program(plan, *device);
  Executor executor(program);
  HostTensor smaller(makeType(DType::F32, {2, 64}),
                     reinterpret_cast<char *>(data), nullptr);
  take(executor.run(smaller));
  mock.failing = "cuMemAlloc_v2";
  mock.failure = 2;
  EXPECT_TRUE(failsWith(executor.run(input), "free memory on the GPU"));
  EXPECT_TRUE(failsWith(executor.launch(), "the inputs have not been set"));
  mock.failing.clear();
  take(executor.run(smaller));
  take(executor.run(input));
  EXPECT_EQ(mock.launches.size(), 3U);
}

TEST_F(CudaDeviceTest, SaysThatTheDriverIsTooOldForThePtx) {
  for (const char *name : {"cuLibraryLoadData", "cuLibraryGetModule"}) {
    mock = {.failing = name, .failure = 222};
    EXPECT_TRUE(failsWith(useEverything(), "too old for this code: install"));
  }
}

TEST_F(CudaDeviceTest, RefusesAPlanForAnotherChipBeforeLoadingIt) {
  mock = {.major = 8,
          .minor = 6,
          .failing = "cuLibraryLoadData",
          .failure = 1,
          .sharedBytes = 99 << 10};
  EXPECT_TRUE(failsWith(useEverything(),
                        "cannot run code for sm_90a; compile the model for the "
                        "target sm_86"));
}

TEST_F(CudaDeviceTest, OpensTheAssemblerBeforeAnyLoad) {
  auto device = take(open());
  EXPECT_TRUE(mock.isAssemblerOpen);
}

TEST_F(CudaDeviceTest, LoadsCachedCodeWithoutAnAssembler) {
  mock = {.failing = "cuLinkCreate_v2", .failure = 221};
  take(useEverything());
  EXPECT_EQ(mock.launches.size(), 2U);
}

TEST_F(CudaDeviceTest, LoadsOnAnyThreadAndShowsTheLog) {
  auto device = take(open());
  std::thread([&] {
    take(device->load(plan.images[0]));
    EXPECT_TRUE(failsWith(device->load({Image::Kind::Ptx, "nonsense"}),
                          "line 1: missing .version"));
  }).join();
}

TEST_F(CudaDeviceTest, LeavesTheThreadAsItFindsIt) {
  char another = 0;
  for (const MockThread &found : {MockThread(), MockThread{{&another}, 1}}) {
    getMockThread() = found;
    take(useEverything());
    EXPECT_EQ(getMockThread(), found);
  }
}

TEST_F(CudaDeviceTest, WorksBesideACaptureOfAnotherStream) {
  char stream = 0;
  mock.capturedByCaller = {&stream};
  take(useEverything());
  EXPECT_FALSE(mock.isCaptureRuined);
}

TEST_F(CudaDeviceTest, TakesACandidateThatFitsTheSharedMemory) {
  mock = {.major = 12, .sharedBytes = 99 << 10};
  plan.target = "sm_80";
  plan.tasks[0].name = "matmul";
  EXPECT_TRUE(failsWith(
      useEverything(),
      "task 'matmul' needs 200000 bytes of shared memory, but cuda:0 (Mock "
      "GPU) has 101376; compile the model for the target sm_89"));

  Candidate slower = plan.tasks[0].candidates[0];
  slower.cost = 1000;
  slower.launches[0].sharedBytes = 99 << 10;
  plan.tasks[0].candidates.push_back(slower);
  take(useEverything());
  EXPECT_EQ(mock.launches.back().sharedBytes, 99U << 10);
}

TEST_F(CudaDeviceTest, AWaitCanBeCancelled) {
  auto device = take(open());
  Program program(plan, *device);
  Executor executor(program);
  take(executor.run(input));
  mock.isBusy = true;
  auto always = [] { return true; };
  auto expectCancelled = [&](llvm::function_ref<llvm::Error()> wait) {
    CancelScope scope(always);
    EXPECT_TRUE(failsWith(wait(), "cancelled"));
  };
  expectCancelled([&] { return executor.finish(); });
  expectCancelled(
      [&] { return device->download(data, executor.getAddresses()[0], 4); });
  expectCancelled([&] {
    return device->time([&] { return executor.launch(); }).takeError();
  });
  mock.isBusy = false;
  take(executor.run(input));
}

TEST_F(CudaDeviceTest, AForkedChildIsToldWhyAndNeverCallsTheDriver) {
  auto device = take(open());
  auto program = std::make_unique<Program>(plan, *device);
  auto executor = std::make_unique<Executor>(*program);
  take(executor->run(input));
  auto child = [&] {
    mock.calls = 0;
    llvm::errs() << toString(executor->launch());
    executor.reset();
    program.reset();
    device.reset();
    std::_Exit(mock.calls != 0);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "forked process .* 'spawn'");
  mock.failing = "cuInit";
  mock.failure = 3;
  EXPECT_TRUE(failsWith(open(), "a forked process cannot use a GPU"));
}
