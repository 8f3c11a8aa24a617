//===- ExpandMath.cpp - Replace math ops by arithmetic --------------------===//
//
// Upstream turns these ops into calls to libdevice, which comes with the CUDA
// toolkit. Users have only the driver, so the compiler brings its own.
//
//===----------------------------------------------------------------------===//

#include "Conversion/ExpandMath/Bytes.h"
#include "Conversion/ExpandMath/Functions.h"
#include "Conversion/ExpandMath/Host.h"
#include "HidetDialect/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hidet {
#define GEN_PASS_DEF_EXPANDMATH
#include "HidetDialect/Conversion/Passes.h.inc"
} // namespace hidet

using namespace mlir;

namespace hidet::expand_math {

/// Computes one element of a result from those of the operands.
using Expansion = Scalar (*)(ArrayRef<Scalar>);

template <Scalar (*function)(Scalar)>
static Scalar apply(ArrayRef<Scalar> x) {
  return function(x[0]);
}
template <Scalar (*function)(Scalar, Scalar)>
static Scalar apply(ArrayRef<Scalar> x) {
  return function(x[0], x[1]);
}

static Scalar square(Scalar x) { return x * x; }
static Scalar cube(Scalar x) { return x * x * x; }

/// Norms and GELU are written with these powers, at a fiftieth of the cost.
static Expansion choosePower(math::PowFOp op) {
  Value exponent = op.getRhs();
  if (auto broadcast = exponent.getDefiningOp<vector::BroadcastOp>())
    exponent = broadcast.getSource();
  APFloat constant(0.0);
  if (matchPattern(exponent, m_ConstantFloat(&constant))) {
    if (constant.isExactlyValue(2))
      return apply<square>;
    if (constant.isExactlyValue(3))
      return apply<cube>;
  }
  return apply<pow>;
}

template <typename Op>
static bool mayApproximate(Op op) {
  return bitEnumContainsAll(op.getFastmath(), arith::FastMathFlags::afn);
}

static Expansion chooseQuotient(arith::DivFOp op) {
  if (getElementTypeOrSelf(op.getType()).isF32() && mayApproximate(op))
    return apply<approximateQuotient>;
  return nullptr;
}

/// Returns null for an op that needs no expansion.
static Expansion chooseExpansion(Operation *op) {
  return TypeSwitch<Operation *, Expansion>(op)
      .Case([](math::ExpOp op) -> Expansion {
        return mayApproximate(op) ? Expansion(apply<flushingExp>)
                                  : Expansion(apply<exp>);
      })
      .Case([](math::Exp2Op op) -> Expansion {
        return mayApproximate(op) ? Expansion(apply<flushingExp2>)
                                  : Expansion(apply<exp2>);
      })
      .Case([](math::ExpM1Op) -> Expansion { return apply<expm1>; })
      .Case([](math::TanhOp) -> Expansion { return apply<tanh>; })
      .Case([](math::LogOp) -> Expansion { return apply<log>; })
      .Case([](math::Log1pOp) -> Expansion { return apply<log1p>; })
      .Case([](math::ErfOp) -> Expansion { return apply<erf>; })
      .Case([](math::ErfcOp) -> Expansion { return apply<erfc>; })
      .Case([](math::SinOp) -> Expansion { return apply<sin>; })
      .Case([](math::CosOp) -> Expansion { return apply<cos>; })
      .Case([](math::RsqrtOp) -> Expansion { return apply<rsqrt>; })
      .Case([](arith::RemFOp) -> Expansion { return apply<fmod>; })
      .Case<math::PowFOp>(choosePower)
      .Case<arith::DivFOp>(chooseQuotient)
      .Default(Expansion());
}

static Value expandElement(ImplicitLocOpBuilder &builder, Expansion expansion,
                           ValueRange operands) {
  SmallVector<Scalar, 2> scalars;
  for (Value operand : operands)
    scalars.emplace_back(builder, operand);
  return expansion(scalars).getValue();
}

static LogicalResult expand(Operation *op, Expansion expansion) {
  Type type = op->getResult(0).getType();
  auto vectorType = dyn_cast<VectorType>(type);
  bool isFlat = vectorType && vectorType.getRank() == 1;
  if (!isa<Float32Type, Float64Type>(isFlat ? vectorType.getElementType()
                                            : type))
    return op->emitOpError("on ")
           << type
           << " is unsupported; expected f32, f64 or a 1-D vector of them";

  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value result;
  if (isFlat) {
    SmallVector<Value> elements;
    for (int64_t index : llvm::seq(vectorType.getNumElements())) {
      SmallVector<Value, 2> operands;
      for (Value operand : op->getOperands())
        operands.push_back(vector::ExtractOp::create(builder, operand, index));
      elements.push_back(expandElement(builder, expansion, operands));
    }
    result = vector::FromElementsOp::create(builder, vectorType, elements);
  } else {
    result = expandElement(builder, expansion, op->getOperands());
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  return success();
}

void expandForHost(Operation *kernel) {
  kernel->walk([](Operation *op) {
    if (!isa<math::ExpOp, math::Exp2Op, math::ExpM1Op, math::TanhOp,
             math::LogOp, math::Log1pOp, math::ErfOp, math::ErfcOp,
             math::PowFOp>(op))
      return;
    Value old = op->getResult(0);
    if (!getElementTypeOrSelf(old).isF32())
      return;
    // A scalar becomes a vector of one, so it rounds as the lanes of others do.
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    bool isScalar = !isa<VectorType>(old.getType());
    SmallVector<Value, 2> operands(op->getOperands());
    if (isScalar)
      for (Value &operand : operands)
        operand = vector::BroadcastOp::create(
            builder, VectorType::get(1, old.getType()), operand);
    Value result = expandElement(builder, chooseExpansion(op), operands);
    old.replaceAllUsesWith(
        isScalar ? vector::ExtractOp::create(builder, result, 0) : result);
    op->erase();
  });
}

namespace {
struct ExpandMathPass : impl::ExpandMathBase<ExpandMathPass> {
  void runOnOperation() override {
    expandByteConversions(getOperation());
    getOperation()->walk([&](Operation *op) {
      if (Expansion expansion = chooseExpansion(op))
        if (failed(expand(op, expansion)))
          signalPassFailure();
    });
  }
};
} // namespace

} // namespace hidet::expand_math
