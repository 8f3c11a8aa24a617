//===- Demo.cpp - hidet-run, with an op, a pattern and a template more ----===//

#include "Demo.h"
#include "LowRank.h"

#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/Scalar.h"
#include "HidetDialect/Support/Extension.h"
#include "HidetDialect/Tools/Tools.h"

using namespace demo;
using namespace hidet;
using namespace hidet::graph;
using namespace mlir;

#include "DemoDialect.cpp.inc"
#define GET_OP_CLASSES
#include "DemoOps.cpp.inc"

//===----------------------------------------------------------------------===//
// The op
//===----------------------------------------------------------------------===//

Value SnakeOp::buildElement(ElementBuilder &builder, ArrayRef<Expr> index) {
  Scalar x = Scalar::read(builder, getInputMutable(), index);
  Scalar sine = sin(x);
  return (x + sine * sine).castTo(getType().getElementType()).getValue();
}

// An element reads its own place, so the op can be a prologue or an epilogue.
std::optional<Exprs> SnakeOp::getOperandIndex(unsigned, ArrayRef<Expr> index) {
  return Exprs(index);
}
std::optional<Exprs> SnakeOp::getResultIndex(unsigned, ArrayRef<Expr> index) {
  return Exprs(index);
}
Cost SnakeOp::getCost() { return Cost::Expensive; }

//===----------------------------------------------------------------------===//
// The pattern
//===----------------------------------------------------------------------===//

namespace {
struct FuseSnake : OpRewritePattern<AddOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(AddOp add,
                                PatternRewriter &rewriter) const override {
    Value x = add.getOperand(0);
    auto square = add.getOperand(1).getDefiningOp<MulOp>();
    if (!square || square.getOperand(0) != square.getOperand(1))
      return failure();
    auto sine = square.getOperand(0).getDefiningOp<SinOp>();
    if (!sine || sine.getOperand() != x)
      return failure();
    if (!square->hasOneUse())
      return rewriter.notifyMatchFailure(add, "the square has other users");
    rewriter.replaceOpWithNewOp<SnakeOp>(add, x);
    return success();
  }
};

struct DemoExtension : Extension {
  using Extension::Extension;

  void addFusionPatterns(RewritePatternSet &patterns) const override {
    patterns.add<FuseSnake>(getContext());
  }
  void addTemplates(
      SmallVectorImpl<const schedule::Template *> &templates) const override {
    templates.push_back(&getLowRankTemplate());
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// The dialect and the tool
//===----------------------------------------------------------------------===//

void DemoDialect::initialize() {
  addOperations<SnakeOp, DistanceOp, DistanceIntoOp>();
  addInterfaces<DemoExtension>();
}

int main(int argc, char **argv) {
  DialectRegistry extensions;
  registerExtension<DemoDialect>(extensions);
  return runMain(argc, argv, &extensions);
}
