//===- TensorTest.cpp - Types, rounding, files and comparison -------------===//

#include "Format/ShortFloat.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "Runtime/Comparison.h"
#include "Runtime/RandomTensor.h"
#include "Testing.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/Parallel.h"

#include <cmath>

using namespace hidet::runtime;
using namespace hidet::runtime::test;
using namespace std::string_literals;
using llvm::APFloat;

/// Tries every value, and both sides of every tie.
template <typename Short>
static void expectSameAsAPFloat(const llvm::fltSemantics &semantics) {
  for (unsigned bits = 0; bits < 0xffff; ++bits) {
    auto value = double(std::bit_cast<Short>(uint16_t(bits)));
    APFloat exact(semantics, llvm::APInt(16, bits));
    if (exact.isNaN()) {
      ASSERT_TRUE(std::isnan(double(Short(value))));
      continue;
    }
    ASSERT_EQ(value, exact.convertToDouble());
    auto next = double(std::bit_cast<Short>(uint16_t(bits + 1)));
    double tie = std::isfinite(next) ? (value + next) / 2 : value * 1.002;
    for (double wide : {value, tie, std::nextafter(tie, value),
                        std::nextafter(tie, 2 * tie), value * 1e-3}) {
      APFloat rounded(wide);
      bool lost = false;
      rounded.convert(semantics, APFloat::rmNearestTiesToEven, &lost);
      ASSERT_EQ(Short(wide).bits, rounded.bitcastToAPInt().getZExtValue())
          << wide;
    }
  }
}

TEST(ShortFloat, RoundsAsAPFloatDoes) {
  expectSameAsAPFloat<Half>(APFloat::IEEEhalf());
  expectSameAsAPFloat<BFloat>(APFloat::BFloat());
}

TEST(StaticType, RejectsSizesThatCannotBe) {
  EXPECT_TRUE(failsWith(StaticType::get(DType::F32, {1LL << 40, 1LL << 40}),
                        "too large"));
  EXPECT_TRUE(failsWith(StaticType::get(DType::F32, {0, -1}), "negative"));
  EXPECT_EQ(makeType(DType::F32, {1LL << 40, 1LL << 40, 0}).getNumBytes(), 0U);
}

TEST(RandomTensor, IsNormalOnAnyNumberOfThreads) {
  StaticType type = makeType(DType::F32, 100001);
  HostTensor tensor = take(makeNormalTensor(type, 1));
  double sum = 0, squares = 0, fourths = 0;
  for (double value : getValues(tensor)) {
    sum += value;
    squares += value * value;
    fourths += std::pow(value, 4);
  }
  EXPECT_NEAR(sum / 1e5, 0, 0.02);
  EXPECT_NEAR(squares / 1e5, 1, 0.02);
  EXPECT_NEAR(fourths / 1e5, 3, 0.15);
  EXPECT_TRUE(tensor.getBytes() != take(makeNormalTensor(type, 2)).getBytes());

  auto all =
      std::exchange(llvm::parallel::strategy, llvm::hardware_concurrency(1));
  EXPECT_TRUE(tensor.getBytes() == take(makeNormalTensor(type, 1)).getBytes());
  llvm::parallel::strategy = all;
}

TEST(Comparison, FindsOneWrongElementAmongMany) {
  Values values(1000000, 1);
  HostTensor expected = makeVector(values);
  values[70000] = 1.5;
  Comparison comparison = compare(makeVector(values), expected);
  EXPECT_DOUBLE_EQ(comparison.relativeError, 5e-4);
  EXPECT_FALSE(comparison.isWithin(1e-3));
  EXPECT_EQ(comparison.worst, "[70000] is 1.5, expected 1");
}

TEST(Comparison, MeasuresAnElementByItsNeighboursIfTheyAreLarger) {
  Values values(4096, 0.01);
  std::fill_n(values.begin() + 1, 31, 1);
  HostTensor expected = makeVector(values);
  values[0] += 2e-3;
  EXPECT_TRUE(compare(makeVector(values), expected).isWithin(1e-3));
  values[100] += 2e-3;
  EXPECT_FALSE(compare(makeVector(values), expected).isWithin(1e-3));
}

TEST(Comparison, NeedsTheSameNaNsAndInfinities) {
  HostTensor expected = makeVector({NAN, INFINITY, 0, 1});
  EXPECT_TRUE(
      compare(makeVector({-NAN, INFINITY, -0.0, 1}), expected).isWithin(0));
  EXPECT_EQ(compare(makeVector({0, -INFINITY, NAN, 1}), expected).mismatches,
            3U);
}

TEST(Comparison, ToleratesNothingAgainstZerosOrIntegers) {
  EXPECT_FALSE(compare(makeVector({1e-9}), makeVector({0})).isWithin(0.1));
  int64_t large[] = {1LL << 60, (1LL << 60) + 1};
  auto view = [](int64_t &value) {
    return HostTensor(makeType(DType::I64, {}),
                      reinterpret_cast<char *>(&value), nullptr);
  };
  EXPECT_FALSE(compare(view(large[0]), view(large[1])).isWithin(0.1));
}

static std::string makeNpy(char version, const std::string &header,
                           const std::string &data) {
  return "\x93NUMPY"s + version + '\0' + char(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

TEST(Npy, ReadsEveryVersionAndOrder) {
  TemporaryFolder folder;
  for (char version : {1, 2, 3}) {
    HostTensor tensor = take(readNpy(folder.write(
        "a.npy",
        makeNpy(version,
                "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n",
                "\0\1\0\2\0\3\0\4\0\5\1\0"s))));
    EXPECT_EQ(tensor.getType().str(), "i16[2, 3]");
    EXPECT_EQ(getValues(tensor), (Values{1, 3, 5, 2, 4, 256}));
  }
}

TEST(Npy, WritesWhatItReadsAndBF16AsF32) {
  TemporaryFolder folder;
  std::string path = folder.getPath() + "/a.npy";
  for (unsigned i = 0; i <= unsigned(DType::F64); ++i) {
    auto dtype = DType(i);
    take(writeNpy(path, makeVector({1, 0, 1}, dtype)));
    HostTensor tensor = take(readNpy(path));
    EXPECT_EQ(tensor.getType().getDType(),
              dtype == DType::BF16 ? DType::F32 : dtype);
    EXPECT_EQ(getValues(tensor), (Values{1, 0, 1}));
  }
  EXPECT_EQ(folder.list().size(), 1U);
}

static std::string makeSafetensors() {
  std::string header =
      R"({"__metadata__":{"a":"[[\""},)"
      R"("w":{"dtype":"I16","shape":[2],"data_offsets":[1,5]},)"
      R"("q":{"dtype":"F8_E5M2","shape":[1],)"
      R"("data_offsets":[0,1]}})";
  return char(header.size()) + std::string(7, '\0') + header + "?\7\0\xff\xff"s;
}

TEST(Safetensors, ReadsAroundUnsupportedTensors) {
  TemporaryFolder folder;
  auto file = take(SafetensorsFile::open(folder.write("w", makeSafetensors())));
  EXPECT_EQ(getValues(take(file.read("w"))), (Values{7, -1}));
  EXPECT_TRUE(failsWith(file.read("q"), "unsupported type F8_E5M2"));
  EXPECT_FALSE(file.contains("__metadata__"));
}

TEST(TensorFiles, RejectEveryPrefixByName) {
  TemporaryFolder folder;
  std::string npy = makeNpy(
      1, "{'descr': '<i2', 'fortran_order': False, 'shape': (2,)}", "abcd");
  for (size_t size = 0; size < npy.size(); ++size)
    EXPECT_TRUE(
        failsWith(readNpy(folder.write("cut", npy.substr(0, size))), "cut: "));
  std::string weights = makeSafetensors();
  for (size_t size = 0; size < weights.size(); ++size)
    EXPECT_TRUE(failsWith(
        SafetensorsFile::open(folder.write("cut", weights.substr(0, size))),
        "cut: "));
}
