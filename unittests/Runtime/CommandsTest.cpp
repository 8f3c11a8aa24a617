//===- CommandsTest.cpp - Plans that are more than a list of steps --------===//

#include "FakeDevice.h"
#include "HidetDialect/Runtime/Executor.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Transfer.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::command;
using namespace hidet::runtime::test;
using Kind = Buffer::Kind;

namespace {
struct CommandsTest : testing::Test, PlanBuilder {
  CommandsTest() {
    device.define("twice", 1, twice);
    addCandidate("twice");
  }

  unsigned addInput(TensorType type) {
    unsigned buffer = addBuffer(Kind::Input);
    plan.buffers[buffer].type = std::move(type);
    return buffer;
  }
  Executor &start() {
    take(validatePlan(plan));
    return executors.emplace_back(programs.emplace_back(plan, device));
  }
  DeviceTensor lend(const Values &values, DType dtype = DType::F32) {
    HostTensor tensor = makeVector(values, dtype);
    lent.push_back(take(Allocation::create(device, tensor.getBytes().size())));
    take(upload(device, lent.back().getAddress(), tensor));
    return {tensor.getType(), lent.back().getAddress()};
  }
  Values read(const DeviceTensor &tensor) {
    return getValues(take(download(device, tensor)));
  }

  /// Quadruples `x`, by way of a temporary.
  void addTwoSteps() {
    plan.outputs = {addStep(doubling, {addStep(doubling, {x})})};
    inOrder(plan);
  }

  FakeDevice device;
  unsigned x = addBuffer(Kind::Input), doubling = addTask();
  std::vector<Allocation> lent;
  std::list<Program> programs;
  std::list<Executor> executors;
};
} // namespace

TEST_F(CommandsTest, ExecutorsOnOneDeviceShareTheirScratchMemory) {
  addTwoSteps();
  DeviceTensor input = lend(Values(1000, 1)), output = lend(Values(1000, 0));
  for (int graph = 0; graph < 12; ++graph) {
    take(start().setTensors(input, output));
    take(executors.back().launch());
  }
  EXPECT_EQ(read(output), Values(1000, 4));
  EXPECT_EQ(device.allocated, lent.size() + 1);
}

TEST_F(CommandsTest, ARunFollowsScratchMemoryThatAnotherHasReplaced) {
  addTwoSteps();
  Executor &small = start(), &large = start();
  DeviceTensor output = lend({0});
  take(small.setTensors(lend({3}), output));
  take(large.setTensors(lend(Values(1000, 1)), lend(Values(1000, 0))));
  take(small.launch());
  EXPECT_EQ(read(output), Values{12});
  EXPECT_EQ(device.allocated, lent.size() + 1);

  executors.pop_back();
  EXPECT_EQ(device.allocated, lent.size());
  take(small.launch());
  EXPECT_EQ(device.allocations.back(), kTensorAlignment);
}

TEST_F(CommandsTest, OutputsInTheArenaOutlastTheRunsOfOthers) {
  addTwoSteps();
  Executor &first = start(), &second = start();
  take(first.setTensors(lend({1})));
  take(first.launch());
  take(second.setTensors(lend({5})));
  take(second.launch());
  EXPECT_EQ(read(first.getDeviceOutputs()[0]), Values{4});
}

TEST_F(CommandsTest, AStateIsUpdatedWhereItIsAndOverlapsNothing) {
  plan.buffers[x].isState = true;
  addBuffer(Kind::Input);
  unsigned doubled = addStep(doubling, {x});
  plan.commands = {{Allocate{doubled}}, {Dispatch{0}}, {Copy{doubled, x}}};
  DeviceTensor state = lend({1, 2});
  take(start().setTensors({state, lend({0, 0})}));
  for (int run = 0; run < 3; ++run)
    take(executors.back().launch());
  EXPECT_EQ(read(state), (Values{8, 16}));
  EXPECT_TRUE(failsWith(executors.back().setTensors({state, state}),
                        "input 0 is updated in place, but overlaps"));
}

TEST_F(CommandsTest, AnOutsideFunctionMayRunAnotherModel) {
  addTwoSteps();
  Plan inner = plan;
  Program program(inner, device);
  Executor quadrupling(program);
  unsigned kept = plan.steps[0].outputs[0], called = addBuffer(Kind::Computed);
  plan.outputs.push_back(called);
  plan.commands = {{Allocate{kept}},
                   {Dispatch{0}},
                   {Allocate{called}},
                   {Call{"inner", {kept}, {called}}},
                   {Allocate{plan.outputs[0]}},
                   {Dispatch{1}}};
  Executor &outer = start();
  DeviceTensor outputs[] = {lend({0}), lend({0})};
  take(outer.setTensors(lend({1}), outputs));
  EXPECT_TRUE(failsWith(outer.launch(), "calls 'inner', but no such function"));
  outer.setFunction("inner", [&](auto from, auto to, void *) -> llvm::Error {
    HIDET_TRY(quadrupling.setTensors(from, to));
    return quadrupling.launch();
  });
  take(outer.launch());
  EXPECT_EQ(read(outputs[0]), Values{4});
  EXPECT_EQ(read(outputs[1]), Values{8});
}

TEST_F(CommandsTest, SizesFromDataSoonAllocateNothing) {
  unsigned size = addInput({DType::I64, {1}});
  n = Expr::symbol("count");
  vector.shape = {n};
  addTask(0);
  device.define("ones", 1, [](auto tensors, size_t count) {
    std::fill_n(tensors[0], count, 1);
  });
  addCandidate("ones");
  plan.outputs = {addStep(1, {})};
  plan.commands = {{Define{{"count"}, size, "a test"}},
                   {Allocate{plan.outputs[0]}},
                   {Dispatch{0}}};
  EXPECT_TRUE(isSizedByData(plan, plan.outputs[0]));
  Executor &executor = start();
  auto run = [&](double count) {
    return executor.run({makeVector({0}), makeVector({count}, DType::I64)});
  };
  EXPECT_EQ(getValues(take(run(5000))[0]), Values(5000, 1));
  size_t allocations = device.allocations.size();
  for (size_t count : {4000, 2000, 5100})
    EXPECT_EQ(getValues(take(run(double(count)))[0]), Values(count, 1));
  EXPECT_EQ(device.allocations.size(), allocations);

  device.isCapturedByCaller = true;
  EXPECT_TRUE(failsWith(run(1), "a CUDA graph cannot capture this model"));
}

TEST_F(CommandsTest, CommandsThatMisuseBuffersAreRefused) {
  unsigned flag = addInput({DType::Bool, {}}), y = addStep(doubling, {x});
  plan.outputs = {y};
  auto isRefused = [&](Commands commands, llvm::StringRef message) {
    plan.commands = std::move(commands);
    return failsWith(decodePlan(encodePlan(plan)), message);
  };
  Command allocate{Allocate{y}}, dispatch{Dispatch{0}};
  EXPECT_TRUE(isRefused({dispatch}, "buffer 2 cannot be written here"));
  EXPECT_TRUE(isRefused({allocate}, "is read before it is written"));
  EXPECT_TRUE(isRefused({allocate, dispatch, {Free{y}}}, "after it is freed"));
  EXPECT_TRUE(isRefused({allocate, dispatch, dispatch}, "dispatched twice"));
  EXPECT_TRUE(
      isRefused({{If{flag, {allocate, dispatch}}}}, "after it is freed"));
  EXPECT_TRUE(isRefused({allocate, {While{flag, {{Free{y}}}}}},
                        "cannot be freed here"));
  EXPECT_TRUE(isRefused({allocate, dispatch, {Copy{y, x}}},
                        "buffer 0 cannot be written here"));
  EXPECT_TRUE(isRefused({allocate, {Copy{flag, y}}}, "does not fit"));
  EXPECT_TRUE(isRefused({{While{x}}}, "must hold 1 of i1"));
  EXPECT_TRUE(isRefused({{Define{{"m"}, flag}}}, "must hold 1 of i64"));
  EXPECT_TRUE(isRefused({allocate, {Assign{{}, {}, {x}, {y}}}}, "do not fit"));
  EXPECT_TRUE(isRefused({{Call{"f", {9}}}}, "there is no buffer 9"));
}
