//===- Builders.h - Formulas for all importers ------------------*- C++ -*-===//
//
// Axes count from 0 and are within the rank. Where dims must agree, these
// functions say so to the builder, which may learn a fact from it.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_BUILDERS_H
#define HIDET_IMPORT_BUILDERS_H

#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "Import/GraphBuilder.h"

namespace hidet::import {

using graph::PadMode;
using graph::ReduceKind;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Exprs toExprs(ArrayRef<int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}
inline Exprs join(ArrayRef<Expr> front, ArrayRef<Expr> back) {
  return llvm::to_vector<4>(llvm::concat<const Expr>(front, back));
}
/// The axes from `first` up to `end`.
inline Ints getAxes(int64_t first, int64_t end) {
  return llvm::to_vector(llvm::seq(first, std::max(first, end)));
}

//===----------------------------------------------------------------------===//
// Elementwise
//===----------------------------------------------------------------------===//

/// A tensor, or a number that takes the type of the last tensor beside it.
struct Operand {
  Operand(Tensor tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}

  std::optional<Tensor> tensor;
  double number = 0;
};

/// The elementwise op `hgraph.<name>`. At least one operand is a tensor.
Tensor apply(StringRef name, ArrayRef<Operand> operands,
             Attributes attributes = {});
inline Tensor operator+(Operand x, Operand y) { return apply("add", {x, y}); }
inline Tensor operator-(Operand x, Operand y) { return apply("sub", {x, y}); }
inline Tensor operator*(Operand x, Operand y) { return apply("mul", {x, y}); }
inline Tensor operator/(Operand x, Operand y) { return apply("div", {x, y}); }
inline Tensor operator&(Operand x, Operand y) { return apply("and", {x, y}); }
inline Tensor operator|(Operand x, Operand y) { return apply("or", {x, y}); }
inline Tensor operator<(Operand x, Operand y) { return apply("less", {x, y}); }
inline Tensor operator>(Operand x, Operand y) { return y < x; }
inline Tensor operator<=(Operand x, Operand y) {
  return apply("less_equal", {x, y});
}
inline Tensor operator>=(Operand x, Operand y) { return y <= x; }
inline Tensor where(Tensor condition, Operand x, Operand y) {
  return apply("where", {condition, x, y});
}

/// A quotient or a remainder by `apply`. To divide an integer by 0 is an error.
Tensor divide(StringRef name, Tensor x, Tensor y);

/// A scalar of the element type of `x`.
Tensor scalarLike(Tensor x, const Element &value);
Tensor cast(Tensor x, Type element);
inline Tensor castLike(Tensor x, Tensor like) {
  return cast(x, like.getElementType());
}
inline bool isNarrowFloat(Tensor x) {
  return x.getElementType().isF16() || x.getElementType().isBF16();
}
/// Extends f16 and bf16 to f32, so that a formula rounds only at its end.
Tensor widen(Tensor x);
/// The same, and makes floats of integers.
Tensor toFloat(Tensor x);

//===----------------------------------------------------------------------===//
// Layout and indexing
//===----------------------------------------------------------------------===//

Tensor reshape(Tensor x, ArrayRef<Expr> shape);
/// Puts `dims` in the place of `count` axes from `axis` on.
Tensor reshapeAxes(Tensor x, int64_t axis, int64_t count, ArrayRef<Expr> dims);
inline Tensor unsqueeze(Tensor x, int64_t axis) {
  return reshapeAxes(x, axis, 0, {1});
}
/// Adds dims of 1, so that the first of `x` broadcasts along `axis` of `rank`.
Tensor alignTo(Tensor x, int64_t axis, int64_t rank);
Tensor transpose(Tensor x, ArrayRef<int64_t> permutation);
Tensor moveAxis(Tensor x, int64_t from, int64_t to);
Tensor broadcast(Tensor x, ArrayRef<Expr> shape);
/// Gives `x` the dims of `shape` to which broadcasting aligns its own, but
/// leaves those that are the constant 1. An op can then broadcast it.
Tensor stretch(Tensor x, ArrayRef<Expr> shape);
/// Each element along `axis`, `count` times in a row.
Tensor repeat(Tensor x, int64_t axis, const Expr &count);
Tensor slice(Tensor x, int64_t axis, const Expr &start, const Expr &size,
             int64_t step = 1);
/// `x[start:end:step]`, whose bounds count from the end if they are negative,
/// and are clamped.
Tensor sliceClamped(Tensor x, int64_t axis, const Expr &start, const Expr &end,
                    int64_t step);
Tensor concat(ArrayRef<Tensor> parts, int64_t axis);
/// `value` may be null.
Tensor pad(Tensor x, ArrayRef<Expr> before, ArrayRef<Expr> after, PadMode mode,
           Tensor value);
/// The numbers from 0 up to `size`.
Tensor iota(GraphBuilder &builder, const Expr &size, Type element);
/// Each element's position along `axis`, as `i64` that broadcast to `x`.
Tensor getPositions(Tensor x, int64_t axis);
Tensor gather(Tensor x, Tensor indices, int64_t axis);
Tensor gatherElements(Tensor x, Tensor indices, int64_t axis);
/// The first `count` positions along `axis`, in the order of their elements.
Tensor sort(Tensor x, int64_t axis, const Expr &count, bool isDescending);
/// `x` with this dim or shape, which the builder checks that it has.
Tensor requireDim(Tensor x, int64_t axis, const Expr &dim,
                  StringRef what = "dims");
Tensor requireShape(Tensor x, ArrayRef<Expr> shape);

/// `GraphBuilder::defineSizes` for scalars, of which there may be none.
Exprs defineSizes(ArrayRef<Tensor> scalars, StringRef user);
/// The positions in a list of booleans that are true. Their number is a new
/// symbol, whose errors name `user`.
Tensor findTrue(Tensor mask, StringRef user);
/// Writes the slices that `values` has along `axis` into `x`, each where the
/// list `positions` says. One that is out of range is left out.
Tensor update(Tensor x, Tensor values, Tensor positions, int64_t axis);

//===----------------------------------------------------------------------===//
// Reductions and products
//===----------------------------------------------------------------------===//

/// The axes may come in any order. With none, the result is `x`.
Tensor reduce(ReduceKind kind, Tensor x, ArrayRef<int64_t> axes,
              bool keepDims = false);
/// `hgraph.<name>`, whose only attribute is an axis.
Tensor applyAlong(StringRef name, ArrayRef<Tensor> operands, int64_t axis);
/// Whether a product of f16 or bf16 gives that type, or its sums in f32, so
/// that a formula that goes on from them rounds only at its end.
enum class Sums : uint8_t { Rounded, Wide };
/// The attribute that says so, for a product of `x`.
mlir::NamedAttribute getWideAttr(Tensor x, Sums sums);
Tensor matmul(Tensor a, Tensor b, bool transposeA = false,
              bool transposeB = false, Sums sums = Sums::Rounded);
/// As `numpy.einsum`.
Tensor einsum(StringRef equation, ArrayRef<Tensor> operands);

} // namespace hidet::import

#endif // HIDET_IMPORT_BUILDERS_H
