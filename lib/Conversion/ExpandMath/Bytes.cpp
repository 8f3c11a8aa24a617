//===- Bytes.cpp - Vectors of bytes to floats -----------------------------===//
//
// A multiprocessor converts 16 integers to floats in a cycle, which is fewer
// than memory brings it bytes. It does 64 permutations and 128 additions. So
// a byte is put into the fraction of a float whose other bits are a constant,
// and that constant is subtracted.
//
//===----------------------------------------------------------------------===//

#include "Conversion/ExpandMath/Bytes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <bit>
#include <cmath>

using namespace mlir;

/// Down to here, f16 and bf16 hold a scaled byte exactly.
constexpr int kLeastExponent = -14;

namespace {
/// Floats that equal `bytes * 2^exponent`.
struct ScaledBytes {
  Value bytes;
  int exponent;
};
} // namespace

static std::optional<int> matchPowerOfTwo(Value value) {
  while (isa_and_present<vector::BroadcastOp, arith::ExtFOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  APFloat constant(0.0);
  if (!matchPattern(value, m_ConstantFloat(&constant)) ||
      constant.getExactLog2() == INT_MIN)
    return std::nullopt;
  return constant.getExactLog2();
}

/// Looks through the roundings and scalings that are exact.
static std::optional<ScaledBytes> matchScaledBytes(Value value) {
  int exponent = 0;
  while (Operation *op = value.getDefiningOp()) {
    if (!isa<arith::SIToFPOp, arith::ExtFOp, arith::TruncFOp, arith::MulFOp>(
            op))
      break;
    value = op->getOperand(0);
    if (getElementTypeOrSelf(value).isInteger(8))
      return ScaledBytes{value, exponent};
    if (!isa<arith::MulFOp>(op))
      continue;
    std::optional<int> power = matchPowerOfTwo(op->getOperand(1));
    if (!power || *power > 0 || exponent + *power < kLeastExponent)
      break;
    exponent += *power;
  }
  return std::nullopt;
}

/// Converts the four bytes of `word`, each with a `prmt` and a subtraction.
static void convertWord(ImplicitLocOpBuilder &b, Value word, int exponent,
                        SmallVectorImpl<Value> &floats) {
  auto bits = [&](uint32_t value) -> Value {
    return arith::ConstantIntOp::create(b, value, 32);
  };
  // With its sign flipped, a byte is its value plus 128.
  Value flipped = arith::XOrIOp::create(b, word, bits(0x80808080));
  Value frame = bits(std::bit_cast<uint32_t>(std::ldexp(0x1p23F, exponent)));
  Value bias = arith::ConstantOp::create(
      b, b.getF32FloatAttr(std::ldexp(0x1p23F + 128, exponent)));
  for (uint32_t number : llvm::seq(4U)) {
    // The frame, with this byte in place of its lowest.
    Value biased = NVVM::PermuteOp::create(b, b.getI32Type(), flipped, frame,
                                           bits(0x7650 + number),
                                           NVVM::PermuteMode::DEFAULT);
    floats.push_back(arith::SubFOp::create(
        b, arith::BitcastOp::create(b, b.getF32Type(), biased), bias));
  }
}

static Value convert(ImplicitLocOpBuilder &b, VectorType type,
                     const ScaledBytes &scaled) {
  Value words = vector::BitCastOp::create(
      b, VectorType::get(type.getNumElements() / 4, b.getI32Type()),
      scaled.bytes);
  SmallVector<Value> floats;
  for (Value word : vector::ToElementsOp::create(b, words).getResults())
    convertWord(b, word, scaled.exponent, floats);
  return vector::FromElementsOp::create(b, type, floats);
}

void hidet::expand_math::expandByteConversions(Operation *kernels) {
  // Backward, so that the last op of a chain stands for all of it.
  kernels->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    auto type = op->getNumResults() == 1
                    ? dyn_cast<VectorType>(op->getResult(0).getType())
                    : nullptr;
    if (!type || type.getRank() != 1 || type.getNumElements() % 4 != 0)
      return;
    Value result = op->getResult(0);
    std::optional<ScaledBytes> scaled = matchScaledBytes(result);
    if (scaled && !result.use_empty() && type.getElementType().isF32()) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      result.replaceAllUsesWith(convert(b, type, *scaled));
    }
    if (scaled && result.use_empty())
      op->erase();
  });
}
