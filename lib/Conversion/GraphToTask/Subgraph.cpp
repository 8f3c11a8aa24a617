//===- Subgraph.cpp - The ops that become one task ------------------------===//

#include "Conversion/GraphToTask/Subgraph.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// Building an element recurses once for each op. `hidet-fuse` stays far below
/// this, but a group can be written by hand.
constexpr size_t kMaxOps = 512;

static void collectOps(Subgraph &subgraph, Operation *op) {
  auto fusion = dyn_cast<FusionOp>(op);
  if (!fusion) {
    subgraph.ops = {op};
    subgraph.outputs = op->getResults();
    return;
  }
  for (Operation &member : fusion.getBody()->without_terminator())
    if (!isa<ConstantOp>(member))
      subgraph.ops.push_back(&member);
  subgraph.outputs = fusion.getBody()->back().getOperands();
}

static LogicalResult verifyTypes(Operation *root) {
  auto verify = [](Operation *op) {
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      if (std::optional<std::string> fault =
              findTypeFault(getContentType(value.getType())))
        return WalkResult(emitError(op->getLoc(), *fault));
    return WalkResult::advance();
  };
  return failure(root->walk(verify).wasInterrupted());
}

/// Follows the anchor's element forward through the ops that depend on it.
static LogicalResult placeEpilogue(Subgraph &subgraph) {
  // Equal indices need not look alike, so layouts are compared as fusion
  // compares them: over the anchor's own shape, and not the canonical one.
  Value origin = subgraph.anchor->getResult(0);
  Exprs shape = getShape(origin.getType());
  DenseMap<Value, Exprs> layouts = {{origin, getIdentityIndex(shape)}};
  for (Operation *member : subgraph.ops) {
    for (OpOperand &operand : member->getOpOperands()) {
      auto source = subgraph.indices.find(operand.get());
      if (source == subgraph.indices.end())
        continue;
      auto op = cast<ComputeOpInterface>(member);
      unsigned number = operand.getOperandNumber();
      std::optional<Exprs> index = op.getResultIndex(number, source->second);
      std::optional<Exprs> layout =
          op.getResultIndex(number, layouts.at(operand.get()));
      if (!index || !layout)
        return op.emitOpError("cannot be an epilogue: it does not map the "
                              "anchor's elements one to one to its own");
      layout = simplifyIndex(*layout, shape);
      auto [place, isNew] = layouts.insert({op->getResult(0), *layout});
      if (place->second != *layout)
        return op.emitOpError("cannot be an epilogue: it reads the anchor's "
                              "result in two layouts");
      if (!isNew)
        continue;
      subgraph.indices.insert(
          {op->getResult(0), simplifyIndex(*index, subgraph.domain)});
      subgraph.epilogue.push_back(op);
    }
  }
  return success();
}

/// Gives `output` row-major order, unless it has a place already.
static LogicalResult placeOutput(Subgraph &subgraph, Value output) {
  if (subgraph.indices.contains(output))
    return success();
  Exprs shape = getShape(output.getType());
  if (product(shape) != product(subgraph.domain))
    return emitError(output.getLoc())
           << "an output of the shape " << formatShape(shape)
           << " cannot be written by a group that loops over "
           << formatShape(subgraph.domain) << "; their sizes must be equal";
  subgraph.indices[output] = simplifyIndex(
      reshapeIndex(getIdentityIndex(subgraph.domain), subgraph.domain, shape),
      subgraph.domain);
  return success();
}

/// Any bijection would be correct for the other outputs. The one through which
/// the group reads an output saves computing it twice.
static LogicalResult placeOutputs(Subgraph &subgraph) {
  for (Operation *member : llvm::reverse(subgraph.ops)) {
    Value result = member->getResult(0);
    if (llvm::is_contained(subgraph.outputs, result) &&
        failed(placeOutput(subgraph, result)))
      return failure();
    auto op = dyn_cast<ComputeOpInterface>(member);
    if (!op || !subgraph.indices.contains(result))
      continue;
    for (auto [number, operand] : llvm::enumerate(op->getOperands())) {
      std::optional<Exprs> index =
          op.getOperandIndex(number, subgraph.indices.at(result));
      if (index && op.getResultIndex(number, *index))
        subgraph.indices.try_emplace(operand,
                                     simplifyIndex(*index, subgraph.domain));
    }
  }
  // What is left are constants.
  return success(llvm::all_of(subgraph.outputs, [&](Value output) {
    return succeeded(placeOutput(subgraph, output));
  }));
}

FailureOr<Subgraph> Subgraph::analyze(Operation *op) {
  Subgraph subgraph;
  collectOps(subgraph, op);
  if (subgraph.ops.size() > kMaxOps)
    return emitError(op->getLoc())
           << "unsupported group of " << subgraph.ops.size()
           << " ops; the most is " << kMaxOps;
  if (failed(verifyTypes(op)))
    return failure();

  for (Operation *member : subgraph.ops) {
    if (auto anchor = dyn_cast<AnchorOpInterface>(member))
      subgraph.anchor = anchor;
    if (auto update = dyn_cast<UpdateOp>(member))
      subgraph.updates.push_back(update);
    for (Value operand :
         member->getOperands().drop_front(isa<UpdateOp>(member) ? 1 : 0))
      if (operand.getParentBlock() == op->getBlock() &&
          !getSplatElement(operand))
        subgraph.inputs.insert(operand);
  }

  for (auto [position, update] : llvm::enumerate(subgraph.updates)) {
    if (update.getInput().getParentBlock() != op->getBlock() ||
        subgraph.outputs.size() != subgraph.updates.size() ||
        subgraph.outputs[position] != update.getResult() ||
        (update != op && !update->hasOneUse()))
      return update.emitOpError("must take its input from outside its group, "
                                "whose results are those of its updates");
    subgraph.domain = getShape(update.getValues().getType());
  }
  if (!subgraph.updates.empty())
    return subgraph;

  if (subgraph.anchor) {
    View view = subgraph.anchor.getCanonicalForm().result;
    subgraph.domain = view.shape;
    subgraph.indices[subgraph.anchor->getResult(0)] =
        simplifyIndex(view.index, view.shape);
    if (failed(placeEpilogue(subgraph)))
      return failure();
  } else {
    subgraph.domain = getShape(subgraph.outputs.back().getType());
    subgraph.indices[subgraph.outputs.back()] =
        getIdentityIndex(subgraph.domain);
  }
  if (failed(placeOutputs(subgraph)))
    return failure();
  return subgraph;
}
