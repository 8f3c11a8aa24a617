//===- FromTosa.cpp - TOSA to hgraph --------------------------------------===//

#include "Bridge/Dialects.h"
#include "Bridge/Replace.h"
#include "HidetDialect/Bridge/Passes.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hidet {
#define GEN_PASS_DEF_CONVERTTOSATOGRAPH
#include "HidetDialect/Bridge/Passes.h.inc"
} // namespace hidet

using namespace hidet;
using namespace hidet::bridge;
using namespace hidet::import;
using mlir::Operation;
using mlir::Value;
namespace tosa = mlir::tosa;

void bridge::registerTosa(mlir::DialectRegistry &registry) {
  registry.insert<tosa::TosaDialect>();
}

/// The op of hgraph that has the same operands and meaning, if there is one.
static StringRef getElementwiseName(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"abs", "add", "ceil", "cos", "equal", "erf", "exp", "floor",
              "greater", "greater_equal", "log", "pow", "reciprocal", "rsqrt",
              "sigmoid", "sin", "sub", "tanh"},
             name)
      .Cases({"bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor",
              "logical_and", "logical_not", "logical_or", "logical_xor"},
             name.split('_').second)
      .Cases({"maximum", "minimum"}, name.take_front(3))
      .Case("logical_left_shift", "shift_left")
      .Case("select", "where")
      .Default("");
}

static std::optional<ReduceKind> getReduceKind(StringRef name) {
  return llvm::StringSwitch<std::optional<ReduceKind>>(name)
      .Cases({"reduce_max", "reduce_any"}, ReduceKind::Max)
      .Cases({"reduce_min", "reduce_all"}, ReduceKind::Min)
      .Case("reduce_product", ReduceKind::Product)
      .Case("reduce_sum", ReduceKind::Sum)
      .Default(std::nullopt);
}

/// TOSA lists the pads of each dim together.
static void splitPads(ArrayRef<Expr> pads, Exprs &before, Exprs &after) {
  for (auto [position, size] : llvm::enumerate(pads))
    (position % 2 == 0 ? before : after).push_back(size);
}

static Window getWindow(ArrayRef<int64_t> strides, ArrayRef<int64_t> pads,
                        ArrayRef<int64_t> dilations = {1, 1}) {
  Window window{Ints(strides), Ints(dilations)};
  splitPads(toExprs(pads), window.before, window.after);
  return window;
}

namespace {
class Converter {
public:
  Converter(GraphBuilder &builder, Operation *op)
      : b(builder), shape(graph::getShape(op->getResult(0).getType())),
        element(mlir::getElementTypeOrSelf(op->getResult(0))) {}
  Tensor convert(Operation *op);

private:
  Tensor get(Value value) { return read(b, value); }
  Exprs getSizes(Value sizes);
  void requireZero(Value value, StringRef role);
  /// A factor of a product, in the type of the result.
  Tensor getFactor(Value factor, Value zeroPoint);
  Tensor convertByName(Operation *op);

  Tensor build(tosa::ArgMaxOp op);
  Tensor build(tosa::AvgPool2dOp op);
  Tensor build(tosa::CastOp op);
  Tensor build(tosa::ClampOp op);
  Tensor build(tosa::ConcatOp op);
  Tensor build(tosa::ConstOp op) { return buildConstant(b, op.getValues()); }
  template <typename ConvOp>
  Tensor build(ConvOp op);
  Tensor build(tosa::GatherOp op);
  Tensor build(tosa::IdentityOp op) { return get(op.getInput1()); }
  Tensor build(tosa::MatMulOp op);
  Tensor build(tosa::MaxPool2dOp op);
  Tensor build(tosa::MulOp op);
  Tensor build(tosa::NegateOp op);
  Tensor build(tosa::PadOp op);
  Tensor build(tosa::ReshapeOp op) {
    return reshape(get(op.getInput1()), shape);
  }
  Tensor build(tosa::ReverseOp op);
  Tensor build(tosa::SliceOp op);
  Tensor build(tosa::TileOp op);
  Tensor build(tosa::TransposeOp op);

  GraphBuilder &b;
  /// Of the result.
  Exprs shape;
  Type element;
};
} // namespace

Exprs Converter::getSizes(Value sizes) {
  mlir::DenseIntElementsAttr values;
  if (matchPattern(sizes, mlir::m_Constant(&values)))
    return llvm::to_vector_of<Expr, 4>(values.getValues<int64_t>());
  b.fail("a shape is not a constant");
  return {};
}

void Converter::requireZero(Value value, StringRef role) {
  if (getSplat(get(value)) != 0)
    b.fail("its {0} is not the constant 0", role);
}

Tensor Converter::getFactor(Value factor, Value zeroPoint) {
  Tensor x = cast(get(factor), element), zero = get(zeroPoint);
  return getSplat(zero) == 0 ? x : x - cast(zero, element);
}

//===----------------------------------------------------------------------===//
// Elementwise
//===----------------------------------------------------------------------===//

Tensor Converter::build(tosa::CastOp op) {
  Tensor x = get(op.getInput());
  bool rounds = x.isFloat() && !element.isFloat() && !element.isInteger(1);
  return cast(rounds ? apply("round", {x}) : x, element);
}

Tensor Converter::build(tosa::ClampOp op) {
  return apply("clamp", {get(op.getInput()), buildConstant(b, op.getMinVal()),
                         buildConstant(b, op.getMaxVal())});
}

Tensor Converter::build(tosa::MulOp op) {
  requireZero(op.getShift(), "shift");
  return cast(get(op.getInput1()), element) *
         cast(get(op.getInput2()), element);
}

Tensor Converter::build(tosa::NegateOp op) {
  requireZero(op.getInput1Zp(), "input's zero point");
  requireZero(op.getOutputZp(), "output's zero point");
  Tensor x = get(op.getInput1());
  if (x.isFloat())
    return apply("neg", {x});
  // It saturates: `~x` is `-x - 1`, and the greatest value if `x` is the least.
  Tensor negated = apply("neg", {x});
  return where((x < 0) & (negated < 0), apply("not", {x}), negated);
}

//===----------------------------------------------------------------------===//
// Layout and indexing
//===----------------------------------------------------------------------===//

Tensor Converter::build(tosa::ConcatOp op) {
  return concat(llvm::map_to_vector(op.getInput1(),
                                    [&](Value part) { return get(part); }),
                op.getAxis());
}

Tensor Converter::build(tosa::GatherOp op) {
  Tensor values = get(op.getValues()), indices = get(op.getIndices());
  if (values.getDim(0) == 1)
    return gather(reshapeAxes(values, 0, 1, {}), indices, 0);
  return gatherElements(values, broadcast(unsqueeze(indices, 2), shape), 1);
}

Tensor Converter::build(tosa::PadOp op) {
  Exprs before, after;
  splitPads(getSizes(op.getPadding()), before, after);
  return pad(get(op.getInput1()), before, after, PadMode::Constant,
             get(op.getPadConst()));
}

Tensor Converter::build(tosa::ReverseOp op) {
  Tensor x = get(op.getInput1());
  Expr size = x.getDim(op.getAxis());
  return slice(x, op.getAxis(), size - 1, size, /*step=*/-1);
}

Tensor Converter::build(tosa::SliceOp op) {
  return b.build("slice", get(op.getInput1()),
                 {{"starts", b.getExprsAttr(getSizes(op.getStart()))},
                  {"sizes", b.getExprsAttr(shape)}});
}

Tensor Converter::build(tosa::TileOp op) {
  Tensor x = get(op.getInput1());
  Exprs once, repeated;
  for (auto [dim, result] : llvm::zip(x.getShape(), shape)) {
    once.append({1, dim});
    repeated.append({result / dim, dim});
  }
  return reshape(broadcast(reshape(x, once), repeated), shape);
}

Tensor Converter::build(tosa::TransposeOp op) {
  return transpose(get(op.getInput1()),
                   llvm::to_vector_of<int64_t>(op.getPerms()));
}

//===----------------------------------------------------------------------===//
// Reductions, products and windows
//===----------------------------------------------------------------------===//

Tensor Converter::build(tosa::ArgMaxOp op) {
  return cast(reduce(ReduceKind::ArgMax, get(op.getInput()), op.getAxis()),
              element);
}

Tensor Converter::build(tosa::MatMulOp op) {
  // Floats have no zero points.
  if (Tensor a = get(op.getA()); isNarrowFloat(a) && element.isF32())
    return matmul(a, get(op.getB()), false, false, Sums::Wide);
  return matmul(getFactor(op.getA(), op.getAZp()),
                getFactor(op.getB(), op.getBZp()));
}

template <typename ConvOp>
Tensor Converter::build(ConvOp op) {
  constexpr bool kIsTransposed =
      std::is_same_v<ConvOp, tosa::TransposeConv2DOp>;
  Tensor image = getFactor(op.getInput(), op.getInputZp());
  Tensor weight = getFactor(op.getWeight(), op.getWeightZp());
  int64_t groups = 1;
  if constexpr (std::is_same_v<ConvOp, tosa::DepthwiseConv2DOp>) {
    // From `[window..., channels, multiplier]`.
    groups = image.getDim(-1).getConstant().value_or(1);
    weight = moveAxis(reshapeAxes(weight, 2, 2, {shape.back(), 1}), 2, 0);
  }
  Window window;
  if constexpr (kIsTransposed)
    window = getWindow(op.getStride(),
                       llvm::map_to_vector(op.getOutPad(), std::negate()));
  else
    window = getWindow(op.getStride(), op.getPad(), op.getDilation());
  Tensor bias = get(op.getBias());
  if (getSplat(bias) == 0)
    return window.convolve(image, weight, groups, kIsTransposed);
  Tensor sums =
      window.convolve(image, weight, groups, kIsTransposed, Sums::Wide);
  return cast(sums + widen(bias), element);
}

Tensor Converter::build(tosa::AvgPool2dOp op) {
  if (!element.isFloat())
    return b.fail("it averages integers");
  return getWindow(op.getStride(), op.getPad())
      .pool(ReduceKind::Mean, get(op.getInput()), op.getKernel());
}

Tensor Converter::build(tosa::MaxPool2dOp op) {
  return getWindow(op.getStride(), op.getPad())
      .pool(ReduceKind::Max, get(op.getInput()), op.getKernel());
}

Tensor Converter::convertByName(Operation *op) {
  StringRef name = op->getName().stripDialect();
  if (std::optional<ReduceKind> kind = getReduceKind(name))
    return reduce(*kind, get(op->getOperand(0)),
                  op->getAttrOfType<mlir::IntegerAttr>("axis").getInt(),
                  /*keepDims=*/true);
  if (name == "intdiv")
    return divide("div", get(op->getOperand(0)), get(op->getOperand(1)));
  StringRef elementwise = getElementwiseName(name);
  if (elementwise.empty())
    return b.fail("hgraph has no such op");
  SmallVector<Operand> operands;
  for (Value operand : op->getOperands())
    operands.emplace_back(get(operand));
  return apply(elementwise, operands);
}

Tensor Converter::convert(Operation *op) {
  auto mode = op->getAttrOfType<tosa::NanPropagationModeAttr>("nan_mode");
  if (mode && mode.getValue() == tosa::NanPropagationMode::IGNORE &&
      get(op->getOperand(0)).isFloat())
    return b.fail("it ignores NaN");
  return llvm::TypeSwitch<Operation *, Tensor>(op)
      .Case<tosa::ArgMaxOp, tosa::AvgPool2dOp, tosa::CastOp, tosa::ClampOp,
            tosa::ConcatOp, tosa::ConstOp, tosa::Conv2DOp, tosa::Conv3DOp,
            tosa::DepthwiseConv2DOp, tosa::GatherOp, tosa::IdentityOp,
            tosa::MatMulOp, tosa::MaxPool2dOp, tosa::MulOp, tosa::NegateOp,
            tosa::PadOp, tosa::ReshapeOp, tosa::ReverseOp, tosa::SliceOp,
            tosa::TileOp, tosa::TransposeConv2DOp, tosa::TransposeOp>(
          [&](auto known) { return build(known); })
      .Default([&](Operation *) { return convertByName(op); });
}

namespace {
struct ConvertTosaToGraphPass
    : hidet::impl::ConvertTosaToGraphBase<ConvertTosaToGraphPass> {
  void runOnOperation() override {
    for (Operation *op : collectOps(getOperation())) {
      // These go with their users.
      if (!llvm::isa_and_present<tosa::TosaDialect>(op->getDialect()) ||
          llvm::isa<tosa::ConstShapeOp, tosa::YieldOp>(op))
        continue;
      importOp(op, [&](GraphBuilder &builder) -> Tensors {
        if (op->getNumResults() != 1 ||
            !llvm::isa<mlir::TensorType>(op->getResult(0).getType()))
          return {builder.fail("hgraph has no such op")};
        return {Converter(builder, op).convert(op)};
      });
    }
  }
};
} // namespace
