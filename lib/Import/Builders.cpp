//===- Builders.cpp - Formulas for all importers --------------------------===//

#include "Import/Builders.h"

using namespace hidet;
using namespace hidet::import;

//===----------------------------------------------------------------------===//
// Elementwise
//===----------------------------------------------------------------------===//

Tensor import::apply(StringRef name, ArrayRef<Operand> operands,
                     Attributes attributes) {
  Tensor last = *llvm::find_if(llvm::reverse(operands), [](const Operand &x) {
                   return x.tensor.has_value();
                 })->tensor;
  GraphBuilder &builder = last.getBuilder();
  SmallVector<Tensor, 3> tensors;
  Exprs shape;
  for (const Operand &operand : operands) {
    tensors.push_back(operand.tensor ? *operand.tensor
                                     : scalarLike(last, operand.number));
    shape = builder.broadcastShapes(shape, tensors.back().getShape());
  }
  for (Tensor &tensor : tensors)
    tensor = stretch(tensor, shape);
  return builder.build(name, tensors, attributes);
}

Tensor import::divide(StringRef name, Tensor x, Tensor y) {
  GraphBuilder &builder = x.getBuilder();
  Tensor result = apply(name, {x, y});
  if (!result || result.isFloat() || builder.isKnown(result))
    return result;
  auto check = [&](Tensor divisor) {
    return builder.check(divisor, graph::CheckKind::Divisor, {}, name);
  };
  Tensor checked = check(y);
  if (checked.getValue() == y.getValue())
    return result;
  // Of an empty result, nothing is divided.
  Expr repeats = product(result.getShape()) / product(y.getShape());
  if (repeats.getConstant().value_or(0) == 0)
    checked = check(where(scalarLike(y, min(repeats, 1)) > 0, y, 1));
  return apply(name, {x, checked});
}

Tensor import::scalarLike(Tensor x, const Element &value) {
  return x.getBuilder().scalar(value, x.getElementType());
}

Tensor import::cast(Tensor x, Type element) {
  if (x.getElementType() == element)
    return x;
  return x.getBuilder().build("cast", x, {}, x.getShape(), element);
}

Tensor import::widen(Tensor x) {
  return isNarrowFloat(x) ? cast(x, x.getBuilder().getF32Type()) : x;
}

Tensor import::toFloat(Tensor x) {
  GraphBuilder &builder = x.getBuilder();
  bool isWide = x.getElementType().getIntOrFloatBitWidth() > 16;
  return x.isFloat()
             ? widen(x)
             : cast(x, isWide ? builder.getF64Type() : builder.getF32Type());
}

//===----------------------------------------------------------------------===//
// Layout
//===----------------------------------------------------------------------===//

/// A fault may have left `x` without the axis.
static bool hasAxis(Tensor x, int64_t axis) {
  if (axis < 0 || axis >= x.getRank())
    x.getBuilder().fail("a tensor of rank {0} has no axis {1}", x.getRank(),
                        axis);
  return !x.getBuilder().hasFailed();
}

Tensor import::reshape(Tensor x, ArrayRef<Expr> shape) {
  if (ArrayRef<Expr>(x.getShape()) == shape)
    return x;
  GraphBuilder &builder = x.getBuilder();
  if (Expr count = product(x.getShape()); count != product(shape)) {
    builder.equate(count, product(shape), "element counts");
    x = slice(reshape(x, count), 0, 0, product(shape));
  }
  return builder.build("reshape", x, {}, shape, x.getElementType());
}

Tensor import::reshapeAxes(Tensor x, int64_t axis, int64_t count,
                           ArrayRef<Expr> dims) {
  if (axis + count != 0 && !hasAxis(x, axis + count - 1))
    return x.getBuilder();
  Exprs shape = x.getShape();
  return reshape(x, join(join(ArrayRef(shape).take_front(axis), dims),
                         ArrayRef(shape).drop_front(axis + count)));
}

Tensor import::alignTo(Tensor x, int64_t axis, int64_t rank) {
  Exprs shape = x.getShape();
  shape.resize(std::max(x.getRank(), rank - axis), 1);
  return reshape(x, shape);
}

Tensor import::transpose(Tensor x, ArrayRef<int64_t> permutation) {
  if (permutation == ArrayRef(getAxes(0, x.getRank())))
    return x;
  GraphBuilder &builder = x.getBuilder();
  return builder.build(
      "transpose", x,
      {{"permutation", builder.getDenseI64ArrayAttr(permutation)}});
}

Tensor import::moveAxis(Tensor x, int64_t from, int64_t to) {
  if (!hasAxis(x, from) || !hasAxis(x, to))
    return x.getBuilder();
  Ints permutation = getAxes(0, x.getRank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(x, permutation);
}

Tensor import::broadcast(Tensor x, ArrayRef<Expr> shape) {
  if (ArrayRef<Expr>(x.getShape()) == shape)
    return x;
  x.getBuilder().broadcastShapes(x.getShape(), shape);
  return x.getBuilder().build("broadcast", stretch(x, shape), {}, shape,
                              x.getElementType());
}

Tensor import::stretch(Tensor x, ArrayRef<Expr> shape) {
  GraphBuilder &builder = x.getBuilder();
  int64_t rank = x.getRank();
  Ints axes = getAxes(0, rank);
  for (auto [axis, size] :
       llvm::zip(llvm::reverse(axes), llvm::reverse(shape))) {
    Expr dim = x.getDim(axis);
    if (dim == 1 || dim == size || builder.hasFailed())
      continue;
    if (size == 1 || !builder.getDims().mayBroadcast(dim, size)) {
      x = requireDim(x, axis, size, "broadcast dims");
      continue;
    }
    builder.getDims().requireBroadcast(dim, size);
    Exprs before(rank), after(rank);
    after[axis] = size - dim;
    x = pad(x, before, after, PadMode::Edge, builder);
  }
  return x;
}

Tensor import::repeat(Tensor x, int64_t axis, const Expr &count) {
  if (!hasAxis(x, axis) || count == 1)
    return x;
  Exprs shape = x.getShape();
  shape.insert(shape.begin() + axis + 1, count);
  return reshapeAxes(broadcast(unsqueeze(x, axis + 1), shape), axis, 2,
                     {shape[axis] * count});
}

Tensor import::sort(Tensor x, int64_t axis, const Expr &count,
                    bool isDescending) {
  GraphBuilder &builder = x.getBuilder();
  return builder.build("sort", x,
                       {{"first", builder.getExprsAttr(count)},
                        {"axis", builder.getI64IntegerAttr(axis)},
                        {"descending", builder.getBoolAttr(isDescending)}});
}

Tensor import::requireDim(Tensor x, int64_t axis, const Expr &dim,
                          StringRef what) {
  if (x.getDim(axis) == dim)
    return x;
  x.getBuilder().equate(x.getDim(axis), dim, what);
  return slice(x, axis, 0, dim);
}

Tensor import::requireShape(Tensor x, ArrayRef<Expr> shape) {
  if (x.getRank() != std::ssize(shape))
    return x.getBuilder().fail("a tensor of the shape {0} must have {1}",
                               graph::formatShape(x.getShape()),
                               graph::formatShape(shape));
  for (auto [axis, dim] : llvm::enumerate(shape))
    x = requireDim(x, int64_t(axis), dim);
  return x;
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

Tensor import::slice(Tensor x, int64_t axis, const Expr &start,
                     const Expr &size, int64_t step) {
  GraphBuilder &builder = x.getBuilder();
  if (!hasAxis(x, axis))
    return builder;
  if (start == 0 && size == x.getDim(axis) && step == 1)
    return x;
  Exprs starts(x.getRank()), sizes = x.getShape();
  starts[axis] = size == 0 ? 0 : start;
  sizes[axis] = size;
  SmallVector<mlir::NamedAttribute> attributes = {
      {"starts", builder.getExprsAttr(starts)},
      {"sizes", builder.getExprsAttr(sizes)}};
  if (step != 1 && size != 0 && size != 1) {
    Ints steps(x.getRank(), 1);
    steps[axis] = step;
    attributes.push_back({"steps", builder.getDenseI64ArrayAttr(steps)});
  }
  return builder.build("slice", x, attributes);
}

/// A bound of a slice of `dim`, counted from the start. It is not clamped yet.
static Expr placeBound(Dims &dims, Expr bound, const Expr &dim) {
  // Two bounds can then be subtracted.
  constexpr int64_t kFarthest = int64_t(1) << 61;
  if (std::optional<int64_t> number = bound.getConstant())
    bound = std::clamp(*number, -kFarthest, kFarthest);
  // `dim - 1` is negative only where there is nothing to add.
  if (dims.isAtMost(dim - 1, bound))
    return bound;
  return bound +
         dim * dims.testNegative(bound, /*guess=*/dims.isAtMost(bound, 0));
}

/// `max(a, b) + c` as `a + c`, if the two differ only where neither is
/// positive.
static Expr dropClampBelowZero(const Dims &dims, const Expr &length) {
  int64_t offset = length.getConstantTerm();
  Expr varying = length - offset;
  const Expr::Atom *atom = varying.getAtom();
  if (!atom || atom->kind != Expr::Kind::Max)
    return length;
  return dims.isAtMost(atom->lhs + offset, 0)   ? atom->rhs + offset
         : dims.isAtMost(atom->rhs + offset, 0) ? atom->lhs + offset
                                                : length;
}

Tensor import::sliceClamped(Tensor x, int64_t axis, const Expr &start,
                            const Expr &end, int64_t step) {
  if (step == 0)
    return x.getBuilder().fail("a step of a slice is 0");
  constexpr int64_t kBeyondAnyDim = int64_t(1) << 48;
  step = std::clamp(step, -kBeyondAnyDim, kBeyondAnyDim);
  Dims &dims = x.getBuilder().getDims();
  // Some exporters write a large 32-bit number for "to the end".
  auto limit = [&](const Expr &value, const Expr &most) {
    return value.getConstantTerm() >= 1'000'000'000
               ? dims.clampAbove(most, value)
               : dims.clampAbove(value, most);
  };
  // With constant bounds, `dim` stands only once in the length, so that the
  // dims of a chain of slices stay short.
  Expr dim = x.getDim(axis);
  Expr first = placeBound(dims, start, dim), last = placeBound(dims, end, dim);
  Expr length;
  if (step > 0) {
    last = limit(last, dim);
    length = limit(last - first, last);
    first = dims.clampBelow(first, 0);
  } else {
    first = limit(dims.clampBelow(first, 0), dim - 1);
    length = limit(first - last, first + 1);
  }
  if (dims.isAtMost(length, 0))
    return slice(x, axis, 0, 0);
  Expr count = ceilDiv(dropClampBelowZero(dims, length), std::abs(step));
  return slice(x, axis, first, dims.clampBelow(count, 0), step);
}

Tensor import::concat(ArrayRef<Tensor> parts, int64_t axis) {
  if (!hasAxis(parts.front(), axis) || parts.size() == 1)
    return parts.front();
  Exprs shape = parts.front().getShape();
  SmallVector<Tensor> fitted;
  for (Tensor part : parts) {
    shape[axis] = part.getDim(axis);
    fitted.push_back(requireShape(part, shape));
  }
  return applyAlong("concat", fitted, axis);
}

Tensor import::pad(Tensor x, ArrayRef<Expr> before, ArrayRef<Expr> after,
                   PadMode mode, Tensor value) {
  GraphBuilder &builder = x.getBuilder();
  SmallVector<Tensor> operands = {x};
  if (value && mode == PadMode::Constant)
    operands.push_back(reshape(value, {}));
  return builder.build("pad", operands,
                       {{"mode", builder.getI32IntegerAttr(int32_t(mode))},
                        {"before", builder.getExprsAttr(before)},
                        {"after", builder.getExprsAttr(after)}});
}

Tensor import::iota(GraphBuilder &builder, const Expr &size, Type element) {
  return builder.build("iota", {}, {{"axis", builder.getI64IntegerAttr(0)}},
                       size, element);
}

Tensor import::getPositions(Tensor x, int64_t axis) {
  GraphBuilder &builder = x.getBuilder();
  return alignTo(iota(builder, x.getDim(axis), builder.getI64Type()), axis,
                 x.getRank());
}

Tensor import::gather(Tensor x, Tensor indices, int64_t axis) {
  // One known position is a view, and needs no check of its own.
  std::optional<int64_t> position = x.getBuilder().getKnownInteger(indices);
  std::optional<int64_t> dim = x.getDim(axis).getConstant();
  int64_t limit = dim.value_or(INT32_MAX);
  if (!position || *position < -limit || *position >= limit)
    return applyAlong("gather", {x, indices}, axis);
  Expr start = *position < 0 ? x.getDim(axis) + *position : *position;
  return reshapeAxes(slice(x, axis, start, 1), axis, 1, indices.getShape());
}

Tensor import::gatherElements(Tensor x, Tensor indices, int64_t axis) {
  return applyAlong("gather_elements", {x, indices}, axis);
}

Exprs import::defineSizes(ArrayRef<Tensor> scalars, StringRef user) {
  if (scalars.empty())
    return {};
  GraphBuilder &builder = scalars.front().getBuilder();
  auto lists = llvm::map_to_vector(scalars, [&](Tensor scalar) {
    return reshape(cast(scalar, builder.getI64Type()), Expr(1));
  });
  Exprs sizes = builder.defineSizes(concat(lists, 0), user);
  // A fault leaves none.
  sizes.resize(scalars.size(), 1);
  return sizes;
}

Tensor import::findTrue(Tensor mask, StringRef user) {
  GraphBuilder &builder = mask.getBuilder();
  Type i64 = builder.getI64Type();
  Tensor ones = cast(mask, i64);
  Exprs count = builder.defineSizes(reduce(ReduceKind::Sum, ones, 0), user);
  return update(broadcast(builder.scalar(Expr(0), i64), count),
                iota(builder, mask.getDim(0), i64),
                where(mask, applyAlong("cumsum", ones, 0) - 1, -1), 0);
}

Tensor import::update(Tensor x, Tensor values, Tensor positions, int64_t axis) {
  GraphBuilder &builder = x.getBuilder();
  positions = reshape(positions, join(Exprs(axis, 1), positions.getShape()));
  return builder.build(
      "update", {x, values, alignTo(positions, 0, x.getRank())},
      {{"axes", builder.getDenseI64ArrayAttr(axis)},
       {"starts", builder.getExprsAttr(Exprs(x.getRank()))},
       {"steps", builder.getDenseI64ArrayAttr(Ints(x.getRank(), 1))}});
}

//===----------------------------------------------------------------------===//
// Reductions and products
//===----------------------------------------------------------------------===//

Tensor import::reduce(ReduceKind kind, Tensor x, ArrayRef<int64_t> axes,
                      bool keepDims) {
  if (axes.empty())
    return x;
  GraphBuilder &builder = x.getBuilder();
  Ints sorted(axes);
  llvm::sort(sorted);
  return builder.build("reduce", x,
                       {{"kind", builder.getI32IntegerAttr(int32_t(kind))},
                        {"axes", builder.getDenseI64ArrayAttr(sorted)},
                        {"keep_dims", builder.getBoolAttr(keepDims)}});
}

Tensor import::applyAlong(StringRef name, ArrayRef<Tensor> operands,
                          int64_t axis) {
  GraphBuilder &builder = operands.front().getBuilder();
  return builder.build(name, operands,
                       {{"axis", builder.getI64IntegerAttr(axis)}});
}

mlir::NamedAttribute import::getWideAttr(Tensor x, Sums sums) {
  return {"wide",
          x.getBuilder().getBoolAttr(sums == Sums::Wide && isNarrowFloat(x))};
}

Tensor import::matmul(Tensor a, Tensor b, bool transposeA, bool transposeB,
                      Sums sums) {
  GraphBuilder &builder = a.getBuilder();
  int64_t left = std::max<int64_t>(a.getRank() - (transposeA ? 2 : 1), 0);
  int64_t right = std::max<int64_t>(b.getRank() - (transposeB ? 1 : 2), 0);
  if (builder.equate(a.getDim(left), b.getDim(right), "summed dims")) {
    Expr depth = choose(a.getDim(left), b.getDim(right));
    a = depth == a.getDim(left) ? a : slice(a, left, 0, depth);
    b = depth == b.getDim(right) ? b : slice(b, right, 0, depth);
  }
  if (a.getRank() > 2 && b.getRank() > 2) {
    Exprs batch =
        builder.broadcastShapes(ArrayRef<Expr>(a.getShape()).drop_back(2),
                                ArrayRef<Expr>(b.getShape()).drop_back(2));
    a = stretch(a, join(batch, {a.getDim(-2), a.getDim(-1)}));
    b = stretch(b, join(batch, {b.getDim(-2), b.getDim(-1)}));
  }
  return builder.build("matmul", {a, b},
                       {{"transpose_a", builder.getBoolAttr(transposeA)},
                        {"transpose_b", builder.getBoolAttr(transposeB)},
                        getWideAttr(a, sums)});
}
