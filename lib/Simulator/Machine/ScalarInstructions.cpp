//===- ScalarInstructions.cpp - What a thread does alone ------------------===//
//
// The approximate instructions round correctly here, where a GPU may be off by
// an ulp or two. They flush subnormals as it does.
//
//===----------------------------------------------------------------------===//

#include "Simulator/Machine/Cluster.h"
#include "Simulator/Machine/Factors.h"
#include "Simulator/Machine/Instructions.h"

#include <cmath>

using namespace hidet::sim;

static uint32_t getThreadIndex() { return Cluster::get().getThread().index; }
static uint32_t getBlockIndex() { return Cluster::get().getBlock().index; }
static uint32_t getGridSize() { return Cluster::get().grid->call.blocks; }

static float flush(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0f, x) : x;
}

static float approximateExp2(float x) { return flush(std::exp2(double(x))); }
static float approximateReciprocal(float x) { return flush(1 / flush(x)); }
static float approximateRsqrt(float x) { return 1 / std::sqrt(double(x)); }

static uint32_t convertToTf32(float x, uint32_t tiesAway) {
  return roundToTf32(std::bit_cast<uint32_t>(x), tiesAway);
}

/// Each digit of `selector` picks a byte, or with its top bit that byte's sign.
static uint32_t permute(uint32_t low, uint32_t high, uint32_t selector) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += 8, selector >>= 4) {
    auto byte = int8_t(bytes >> (selector & 7) * 8);
    result |= uint32_t(uint8_t(selector & 8 ? byte >> 7 : byte)) << shift;
  }
  return result;
}

static void trap() { fault("the kernel traps"); }

SymbolTable hidet::sim::getScalarInstructions() {
  return {{"tid", getThreadIndex},
          {"ctaid", getBlockIndex},
          {"nctaid", getGridSize},
          {"ex2", approximateExp2},
          {"rcp", approximateReciprocal},
          {"rsqrt", approximateRsqrt},
          {"cvt.tf32", convertToTf32},
          {"prmt", permute},
          {"trap", trap}};
}
