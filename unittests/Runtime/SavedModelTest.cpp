//===- SavedModelTest.cpp - .hidet files, with no compiler linked ---------===//

#include "HidetDialect/Runtime/SavedModel.h"
#include "FakeDevice.h"
#include "Format/Checksum.h"
#include "Format/PlanFormat.h"
#include "HidetDialect/Runtime/CudaDevice.h"
#include "HidetDialect/Runtime/Executor.h"
#include "HidetDialect/Runtime/HostDevice.h"
#include "HidetDialect/Runtime/StateStore.h"
#include "MockCuda.h"
#include "Support/Errors.h"

#include <csignal>
#include <random>
#include <thread>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::test;
using Kind = Buffer::Kind;

static llvm::Error loadWeights(Executor &executor, const SavedModel &model) {
  return executor.loadWeights(
      [&](const Buffer &buffer) { return model.parameters.at(buffer.name); });
}

namespace {
/// Doubles a parameter and adds the input. It has each part that a plan can.
struct SavedModelTest : testing::Test, PlanBuilder {
  SavedModelTest() {
    Expr symbol = n;
    n = 3;
    vector.shape = {3};
    unsigned weight = addBuffer(Kind::Parameter), doubling = addTask();
    plan.buffers[weight].name = "w\"\xff";
    addCandidate("twice", 1, /*scratch=*/1);
    unsigned doubled = addStep(doubling, {weight}), adding = addTask(2);
    addCandidate("add");
    Candidate &other = addCandidate("other");
    other.cost = 5 + max(Expr::processors(), 3) / min(symbol, 7);
    other.guards = {{n, Guard::Kind::MultipleOf, 2}};
    other.launches[0].arguments.emplace_back(
        TensorMapArgument{1, -4, {n}, {1}, {32}, 128, true});
    plan.tasks[adding].trusted = 0;
    plan.tasks[adding].choices = {{"elsewhere", 1}};
    plan.tasks[adding].requirements = {{n, Guard::Kind::AtLeast, -1}};
    plan.buffers.push_back({Kind::Alias, vector, "", "", doubled});
    plan.outputs = {addStep(adding, {doubled + 1, addBuffer(Kind::Input)})};
    plan.steps[1].origin = {{{"add", "here"}}, symbol, 2, 3, 4, 5, 6};
    plan.buffers.push_back({Kind::Constant, {DType::U8, {}}, "", "\1"});
    plan.indexChecks = {{unsigned(plan.buffers.size() - 1), {2}, "gather"}};
    inOrder(plan);
  }

  std::string save() {
    take(saveModel(path, plan,
                   [](const Buffer &) { return makeVector({1, 2, 3}); }));
    return take(mapFile(path))->getBuffer().str();
  }
  auto load(llvm::StringRef bytes) {
    return loadModel(folder.write("other.hidet", bytes));
  }

  /// Replaces a text of the file by one as long, and mends the checksum.
  static std::string edit(std::string bytes, llvm::StringRef from,
                          llvm::StringRef to) {
    bytes.replace(bytes.find(from), to.size(), to);
    Checksum checksum;
    checksum.add(llvm::StringRef(bytes).drop_back(8));
    llvm::support::endian::write64le(&bytes[bytes.size() - 8],
                                     checksum.finish());
    return bytes;
  }

  TemporaryFolder folder;
  std::string path = folder.getPath() + "/model.hidet";
};
} // namespace

TEST_F(SavedModelTest, RunsAsItWasSaved) {
  save();
  SavedModel model = take(loadModel(path));
  EXPECT_EQ(encodePlan(model.plan), encodePlan(plan));
  EXPECT_EQ(model.plan.tasks[1].candidates[1].cost,
            plan.tasks[1].candidates[1].cost);

  FakeDevice device({.target = "fake", .readsHostMemory = true});
  device.define("twice", 1, twice);
  device.define("add", 1, sum);
  Program program(model.plan, device);
  Executor executor(program);
  take(loadWeights(executor, model));
  EXPECT_EQ(getValues(take(executor.run(makeVector({10, 20, 30})))[0]),
            (Values{12, 24, 36}));
}

TEST_F(SavedModelTest, ALargeFileIsMappedAlignedAndCheckedThroughout) {
  Values values(3 << 20, 1);
  plan = {.buffers = {{Kind::Parameter, {DType::F32, {3 << 20}}, "w"}}};
  take(saveModel(path, plan,
                 [&](const Buffer &) { return makeVector(values); }));
  HostTensor weight = take(loadModel(path)).parameters.at("w");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(weight.getBytes().data()) %
                kTensorAlignment,
            0U);
  weight.evict();
  EXPECT_EQ(getValues(weight), values);
  std::string bytes = take(mapFile(path))->getBuffer().str();
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(failsWith(load(bytes), "checksum does not match"));
}

TEST_F(SavedModelTest, NoticesEachDamagedByteAndEachCut) {
  std::string bytes = save();
  for (size_t position = 0; position < bytes.size(); ++position) {
    std::string damaged = bytes;
    damaged[position] ^= char(1 << position % 8);
    ASSERT_TRUE(failsWith(load(damaged), "other.hidet: ")) << position;
    ASSERT_TRUE(failsWith(load(bytes.substr(0, position)),
                          position > 8 ? "cut off" : "not a safetensors"))
        << position;
  }
  EXPECT_TRUE(failsWith(load(bytes + "\n"), "damaged"));
}

TEST_F(SavedModelTest, RefusesOtherVersionsAndOtherCpus) {
  plan.target = "cpu";
  std::string bytes = save();
  take(load(bytes));
  EXPECT_TRUE(
      failsWith(load(edit(bytes, "version\":\"2", "version\":\"3")),
                "unsupported format version 3; this release reads up to 2"));
  EXPECT_TRUE(failsWith(load(edit(bytes, "hidet_version", "other_version")),
                        "not a .hidet file"));
  EXPECT_TRUE(failsWith(load(edit(bytes, "features\":\"", "features\":\"zz ")),
                        "another CPU; this one lacks zz"));
}

TEST_F(SavedModelTest, AFailedSaveLeavesTheOldFile) {
  std::string before = save();
  EXPECT_TRUE(failsWith(
      saveModel(path, plan, [](const Buffer &) { return makeVector({1}); }),
      "is f32[1], but must be f32[3]"));
  EXPECT_EQ(folder.list(), std::vector{path});
  EXPECT_EQ(take(mapFile(path))->getBuffer(), before);
}

TEST_F(SavedModelTest, AKillDuringASaveLeavesTheOldFile) {
  std::string before = save();
  auto die = [](const Buffer &) {
    std::raise(SIGKILL);
    return makeVector({});
  };
  EXPECT_EXIT(take(saveModel(path, plan, die)),
              testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(take(mapFile(path))->getBuffer(), before);
  EXPECT_EQ(save(), before);
}

TEST_F(SavedModelTest, ThreadsShareOneModelAndEachHasADevice) {
  save();
  const SavedModel model = take(loadModel(path));
  std::vector<std::jthread> threads;
  for (double x : {10, 20, 30, 40})
    threads.emplace_back([&model, x] {
      FakeDevice device({.target = "fake", .readsHostMemory = true});
      device.define("twice", 1, twice);
      device.define("add", 1, sum);
      Program program(model.plan, device);
      Executor executor(program);
      take(loadWeights(executor, model));
      for (int run = 0; run < 200; ++run)
        ASSERT_EQ(getValues(take(executor.run(makeVector({x, x, x})))[0]),
                  (Values{x + 2, x + 4, x + 6}));
    });
}

TEST_F(SavedModelTest, NamesEachPositionThatIsOutOfRange) {
  const Plan good = plan;
  auto isRefused = [&](llvm::StringRef message) {
    return failsWith(decodePlan(encodePlan(std::exchange(plan, good))),
                     message);
  };
  auto getLaunch = [&]() -> Launch & {
    return plan.tasks[1].candidates[1].launches[0];
  };
  getLaunch().image = 3;
  EXPECT_TRUE(isRefused("task 1: there is no image 3, only 3"));
  getLaunch().arguments[0] = TensorArgument{3};
  EXPECT_TRUE(isRefused("there is no tensor 3"));
  getLaunch().arguments[0] = TensorMapArgument{3};
  EXPECT_TRUE(isRefused("there is no tensor 3"));
  plan.tasks[1].trusted = 2;
  EXPECT_TRUE(isRefused("there is no candidate 2"));
  plan.tasks[1].choices["here"] = 2;
  EXPECT_TRUE(isRefused("there is no candidate 2"));
  plan.buffers[2].aliasOf = 2;
  EXPECT_TRUE(isRefused("buffer 2: there is no earlier buffer 2"));
  plan.buffers[2].type.shape = {4};
  EXPECT_TRUE(isRefused("f32[4] cannot show f32[3]"));
  plan.steps[1].task = 2;
  EXPECT_TRUE(isRefused("step 1: there is no task 2"));
  plan.steps[1].inputs[0] = 9;
  EXPECT_TRUE(isRefused("there is no buffer 9"));
  plan.steps[1].inputs.pop_back();
  EXPECT_TRUE(isRefused("it has 1 tensors where its task has 2"));
  plan.steps[1].inputs[0] = 5;
  EXPECT_TRUE(isRefused("buffer 5 is ui8[], but must be f32[3]"));
  std::swap(plan.steps[0], plan.steps[1]);
  EXPECT_TRUE(isRefused("buffer 2 is read before it is written"));
  plan.steps[1].outputs = {0};
  EXPECT_TRUE(isRefused("buffer 0 cannot be written here"));
  plan.commands.clear();
  EXPECT_TRUE(isRefused("buffer 4 is never written"));
  plan.inputs = {9};
  EXPECT_TRUE(isRefused("inputs: there is no buffer 9"));
  plan.outputs = {9};
  EXPECT_TRUE(isRefused("outputs: there is no buffer 9"));
  plan.indexChecks[0].buffer = 9;
  EXPECT_TRUE(isRefused("there is no buffer 9"));
  plan.indexChecks[0].dims = {};
  EXPECT_TRUE(isRefused("have no dims"));
}

TEST(SavedModel, AnEarlierReleaseMayWriteFewerFieldsButNoneMore) {
  Plan plan = take(decodePlan("\2\3cpu\1"));
  EXPECT_EQ(plan.target, "cpu");
  EXPECT_EQ(plan.space, 1U);
  EXPECT_TRUE(plan.buffers.empty());

  std::string later = encodePlan(plan) + '\0';
  ++later.front();
  EXPECT_TRUE(failsWith(decodePlan(later), "need a later release"));
}

TEST(SavedModel, ANumberHasAtMostTenBytes) {
  EXPECT_TRUE(failsWith(decodePlan(std::string(10, '\x80') + '\0'), "sleb128"));
}

/// As if the checksum had been mended. The mock GPU runs no kernel.
TEST_F(SavedModelTest, AnyBytesAreRefusedOrSafeToBind) {
  plan.target = "sm_80";
  for (Image &image : plan.images)
    image.bytes = ".version 8.0";
  const std::string good = encodePlan(plan);
  getMockCuda() = {};
  auto device = take(createCudaDevice(0, HIDET_MOCK_CUDA));
  auto tryToRun = [&](const std::string &bytes) -> llvm::Error {
    HIDET_TRY_ASSIGN(Plan decoded, decodePlan(bytes));
    Program program(decoded, *device);
    Executor executor(program);
    HIDET_TRY(executor.loadWeights(
        [](const Buffer &) { return makeVector({1, 2, 3}); }));
    return executor.run(makeVector({1, 2, 3})).takeError();
  };
  take(tryToRun(good));
  std::mt19937 random(1);
  unsigned refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = good;
    bytes[random() % bytes.size()] = char(random() % (round % 2 ? 8 : 256));
    refused += llvm::errorToBool(tryToRun(bytes));
  }
  EXPECT_GT(refused, 1000U);
  EXPECT_LT(refused, 5000U);
}

TEST(SavedModel, AFileOfVersion1LoadsAndLaunches) {
  getMockCuda() = {};
  SavedModel model = take(loadModel(HIDET_SAMPLES "/version1.hidet"));
  EXPECT_EQ(getValues(model.parameters.at("b")), (Values{10, 20}));
  auto device = take(createCudaDevice(0, HIDET_MOCK_CUDA));
  Program program(model.plan, *device);
  Executor executor(program);
  take(loadWeights(executor, model));
  size_t preparing = getMockCuda().launches.size();
  EXPECT_EQ(preparing, 1U);
  uint16_t zeros[6] = {};
  auto outputs = take(executor.run(HostTensor(
      makeType(DType::F16, {3, 2}), reinterpret_cast<char *>(zeros), nullptr)));
  EXPECT_EQ(outputs[0].getType().str(), "f16[3, 2]");
  EXPECT_EQ(getMockCuda().launches.size(), preparing + 1);
}

#ifdef __x86_64__
TEST(SavedModel, TheStateKernelsOfVersion1ServeAStore) {
  SavedModel model = take(loadModel(HIDET_SAMPLES "/version1-states.hidet"));
  std::unique_ptr<Device> device = createHostDevice();
  Program program(model.plan, *device);
  // One for each size of word.
  for (int64_t bytes : {32, 12, 3}) {
    std::vector<char> initial(bytes, 1), batch(2 * bytes);
    StaticType type = makeType(DType::I8, {bytes});
    auto store = take(StateStore::create(
        program, {.layers = 2,
                  .capacity = 3,
                  .history = 2,
                  .initial = {HostTensor(type, initial.data(), nullptr)}}));
    take(store->addSequence(7));
    take(store->addSequence(8));
    take(store->beginForward({8, 7}, {1, 1}));
    DeviceTensor values{makeType(DType::I8, {2, bytes}), Address(batch.data())};
    take(store->get(0, 0, values));
    EXPECT_EQ(batch, std::vector<char>(2 * bytes, 1));
    std::fill_n(batch.begin(), bytes, 5);
    take(store->set(0, 0, values));
    take(store->endForward());
    EXPECT_EQ(getValues(take(store->debugGet(0, 0, 8))), Values(bytes, 5));
    EXPECT_EQ(getValues(take(store->debugGet(0, 0, 7))), Values(bytes, 1));
    EXPECT_EQ(getValues(take(store->debugGet(1, 0, 8))), Values(bytes, 1));
  }
}

TEST(StateStore, AnAccessMayFirstComeInACapture) {
  Plan plan = take(loadModel(HIDET_SAMPLES "/version1-states.hidet")).plan;
  // The mock runs no code. A compiled gather has scratch, for its check.
  for (Plan &mover : plan.helpers) {
    mover.target = "sm_90a";
    mover.images.front() = {Image::Kind::Ptx, ".version 8.0"};
    mover.tasks.front().candidates.front().scratch = {{DType::I64, {2}}};
  }
  MockCuda &mock = getMockCuda() = {};
  auto device = take(createCudaDevice(0, HIDET_MOCK_CUDA));
  Program program(plan, *device);
  float zero = 0;
  HostTensor initial(makeType(DType::F32, {}), reinterpret_cast<char *>(&zero),
                     nullptr);
  auto store = take(StateStore::create(program, {1, 1, 1, {initial}}));
  Allocation memory = take(Allocation::create(*device, sizeof(float)));
  DeviceTensor values{makeType(DType::F32, {1}), memory.getAddress()};
  take(store->addSequence(7));
  take(store->beginForward(7, 1));

  char stream = 0;
  mock.capturedByCaller = {&stream};
  take(device->attach(&stream));
  take(store->get(0, 0, values));
  take(store->set(0, 0, values));
  device->detach();
  EXPECT_EQ(mock.launches.size(), 2U);
  EXPECT_EQ(mock.lastStream, &stream);
  EXPECT_FALSE(mock.isCaptureRuined);
  mock.keptByCallersGraph.clear();
}
#endif
