//===- WindowOps.cpp - Convolution and pooling ----------------------------===//

#include "HidetDialect/Graph/IR/WindowOps.h"

#include "Graph/IR/AttrTable.h"
#include "Graph/IR/Elements.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"
#include "Graph/IR/WideSums.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

namespace {
enum class Walk : uint8_t { Floor, Ceil, Transposed };

/// How a window moves along one spatial dim.
struct WindowAxis {
  Expr size, taps;
  int64_t stride, dilation;
  Expr before, after;
  Walk walk;

  Expr getResultSize() const {
    Expr span = (taps - 1) * dilation + 1;
    if (walk == Walk::Transposed)
      return (size - 1) * stride + span - before - after;
    Expr room = size + before + after - span;
    if (walk == Walk::Ceil)
      room = min(room + stride - 1, size + before - 1);
    return room / stride + 1;
  }

  /// Where a tap of the window at `position` reads, moved into the input.
  Expr locate(const Expr &position, const Expr &tap, Bounds &bounds) const {
    if (walk == Walk::Transposed) {
      Expr spread = position + before - tap * dilation;
      bounds.require(0 - spread % stride);
      return bounds.keepInside(spread / stride, size, /*mayPrecede=*/true,
                               /*mayExceed=*/true);
    }
    Expr reach =
        (getResultSize() - 1) * stride + (taps - 1) * dilation - before;
    bool staysBelow = (size - 1 - reach).isNonNegative() ||
                      (walk == Walk::Floor && (0 - after).isNonNegative());
    return bounds.keepInside(position * stride + tap * dilation - before, size,
                             !(0 - before).isNonNegative(), !staysBelow);
  }

  /// How many taps of the window at `position` are in the input, or its pads.
  Expr countTaps(const Expr &position, bool withPads) const {
    Expr start = position * stride - before;
    Expr low = withPads ? 0 - before : 0, high = withPads ? size + after : size;
    return max(min(taps, ceilDiv(high - start, dilation)) -
                   max(ceilDiv(low - start, dilation), 0),
               0);
  }
};

class Window {
public:
  using Step = function_ref<Scalars(ArrayRef<Expr> tap, ArrayRef<Scalar>)>;

  /// `op`, an op or its adaptor, has passed `verifyWindow`.
  template <typename Op>
  Window(Op op, ArrayRef<Expr> taps, Walk walk)
      : shape(shapeOf(op.getInput())) {
    for (auto [axis, count] : llvm::enumerate(taps))
      axes.push_back({shape[axis + 1], count, op.getStrides()[axis],
                      op.getDilations()[axis], op.getBefore().getExprs()[axis],
                      op.getAfter().getExprs()[axis], walk});
  }

  ArrayRef<WindowAxis> getAxes() const { return axes; }

  /// `[batch, positions..., rest...]`.
  Exprs getResultShape(ArrayRef<Expr> rest) const {
    Exprs result = {shape.front()};
    for (const WindowAxis &axis : axes)
      result.push_back(axis.getResultSize());
    return join(result, rest);
  }

  /// An empty image has no inside for a tap to move to.
  Exprs getRequirements() const {
    Exprs slacks;
    for (const WindowAxis &axis : axes)
      slacks.append({axis.size - 1, axis.getResultSize()});
    return keepUnproved(slacks);
  }

  /// The input's index, for a result's `index` that starts with the batch and
  /// the window's position.
  Exprs locate(ArrayRef<Expr> index, ArrayRef<Expr> tap, const Expr &channel,
               Bounds &bounds) const {
    Exprs source = {index.front()};
    for (auto [number, axis] : llvm::enumerate(axes))
      source.push_back(axis.locate(index[number + 1], tap[number], bounds));
    return join(source, channel);
  }

  /// The element of `input` there, or zero in the padding.
  Scalar read(ElementBuilder &builder, OpOperand &input, ArrayRef<Expr> index,
              ArrayRef<Expr> tap, const Expr &channel) const {
    Bounds bounds;
    Scalar x =
        readUnchanged(builder, input, locate(index, tap, channel, bounds));
    return bounds.choose(builder, x, x.constant(0));
  }

  /// Takes `state` through the taps that start with `outer`, in row-major
  /// order.
  Scalars forEachTap(ElementBuilder &builder, ArrayRef<Scalar> state, Step step,
                     ArrayRef<Expr> outer = {}) const {
    if (outer.size() == axes.size())
      return step(outer, state);
    return loop(builder, axes[outer.size()].taps, state,
                [&](const Expr &tap, ArrayRef<Scalar> carried) {
                  return forEachTap(builder, carried, step, join(outer, tap));
                });
  }

private:
  Exprs shape;
  SmallVector<WindowAxis> axes;
};
} // namespace

template <typename Adaptor>
static LogicalResult verifyWindow(Adaptor op, ArrayRef<Expr> taps,
                                  EmitErrorFn emitError) {
  size_t rank = shapeOf(op.getInput()).size();
  if (rank < 3)
    return emitError() << "has an input of rank " << rank
                       << "; it needs a batch, spatial dims and channels";
  std::pair<StringRef, Exprs> sizes[] = {
      {"window dims", Exprs(taps)},
      {"strides", Exprs(op.getStrides())},
      {"dilations", Exprs(op.getDilations())}};
  auto verifyCount = [&](StringRef name, ArrayRef<Expr> list) {
    return verifyLength(name, list.size(), rank - 2, emitError, "spatial dims");
  };
  for (const auto &[name, list] : sizes) {
    if (failed(verifyCount(name, list)))
      return failure();
    for (const Expr &entry : list)
      if (entry.getConstant().value_or(0) < 1)
        return emitError() << "has the " << name << " " << formatShape(list)
                           << "; each must be a constant of at least 1";
  }
  if (failed(verifyCount("pads before", op.getBefore().getExprs())))
    return failure();
  return verifyCount("pads after", op.getAfter().getExprs());
}

static Walk walkIf(bool condition, Walk walk) {
  return condition ? walk : Walk::Floor;
}

//===----------------------------------------------------------------------===//
// ConvOp
//===----------------------------------------------------------------------===//

static Exprs getTaps(Value weight) {
  return Exprs(ArrayRef<Expr>(shapeOf(weight)).drop_front().drop_back());
}

static Window describeWindow(ConvOp::Adaptor op) {
  return {op, getTaps(op.getWeight()),
          walkIf(op.getTransposed(), Walk::Transposed)};
}

template <typename Adaptor>
static LogicalResult verifyFactors(Adaptor op, EmitErrorFn emitError) {
  if (getElementTypeOrSelf(op.getInput()).isInteger(1))
    return emitError() << "has the unsupported element type 'i1'";
  return verifySameElements(op.getWeight(), "the weight", op.getInput(),
                            emitError);
}

static LogicalResult verifyWeight(ConvOp::Adaptor op, EmitErrorFn emitError) {
  Exprs shape = shapeOf(op.getInput()), weight = shapeOf(op.getWeight());
  if (weight.size() != shape.size() || weight.size() < 3)
    return emitError() << "has operands of the ranks " << shape.size()
                       << " and " << weight.size()
                       << "; they must be equal, and at least 3";
  auto groups = int64_t(op.getGroups());
  if (groups < 1 || !weight.front().isMultipleOf(groups))
    return emitError() << "has " << groups << " groups; they must divide the "
                       << weight.front().str() << " outputs";
  if (weight.back() * groups != shape.back())
    return emitError() << "has an input of " << shape.back().str()
                       << " channels, but the weight takes "
                       << weight.back().str() << " in each of " << groups
                       << " groups";
  return verifyFactors(op, emitError);
}

Type ConvOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyWeight(op, emitError)) ||
      failed(verifyWindow(op, getTaps(op.getWeight()), emitError)))
    return {};
  return getResultType(
      describeWindow(op).getResultShape(shapeOf(op.getWeight()).front()),
      getProductType(getElementTypeOrSelf(op.getInput()), op.getAttributes()),
      emitError);
}

LogicalResult ConvOp::verify() { return verifyFlags(*this, {kWideAttrName}); }

static Scalar addProduct(Scalar sum, Scalar x, Scalar w) {
  x = x.castTo(sum.getType());
  w = w.castTo(sum.getType());
  return sum.isFloat() ? fma(x, w, sum) : x * w + sum;
}

Value ConvOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Window window = describeWindow(*this);
  Exprs weight = shapeOf(getWeight());
  Expr output = index.back(), channels = weight.back();
  Expr group = output / (weight.front() / int64_t(getGroups()));

  // Only the reference computes this op as it stands, so its sums are wide.
  Type element = getElementTypeOrSelf(getResult());
  Scalar zero = makeZero(
      builder, element.isFloat() ? builder.getBuilder().getF64Type() : element);

  auto addTap = [&](ArrayRef<Expr> tap, ArrayRef<Scalar> sums) {
    auto addChannel = [&](const Expr &channel,
                          ArrayRef<Scalar> sum) -> Scalars {
      Scalar x = window.read(builder, getInputMutable(), index, tap,
                             group * channels + channel);
      Exprs at = join(join(output, tap), channel);
      return {addProduct(sum[0], x,
                         readUnchanged(builder, getWeightMutable(), at))};
    };
    return loop(builder, channels, sums, addChannel);
  };
  return window.forEachTap(builder, zero, addTap)[0].castTo(element).getValue();
}

Exprs ConvOp::getRequirements() {
  return describeWindow(*this).getRequirements();
}

//===----------------------------------------------------------------------===//
// DepthwiseConvOp
//===----------------------------------------------------------------------===//

static Window describeWindow(DepthwiseConvOp::Adaptor op) {
  return {op, ArrayRef<Expr>(shapeOf(op.getWeight())).drop_back(),
          walkIf(op.getTransposed(), Walk::Transposed)};
}

Type DepthwiseConvOp::inferType(Adaptor op, EmitErrorFn emitError) {
  Exprs taps = shapeOf(op.getWeight());
  Expr outputs = taps.empty() ? 0 : taps.pop_back_val();
  if (failed(verifyWindow(op, taps, emitError)) ||
      failed(verifyFactors(op, emitError)))
    return {};
  Expr channels = shapeOf(op.getInput()).back();
  if (int64_t count = channels.getConstant().value_or(0);
      count < 1 || !outputs.isMultipleOf(count)) {
    emitError() << "has an input of " << channels.str()
                << " channels; that must be a constant which divides the "
                << outputs.str() << " outputs";
    return {};
  }
  return getResultType(
      describeWindow(op).getResultShape(outputs),
      getProductType(getElementTypeOrSelf(op.getInput()), op.getAttributes()),
      emitError);
}

LogicalResult DepthwiseConvOp::verify() {
  return verifyFlags(*this, {kWideAttrName});
}

Value DepthwiseConvOp::buildElement(ElementBuilder &builder,
                                    ArrayRef<Expr> index) {
  Window window = describeWindow(*this);
  Expr output = index.back();
  Expr channel =
      output / (shapeOf(getWeight()).back() / shapeOf(getInput()).back());
  auto addTap = [&](ArrayRef<Expr> tap, ArrayRef<Scalar> sum) -> Scalars {
    Scalar x = window.read(builder, getInputMutable(), index, tap, channel);
    Scalar w = readUnchanged(builder, getWeightMutable(), join(tap, output));
    return {addProduct(sum[0], x, w)};
  };
  Type element = getElementTypeOrSelf(getResult());
  Scalar zero = makeZero(builder, element).widen();
  return window.forEachTap(builder, zero, addTap)[0].castTo(element).getValue();
}

Exprs DepthwiseConvOp::getRequirements() {
  return describeWindow(*this).getRequirements();
}

//===----------------------------------------------------------------------===//
// UnfoldOp
//===----------------------------------------------------------------------===//

static Window describeWindow(UnfoldOp::Adaptor op) {
  return {op, Exprs(op.getWindow()),
          walkIf(op.getTransposed(), Walk::Transposed)};
}

Type UnfoldOp::inferType(Adaptor op, EmitErrorFn emitError) {
  Exprs taps(op.getWindow());
  if (failed(verifyWindow(op, taps, emitError)))
    return {};
  Exprs column = join(taps, shapeOf(op.getInput()).back());
  return getResultType(describeWindow(op).getResultShape(column),
                       getElementTypeOrSelf(op.getInput()), emitError);
}

Value UnfoldOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  ArrayRef<Expr> tap = index.drop_back().take_back(getWindow().size());
  return describeWindow(*this)
      .read(builder, getInputMutable(), index, tap, index.back())
      .getValue();
}

Cost UnfoldOp::getCost() { return Cost::Free; }

Exprs UnfoldOp::getRequirements() {
  return describeWindow(*this).getRequirements();
}

//===----------------------------------------------------------------------===//
// PoolOp
//===----------------------------------------------------------------------===//

static Window describeWindow(PoolOp::Adaptor op) {
  return {op, Exprs(op.getWindow()), walkIf(op.getCeilMode(), Walk::Ceil)};
}

Type PoolOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyWindow(op, Exprs(op.getWindow()), emitError)))
    return {};
  using enum ReduceKind;
  Type element = getElementTypeOrSelf(op.getInput());
  Type result = getReducedType(op.getKind(), element);
  if (!result || !(llvm::is_contained({Max, ArgMax, Sum}, op.getKind()) ||
                   (op.getKind() == Mean && element.isFloat()))) {
    emitError()
        << "has the unsupported kind `" << stringifyReduceKind(op.getKind())
        << "` of " << element
        << "; it must be max, arg_max, sum of numbers or mean of floats";
    return {};
  }
  return getResultType(
      describeWindow(op).getResultShape(shapeOf(op.getInput()).back()), result,
      emitError);
}

static Scalar getLeast(Scalar zero) {
  if (zero.isFloat())
    return zero.constant(-std::numeric_limits<double>::infinity());
  if (zero.isUnsigned())
    return zero;
  return zero.constant(-std::ldexp(1.0, int(zero.getWidth()) - 1));
}

static Scalar findGreatest(ElementBuilder &builder, PoolOp op,
                           ArrayRef<Expr> index, Scalar zero) {
  Window window = describeWindow(op);
  Exprs shape = shapeOf(op.getInput());
  auto consider = [&](ArrayRef<Expr> tap, ArrayRef<Scalar> best) -> Scalars {
    Bounds bounds;
    Exprs at = window.locate(index, tap, index.back(), bounds);
    Scalar x = Scalar::read(builder, op.getInputMutable(), at);
    Scalar position =
        evaluate(builder, linearize(ArrayRef(at).slice(1, tap.size()),
                                    ArrayRef(shape).slice(1, tap.size())));
    Scalar wins = (best[1] < 0) | exceeds(x, best[0]);
    wins = bounds.choose(builder, wins, wins.constant(0));
    return {select(wins, x, best[0]), select(wins, position, best[1])};
  };
  return window.forEachTap(builder, {zero, evaluate(builder, -1)}, consider)[1];
}

Value PoolOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Scalar zero = makeZero(builder, getElementTypeOrSelf(getInput()));
  if (getKind() == ReduceKind::ArgMax)
    return findGreatest(builder, *this, index, zero.widen()).getValue();

  Window window = describeWindow(*this);
  Scalar neutral = getKind() == ReduceKind::Max ? getLeast(zero) : zero;
  auto addTap = [&](ArrayRef<Expr> tap, ArrayRef<Scalar> state) -> Scalars {
    Bounds bounds;
    Scalar x = readUnchanged(builder, getInputMutable(),
                             window.locate(index, tap, index.back(), bounds));
    x = bounds.choose(builder, x, neutral);
    return {combine(getKind(), state[0], x.widen())};
  };
  Scalar result = window.forEachTap(builder, neutral.widen(), addTap).front();
  if (getKind() == ReduceKind::Mean) {
    Expr count = 1;
    for (auto [axis, position] :
         llvm::zip(window.getAxes(), index.drop_front()))
      count = count * axis.countTaps(position, getCountPadding());
    result = result / evaluate(builder, count).castTo(result.getType());
  }
  return result.castTo(getElementTypeOrSelf(getResult())).getValue();
}

Exprs PoolOp::getRequirements() {
  return describeWindow(*this).getRequirements();
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/WindowOps.cpp.inc"

void graph::registerWindowOps(Dialect &dialect) {
  addOpsTo<
#define GET_OP_LIST
#include "HidetDialect/Graph/IR/WindowOps.cpp.inc"
      >(dialect);
}
