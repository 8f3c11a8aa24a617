//===- TaskBuilder.cpp - Writes a subgraph as a task ----------------------===//
//
// An element is *pulled*: asking an op for it makes the op ask for elements of
// its operands, down to loads. Only the anchor's result cannot be asked for at
// an index of one's choice, so the epilogue *pushes* that element forward.
//
//===----------------------------------------------------------------------===//

#include "Conversion/GraphToTask/TaskBuilder.h"

#include "Conversion/GraphToTask/Anchors.h"
#include "Conversion/GraphToTask/Spans.h"
#include "Conversion/GraphToTask/Unfolding.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Task/IR/CheckOps.h"
#include "HidetDialect/Task/IR/IndexScope.h"
#include "Task/IR/Windows.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace hidet;
using graph::ComputeOpInterface;
using task::BufferType;

static Type getBufferType(Value tensor) {
  return BufferType::get(graph::getShape(tensor.getType()),
                         getElementTypeOrSelf(tensor));
}

namespace {
/// Fills one region of a task, whose first arguments index `shape`.
class RegionBuilder final : public graph::ElementBuilder {
public:
  RegionBuilder(Block *body, ArrayRef<Expr> shape, const IRMapping &buffers)
      : builder(ImplicitLocOpBuilder::atBlockEnd(body->getParentOp()->getLoc(),
                                                 body)),
        shape(shape), buffers(buffers) {
    // Makes argument `i` variable `i`.
    scope.getExprs(body->getArguments().take_front(shape.size()));
  }

  ImplicitLocOpBuilder &getBuilder() override { return builder; }
  Value read(OpOperand &operand, ArrayRef<Expr> index) override {
    return pull(operand.get(), index);
  }
  Value getValue(const Expr &expr) override {
    return scope.materialize(builder, builder.getLoc(),
                             graph::simplifyIndex(expr, shape).front());
  }
  Expr getExpr(Value index) override { return scope.getExpr(index); }
  Values loop(const Expr &count, ValueRange initial,
              function_ref<Values(const Expr &, ValueRange)> step) override;

  Value pull(Value tensor, ArrayRef<Expr> index);
  /// Makes `element` the answer to each later read of `tensor`.
  void push(Value tensor, Value element) { pushed[tensor] = element; }
  void store(Value element, Value buffer, ArrayRef<Expr> index) {
    scope.store(builder, builder.getLoc(), element, buffer, index);
  }
  void yield(ValueRange elements = {}) {
    task::YieldOp::create(builder, elements);
  }

  /// Whether a load or a store has the region's own index.
  template <typename AccessOp>
  bool hasIdentityIndex(AccessOp access) {
    return scope.getExprs(access.getVariables(), access.getIndex()) ==
           graph::getIdentityIndex(shape);
  }

private:
  Value build(Value tensor, ArrayRef<Expr> index);

  ImplicitLocOpBuilder builder;
  Exprs shape;
  const IRMapping &buffers;
  task::IndexScope scope;
  DenseMap<Value, Value> pushed;
  DenseMap<Value, SmallVector<std::pair<Exprs, Value>, 1>> pulled;
};

class TaskBuilder {
public:
  TaskBuilder(task::TaskOp task, const Subgraph &subgraph)
      : builder(
            ImplicitLocOpBuilder::atBlockEnd(task.getLoc(), task.getBody())),
        subgraph(subgraph), outputs(task.getOutputs()) {
    buffers.map(subgraph.inputs, task.getInputs());
  }
  LogicalResult build();

private:
  void buildRequirements();
  void buildChecks();
  void buildCompute();
  void buildUpdates();
  Value buildPrologue(Value operand, const graph::View &view);
  Value buildWindows(Value operand, const graph::View &view,
                     const Unfolding &unfolding);
  Value buildEpilogue();
  /// Stores the first `count` outputs.
  void storeOutputs(RegionBuilder &region, size_t count);

  ImplicitLocOpBuilder builder;
  const Subgraph &subgraph;
  ValueRange outputs;
  /// Of the inputs.
  IRMapping buffers;
};
} // namespace

Value RegionBuilder::pull(Value tensor, ArrayRef<Expr> index) {
  if (Value element = pushed.lookup(tensor))
    return element;
  Exprs simple = graph::simplifyIndex(index, shape);
  for (const auto &[earlier, element] : pulled[tensor])
    if (earlier == simple)
      return element;
  Value element = build(tensor, simple);
  pulled[tensor].emplace_back(std::move(simple), element);
  return element;
}

RegionBuilder::Values
RegionBuilder::loop(const Expr &count, ValueRange initial,
                    function_ref<Values(const Expr &, ValueRange)> step) {
  // What a step reads cannot be seen after the loop.
  llvm::SaveAndRestore outside(pulled);
  auto buildBody = [&](OpBuilder &, Location, Value counter,
                       ValueRange carried) {
    scf::YieldOp::create(builder, step(getExpr(counter), carried));
  };
  Value begin = getValue(0), end = getValue(count), one = getValue(1);
  return scf::ForOp::create(builder, begin, end, one, initial, buildBody)
      .getResults();
}

Value RegionBuilder::build(Value tensor, ArrayRef<Expr> index) {
  if (TypedAttr splat = graph::getSplatElement(tensor))
    return arith::ConstantOp::create(builder, splat);
  if (Value buffer = buffers.lookupOrNull(tensor))
    return scope.load(builder, builder.getLoc(), buffer, index);
  Location user = builder.getLoc();
  builder.setLoc(tensor.getLoc());
  Value element =
      tensor.getDefiningOp<ComputeOpInterface>().buildElement(*this, index);
  builder.setLoc(user);
  return element;
}

void TaskBuilder::buildRequirements() {
  Exprs required;
  for (Operation *op : subgraph.ops) {
    for (const Expr &slack : graph::collectRequirements(op)) {
      if (llvm::is_contained(required, slack))
        continue;
      required.push_back(slack);
      // `seq at_most 1024` says more to a user than `1024 - seq at_least 0`.
      int64_t constant = slack.getConstantTerm();
      Expr rising = slack - constant, falling = constant - slack;
      if (falling.isNonNegative())
        task::RequireOp::create(builder, op->getLoc(), falling,
                                task::Relation::AtMost, constant);
      else
        task::RequireOp::create(builder, op->getLoc(), rising,
                                task::Relation::AtLeast, -constant);
    }
  }
}

void TaskBuilder::buildChecks() {
  for (Operation *member : subgraph.ops) {
    auto op = dyn_cast<graph::CheckedOp>(member);
    if (!op)
      continue;
    Exprs shape = graph::getShape(op.getType());
    Value source =
        buildPrologue(op.getInput(), {shape, graph::getIdentityIndex(shape)});
    task::CheckOp::create(builder, op.getLoc(), op.getKind(), source,
                          op.getDims().getExprs(), op.getUser());
  }
}

void TaskBuilder::storeOutputs(RegionBuilder &region, size_t count) {
  // All loads come before the first store, which they could not be moved past.
  SmallVector<Value> elements;
  for (Value output : subgraph.outputs)
    elements.push_back(region.pull(output, subgraph.indices.at(output)));
  for (size_t i = 0; i < count; ++i)
    region.store(elements[i], outputs[i],
                 subgraph.indices.at(subgraph.outputs[i]));
}

void TaskBuilder::buildCompute() {
  auto compute = task::ComputeOp::create(builder, outputs.back());
  RegionBuilder region(compute.getBody(), subgraph.domain, buffers);
  storeOutputs(region, outputs.size() - 1);
  Value last = subgraph.outputs.back();
  region.yield(region.pull(last, subgraph.indices.at(last)));
}

/// Computes the values of the first, into an epilogue that puts those of all in
/// their places.
void TaskBuilder::buildUpdates() {
  auto first = int32_t(subgraph.inputs.size());
  cast<task::TaskOp>(builder.getBlock()->getParentOp())
      .setState(ArrayRef<int32_t>(
          llvm::to_vector(llvm::seq(first, first + int32_t(outputs.size())))));
  Value values = graph::UpdateOp(subgraph.updates.front()).getValues();
  auto epilogue = task::EpilogueOp::create(
      builder, cast<BufferType>(getBufferType(values)));
  Exprs index = graph::getIdentityIndex(subgraph.domain);
  RegionBuilder placing(epilogue.getBody(), subgraph.domain, buffers);
  // All loads come before the first store, which they could not be moved past.
  SmallVector<graph::UpdateOp::Place> places;
  SmallVector<Value> elements;
  for (graph::UpdateOp op : subgraph.updates) {
    places.push_back(op.buildPlace(placing, index));
    elements.push_back(op.getValues() == values
                           ? epilogue.getBody()->getArguments().back()
                           : placing.pull(op.getValues(), index));
  }
  ImplicitLocOpBuilder &b = placing.getBuilder();
  for (auto [place, element, output] :
       llvm::zip_equal(places, elements, outputs)) {
    if (place.isStored)
      b.setInsertionPointToStart(
          scf::IfOp::create(b, place.isStored, /*withElseRegion=*/false)
              .thenBlock());
    placing.store(element, output, place.index);
    b.setInsertionPointToEnd(epilogue.getBody());
  }
  placing.yield();

  auto compute = task::ComputeOp::create(builder, epilogue);
  RegionBuilder computing(compute.getBody(), subgraph.domain, buffers);
  computing.yield(computing.pull(values, index));
}

Value TaskBuilder::buildPrologue(Value operand, const graph::View &view) {
  auto type = BufferType::get(view.shape, getElementTypeOrSelf(operand));
  auto prologue = task::PrologueOp::create(builder, type);
  RegionBuilder region(prologue.getBody(), view.shape, buffers);
  Value element = region.pull(operand, view.index);
  region.yield(element);

  auto load = element.getDefiningOp<task::LoadOp>();
  if (!load || load.getSource().getType() != type ||
      !region.hasIdentityIndex(load))
    return prologue;
  Value source = load.getSource();
  prologue.erase();
  return source;
}

/// The image is a buffer of its own, so that a schedule can read it as one.
Value TaskBuilder::buildWindows(Value operand, const graph::View &view,
                                const Unfolding &unfolding) {
  Exprs shape = graph::getShape(unfolding.image.getType());
  Value image =
      buildPrologue(unfolding.image, {shape, graph::getIdentityIndex(shape)});
  llvm::SaveAndRestore inputs(buffers);
  buffers.map(unfolding.image, image);
  Value windows = buildPrologue(operand, view);
  if (auto prologue = windows.getDefiningOp<task::PrologueOp>();
      prologue && windows != image) {
    prologue.setWindows(ArrayRef(unfolding.windows));
    if (!task::Windows::find(windows))
      prologue.removeWindowsAttr();
  }
  return windows;
}

Value TaskBuilder::buildEpilogue() {
  Value result = subgraph.anchor->getResult(0);
  auto type = BufferType::get(subgraph.domain, getElementTypeOrSelf(result));
  auto epilogue = task::EpilogueOp::create(builder, type);
  Block *body = epilogue.getBody();
  RegionBuilder region(body, subgraph.domain, buffers);
  region.push(result, body->getArguments().back());
  for (ComputeOpInterface op : subgraph.epilogue) {
    Value tensor = op->getResult(0);
    region.push(tensor, region.pull(tensor, subgraph.indices.at(tensor)));
  }
  storeOutputs(region, outputs.size());
  region.yield();

  auto store = dyn_cast<task::StoreOp>(body->front());
  if (!store || outputs.size() != 1 || outputs[0].getType() != type ||
      !region.hasIdentityIndex(store))
    return epilogue;
  epilogue.erase();
  return outputs[0];
}

LogicalResult TaskBuilder::build() {
  buildRequirements();
  buildChecks();
  graph::AnchorOpInterface anchor = subgraph.anchor;
  if (!subgraph.updates.empty()) {
    buildUpdates();
    return success();
  }
  if (!anchor) {
    buildCompute();
    return success();
  }

  SmallVector<Value> sources;
  graph::CanonicalForm form = anchor.getCanonicalForm();
  for (auto [operand, view] : llvm::zip(anchor->getOperands(), form.operands)) {
    std::optional<Unfolding> unfolding;
    if (isa<graph::MatmulOp>(anchor) && sources.empty())
      unfolding = Unfolding::find(operand, view, anchor);
    sources.push_back(unfolding ? buildWindows(operand, view, *unfolding)
                                : buildPrologue(operand, view));
  }
  return buildAnchor(builder, anchor, sources, buildEpilogue());
}

FailureOr<task::TaskOp> hidet::buildTask(ImplicitLocOpBuilder &builder,
                                         StringRef name,
                                         const Subgraph &subgraph) {
  auto task = task::TaskOp::create(
      builder, name, llvm::map_to_vector(subgraph.inputs, getBufferType),
      llvm::map_to_vector(subgraph.outputs, getBufferType));
  if (failed(TaskBuilder(task, subgraph).build()))
    return failure();
  recordSpans(task, subgraph);
  return task;
}
