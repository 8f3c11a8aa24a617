//===- GraphBuilder.cpp - A graph from an unchecked file ------------------===//

#include "Import/GraphBuilder.h"

#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "Import/Triangle.h"
#include "Support/Limits.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"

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
      learn(dims.guessSign(dim));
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

void GraphBuilder::learn(std::optional<Fact> fact) {
  if (missing || !fact)
    return;
  missing = std::move(fact);
  if (missing->kind != Fact::Kind::Varying)
    missing->place = dims.getPlace();
}

bool GraphBuilder::startsAgain(function_ref<std::optional<Fact>()> guess) {
  // A fact holds in all runs, but a region is not a part of all.
  if (!hasFailed() && regions.empty() && dims.mayGuess()) {
    learn(guess());
    learn(dims.retract());
    if (missing)
      fail("the dims need a fact");
  }
  return hasFailed();
}

/// Whether two dims are left to the next attempt.
bool GraphBuilder::assumesEqual(const Expr &lhs, const Expr &rhs) {
  return !dims.dependsOnData(lhs - rhs) &&
         startsAgain([&] { return dims.explain(lhs, rhs); });
}

bool GraphBuilder::equate(const Expr &lhs, const Expr &rhs, StringRef what) {
  if (lhs == rhs || hasFailed())
    return !hasFailed();
  Expr gap = lhs - rhs;
  if (lhs.getConstant() && rhs.getConstant())
    fail("the {0} {1} and {2} must be equal", what, lhs, rhs);
  else if (gap.getConstant() || gap.contains(Expr::Kind::Overflow))
    fail("unsupported {0} `{1}` and `{2}`, which must be equal, but are not "
         "for all values of the symbols",
         what, lhs, rhs);
  else if (!assumesEqual(lhs, rhs))
    dims.require(
        min(gap, 0 - gap),
        llvm::formatv("the {0} `{1}` and `{2}` must be equal", what, lhs, rhs));
  return !hasFailed();
}

bool GraphBuilder::broadcastsInExample(const Expr &lhs, const Expr &rhs) const {
  std::optional<int64_t> left = lhs.evaluate(example);
  std::optional<int64_t> right = rhs.evaluate(example);
  return left && right && (left == 1) != (right == 1);
}

Expr GraphBuilder::broadcastDims(const Expr &lhs, const Expr &rhs) {
  if (lhs == 1 || rhs == 1 || lhs == rhs)
    return lhs == 1 ? rhs : lhs;
  // The length of `x[:1]` is `min(n, 1)`, and is meant to be 1.
  auto isClampedOne = [&](const Expr &each) {
    return !each.getConstant() && dims.isAtMost(each, 1);
  };
  if (isClampedOne(lhs) || isClampedOne(rhs)
          ? assumesEqual(isClampedOne(lhs) ? lhs : rhs, 1)
          : !(lhs - rhs).getConstant() && !broadcastsInExample(lhs, rhs) &&
                assumesEqual(lhs, rhs))
    return lhs;

  bool leftMay = dims.mayBroadcast(lhs, rhs);
  bool rightMay = dims.mayBroadcast(rhs, lhs);
  if (!leftMay && !rightMay) {
    equate(lhs, rhs, "broadcast dims");
    return choose(lhs, rhs);
  }
  if (leftMay && rightMay)
    return dims.broadcast(lhs, rhs);
  dims.requireBroadcast(leftMay ? lhs : rhs, leftMay ? rhs : lhs);
  return leftMay ? rhs : lhs;
}

Exprs GraphBuilder::broadcastShapes(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
  if (lhs.size() < rhs.size())
    std::swap(lhs, rhs);
  Exprs shape(lhs);
  for (auto [dim, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(rhs)))
    dim = broadcastDims(dim, other);
  return shape;
}

int64_t GraphBuilder::requireConstant(const Expr &dim, StringRef role) {
  if (std::optional<int64_t> number = dim.getConstant())
    return *number;
  if (!hasFailed())
    learn(dims.guessClamp(dim));
  fail("unsupported symbolic value `{0}` in {1}", dim.str(), role);
  return 1;
}

std::optional<int64_t> GraphBuilder::tryConstant(const Expr &dim) {
  if (!dim.getConstant() && !dims.dependsOnData(dim))
    startsAgain([&] { return dims.guessClamp(dim); });
  return dim.getConstant();
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

Tensor GraphBuilder::addInput(StringRef name, Exprs shape, Type element) {
  unsigned position = function.getNumArguments();
  if (inputSource.getExample)
    for (auto [dim, size] :
         llvm::zip(shape, inputSource.getExample(name, position)))
      if (dim.getAtom() && dim.getAtom()->kind == Expr::Kind::Symbol)
        example.symbols[dim.getAtom()->name] = size;
  for (Expr &dim : shape)
    dim = dims.declare(dim);
  if (!checkShape(shape))
    return *this;
  (void)function.insertArgument(
      position, getTensorType(shape, element),
      getDictionaryAttr(
          getNamedAttr(GraphDialect::kNameAttrName, getStringAttr(name))),
      NameLoc::get(getStringAttr(name)));
  if (product(shape) == 0)
    evaluator.define(function.getArgument(position), Elements());
  return {*this, function.getArgument(position)};
}

RankedTensorType GraphBuilder::getTypeOf(const HostTensor &value) {
  return RankedTensorType::get(value.getType().getShape(),
                               getElementType(value.getType().getDType()));
}

DenseElementsAttr GraphBuilder::getElementsAttr(const HostTensor &value) {
  RankedTensorType type = getTypeOf(value);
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
                       getTypeOf(value));
}

Tensor GraphBuilder::addConstant(StringRef name, const HostTensor &value) {
  if (value.getType().getNumElements() > Evaluator::kMaxElements)
    return buildOutside(0, [&] { return addParameter(name, value); });
  DenseElementsAttr elements = getElementsAttr(value);
  Tensor result = buildOutside(0, [&] {
    return buildUnfolded("constant", {}, {{"value", elements}},
                         elements.getType());
  });
  if (result)
    evaluator.define(result.getValue(), elements);
  return result;
}

Tensor GraphBuilder::addWeight(StringRef name, const HostTensor &value) {
  const runtime::StaticType &type = value.getType();
  return isFloat(type.getDType()) && type.getNumElements() > 1
             ? buildOutside(0, [&] { return addParameter(name, value); })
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
    if (!isVisible(operand))
      return fail("an input is used outside the region that gives it");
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

/// Leaves out those that an op checks anyway, such as the bounds of a slice. It
/// does so before any other op runs only if the graph is straight.
static void dropChecked(Block &block, std::vector<Requirement> &open) {
  if (llvm::any_of(block, llvm::IsaPred<IfOp, WhileOp, DefineOp>))
    return;
  for (auto op : block.getOps<ComputeOpInterface>())
    for (const Expr &checked : open.empty() ? Exprs() : getCheckedSlacks(op))
      llvm::erase_if(open, [&](const Requirement &requirement) {
        return (requirement.slack - checked).isNonNegative();
      });
}

/// Each stands as early as its symbols allow, as proofs have relied on it.
void GraphBuilder::placeRequirements(Block &block, ArrayRef<Requirement> open) {
  llvm::StringMap<Operation *> definers;
  for (Operation &op : block)
    for (StringRef symbol : getDefinedSymbols(&op))
      definers[symbol] = &op;
  InsertionGuard guard(*this);
  for (const Requirement &requirement : llvm::reverse(open)) {
    Operation *last = nullptr;
    requirement.slack.forEachLeaf([&](const Expr::Atom &leaf) {
      Operation *definer = definers.lookup(leaf.name);
      if (definer && (!last || last->isBeforeInBlock(definer)))
        last = definer;
    });
    if (last)
      setInsertionPointAfter(last);
    else
      setInsertionPointToStart(&block);
    RequireOp::create(*this, function.getLoc(),
                      ExprsAttr::get(getContext(), Exprs{requirement.slack}),
                      requirement.reason);
  }
}

/// Branches and loops stay, as their symbols may be in use.
void GraphBuilder::eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    for (Region &region : op.getRegions())
      eraseUnused(region.front());
    auto parameter = dyn_cast<ParameterOp>(op);
    // A value that has shaped the graph must not be replaced in its other uses.
    if (parameter && !op.use_empty() && builtIn.contains(parameter)) {
      OpBuilder before(&op);
      auto value = cast<DenseIntOrFPElementsAttr>(
          getElementsAttr(weights.find(parameter.getName())->second));
      op.getResult(0).replaceAllUsesWith(
          ConstantOp::create(before, op.getLoc(), value.getType(), value));
    }
    if (op.getNumResults() == 0 || op.getNumRegions() != 0 || !op.use_empty())
      continue;
    if (parameter)
      weights.erase(parameter.getName().str());
    op.erase();
  }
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
  eraseUnused(function.front());
  std::vector<Requirement> open = dims.takeRequirements(0);
  dropChecked(function.front(), open);
  placeRequirements(function.front(), open);
  return std::move(module);
}
