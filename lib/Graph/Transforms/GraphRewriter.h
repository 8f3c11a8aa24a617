//===- GraphRewriter.h - One sweep of rewrites over a graph -----*- C++ -*-===//
//
// The passes that rewrite graphs visit each op once, after its operands, and
// look a bounded way back. So their time is linear, and each decision is made
// and reported once.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_GRAPHREWRITER_H
#define HIDET_LIB_GRAPH_TRANSFORMS_GRAPHREWRITER_H

#include "Graph/IR/Shapes.h"
#include "Graph/Transforms/Decision.h"
#include "Graph/Transforms/WeightAnalysis.h"
#include "HidetDialect/Graph/IR/GraphOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace hidet::graph {

class GraphRewriter final : private mlir::OpBuilder::Listener,
                            public mlir::ImplicitLocOpBuilder {
public:
  /// `function` has one block.
  GraphRewriter(mlir::func::FuncOp function, bool remarks);

  /// Calls `visit` for each op of `function`, with a rewriter that has moved to
  /// it. `visit` may erase no later op.
  static void
  sweep(mlir::func::FuncOp function, bool remarks,
        llvm::function_ref<void(GraphRewriter &, mlir::Operation *)> visit);

  /// Builds just before `op` from now on, and at its location.
  void moveTo(mlir::Operation *op) {
    setInsertionPoint(op);
    setLoc(op->getLoc());
  }

  bool isWeight(mlir::Value value) const { return weights.isWeight(value); }
  /// For an op whose operands may have become weights.
  void reconsider(mlir::Operation *op) { weights.add(op); }

  /// Reports that `op` is, or is not, `what`, and passes the decision on.
  bool decide(mlir::Operation *op, const llvm::Twine &what,
              const Decision &decision = Decision::yes()) const;

  /// Replaces the result of `op`, and erases all that only it needed.
  void replace(mlir::Operation *op, mlir::Value value);

  mlir::Value reshape(mlir::Value value, llvm::ArrayRef<Expr> shape);
  /// A constant of rank 0.
  mlir::Value scalar(mlir::TypedAttr value);
  mlir::Value scalar(double number, mlir::Type element) {
    return scalar(getFloatAttr(element, number));
  }

private:
  void notifyOperationInserted(mlir::Operation *op, InsertPoint) override {
    weights.add(op);
  }

  WeightAnalysis weights;
  bool remarks;
};

/// The one element of a splat constant of floats.
std::optional<double> getScalar(mlir::Value value);

/// The greatest magnitude in a constant of floats, infinities and NaN aside.
std::optional<double> getMagnitude(mlir::Value value);

/// Whether a rewrite may change how `value` is rounded. In 16 bits a rounding
/// is coarse and may overflow, so it is part of what the graph means.
inline bool mayReassociate(mlir::Value value) {
  return mlir::isa<mlir::Float32Type, mlir::Float64Type>(
      mlir::getElementTypeOrSelf(value));
}

/// Whether `op` is a reshape or a transpose.
inline bool onlyReorders(mlir::Operation *op) {
  return mlir::isa_and_present<ReshapeOp, TransposeOp>(op);
}

/// Whether `operand` has one value for each position along the last axis of
/// `tensor`, or one in all, and adds no dim to it.
bool isPerChannel(mlir::Value operand, mlir::Value tensor);

/// The two operands of `op`, which commutes, in both orders.
inline std::array<std::pair<mlir::Value, mlir::Value>, 2>
getBothOrders(mlir::Operation *op) {
  mlir::Value x = op->getOperand(0), y = op->getOperand(1);
  return {{{x, y}, {y, x}}};
}

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_GRAPHREWRITER_H
