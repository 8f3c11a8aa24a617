//===- GraphInterfaces.cpp - What passes know of an op --------------------===//

#include "HidetDialect/Graph/IR/GraphInterfaces.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace hidet;

#include "HidetDialect/Graph/IR/GraphInterfaces.cpp.inc"

Exprs graph::getIdentityIndex(ArrayRef<Expr> shape) {
  Exprs index;
  for (auto [axis, dim] : llvm::enumerate(shape))
    index.push_back(dim == 1 ? 0 : Expr::variable(axis));
  return index;
}

Exprs graph::simplifyIndex(ArrayRef<Expr> index, ArrayRef<Expr> shape) {
  Exprs identity = getIdentityIndex(shape);
  return llvm::map_to_vector<4>(index, [&](const Expr &coordinate) {
    return coordinate.substituteVariables(identity).simplifyWithin(shape);
  });
}

static LogicalResult verifyShapes(Operation *op, StringRef role,
                                  TypeRange types) {
  for (auto [position, type] : llvm::enumerate(types))
    if (std::optional<std::string> fault = graph::findShapeFault(type))
      return op->emitOpError()
             << role << " #" << position << " has the " << *fault;
  return success();
}

static bool hasEffectOn(MemoryEffectOpInterface op, OpOperand &operand) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  op.getEffects(effects);
  return llvm::any_of(effects, [&](const auto &effect) {
    return effect.template getEffectValue<OpOperand *>() == &operand;
  });
}

LogicalResult graph::detail::verifyNamedDims(Operation *op) {
  // An op that declares no effects cannot take a state.
  SmallVector<Type> operands(op->getOperandTypes());
  if (llvm::any_of(operands, llvm::IsaPred<StateType>))
    if (auto effects = dyn_cast<MemoryEffectOpInterface>(op))
      for (auto [type, operand] : llvm::zip(operands, op->getOpOperands()))
        if (hasEffectOn(effects, operand))
          type = getContentType(type);
  if (failed(verifyShapes(op, "operand", operands)))
    return failure();
  return verifyShapes(op, "result", op->getResultTypes());
}

LogicalResult graph::detail::verifyResultType(Operation *op, Type inferred) {
  Type declared = op->getResult(0).getType();
  if (inferred && inferred != declared)
    return op->emitOpError("has the result type ")
           << declared << ", but its operands give " << inferred;
  return success(bool(inferred));
}
