//===- TaskToPlan.cpp - From values to buffers ----------------------------===//
//
// The result is right as it stands, but copies much that need not be copied and
// frees nothing. The passes in lib/Plan see to that.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Graph/Transforms/Entries.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
#include "Support/Limits.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hidet {
#define GEN_PASS_DEF_CONVERTTASKTOPLAN
#include "HidetDialect/Conversion/Passes.h.inc"
} // namespace hidet

using namespace mlir;
using namespace hidet;
using plan::BufferType;
using plan::Kind;

namespace {
using Buffers = SmallVector<Value>;

class Converter {
public:
  Converter(func::FuncOp function, const SymbolTable &symbols)
      : function(function), symbols(symbols), b(function.getLoc(), function) {}
  LogicalResult run();

private:
  /// Gives the buffers of what `block` yields or returns.
  FailureOr<Buffers> convertBlock(Block &block, ValueRange arguments);
  FailureOr<Buffers> convertOp(Operation *op);
  Buffers convert(graph::ConstantOp op);
  Buffers convert(graph::ParameterOp op);
  Buffers convert(graph::ReshapeOp op);
  Buffers convert(graph::ReadOp op);
  Buffers convert(graph::WriteOp op);
  Buffers convert(graph::DefineOp op);
  Buffers convert(graph::CallOutsideOp op);
  Buffers convert(graph::RequireOp op);
  Buffers convert(graph::CheckIndicesOp op);
  Buffers convert(task::CallOp op);
  FailureOr<Buffers> convert(func::CallOp op);
  FailureOr<Buffers> convert(graph::IfOp op);
  FailureOr<Buffers> convert(graph::WhileOp op);

  Buffers get(ValueRange values) const {
    return llvm::map_to_vector(
        values, [&](Value value) { return buffers.lookup(value); });
  }
  Buffers allocate(TypeRange tensors);
  Value duplicate(Value buffer);
  Buffers declareResults(Operation *control);
  void pass(Operation *control, ValueRange tensors, ValueRange from,
            ValueRange to);
  /// Before the branch or the loop that is being built, if any.
  OpBuilder::InsertPoint getOutermostPoint() const;

  func::FuncOp function;
  const SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  Block *body = nullptr;
  IRMapping buffers;
  llvm::StringMap<Value> parameters;
  unsigned depth = 0;
  size_t numOps = 0;
};
} // namespace

//===----------------------------------------------------------------------===//
// Straight code
//===----------------------------------------------------------------------===//

Buffers Converter::allocate(TypeRange tensors) {
  return llvm::map_to_vector(tensors, [&](Type tensor) -> Value {
    return plan::AllocOp::create(b, BufferType::of(Kind::Transient, tensor));
  });
}

Value Converter::duplicate(Value buffer) {
  Value copy =
      plan::AllocOp::create(b, plan::getType(buffer).withKind(Kind::Transient));
  plan::CopyOp::create(b, buffer, copy);
  return copy;
}

OpBuilder::InsertPoint Converter::getOutermostPoint() const {
  return {body, b.getBlock() == body ? body->end() : std::prev(body->end())};
}

Buffers Converter::convert(graph::ConstantOp op) {
  OpBuilder::InsertionGuard guard(b);
  b.restoreInsertionPoint(getOutermostPoint());
  return {plan::ConstantOp::create(
      b, BufferType::of(Kind::Weight, op.getType()), op.getValue())};
}

Buffers Converter::convert(graph::ParameterOp op) {
  OpBuilder::InsertionGuard guard(b);
  b.restoreInsertionPoint(getOutermostPoint());
  BufferType type = BufferType::of(Kind::Weight, op.getType());
  Value &known = parameters[op.getName()];
  if (!known || known.getType() != type)
    known = plan::ParameterOp::create(b, type, op.getName());
  return {known};
}

Buffers Converter::convert(graph::ReshapeOp op) {
  Value source = buffers.lookup(op.getInput());
  return {plan::ViewOp::create(
      b, BufferType::of(plan::getType(source).getKind(), op.getType()),
      source)};
}

Buffers Converter::convert(graph::ReadOp op) {
  return {duplicate(buffers.lookup(op.getState()))};
}

Buffers Converter::convert(graph::WriteOp op) {
  plan::CopyOp::create(b, buffers.lookup(op.getValue()),
                       buffers.lookup(op.getState()));
  return {};
}

Buffers Converter::convert(graph::DefineOp op) {
  plan::DefineOp::create(b, op.getSymbols(), buffers.lookup(op.getSizes()),
                         op.getUser());
  return {};
}

Buffers Converter::convert(graph::CallOutsideOp op) {
  Buffers outputs = allocate(op.getResultTypes());
  plan::CallOp::create(b, op.getName(), get(op.getInputs()), outputs);
  return outputs;
}

Buffers Converter::convert(graph::RequireOp op) {
  plan::RequireOp::create(b, op.getSlacks().getExprs(), op.getReason());
  return {};
}

Buffers Converter::convert(graph::CheckIndicesOp op) {
  plan::CheckOnHostOp::create(b, buffers.lookup(op.getIndices()),
                              op.getDims().getExprs(), op.getUser());
  return {};
}

Buffers Converter::convert(task::CallOp op) {
  auto task = symbols.lookup<task::TaskOp>(
      cast<FlatSymbolRefAttr>(op.getCallees()[0]).getAttr());
  Buffers inputs = get(op.getInputs().take_front(task.getNumInputs()));
  Buffers outputs = allocate(op.getResultTypes());
  for (auto [output, first] :
       llvm::zip_equal(task.getUpdatedOutputs(),
                       get(op.getInputs().drop_front(inputs.size()))))
    plan::CopyOp::create(b, first,
                         outputs[output.getArgNumber() - inputs.size()]);
  // A file of version 1 has tensors in the place of states.
  for (auto [argument, input] : llvm::zip_equal(task.getInputs(), inputs))
    if (!task.isReadOnly(argument) &&
        plan::getType(input).getKind() == Kind::Input)
      plan::setKind(plan::getStorage(input), Kind::State);
  plan::DispatchOp::create(b, op.getCallees(), inputs, outputs,
                           task.getStateAttr(), /*early=*/nullptr)
      ->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  return outputs;
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

FailureOr<Buffers> Converter::convert(func::CallOp op) {
  auto callee = symbols.lookup<func::FuncOp>(op.getCallee());
  if (!callee.getBody().hasOneBlock())
    return op.emitOpError("is unsupported: the callee is not one block");
  return convertBlock(callee.front(), get(op.getOperands()));
}

/// A result whose size depends on the op's own symbols is a variable.
Buffers Converter::declareResults(Operation *control) {
  SmallVector<StringRef> varying = graph::getDefinedSymbols(control);
  return llvm::map_to_vector(control->getResultTypes(), [&](Type tensor) {
    bool varies = false;
    for (const Expr &dim : graph::getShape(tensor))
      dim.forEachLeaf([&](const Expr::Atom &leaf) {
        varies |= llvm::is_contained(varying, leaf.name);
      });
    return varies ? Value(plan::VariableOp::create(
                        b, BufferType::of(Kind::Transient, tensor)))
                  : allocate(tensor).front();
  });
}

/// Gives the buffers `to` the values of `from`, all at once, since a loop may
/// swap what it carries. The last of them are the results of `control`, for
/// which `tensors` are passed.
void Converter::pass(Operation *control, ValueRange tensors, ValueRange from,
                     ValueRange to) {
  Buffers sources, variables;
  SmallVector<std::pair<Value, Value>> copies;
  for (auto [source, target] : llvm::zip_equal(from, to)) {
    if (target.getDefiningOp<plan::VariableOp>()) {
      sources.push_back(source);
      variables.push_back(target);
    } else {
      bool isOverwritten = llvm::is_contained(to, plan::getStorage(source));
      copies.emplace_back(isOverwritten ? duplicate(source) : source, target);
    }
  }
  if (SmallVector<StringRef> varying = graph::getDefinedSymbols(control);
      !varying.empty())
    plan::AssignOp::create(b, b.getStrArrayAttr(varying),
                           graph::solveForSymbols(varying,
                                                  control->getResultTypes(),
                                                  tensors.getTypes()),
                           sources, variables);
  for (auto [source, target] : copies)
    plan::CopyOp::create(b, source, target);
}

FailureOr<Buffers> Converter::convert(graph::IfOp op) {
  Buffers results = declareResults(op);
  auto branch = plan::IfOp::create(b, buffers.lookup(op.getCondition()));
  OpBuilder::InsertionGuard guard(b);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), branch->getRegions())) {
    b.createBlock(&to);
    FailureOr<Buffers> yielded = convertBlock(from.front(), {});
    if (failed(yielded))
      return failure();
    pass(op, from.front().back().getOperands(), *yielded, results);
  }
  return results;
}

FailureOr<Buffers> Converter::convert(graph::WhileOp op) {
  Buffers carried = allocate(op.getCondition().getType());
  Buffers results = declareResults(op);
  carried.append(results);
  pass(op, op.getInitial(), get(op.getOperands()), carried);
  auto loop = plan::WhileOp::create(b, carried.front());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&loop.getRegion());
  FailureOr<Buffers> yielded = convertBlock(*op.getBody(), results);
  if (failed(yielded))
    return failure();
  pass(op, op.getBody()->back().getOperands().drop_front(), *yielded, carried);
  return results;
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

FailureOr<Buffers> Converter::convertOp(Operation *op) {
  for (Type type : op->getResultTypes())
    if (std::optional<std::string> fault = graph::findTypeFault(type))
      return emitError(op->getLoc(), *fault);
  return TypeSwitch<Operation *, FailureOr<Buffers>>(op)
      .Case<graph::ConstantOp, graph::ParameterOp, graph::ReshapeOp,
            graph::ReadOp, graph::WriteOp, graph::DefineOp,
            graph::CallOutsideOp, graph::RequireOp, graph::CheckIndicesOp,
            graph::IfOp, graph::WhileOp, task::CallOp, func::CallOp>(
          [&](auto known) { return convert(known); })
      .Default([](Operation *other) {
        return other->emitOpError("is unsupported in a lowered graph");
      });
}

FailureOr<Buffers> Converter::convertBlock(Block &block, ValueRange arguments) {
  llvm::SaveAndRestore nesting(depth, depth + 1);
  numOps += block.getOperations().size();
  if (depth > limits::kNesting || numOps > 2 * size_t(limits::kOps))
    return emitError(block.getParentOp()->getLoc(),
                     "unsupported size: calls nest too deeply, or without end");
  buffers.map(block.getArguments(), arguments);
  for (Operation &op : llvm::drop_end(block)) {
    b.setLoc(op.getLoc());
    FailureOr<Buffers> results = convertOp(&op);
    if (failed(results))
      return failure();
    buffers.map(op.getResults(), *results);
  }
  return get(block.back().getOperands());
}

LogicalResult Converter::run() {
  constexpr StringLiteral kName = graph::GraphDialect::kNameAttrName;
  auto orEmpty = [](StringAttr name) { return name ? name.getValue() : ""; };
  body =
      b.createBlock(&plan::EntryOp::create(b, function.getName()).getRegion());
  Buffers inputs;
  for (BlockArgument input : function.getArguments()) {
    Type tensor = graph::getContentType(input.getType());
    if (std::optional<std::string> fault = graph::findTypeFault(tensor))
      return emitError(input.getLoc(), *fault);
    inputs.push_back(plan::InputOp::create(
        b, input.getLoc(),
        BufferType::of(tensor == input.getType() ? Kind::Input : Kind::State,
                       tensor),
        orEmpty(function.getArgAttrOfType<StringAttr>(input.getArgNumber(),
                                                      kName))));
  }
  FailureOr<Buffers> outputs = convertBlock(function.front(), inputs);
  if (failed(outputs))
    return failure();
  SmallVector<StringRef> names;
  for (unsigned position : llvm::seq(function.getNumResults()))
    names.push_back(
        orEmpty(function.getResultAttrOfType<StringAttr>(position, kName)));
  plan::ReturnOp::create(b, function.front().back().getLoc(),
                         b.getStrArrayAttr(names), *outputs);
  return success();
}

namespace {
struct ConvertTaskToPlanPass
    : hidet::impl::ConvertTaskToPlanBase<ConvertTaskToPlanPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module.getOps<plan::EntryOp>().empty())
      return markAllAnalysesPreserved();
    FailureOr<SmallVector<func::FuncOp>> entries = graph::findEntries(module);
    if (failed(entries))
      return signalPassFailure();
    SymbolTable symbols(module);
    for (func::FuncOp entry : *entries)
      if (failed(Converter(entry, symbols).run()))
        return signalPassFailure();
    // Those that are no entry, nor a part of one, could not be run.
    for (auto function :
         llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      function.erase();
  }
};
} // namespace
