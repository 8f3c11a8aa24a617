//===- Floor.cpp - The least time that a step could take ------------------===//

#include "Engine/Instruments/Floor.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;

llvm::Expected<Rates> Rates::measure(Device &device) {
  constexpr uint64_t kLeastBytes = 16 << 20, kCaches = 4;
  constexpr int kCopies = 4;
  Rates rates{.operations = device.getInfo().matrixRate};
  uint64_t bytes = std::max(kCaches * device.getInfo().cacheBytes, kLeastBytes);
  auto memory = llvm::expectedToOptional(Allocation::create(device, 2 * bytes));
  if (!memory)
    return rates;
  Address from = memory->getAddress();
  HIDET_TRY(device.fill(from, 1, 2 * bytes));
  for (int turn = 0; turn < kCopies; ++turn) {
    HIDET_TRY_ASSIGN(double time, device.time([&] {
      return device.copy(from + bytes, from, bytes);
    }));
    rates.bytes = std::max(rates.bytes, 2 * double(bytes) / time);
  }
  return rates;
}

/// How many products of 16-bit floats take as long as one of the step's.
static double getSlowdown(const BoundStep &step) {
  constexpr unsigned kTf32Bits = 10, kF32Bits = 23;
  unsigned bits = step.step->origin.fractionBits;
  if (bits > kF32Bits)
    return 16;
  // The accuracy of f32 takes three products in tf32.
  if (bits > kTf32Bits)
    return 6;
  bool isNarrow = llvm::any_of(step.inputs, [](const DeviceTensor &input) {
    return llvm::is_contained({DType::F16, DType::BF16}, input.type.getDType());
  });
  return isNarrow ? 1 : 2;
}

double Rates::getFloor(const BoundStep &step, const Bindings &bindings) const {
  auto getTime = [&](const Expr &amount, double rate) {
    return rate > 0 ? double(amount.evaluate(bindings).value_or(0)) / rate : 0;
  };
  const Origin &origin = step.step->origin;
  return std::max(getTime(origin.flops, operations / getSlowdown(step)),
                  getTime(origin.bytes, bytes));
}
