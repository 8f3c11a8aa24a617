//===- GraphBuilder.cpp - A graph from an unchecked file ------------------===//

#include "Import/GraphBuilder.h"

#include "Format/Elements.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "Import/Triangle.h"
#include "Support/Limits.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;
using namespace hidet::import;
using runtime::DType;
using runtime::HostTensor;

Type Tensor::getElementType() const {
  return value ? getElementTypeOrSelf(value) : builder->getF32Type();
}

Exprs Tensor::getShape() const {
  return value ? graph::getShape(value.getType()) : Exprs();
}

Expr Tensor::getDim(int64_t axis) const {
  Exprs shape = getShape();
  size_t position = axis < 0 ? axis + std::ssize(shape) : axis;
  return position < shape.size() ? shape[position] : 1;
}

GraphBuilder::GraphBuilder(Location loc, const InputSource &inputSource,
                           ArrayRef<Fact> facts)
    : OpBuilder(loc.getContext()), loc(loc), inputSource(inputSource),
      module(ModuleOp::create(loc)), dims(facts) {
  setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(*this, loc, "main", getFunctionType({}, {}));
  setInsertionPointToEnd(function.addEntryBlock());
}

void GraphBuilder::setLoc(Location newLoc) {
  loc = newLoc;
  auto named = dyn_cast<NameLoc>(loc);
  dims.setPlace(named ? named.getName().strref() : "");
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

Type GraphBuilder::getElementType(DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return getI1Type();
  case DType::F16:
    return getF16Type();
  case DType::BF16:
    return getBF16Type();
  case DType::F32:
    return getF32Type();
  case DType::F64:
    return getF64Type();
  default:
    unsigned width = 8 * getByteSize(dtype);
    return getName(dtype).starts_with("u") ? getIntegerType(width, false)
                                           : getIntegerType(width);
  }
}

bool GraphBuilder::checkShape(ArrayRef<Expr> shape) {
  if (shape.size() > limits::kRank)
    fail("unsupported rank {0}; the most is {1}", shape.size(), limits::kRank);
  // Strides must fit even if the tensor is empty.
  Expr bytes = 8;
  for (const Expr &dim : shape.take_front(limits::kRank)) {
    if ((-1 - dim).isNonNegative())
      fail("the shape {0} has a negative dim", formatShape(shape));
    bytes = dim == 0 ? bytes : bytes * dim;
    if (!missing && dims.isTooLong(dim)) {
      missing = dims.guessSign(dim);
      if (missing)
        fail("unsupported dim: its expression is too long");
    }
    if (!hasFailed())
      dims.require(dim, "a dim is negative");
  }
  if (bytes.contains(Expr::Kind::Overflow))
    fail("unsupported shape {0}; it is too large", formatShape(shape));
  return !hasFailed();
}

bool GraphBuilder::equate(const Expr &lhs, const Expr &rhs, StringRef what) {
  if (lhs == rhs || hasFailed())
    return !hasFailed();
  if (!missing)
    missing = dims.explain(lhs, rhs);
  if (lhs.getConstant() && rhs.getConstant())
    fail("the {0} {1} and {2} must be equal", what, lhs, rhs);
  else
    fail("unsupported {0} `{1}` and `{2}`, which must be equal, but are not "
         "for all values of the symbols",
         what, lhs, rhs);
  return false;
}

Exprs GraphBuilder::broadcastShapes(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
  if (lhs.size() < rhs.size())
    std::swap(lhs, rhs);
  Exprs shape(lhs);
  for (auto [dim, other] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(rhs))) {
    // The length of `x[:1]` is `min(n, 1)`, and is meant to be 1.
    auto isClampedOne = [&](const Expr &each) {
      return !each.getConstant() && dims.isAtMost(each, 1);
    };
    if (dim == 1)
      dim = other;
    else if (other == 1 || other == dim)
      continue;
    else if (isClampedOne(dim) || isClampedOne(other))
      equate(isClampedOne(dim) ? dim : other, 1, "broadcast dims");
    else
      equate(dim, other, "broadcast dims");
  }
  return shape;
}

int64_t GraphBuilder::requireConstant(const Expr &dim, StringRef role) {
  if (std::optional<int64_t> number = dim.getConstant())
    return *number;
  if (!missing && !hasFailed())
    missing = dims.guessClamp(dim);
  fail("unsupported symbolic value `{0}` in {1}", dim.str(), role);
  return 1;
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

Tensor GraphBuilder::addInput(StringRef name, Exprs shape, Type element) {
  for (Expr &dim : shape)
    dim = dims.declare(dim);
  if (!checkShape(shape))
    return *this;
  unsigned position = function.getNumArguments();
  (void)function.insertArgument(
      position, getTensorType(shape, element),
      getDictionaryAttr(
          getNamedAttr(GraphDialect::kNameAttrName, getStringAttr(name))),
      NameLoc::get(getStringAttr(name)));
  if (product(shape) == 0)
    evaluator.define(function.getArgument(position), Elements());
  return {*this, function.getArgument(position)};
}

static RankedTensorType getType(GraphBuilder &builder,
                                const HostTensor &value) {
  return RankedTensorType::get(
      value.getType().getShape(),
      builder.getElementType(value.getType().getDType()));
}

DenseElementsAttr GraphBuilder::getElementsAttr(const HostTensor &value) {
  RankedTensorType type = ::getType(*this, value);
  ArrayRef<char> bytes(value.getBytes().begin(), value.getBytes().end());
  if (!type.getElementType().isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  // `to_vector_of<bool>` would make a list of the two iterators.
  SmallVector<bool> bits(bytes.begin(), bytes.end());
  return DenseElementsAttr::get(type, ArrayRef(bits));
}

Tensor GraphBuilder::addParameter(StringRef name, const HostTensor &value) {
  // The compiler does not see the values of a parameter.
  if (Tensor triangle = buildTriangle(*this, value))
    return triangle;
  // The bodies of functions and branches repeat their names.
  std::string unique = name.str();
  while (unique.empty() || !weights.try_emplace(unique, value).second)
    unique = llvm::formatv("{0}#{1}", unique, weights.size());
  return buildUnfolded("parameter", {}, {{"name", getStringAttr(unique)}},
                       ::getType(*this, value));
}

Tensor GraphBuilder::addConstant(StringRef name, const HostTensor &value) {
  if (value.getType().getNumElements() > Evaluator::kMaxElements)
    return addParameter(name, value);
  DenseElementsAttr elements = getElementsAttr(value);
  Tensor result =
      buildUnfolded("constant", {}, {{"value", elements}}, elements.getType());
  if (result)
    evaluator.define(result.getValue(), elements);
  return result;
}

Tensor GraphBuilder::addWeight(StringRef name, const HostTensor &value) {
  const runtime::StaticType &type = value.getType();
  return isFloat(type.getDType()) && type.getNumElements() > 1
             ? addParameter(name, value)
             : addConstant(name, value);
}

Attribute GraphBuilder::getExprsAttr(ArrayRef<Expr> exprs) {
  for (const Expr &expr : exprs)
    if (expr.contains(Expr::Kind::Overflow))
      fail("unsupported value: it does not fit in 64 bits, or its expression "
           "is too long");
  return ExprsAttr::get(getContext(), hasFailed() ? Exprs() : Exprs(exprs));
}

Tensor GraphBuilder::literal(ArrayRef<Element> elements, ArrayRef<Expr> shape,
                             Type element) {
  if (!checkShape(shape))
    return *this;
  RankedTensorType type = getTensorType(shape, element);
  Elements converted;
  SmallVector<Attribute> numbers;
  for (const Element &each : elements) {
    converted.push_back(getReal(each) ? convert(each, element).value_or(each)
                                      : each);
    if (element.isFloat() && getReal(each))
      numbers.push_back(getFloatAttr(element, *getReal(converted.back())));
    else if (std::optional<int64_t> integer = getInteger(converted.back()))
      numbers.push_back(getIntegerAttr(
          element,
          APInt(64, *integer, true).trunc(element.getIntOrFloatBitWidth())));
  }

  Tensor result = *this;
  if (numbers.size() == elements.size()) {
    result =
        buildUnfolded("constant", {},
                      {{"value", DenseElementsAttr::get(type, numbers)}}, type);
  } else {
    Exprs exprs;
    for (const Element &each : converted) {
      if (!getExpr(each))
        return fail("unsupported mix of symbols and fractions in a tensor");
      exprs.push_back(*getExpr(each));
    }
    result =
        buildUnfolded("evaluate", {}, {{"exprs", getExprsAttr(exprs)}}, type);
  }
  // An f16 cannot be trusted to hold a dim.
  if (result && llvm::all_of(converted, [&](const Element &each) {
        return element.isInteger(1) || convert(each, element);
      }))
    evaluator.define(result.getValue(), converted);
  return result;
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

bool GraphBuilder::inferAndVerify(Operation *op) {
  ScopedDiagnosticHandler handler(getContext(), [&](Diagnostic &diagnostic) {
    fail("{0}", diagnostic.str());
  });
  if (auto infers = dyn_cast<InferTypeOpInterface>(op)) {
    SmallVector<Type, 1> types;
    if (failed(infers.inferReturnTypes(getContext(), loc, op->getOperands(),
                                       op->getRawDictionaryAttrs(),
                                       op->getPropertiesStorage(), {}, types)))
      return false;
    op->getResult(0).setType(types.front());
  }
  return checkShape(getShape(op->getResult(0).getType())) &&
         succeeded(op->getName().verifyInvariants(op));
}

Tensor GraphBuilder::buildUnfolded(StringRef name, ArrayRef<Tensor> operands,
                                   Attributes attributes, Type type) {
  OperationState state(loc, ("hgraph." + name).str());
  for (Tensor operand : operands) {
    if (!operand)
      return fail("an input is missing");
    state.addOperands(operand.getValue());
  }
  if (hasFailed())
    return *this;
  for (NamedAttribute attribute : attributes)
    if (attribute.getValue() != getBoolAttr(false))
      state.addAttribute(attribute.getName(),
                         attribute.getValue() == getBoolAttr(true)
                             ? getUnitAttr()
                             : attribute.getValue());
  state.addTypes(type ? type : getNoneType());
  Operation *op = create(state);
  if (inferAndVerify(op))
    return {*this, op->getResult(0)};
  op->erase();
  return fail("cannot build '{0}'", name);
}

Tensor GraphBuilder::build(StringRef name, ArrayRef<Tensor> operands,
                           Attributes attributes, Type type) {
  Tensor result = buildUnfolded(name, operands, attributes, type);
  if (!result)
    return result;
  std::optional<Elements> elements =
      evaluator.evaluate(result.getValue().getDefiningOp());
  if (!elements)
    return result;
  bool isSymbolic = !llvm::all_of(*elements, getReal);
  if (isSymbolic && !llvm::all_of(*elements, getExpr)) {
    evaluator.define(result.getValue(), *elements);
    return result;
  }
  return literal(*elements, result.getShape(), result.getElementType());
}

Tensor GraphBuilder::build(StringRef name, ArrayRef<Tensor> operands,
                           Attributes attributes, ArrayRef<Expr> shape,
                           Type element) {
  if (!checkShape(shape))
    return *this;
  return build(name, operands, attributes, getTensorType(shape, element));
}

Tensor GraphBuilder::check(Tensor integers, CheckKind kind, ArrayRef<Expr> dims,
                           StringRef user) {
  // Numbers that pass stay known, and so does what follows from them.
  auto passes = [&](const Element &element) {
    std::optional<int64_t> number = getInteger(element);
    return number &&
           (kind == CheckKind::Divisor
                ? *number != 0
                : *number >= 0 && (dims[0] - 1 - *number).isNonNegative());
  };
  const Elements *known = evaluator.lookup(integers.getValue());
  if (known && llvm::all_of(*known, passes))
    return integers;
  return buildUnfolded("checked", integers,
                       {{"kind", CheckKindAttr::get(getContext(), kind)},
                        {"dims", getExprsAttr(dims)},
                        {"user", getStringAttr(user)}},
                       {});
}

//===----------------------------------------------------------------------===//
// Values that are needed at compile time
//===----------------------------------------------------------------------===//

void GraphBuilder::refuseRunIf(Tensor condition, const Twine &rule) {
  // The index 1 is out of range.
  Tensor index =
      build("cast", condition, {}, condition.getShape(), getI32Type());
  if (index)
    CheckIndicesOp::create(*this, loc, index.getValue(),
                           ExprsAttr::get(getContext(), Exprs{1}),
                           (rule + ", but its check").str());
}

void GraphBuilder::fixInput(BlockArgument input, const Twine &role) {
  unsigned position = input.getArgNumber();
  StringRef name = function.getArgAttrOfType<StringAttr>(
      position, GraphDialect::kNameAttrName);
  llvm::Expected<std::optional<HostTensor>> value = std::nullopt;
  if (inputSource)
    value = inputSource(name, position);
  if (!value) {
    fail("{0} depends on the input '{1}': {2}", role, name,
         toString(value.takeError()));
    return;
  }
  if (!*value) {
    fail("{0} depends on the input '{1}', which is unsupported unless --input "
         "gives its value at compile time",
         role, name);
    return;
  }
  HostTensor tensor = **value;
  for (unsigned code = 0; code <= unsigned(DType::F64); ++code) {
    auto dtype = DType(code);
    if (getElementType(dtype) != getElementTypeOrSelf(input) ||
        !canStandIn(tensor.getType().getDType(), dtype))
      continue;
    if (llvm::Error error =
            convertWithinRange(tensor, dtype).moveInto(tensor)) {
      fail("the input '{0}': {1}", name, toString(std::move(error)));
      return;
    }
  }
  if (::getType(*this, tensor) != input.getType()) {
    fail("the input '{0}' is {1}, but is given {2}", name, input.getType(),
         tensor.getType().str());
    return;
  }

  // A saved model must not take another value without a word.
  Tensor differs = buildUnfolded(
      "not_equal", {{*this, input}, addConstant(name, tensor)}, {}, {});
  refuseRunIf(differs, "the input '" + name +
                           "' must keep the value that it was compiled with");
  evaluator.define(input, getElementsAttr(tensor));
}

/// A fact about the operands of an op that could not be evaluated, as its
/// result may have been too long.
std::optional<Fact>
GraphBuilder::shortenOperands(ArrayRef<Operation *> ops) const {
  Exprs exprs;
  for (Operation *op : ops)
    for (Value operand : op->getOperands())
      if (const Elements *elements = evaluator.lookup(operand))
        for (const Element &element : *elements)
          exprs.push_back(getExpr(element).value_or(0));
  for (auto guess : {&Dims::guessSign, &Dims::guessClamp})
    for (const Expr &expr : exprs)
      if (std::optional<Fact> fact = (dims.*guess)(expr))
        return fact;
  return std::nullopt;
}

Elements GraphBuilder::evaluate(Tensor tensor, const Twine &role) {
  if (!tensor || hasFailed())
    return {};
  // All that is still unknown on the way to the tensor.
  llvm::SetVector<Value> unknown;
  auto require = [&](Value value) {
    if (!evaluator.lookup(value))
      unknown.insert(value);
  };
  require(tensor.getValue());
  SmallVector<Operation *> ops;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < unknown.size(); ++next) {
    if (!Evaluator::isSmall(unknown[next].getType())) {
      fail("unsupported {0}: it must be known at compile time, but depends on "
           "a tensor that is symbolic or has over {1} elements",
           role, Evaluator::kMaxElements);
      return {};
    }
    if (Operation *op = unknown[next].getDefiningOp()) {
      ops.push_back(op);
      llvm::for_each(op->getOperands(), require);
    }
  }

  for (Value value : unknown)
    if (auto input = dyn_cast<BlockArgument>(value))
      fixInput(input, role);
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : ops) {
    if (auto parameter = dyn_cast<ParameterOp>(op))
      evaluator.define(
          parameter,
          getElementsAttr(weights.find(parameter.getName())->second));
    else if (std::optional<Elements> elements = evaluator.evaluate(op))
      evaluator.define(op->getResult(0), *elements);
  }
  if (const Elements *elements = evaluator.lookup(tensor.getValue()))
    return *elements;
  if (!missing && !hasFailed())
    missing = shortenOperands(ops);
  fail("unsupported {0}: it must be known at compile time, but cannot be "
       "computed then",
       role);
  return {};
}

std::optional<int64_t> GraphBuilder::getKnownInteger(Tensor tensor) const {
  const Elements *elements = evaluator.lookup(tensor.getValue());
  if (!elements || elements->size() != 1)
    return std::nullopt;
  return getInteger(elements->front());
}

//===----------------------------------------------------------------------===//
// The end
//===----------------------------------------------------------------------===//

/// The slacks that a run of `op` checks before it starts.
static Exprs getCheckedSlacks(ComputeOpInterface op) {
  Exprs slacks = op.getRequirements();
  auto slice = dyn_cast<SliceOp>(*op);
  if (!slice || slice.getSteps())
    return slacks;
  // An empty range is let off, and is as empty with the clamps.
  for (auto [dim, start, size] :
       llvm::zip(getShape(slice.getInput().getType()),
                 slice.getStarts().getExprs(), slice.getSizes().getExprs()))
    slacks.append({start, dim - start - size});
  return slacks;
}

/// Those that an op checks anyway, such as the bounds of a slice, are left out.
void GraphBuilder::buildRequirements() {
  std::vector<Requirement> open = dims.getRequirements();
  for (auto op : function.getOps<ComputeOpInterface>())
    for (const Expr &checked : open.empty() ? Exprs() : getCheckedSlacks(op))
      llvm::erase_if(open, [&](const Requirement &requirement) {
        return (requirement.slack - checked).isNonNegative();
      });
  setInsertionPointToStart(&function.front());
  for (const auto &[slack, reason] : open)
    RequireOp::create(*this, function.getLoc(),
                      ExprsAttr::get(getContext(), Exprs{slack}), reason);
}

OwningOpRef<ModuleOp> GraphBuilder::finish(ArrayRef<Tensor> outputs,
                                           ArrayRef<StringRef> names) {
  auto values = llvm::map_to_vector(outputs, std::mem_fn(&Tensor::getValue));
  func::ReturnOp::create(*this, function.getLoc(), values);
  function.setType(
      getFunctionType(function.getArgumentTypes(), ValueRange(values)));
  for (auto [position, name] : llvm::enumerate(names))
    if (!name.empty())
      function.setResultAttr(position, GraphDialect::kNameAttrName,
                             getStringAttr(name));
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front()))) {
    auto parameter = dyn_cast<ParameterOp>(op);
    // A value that has shaped the graph must not be replaced in its other uses.
    if (parameter && !op.use_empty() && evaluator.lookup(parameter)) {
      OpBuilder before(&op);
      auto value = cast<DenseIntOrFPElementsAttr>(
          getElementsAttr(weights.find(parameter.getName())->second));
      op.getResult(0).replaceAllUsesWith(
          ConstantOp::create(before, op.getLoc(), value.getType(), value));
    }
    if (op.getNumResults() == 0 || !op.use_empty())
      continue;
    if (parameter)
      weights.erase(parameter.getName().str());
    op.erase();
  }
  buildRequirements();
  return std::move(module);
}
