//===- WarpTest.cpp - What a simulated warp does together -----------------===//

#include "Harness.h"

#include "Format/ShortFloat.h"

using namespace hidet::sim;
using Warps = KernelTest;

TEST_F(Warps, Shuffle) {
  auto expect = [&](const std::string &kind, const std::string &control,
                    auto source) {
    ASSERT_EQ(run("%x = nvvm.shfl.sync " + kind +
                  " %c4294967295, %thread, %c3, " + control + " : i32 -> i32" +
                  kPutOut),
              "");
    for (int lane = 0; lane < 32; ++lane)
      EXPECT_EQ(getOutput<int>()[lane], source(lane))
          << kind << " in lane " << lane;
  };
  expect("idx", "%c31", [](int) { return 3; });
  expect("bfly", "%c31", [](int lane) { return lane ^ 3; });
  expect("up", "%c0", [](int lane) { return lane < 3 ? lane : lane - 3; });
  expect("down", "%c31", [](int lane) { return lane > 28 ? lane : lane + 3; });
  // 0x181f: in segments of 8 lanes.
  expect("idx", "%c6175", [](int lane) { return lane / 8 * 8 + 3; });
}

TEST_F(Warps, MustNotDiverge) {
  std::string shuffle =
      "%x = nvvm.shfl.sync idx %c4294967295, %thread, %c0, %c31 : i32 -> i32";
  EXPECT_PRED2(contains, run("scf.if %first {" + shuffle + "}"),
               "shfl.sync needs 32 threads, but has 1");
  EXPECT_PRED2(contains,
               run("scf.if %first {" + shuffle +
                   "} else { nvvm.bar.warp.sync %c4294967295 : i32 }"),
               "is at shfl.sync, while threads that must run it too are at "
               "bar.warp.sync");
}

TEST_F(Warps, StoreAndLoadMatrices) {
  auto roundTrip = [&](const std::string &store, const std::string &load) {
    std::string form =
        "shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = "
        "#nvvm.ld_st_matrix_elt_type<b16>, layout = #nvvm.mma_layout<";
    // Element i of the matrix has the value i.
    EXPECT_EQ(run(R"(
      %evens = arith.muli %thread, %c131074 : i32
      %pair = arith.addi %evens, %c65536 : i32
      %row = llvm.getelementptr %shared[%thread] : (!shared, i32) -> !shared, vector<4xi32>
      nvvm.stmatrix %row, %pair {)" +
                  form + store + R"(>} : !shared, i32
      %x = nvvm.ldmatrix %row {num = 1 : i32, )" +
                  form + load + ">} : (!shared) -> i32" + kPutOut),
              "");
    std::vector<uint16_t> found = getOutput<uint16_t>();
    for (int i = 0; i < 64; ++i)
      EXPECT_EQ(found[i], store == load ? i : i % 8 * 8 + i / 8);
  };
  roundTrip("row", "row");
  roundTrip("row", "col");
  roundTrip("col", "row");
}

TEST_F(Warps, MultiplyMatrices) {
  // A is [16, 16] and B is [8, 16], both with K innermost.
  std::vector<hidet::runtime::Half> factors;
  auto at = [](int row, int k) {
    return (row * 7 + k * k * 3 + row * k) % 11 - 5;
  };
  factors.reserve(24 * 16);
  for (int i = 0; i < 24 * 16; ++i)
    factors.emplace_back(at(i / 16, i % 16));
  setInput(factors);
  ASSERT_EQ(run(R"(
    %g = arith.divui %thread, %c4 : i32
    %skipped = arith.muli %g, %c4 : i32
    %word = arith.addi %thread, %skipped : i32
    %p0 = llvm.getelementptr %in[%word] : (!global, i32) -> !global, i32
    %p1 = llvm.getelementptr %in256[%word] : (!global, i32) -> !global, i32
    %p2 = llvm.getelementptr %in16[%word] : (!global, i32) -> !global, i32
    %p3 = llvm.getelementptr %in272[%word] : (!global, i32) -> !global, i32
    %q0 = llvm.getelementptr %in512[%word] : (!global, i32) -> !global, i32
    %q1 = llvm.getelementptr %in528[%word] : (!global, i32) -> !global, i32
    %a0 = llvm.load %p0 : !global -> vector<2xf16>
    %a1 = llvm.load %p1 : !global -> vector<2xf16>
    %a2 = llvm.load %p2 : !global -> vector<2xf16>
    %a3 = llvm.load %p3 : !global -> vector<2xf16>
    %b0 = llvm.load %q0 : !global -> vector<2xf16>
    %b1 = llvm.load %q1 : !global -> vector<2xf16>
    %c = arith.constant 0.0 : f32
    %d = nvvm.mma.sync A[%a0, %a1, %a2, %a3] B[%b0, %b1] C[%c, %c, %c, %c] {
        layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
        shape = #nvvm.shape<m = 16, n = 8, k = 16>}
        : (vector<2xf16>, vector<2xf16>, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %to = llvm.getelementptr %out[%thread] : (!global, i32) -> !global, vector<4xf32>
    llvm.store %d, %to : !llvm.struct<(f32, f32, f32, f32)>, !global)"),
            "");
  std::vector<float> found = getOutput<float>();
  for (int i = 0; i < 128; ++i) {
    int m = i / 16 + i / 2 % 2 * 8, n = i / 4 % 4 * 2 + i % 2, sum = 0;
    for (int k = 0; k < 16; ++k)
      sum += at(m, k) * at(16 + n, k);
    EXPECT_EQ(found[i], sum) << "at " << m << ", " << n;
  }
}

TEST_F(Warps, TensorCoresTruncateToTf32) {
  ASSERT_EQ(run(R"(
    %real = arith.constant 1.0009 : f32
    %a = arith.bitcast %real : f32 to i32
    %b = nvvm.convert.float.to.tf32 %real {rnd = #nvvm.fp_rnd_mode<rna>}
    %c = arith.constant 0.5 : f32
    %d = nvvm.mma.sync A[%a, %a, %a, %a] B[%b, %b] C[%c, %c, %c, %c] {
        layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
        multiplicandAPtxType = #nvvm.mma_type<tf32>,
        multiplicandBPtxType = #nvvm.mma_type<tf32>,
        shape = #nvvm.shape<m = 16, n = 8, k = 8>}
        : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %sum = llvm.extractvalue %d[3] : !llvm.struct<(f32, f32, f32, f32)>
    llvm.store %sum, %out : f32, !global)"),
            "");
  EXPECT_EQ(getOutput<float>()[0], 0.5 + 8 * (1 + 0x1p-10));
}

TEST_F(Warps, PermutesBytesAndSpreadsSigns) {
  ASSERT_EQ(run(R"(
    %low = arith.constant 0x33229100 : i32
    %high = arith.constant 0x77665544 : i32
    %selector = arith.constant 0xE917 : i32
    %word = nvvm.prmt #nvvm.permute_mode<default> %selector, %low, %high : i32
    llvm.store %word, %out : i32, !global)"),
            "");
  EXPECT_EQ(getOutput<uint32_t>()[0], 0x00FF9177U);
}
