//===- ScoreChange.cpp - Elementwise ops on scores ------------------------===//

#include "Graph/Transforms/Attention/ScoreChange.h"

#include "Graph/IR/AttentionShapes.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"

#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The tensors that the search for the product looks at.
constexpr size_t kMaxVisits = 256;
/// Each op is copied for each score that a thread holds.
constexpr size_t kMaxOps = 32;

Value graph::peelConversion(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<CastOp, ReshapeOp>(op))
    return {};
  Value input = op->getOperand(0);
  Exprs from = shapeOf(input), to = shapeOf(value);
  bool keepsMatrices = ArrayRef(from).take_back(2) == ArrayRef(to).take_back(2);
  return keepsMatrices && getElementTypeOrSelf(input).isFloat() &&
                 getElementTypeOrSelf(value).isFloat()
             ? input
             : Value();
}

/// Whether `value` is derived from the product, which is the first one met.
bool ScoreChange::visit(Value value, DenseSet<Value> &visited) {
  Operation *op = value.getDefiningOp();
  if (!op || visited.size() == kMaxVisits || !visited.insert(value).second)
    return isDerived(value);
  bool isFound = isa<MatmulOp>(op) && values.empty();
  if (Value input = peelConversion(value))
    isFound = visit(input, visited);
  else if (op->hasTrait<Pointwise>())
    for (Value operand : op->getOperands())
      isFound |= shapeOf(operand) == shapeOf(value) && visit(operand, visited);
  if (isFound)
    values.insert(value);
  return isFound;
}

std::optional<ScoreChange> ScoreChange::find(Value scores) {
  ScoreChange change;
  DenseSet<Value> visited;
  return change.visit(scores, visited) ? std::optional(change) : std::nullopt;
}

Decision ScoreChange::check(Type element) const {
  if (values.size() > kMaxOps)
    return Decision::no("over " + Twine(kMaxOps) + " ops change its scores");
  auto isFloatOrBool = [&](Value value) {
    Type own = getElementTypeOrSelf(value);
    return own.isInteger(1) ||
           (own.isFloat() && own.getIntOrFloatBitWidth() <=
                                 getScoreType(element).getIntOrFloatBitWidth());
  };
  for (Value value : values) {
    if (value != values.back() &&
        !llvm::all_of(value.getUsers(), [&](Operation *user) {
          return user->getNumResults() == 1 && isDerived(user->getResult(0));
        }))
      return Decision::no("its scores or weights have other users");
    if (!isFloatOrBool(value) ||
        !llvm::all_of(value.getDefiningOp()->getOperands(), isFloatOrBool))
      return Decision::no("its scores meet integers, or wider floats");
    if (Type own = getElementTypeOrSelf(value);
        own.isFloat() && own != element &&
        own.getIntOrFloatBitWidth() <= element.getIntOrFloatBitWidth())
      return Decision::no("it rounds its scores more than its operands");
  }
  return Decision::yes();
}

ScoreChange::Function ScoreChange::build(GraphRewriter &b, const Heads &heads,
                                         Type wide, double factor) const {
  Function function{.body = std::make_unique<Block>()};
  ArrayRef<Value> rest = values.getArrayRef();
  for (; rest.size() > 1 && rest[0].hasOneUse(); rest = rest.drop_front()) {
    std::optional<Source> scaled = peelScale(rest[1]);
    if (scaled && std::isnormal(float(function.scale * scaled->scale)))
      function.scale *= scaled->scale;
    else if (!peelConversion(rest[1]))
      break;
  }

  Block &body = *function.body;
  ImplicitLocOpBuilder inner(b.getLoc(), b.getContext());
  inner.setInsertionPointToStart(&body);
  auto getType = [&](Value value) {
    Type own = getElementTypeOrSelf(value);
    return getTensorType({}, own.isFloat() ? wide : own);
  };
  auto addConstant = [&](TypedAttr element) -> Value {
    return ConstantOp::create(
        inner, cast<DenseIntOrFPElementsAttr>(DenseElementsAttr::get(
                   getTensorType({}, element.getType()), Attribute(element))));
  };
  auto takeIn = [&](Value tensor, Value user) {
    tensor = dropBroadcasts(tensor);
    Value own;
    if (TypedAttr splat = getSplatElement(tensor)) {
      own = addConstant(splat);
    } else {
      function.inputs.push_back(heads.view(tensor, shapeOf(user)));
      own = body.addArgument(getTensorType({}, getElementTypeOrSelf(tensor)),
                             tensor.getLoc());
    }
    return inner.createOrFold<CastOp>(getType(own), own);
  };

  IRMapping scalars;
  scalars.map(rest.front(),
              body.addArgument(getType(rest.front()), b.getLoc()));
  for (Value value : rest.drop_front()) {
    if (Value input = peelConversion(value)) {
      scalars.map(value, scalars.lookup(input));
      continue;
    }
    for (Value operand : value.getDefiningOp()->getOperands())
      if (!scalars.contains(operand))
        scalars.map(operand, takeIn(operand, value));
    inner.clone(*value.getDefiningOp(), scalars);
    scalars.lookup(value).setType(getType(value));
  }
  Value result = scalars.lookup(rest.back());
  if (factor != 1)
    result =
        MulOp::create(inner, result, addConstant(FloatAttr::get(wide, factor)));
  YieldOp::create(inner, result);
  return function;
}
