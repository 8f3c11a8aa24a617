//===- Tf32Split.h - An f32 as the sum of two tf32 values -------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_TRANSFORMS_TF32SPLIT_H
#define HIDET_LIB_TASK_TRANSFORMS_TF32SPLIT_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace hidet::task {

struct Tf32Split {
  mlir::Value high, low;
};

/// Splits `x`, a scalar or a vector, so that `a * b` is `a.high * b.high +
/// a.high * b.low + a.low * b.high` to about 2^-21, even though tensor cores
/// truncate their inputs.
///
/// An infinity or NaN goes into `low`, beside a `high` of ±1. In `high` it
/// would meet the other side's `low`, which may be zero, and make a NaN.
inline Tf32Split splitIntoTf32(mlir::ImplicitLocOpBuilder &b, mlir::Value x) {
  using namespace mlir;
  Type f32 = x.getType(), i32 = b.getI32Type();
  auto vector = dyn_cast<VectorType>(f32);
  if (vector)
    i32 = vector.clone(i32);
  auto splat = [&](TypedAttr value) -> Value {
    if (vector)
      value = DenseElementsAttr::get(vector.clone(value.getType()), value);
    return arith::ConstantOp::create(b, value);
  };
  auto constant = [&](float value) { return splat(b.getF32FloatAttr(value)); };
  auto integer = [&](int32_t value) {
    return splat(b.getI32IntegerAttr(value));
  };
  Value bits = arith::BitcastOp::create(b, i32, x);
  bits = arith::AddIOp::create(b, bits, integer(0x1000));
  bits = arith::AndIOp::create(b, bits, integer(~0x1fff));
  Value rounded = arith::BitcastOp::create(b, f32, bits);

  Value magnitude = math::AbsFOp::create(b, x);
  auto isBelow = [&](Value limit) -> Value {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, magnitude,
                                 limit);
  };
  Value largest = constant(0x1.ffcp127F), one = constant(1);
  Value standIn =
      arith::SelectOp::create(b, isBelow(constant(INFINITY)), largest, one);
  standIn = math::CopySignOp::create(b, standIn, x);
  Value high = arith::SelectOp::create(b, isBelow(largest), rounded, standIn);
  return {high, arith::SubFOp::create(b, x, high)};
}

} // namespace hidet::task

#endif // HIDET_LIB_TASK_TRANSFORMS_TF32SPLIT_H
