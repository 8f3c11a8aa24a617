//===- MemoryTest.cpp - Accesses, copies and launches on the simulator ----===//

#include "Harness.h"

#include <numeric>

using namespace hidet::sim;
using Memory = KernelTest;
using Launch = KernelTest;

TEST_F(Memory, GlobalAccessPastTheExactSize) {
  input.resize(126);
  EXPECT_EQ(run(R"(
    %p = llvm.getelementptr %in[%thread] : (!global, i32) -> !global, i32
    %x = llvm.load %p : !global -> i32)"),
            "kernel 'test': block 0, thread 31: load of 4 bytes at offset 124 "
            "of a global allocation of 126 bytes is out of bounds");
}

TEST_F(Memory, ReportsTheFirstBlockThatFaults) {
  call.blocks = 1000;
  EXPECT_PRED2(contains, run(R"(
    %p = llvm.getelementptr %out[%block] : (!global, i32) -> !global, i32
    scf.if %first { llvm.store %c0, %p : i32, !global })"),
               "block 256, thread 0: store of 4 bytes at offset 1024");
}

TEST_F(Memory, SharedAccessOutOfBounds) {
  EXPECT_PRED2(contains, run("llvm.store %c0, %shared16384 : i32, !shared"),
               "store of 4 bytes at shared offset 16384 is out of bounds");
  EXPECT_PRED2(contains, run(R"(
    %p = llvm.getelementptr %shared[-4] : (!shared) -> !shared, i8
    %x = llvm.load %p : !shared -> i32)"),
               "shared offset -4 is out of bounds");
}

TEST_F(Memory, AlignmentIsWhatTheAccessStates) {
  EXPECT_EQ(run("%x = llvm.load %in8 {alignment = 8} : !global -> "
                "vector<4xf32>"),
            "");
  EXPECT_PRED2(contains, run("%x = llvm.load %in8 : !global -> vector<4xf32>"),
               "is misaligned: it needs a multiple of 16");
  EXPECT_PRED2(contains, run("%x = llvm.load %shared2 : !shared -> f32"),
               "load at shared offset 2 is misaligned");
}

TEST_F(Memory, StartsPoisoned) {
  ASSERT_EQ(run(R"(
    %x = llvm.load %shared : !shared -> f32
    llvm.store %x, %out : f32, !global)"),
            "");
  EXPECT_TRUE(std::isnan(getOutput<float>()[0]));
  EXPECT_TRUE(std::isnan(getOutput<float>()[1]));
}

TEST_F(Memory, EarlyStartMustWait) {
  call.startsEarly = true;
  std::string load = "%x = llvm.load %in : !global -> i32\n";
  std::string oneWaits = "scf.if %first { nvvm.griddepcontrol wait }\n";
  EXPECT_EQ(run("nvvm.griddepcontrol wait\n" + load), "");
  EXPECT_EQ(run(oneWaits + "nvvm.barrier0\n" + load), "");
  EXPECT_PRED2(contains, run(oneWaits + load), "before griddepcontrol.wait");
}

TEST_F(Memory, PrefetchNeedNotWaitButStaysInBounds) {
  call.startsEarly = true;
  input.resize(32);
  auto prefetch = [&](const std::string &operands) {
    return run("nvvm.cp.async.bulk.prefetch " + operands + " : !global");
  };
  EXPECT_EQ(prefetch("%in16, %c16"), "");
  EXPECT_PRED2(contains, prefetch("%in16, %c32"), "out of bounds");
  EXPECT_PRED2(contains, prefetch("%in8, %c16"), "misaligned");
}

TEST_F(Memory, AsyncCopyLandsAtItsWait) {
  call.threads = 1;
  setInput<int>({1, 2, 3});
  output.resize(16);
  auto copyAndWait = [&](const std::string &pendingGroups) {
    return run(R"(
      nvvm.cp.async.shared.global %shared, %in, 16, cache = cg, %c12 : !shared, !global, i32
      nvvm.cp.async.commit.group
      nvvm.cp.async.commit.group
      nvvm.cp.async.wait.group )" +
               pendingGroups + R"(
      %x = llvm.load %shared : !shared -> vector<4xi32>
      llvm.store %x, %out : vector<4xi32>, !global)");
  };
  ASSERT_EQ(copyAndWait("1"), "");
  EXPECT_EQ(getOutput<int>(), std::vector({1, 2, 3, 0}));
  EXPECT_PRED2(contains, copyAndWait("2"), "races with a copy");
}

namespace {
class Tma : public KernelTest {
protected:
  /// Thread 0 copies the box at `corner`; then each thread runs `wait`, and
  /// puts out a word of the box.
  std::string copy(const std::string &corner, const std::string &wait = kWait) {
    call.threads = 256;
    return run(R"(
      scf.if %first {
        nvvm.mbarrier.init %shared1024, %c1 : !shared, i32
        nvvm.mbarrier.arrive.expect_tx %shared1024, %c1024 : !shared, i32
        %to = llvm.addrspacecast %shared : !shared to !llvm.ptr<7>
        nvvm.cp.async.bulk.tensor.shared.cluster.global %to, %map, %shared1024,
            box[)" +
               corner + R"(] : !llvm.ptr<7>, !llvm.ptr
      }
      nvvm.barrier0
      )" + wait +
               R"(
      %p = llvm.getelementptr %shared[%thread] : (!shared, i32) -> !shared, i32
      %q = llvm.getelementptr %out[%thread] : (!global, i32) -> !global, i32
      %x = llvm.load %p : !shared -> i32
      llvm.store %x, %q : i32, !global)");
  }

  static constexpr const char *kWait =
      "nvvm.mbarrier.try_wait.parity %shared1024, %c0, %c1 : !shared, i32, i32";
};
} // namespace

TEST_F(Tma, SwizzlesAndFillsWithZeros) {
  std::vector<int> values(256);
  std::iota(values.begin(), values.end(), 0);
  setInput(values);
  map.swizzleBytes = 128;
  ASSERT_EQ(copy("%c4, %c2"), "");
  std::vector<int> found = getOutput<int>();
  for (int row = 0; row < 8; ++row)
    for (int column = 0; column < 32; ++column)
      EXPECT_EQ(found[row * 32 + (column ^ row * 4)],
                row < 6 && column < 28 ? (row + 2) * 32 + column + 4 : 0);
}

TEST_F(Tma, RoundsToTf32) {
  setInput(std::vector<float>(256, 1 + 0x1.8p-11));
  map.roundsToTf32 = true;
  ASSERT_EQ(copy("%c0, %c0"), "");
  EXPECT_EQ(getOutput<float>(), std::vector<float>(256, 1 + 0x1p-10));
}

TEST_F(Tma, MissingWait) {
  EXPECT_PRED2(contains, copy("%c0, %c0", ""), "races with a copy");
}

TEST_F(Tma, WrongNumberOfBytes) {
  map.box[1] = 4;
  EXPECT_PRED2(contains, copy("%c0, %c0"),
               "lacks 0 of 1 arrivals and 512 bytes");
}

TEST_F(Tma, BadCorner) {
  EXPECT_PRED2(contains, copy("%c1, %c0"), "element 1 of a row is misaligned");
  EXPECT_PRED2(contains, copy("%c0"), "has 1 coordinates");
}

TEST_F(Tma, MapLargerThanItsTensor) {
  input.resize(1020);
  EXPECT_PRED2(contains, copy("%c0, %c0"),
               "TMA copy of 128 bytes at offset 896");
}

TEST_F(Launch, RefusesBadTensorMaps) {
  auto with = [&, valid = map](auto change) {
    map = valid;
    change();
    return run("");
  };
  EXPECT_PRED2(contains, with([&] { map.base = 8; }),
               "argument 2: the address");
  EXPECT_PRED2(contains, with([&] { map.strideBytes[1] = 132; }),
               "stride 1 is 132");
  EXPECT_PRED2(contains, with([&] { map.extents[1] = 0; }), "extent 1 is 0");
  EXPECT_PRED2(contains, with([&] { map.box[1] = 257; }),
               "box extent 1 is 257");
  EXPECT_PRED2(contains, with([&] { map.box[0] = 3; }), "box's rows is 12");
  EXPECT_PRED2(contains, with([&] { map.swizzleBytes = 64; }),
               "rows is 128, but must be 64");
}

TEST_F(Launch, KeepsToTheTargetsLimits) {
  call.sharedBytes = 100 << 10;
  target = "sm_80";
  EXPECT_EQ(run(""), "");
  EXPECT_PRED2(contains, run("nvvm.griddepcontrol wait"),
               "needs early starts, which sm_80 lacks");
  target = "sm_86";
  EXPECT_PRED2(contains, run(""), "the size of shared memory is 102400");
  target = "sm_75";
  EXPECT_PRED2(contains, run(""), "target 'sm_75' is unsupported");
}

TEST_F(Launch, KeepsToTheKernelsBounds) {
  attributes = "nvvm.maxntid = array<i32: 16>";
  EXPECT_PRED2(contains, run(""), "the number of threads is 32");
  attributes = "nvvm.cluster_dim = array<i32: 2, 1, 1>";
  EXPECT_PRED2(contains, run(""), "the cluster's size is 1, but must be 2");
  call.clusterSize = 2;
  EXPECT_PRED2(contains, run(""), "blocks is 1, but must be a multiple of 2");
}

TEST_F(Launch, RefusesUnknownInstructionsByName) {
  std::string message = run(R"(
    %time = nvvm.read.ptx.sreg.clock : i32
    llvm.inline_asm has_side_effects "pmevent 1;", "" : () -> ()
    %old = llvm.cmpxchg %out, %c1, %c1 monotonic monotonic : !global, i32)");
  EXPECT_PRED2(contains, message,
               "'nvvm.read.ptx.sreg.clock' op is unsupported");
  EXPECT_PRED2(contains, message, "'pmevent 1;' is unsupported");
  EXPECT_PRED2(contains, message, "'llvm.cmpxchg' op is unsupported");
}
