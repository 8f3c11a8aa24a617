//===- KnownValues.cpp - GraphBuilder's sizes, known now or in a run ------===//

#include "Format/Elements.h"
#include "HidetDialect/Graph/IR/ControlOps.h"
#include "Import/Builders.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;
using namespace hidet::import;
using runtime::DType;
using runtime::HostTensor;

//===----------------------------------------------------------------------===//
// Inputs that are given at compile time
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

StringRef GraphBuilder::getInputName(BlockArgument input) {
  return function.getArgAttrOfType<StringAttr>(input.getArgNumber(),
                                               GraphDialect::kNameAttrName);
}

std::optional<HostTensor> GraphBuilder::readInput(BlockArgument input,
                                                  const Twine &role,
                                                  bool isRequired) {
  StringRef name = getInputName(input);
  llvm::Expected<std::optional<HostTensor>> value = std::nullopt;
  if (inputSource.getValue)
    value = inputSource.getValue(name, input.getArgNumber(), isRequired);
  if (!value) {
    fail("{0} depends on the input '{1}': {2}", role, name,
         toString(value.takeError()));
    return std::nullopt;
  }
  if (!*value)
    return std::nullopt;
  HostTensor tensor = **value;
  for (unsigned code = 0; code <= unsigned(DType::F64); ++code) {
    auto dtype = DType(code);
    if (getElementType(dtype) != getElementTypeOrSelf(input) ||
        !canStandIn(tensor.getType().getDType(), dtype))
      continue;
    if (llvm::Error error =
            convertWithinRange(tensor, dtype).moveInto(tensor)) {
      fail("the input '{0}': {1}", name, toString(std::move(error)));
      return std::nullopt;
    }
  }
  if (getTypeOf(tensor) == input.getType())
    return tensor;
  fail("the input '{0}' is {1}, but is given {2}", name, input.getType(),
       tensor.getType().str());
  return std::nullopt;
}

/// Changes nothing unless `value` is known in the end.
BlockArgument GraphBuilder::evaluateWithInputs(Value value,
                                               const Unknowns &unknowns,
                                               const Twine &role,
                                               bool isRequired) {
  SmallVector<HostTensor, 0> given;
  for (BlockArgument input : unknowns.inputs) {
    std::optional<HostTensor> tensor = readInput(input, role, isRequired);
    if (!tensor)
      return input;
    given.push_back(*tensor);
  }
  size_t numTentative = evaluator.getNumTentative();
  size_t numRequirements = dims.getRequirements().size();
  for (auto [input, tensor] : llvm::zip_equal(unknowns.inputs, given)) {
    evaluator.define(input, getElementsAttr(tensor));
    evaluator.markTentative(input);
  }
  for (Operation *op : unknowns.ops) {
    if (auto parameter = dyn_cast<ParameterOp>(op))
      evaluator.define(
          parameter,
          getElementsAttr(weights.find(parameter.getName())->second));
    else if (std::optional<Elements> elements = evaluator.evaluate(op))
      evaluator.define(op->getResult(0), *elements);
    evaluator.markTentative(op->getResult(0));
  }
  if (!evaluator.lookup(value)) {
    startsAgain([&] { return shortenOperands(unknowns.ops); });
    evaluator.forgetTentative(numTentative);
    dims.takeRequirements(numRequirements);
    return {};
  }

  for (Operation *op : unknowns.ops)
    if (isa<ParameterOp>(op))
      builtIn.insert(op->getResult(0));
  // A saved model must not take another value without a word.
  for (auto [input, tensor] : llvm::zip_equal(unknowns.inputs, given)) {
    StringRef name = getInputName(input);
    refuseRunIf(buildUnfolded("not_equal",
                              {{*this, input}, addConstant(name, tensor)}, {},
                              {}),
                "the input '" + name +
                    "' must keep the value that it was compiled with");
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

/// Whether `lhs` was built before `rhs`, if both are visible.
static bool comesFirst(Operation *lhs, Operation *rhs) {
  if (lhs->getBlock() == rhs->getBlock())
    return lhs->isBeforeInBlock(rhs);
  return lhs->getParentRegion()->isAncestor(rhs->getParentRegion());
}

GraphBuilder::Unknowns GraphBuilder::findUnknowns(Value value) const {
  llvm::SetVector<Value> values;
  auto require = [&](Value each) {
    if (!evaluator.lookup(each))
      values.insert(each);
  };
  require(value);
  Unknowns unknowns;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < values.size(); ++next) {
    Value each = values[next];
    Operation *op = each.getDefiningOp();
    if (!Evaluator::isSmall(each.getType())) {
      unknowns.hasLarge = true;
    } else if (op && op->getNumRegions() == 0) {
      unknowns.ops.push_back(op);
      llvm::for_each(op->getOperands(), require);
    } else if (!op && isa<func::FuncOp>(each.getParentBlock()->getParentOp())) {
      unknowns.inputs.push_back(llvm::cast<BlockArgument>(each));
    } else {
      unknowns.hasControl = true;
    }
  }
  llvm::sort(unknowns.ops, comesFirst);
  return unknowns;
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
  Unknowns unknowns = findUnknowns(tensor.getValue());
  if (unknowns.hasLarge)
    fail("unsupported {0}: it must be known at compile time, but depends on a "
         "tensor that is symbolic or has over {1} elements",
         role, Evaluator::kMaxElements);
  else if (unknowns.hasControl)
    fail("unsupported {0}: it must be known at compile time, but depends on a "
         "branch or a loop",
         role);
  else if (BlockArgument absent = evaluateWithInputs(
               tensor.getValue(), unknowns, role, /*isRequired=*/true))
    fail("{0} depends on the input '{1}', which is unsupported unless --input "
         "gives its value at compile time",
         role, getInputName(absent));
  if (const Elements *elements = evaluator.lookup(tensor.getValue()))
    return *elements;
  fail("unsupported {0}: it must be known at compile time, but cannot be "
       "computed then",
       role);
  return {};
}

SomeElements GraphBuilder::tryEvaluate(Tensor tensor, const Twine &role) {
  if (!tensor || hasFailed())
    return {};
  Unknowns unknowns = findUnknowns(tensor.getValue());
  if (!unknowns.hasLarge && !unknowns.hasControl)
    evaluateWithInputs(tensor.getValue(), unknowns, role, /*isRequired=*/false);
  return getKnownElements(tensor, role);
}

SomeElements GraphBuilder::getKnownElements(Tensor tensor, const Twine &role) {
  if (!tensor || hasFailed())
    return {};
  if (const Elements *elements = evaluator.lookup(tensor.getValue()))
    return {elements->begin(), elements->end()};
  if (!Evaluator::isSmall(tensor.getValue().getType())) {
    fail("unsupported {0} of the shape {1}: its length must be known at "
         "compile time, and be at most {2}",
         role, formatShape(tensor.getShape()), Evaluator::kMaxElements);
    return {};
  }
  for (Operation *op : findUnknowns(tensor.getValue()).ops)
    evaluator.evaluateSome(op);
  return evaluator.lookupSome(tensor.getValue());
}

std::optional<int64_t> GraphBuilder::getKnownInteger(Tensor tensor) const {
  const Elements *elements = evaluator.lookup(tensor.getValue());
  if (!elements || elements->size() != 1)
    return std::nullopt;
  return getInteger(elements->front());
}

//===----------------------------------------------------------------------===//
// Sizes from data
//===----------------------------------------------------------------------===//

Exprs GraphBuilder::defineSizes(Tensor sizes, StringRef user) {
  if (sizes.isFloat())
    fail("the sizes of {0} must be integers", user);
  else if (sizes && !isVisible(sizes))
    fail("an input is used outside the region that gives it");
  SomeElements known = getKnownElements(sizes, "list of sizes");
  Exprs exprs;
  SmallVector<Attribute> names;
  Ints offsets;
  StringRef stem = dims.getPlace().empty() ? user : dims.getPlace();
  for (auto [offset, element] : llvm::enumerate(known)) {
    if (element) {
      exprs.push_back(std::get<Expr>(*element));
      continue;
    }
    exprs.push_back(dims.define((stem + "_size").str()));
    names.push_back(getStringAttr(exprs.back().getAtom()->name));
    offsets.push_back(int64_t(offset));
  }
  if (names.empty())
    return exprs;

  Tensor open = reshape(sizes, Expr(std::ssize(known)));
  auto pick = [&](int64_t offset) { return slice(open, 0, offset, 1); };
  if (offsets.size() != known.size())
    open = concat(llvm::map_to_vector(offsets, pick), 0);
  open = import::cast(open, getI64Type());
  if (!open)
    return exprs;
  DefineOp::create(*this, loc, getArrayAttr(names), open.getValue(),
                   getStringAttr(user));
  // Another op that takes its size from the same element gets the same symbol.
  for (int64_t offset : offsets)
    evaluator.note(sizes.getValue(), offset, exprs[offset]);
  return exprs;
}
