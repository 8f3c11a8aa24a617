//===- PagedAttention.cpp - Attention over a pool of pages ----------------===//

#include "Import/Onnx/PagedAttention.h"

#include "Graph/IR/AttentionShapes.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GraphOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace hidet;
using namespace hidet::import;

/// Builds `attention` again, with a region that turns each score into
/// cap * tanh(score / cap).
static Tensor capScores(Tensor attention, double cap) {
  mlir::Operation *plain = attention.getValue().getDefiningOp();
  mlir::ImplicitLocOpBuilder b(plain->getLoc(), plain);
  auto capped = graph::AttentionOp::create(
      b, plain->getResultTypes(), plain->getOperands(),
      plain->getAttrDictionary().getValue(), /*numRegions=*/1);
  plain->erase();

  Type wide = graph::getScoreType(mlir::getElementTypeOrSelf(capped.getType()));
  auto type = llvm::cast<mlir::ShapedType>(graph::getTensorType({}, wide));
  mlir::Block *body =
      b.createBlock(&capped->getRegion(0), {}, {type}, {b.getLoc()});
  auto multiply = [&](mlir::Value x, double factor) -> mlir::Value {
    mlir::Attribute element = b.getFloatAttr(wide, factor);
    mlir::Value constant = graph::ConstantOp::create(
        b, llvm::cast<mlir::DenseIntOrFPElementsAttr>(
               mlir::DenseElementsAttr::get(type, element)));
    return graph::MulOp::create(b, x, constant);
  };
  mlir::Value bounded =
      graph::TanhOp::create(b, multiply(body->getArgument(0), 1 / cap));
  graph::YieldOp::create(b, multiply(bounded, cap));
  return {attention.getBuilder(), capped.getResult()};
}

Tensor import::buildPagedAttention(Node &node) {
  GraphBuilder &builder = node.builder;
  for (size_t position : {0, 1, 2, 3, 4})
    node.checkRank(position, 4, 4);
  Tensor q = node.input(0), k = node.input(1), v = node.input(2);
  Tensor keys = node.input(3), values = node.input(4);
  Tensor sinks = node.input(7), bias = node.input(8);
  bool isCausal = node.getInt("causal", 0);
  Expr heads = q.getDim(1), rows = isCausal ? q.getDim(2) : k.getDim(2);
  SmallVector<Tensor> operands = {
      q, requireShape(k, {1, keys.getDim(1), rows, keys.getDim(3)}),
      requireShape(v, {1, keys.getDim(1), rows, values.getDim(3)})};
  if (bias && !isCausal)
    node.fail("unsupported bias without causal");
  if (bias && node.checkRank(8, 2, 2))
    operands.push_back(unsqueeze(requireDim(bias, 0, heads), 1));
  if (sinks && node.checkRank(7, 1, 1))
    operands.push_back(reshape(requireDim(sinks, 0, heads), {heads, 1, 1}));
  auto masks = int32_t(operands.size() - 3);
  operands.append({keys, values, node.input(5), node.input(6)});

  double scale =
      node.has("scale")
          ? node.getFloat("scale", 1)
          : 1 / std::sqrt(node.requireConstant(q.getDim(3), "a head"));
  SmallVector<mlir::NamedAttribute> attributes = {
      {"operandSegmentSizes",
       builder.getDenseI32ArrayAttr({1, 1, 1, masks, graph::kNumCacheParts})},
      {"scale", builder.getF64FloatAttr(scale)},
      {"causal", builder.getBoolAttr(isCausal)},
      {graph::kPagedAttrName, builder.getBoolAttr(true)},
      {graph::kSinksAttrName, builder.getBoolAttr(bool(sinks))},
      {graph::kUnroundedAttrName, builder.getBoolAttr(bool(bias))}};
  if (int64_t window = node.getInt("window", 0))
    attributes.emplace_back(graph::kWindowAttrName,
                            builder.getI64IntegerAttr(window));
  double cap = node.getFloat("cap", 0);
  if (cap < 0 || !std::isfinite(cap))
    node.fail("the cap is {0}; it must be finite and not negative", cap);
  Tensor result = builder.build("attention", operands, attributes);
  return result && cap > 0 ? capScores(result, cap) : result;
}
