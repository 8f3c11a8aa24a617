//===- ScalarFunction.cpp - Ops of rank 0, on scalars ---------------------===//

#include "Conversion/GraphToTask/ScalarFunction.h"

#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Task/IR/TaskOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace hidet;

namespace {
struct ScalarBuilder final : graph::ElementBuilder {
  explicit ScalarBuilder(Location loc) : b(loc, loc.getContext()) {}

  ImplicitLocOpBuilder &getBuilder() override { return b; }
  Value read(OpOperand &operand, ArrayRef<Expr>) override {
    return scalars.lookup(operand.get());
  }
  Value getValue(const Expr &) override {
    llvm_unreachable("an elementwise op has no use for an index");
  }
  Expr getExpr(Value) override {
    llvm_unreachable("an elementwise op has no use for an index");
  }
  Values loop(const Expr &, ValueRange,
              function_ref<Values(const Expr &, ValueRange)>) override {
    llvm_unreachable("an elementwise op does not loop");
  }

  ImplicitLocOpBuilder b;
  IRMapping scalars;
};
} // namespace

void hidet::buildScalarFunction(Block &function, Region &region) {
  ScalarBuilder builder(region.getLoc());
  ImplicitLocOpBuilder &b = builder.b;
  Block *body = b.createBlock(&region);
  for (BlockArgument tensor : function.getArguments())
    builder.scalars.map(
        tensor, body->addArgument(graph::getScalarType(tensor.getType()),
                                  tensor.getLoc()));
  for (Operation &op : function.without_terminator()) {
    b.setLoc(op.getLoc());
    Value result = op.getResult(0);
    if (TypedAttr splat = graph::getSplatElement(result))
      builder.scalars.map(result, arith::ConstantOp::create(b, splat));
    else
      builder.scalars.map(
          result,
          cast<graph::ComputeOpInterface>(op).buildElement(builder, {}));
  }
  task::YieldOp::create(b, builder.read(function.back().getOpOperand(0), {}));
}
