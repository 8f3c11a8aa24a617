//===- Script.cpp - A graph that a program builds op by op ----------------===//

#include "Import/Script.h"

#include "HidetDialect/Graph/IR/StateOps.h"
#include "Import/Onnx/ModelFile.h"
#include "Import/Onnx/Node.h"
#include "Support/Errors.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace hidet;
using namespace hidet::import;
using llvm::Error;
using llvm::Expected;
using runtime::DType;
namespace json = llvm::json;

static Expected<std::optional<runtime::HostTensor>>
refuseInput(StringRef, unsigned, bool isRequired) {
  if (!isRequired)
    return std::nullopt;
  return makeError(
      "its value must be known at compile time, so make it a constant");
}

static void setPlace(GraphBuilder &builder, StringRef place) {
  builder.setLoc(mlir::NameLoc::get(builder.getStringAttr(place)));
}

static bool isInRegion(mlir::Block *block) {
  return !llvm::isa<mlir::func::FuncOp>(block->getParentOp());
}

Script::Run::Run(mlir::MLIRContext &context, ArrayRef<Fact> facts)
    : facts(facts), noInputs{refuseInput},
      builder(mlir::UnknownLoc::get(&context), noInputs, this->facts) {}

Script::Script() : current(replay(context, {})) {}

std::unique_ptr<Script::Run> Script::replay(mlir::MLIRContext &target,
                                            ArrayRef<Fact> facts) const {
  target.loadDialect<graph::GraphDialect, mlir::func::FuncDialect>();
  auto run = std::make_unique<Run>(target, facts);
  for (const Line &line : lines)
    if (!run->builder.hasFailed())
      line(*run);
  return run;
}

Expected<Script::Value> Script::add(Line line, bool changesRegions) {
  auto first = Value(current->values.size());
  SmallVector<Fact> facts = current->facts;
  lines.push_back(std::move(line));
  lines.back()(*current);
  bool hasRestarted = false;
  while (std::optional<Fact> fact = current->builder.getMissingFact()) {
    SmallVector<Fact> more = current->facts;
    more.push_back(*fact);
    current = replay(context, more);
    hasRestarted = true;
  }
  std::optional<std::string> fault = current->builder.takeFault();
  if (!fault)
    return first;
  lines.pop_back();
  if (hasRestarted || changesRegions)
    current = replay(context, facts);
  current->values.resize(first, current->builder);
  return llvm::createStringError(*fault);
}

Error Script::check(Value value) const {
  if (value < 0 || value >= std::ssize(current->values))
    return makeError("the builder has no value {0}", value);
  return Error::success();
}

Expected<Exprs> Script::parseDims(StringRef text) {
  std::string fault;
  mlir::ScopedDiagnosticHandler handler(
      &context,
      [&](mlir::Diagnostic &diagnostic) { fault = diagnostic.str(); });
  auto list = llvm::dyn_cast_if_present<graph::ExprsAttr>(
      mlir::parseAttribute(("#hgraph.exprs<" + text + ">").str(), &context));
  if (!list)
    return makeError("the dims {0}: {1}", text, fault);
  return Exprs(list.getExprs());
}

Expected<Script::Value> Script::addInput(std::string name, DType dtype,
                                         StringRef dims) {
  HIDET_TRY_ASSIGN(Exprs shape, parseDims(dims));
  return add([name = std::move(name), shape, dtype](Run &run) {
    run.values.push_back(
        run.builder.addInput(name, shape, run.builder.getElementType(dtype)));
  });
}

Expected<Script::Value> Script::addConstant(std::string name,
                                            runtime::HostTensor value) {
  std::tuple key(name, value.getType().str(), value.getBytes().data());
  if (auto found = constants.find(key); found != constants.end())
    return found->second;
  auto line = [name = std::move(name), value = std::move(value)](Run &run) {
    run.values.push_back(name.empty()
                             ? run.builder.addConstant("constant", value)
                             : run.builder.addWeight(name, value));
    value.evict();
  };
  HIDET_TRY_ASSIGN(Value result, add(std::move(line)));
  return constants[key] = result;
}

Expected<Script::Value> Script::addDims(StringRef dims) {
  HIDET_TRY_ASSIGN(Exprs exprs, parseDims(dims));
  return add([exprs](Run &run) {
    GraphBuilder &builder = run.builder;
    Elements elements;
    for (const Expr &expr : exprs)
      elements.push_back(builder.getDims().declare(
          expr.substitute([&](const Expr::Atom &leaf) -> std::optional<Expr> {
            auto found = run.definedDims.find(leaf.name);
            if (found == run.definedDims.end())
              return std::nullopt;
            return found->second;
          })));
    run.values.push_back(builder.literal(elements, Expr(std::ssize(exprs)),
                                         builder.getI64Type()));
  });
}

Error Script::defineDim(std::string name, Value size) {
  HIDET_TRY(check(size));
  auto line = [name = std::move(name), size](Run &run) {
    setPlace(run.builder, name);
    Exprs sizes = run.builder.defineSizes(reshape(run.values[size], {}), name);
    if (run.builder.hasFailed())
      return;
    // Lists of dims are simplified before this takes the place of the name.
    run.builder.getDims().require(sizes.front(), "a dim is negative");
    run.definedDims[name] = sizes.front();
  };
  return add(std::move(line)).takeError();
}

/// JSON does not tell 1 from 1.0, so a whole number serves as either.
static std::optional<proto::Attribute> readAttribute(const json::Value &value) {
  using proto::Attribute;
  if (std::optional<StringRef> text = value.getAsString())
    return Attribute{.kind = Attribute::String, .text = *text};
  if (std::optional<bool> flag = value.getAsBoolean())
    return Attribute{.kind = Attribute::Int, .integer = *flag};
  if (std::optional<double> number = value.getAsNumber())
    return Attribute{.kind = value.getAsInteger() ? Attribute::Int
                                                  : Attribute::Float,
                     .integer = value.getAsInteger().value_or(0),
                     .number = number};
  Attribute list{.kind = Attribute::Ints};
  json::Path::Root root;
  return fromJSON(value, list.integers, root) ? std::optional(list)
                                              : std::nullopt;
}

static void buildNode(Node &node, const json::Object &attributes) {
  std::list<proto::Attribute> storage;
  for (const auto &[name, value] : attributes) {
    if (std::optional<proto::Attribute> attribute = readAttribute(value))
      node.attributes[name] = &storage.emplace_back(*attribute);
    else
      node.fail("unsupported value {0} of the attribute '{1}'", value,
                StringRef(name));
  }
  ArrayRef<Operator> extensions = getExtensionOperators();
  const auto *found = std::ranges::find(extensions, node.type, &Operator::name);
  node.row = found == extensions.end() ? findOperator(node.type) : found;
  applyOperator(node, /*hasInputs=*/true);
}

Expected<Script::Value> Script::addOp(const std::string &type,
                                      std::string place,
                                      json::Object attributes,
                                      std::vector<Value> inputs,
                                      size_t numOutputs) {
  for (Value input : inputs)
    if (input != kAbsent)
      HIDET_TRY(check(input));
  auto line = [type, place = std::move(place),
               attributes = std::move(attributes), inputs = std::move(inputs),
               numOutputs](Run &run) {
    GraphBuilder &builder = run.builder;
    ModelFile noFile;
    Node node{builder, noFile, type, kNewestOpset};
    for (Value input : inputs)
      node.inputs.push_back(input == kAbsent ? builder : run.values[input]);
    node.outputNames.assign(numOutputs, "output");
    node.outputs.assign(numOutputs, builder);
    setPlace(builder, place.empty() ? type : place);
    buildNode(node, attributes);
    llvm::append_range(run.values, node.outputs);
  };
  return withPlace(type, add(std::move(line)));
}

Expected<Script::Value> Script::addRegionLine(
    ArrayRef<Value> operands,
    std::function<SmallVector<Tensor>(GraphBuilder &, ArrayRef<Tensor>)> step) {
  for (Value operand : operands)
    HIDET_TRY(check(operand));
  auto line = [operands = operands.vec(), step = std::move(step)](Run &run) {
    auto tensors = llvm::map_to_vector(
        operands, [&](Value operand) { return run.values[operand]; });
    llvm::append_range(run.values, step(run.builder, tensors));
  };
  return add(std::move(line), /*changesRegions=*/true);
}

static SmallVector<Script::Value> prepend(Script::Value first,
                                          ArrayRef<Script::Value> rest) {
  SmallVector<Script::Value> all{first};
  llvm::append_range(all, rest);
  return all;
}

Error Script::beginIf(std::string place, Value condition) {
  auto step = [place = std::move(place)](GraphBuilder &builder,
                                         ArrayRef<Tensor> tensors) {
    setPlace(builder, place.empty() ? "If" : place);
    builder.beginIf(tensors.front());
    return SmallVector<Tensor>();
  };
  return addRegionLine(condition, step).takeError();
}

Error Script::beginElse(ArrayRef<Value> results) {
  auto step = [](GraphBuilder &builder, ArrayRef<Tensor> tensors) {
    builder.beginElse(tensors);
    return SmallVector<Tensor>();
  };
  return addRegionLine(results, step).takeError();
}

Expected<Script::Value> Script::endIf(ArrayRef<Value> results) {
  return addRegionLine(results, &GraphBuilder::endIf);
}

Expected<Script::Value> Script::beginLoop(std::string place, Value condition,
                                          ArrayRef<Value> initial) {
  auto step = [place = std::move(place)](GraphBuilder &builder,
                                         ArrayRef<Tensor> tensors) {
    setPlace(builder, place.empty() ? "Loop" : place);
    builder.beginLoop(tensors.front());
    SmallVector<Tensor> carried;
    for (Tensor tensor : tensors.drop_front())
      carried.push_back(builder.carry(tensor));
    return carried;
  };
  return addRegionLine(prepend(condition, initial), step);
}

Expected<Script::Value> Script::endLoop(Value condition, ArrayRef<Value> next) {
  return addRegionLine(prepend(condition, next), [](GraphBuilder &builder,
                                                    ArrayRef<Tensor> tensors) {
    return builder.endLoop(tensors.front(), tensors.drop_front());
  });
}

Error Script::addWrite(Value input, Value value) {
  HIDET_TRY(check(input));
  HIDET_TRY(check(value));
  auto line = [input, value](Run &run) {
    Tensor old = run.values[input], next = run.values[value];
    auto argument = llvm::dyn_cast<mlir::BlockArgument>(old.getValue());
    if (isInRegion(run.builder.getBlock()) ||
        isInRegion(next.getValue().getParentBlock()))
      run.builder.fail("a write and its value must be outside all regions");
    else if (!argument || isInRegion(argument.getOwner()))
      run.builder.fail(
          "only an input can be written, and the value {0} is none", input);
    else if (old.getElementType() != next.getElementType())
      run.builder.fail("an input of {0} cannot be given a value of {1}",
                       old.getElementType(), next.getElementType());
    next = requireShape(next, old.getShape());
    if (!run.builder.hasFailed())
      run.writes.insert_or_assign(argument.getArgNumber(), next);
  };
  return add(line).takeError();
}

void import::makeState(mlir::func::FuncOp function, unsigned position) {
  mlir::BlockArgument input = function.getArgument(position);
  auto tensor = llvm::cast<mlir::RankedTensorType>(input.getType());
  input.setType(graph::StateType::get(tensor));
  auto b = mlir::ImplicitLocOpBuilder::atBlockBegin(input.getLoc(),
                                                    &function.front());
  auto read = graph::ReadOp::create(b, tensor, input);
  input.replaceAllUsesExcept(read, read);

  mlir::Operation *end = function.front().getTerminator();
  b.setInsertionPoint(end);
  graph::WriteOp::create(b, end->getOperands().back(), input);
  end->eraseOperand(end->getNumOperands() - 1);
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     end->getOperandTypes()));
}

Expected<runtime::TensorType> Script::getType(Value value) const {
  HIDET_TRY(check(value));
  Tensor tensor = current->values[value];
  auto dtype = DType::Bool;
  while (current->builder.getElementType(dtype) != tensor.getElementType())
    dtype = DType(int(dtype) + 1);
  return runtime::TensorType{dtype, tensor.getShape()};
}

Expected<ImportedModel> Script::finish(ArrayRef<Value> outputs,
                                       ArrayRef<StringRef> names,
                                       mlir::MLIRContext &target) const {
  if (outputs.empty() && current->writes.empty())
    return makeError("the graph has no output");
  if (isInRegion(current->builder.getBlock()))
    return makeError("a branch or a loop has not been ended");
  std::unique_ptr<Run> run = replay(target, current->facts);
  SmallVector<Tensor> tensors;
  for (Value output : outputs) {
    HIDET_TRY(check(output));
    tensors.push_back(run->values[output]);
    if (isInRegion(tensors.back().getValue().getParentBlock()))
      return makeError("the output {0} belongs to a branch or a loop", output);
  }
  llvm::append_range(tensors, llvm::make_second_range(run->writes));
  mlir::OwningOpRef<mlir::ModuleOp> module =
      run->builder.finish(tensors, names);
  for (unsigned position : llvm::make_first_range(llvm::reverse(run->writes)))
    makeState(*module->getOps<mlir::func::FuncOp>().begin(), position);
  return ImportedModel{std::move(module), run->builder.takeWeights()};
}
