//===- ConstantFolder.cpp - Runs an op at compile time --------------------===//
//
// The op builds each element as it would in a kernel, and the folders of the
// scalar ops do the arithmetic. So no op's meaning is written a second time.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/ConstantFolder.h"

#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The elements and loop steps that are spent on one op. Larger work is left to
/// the device, which does it once at load.
constexpr int64_t kMaxSteps = 256;

namespace {
class Interpreter final : public ElementBuilder {
public:
  explicit Interpreter(Location loc) : builder(loc, loc.getContext()) {
    builder.setInsertionPointToEnd(&scratch);
  }

  /// Null if a scalar op does not fold.
  Attribute run(ComputeOpInterface op, ArrayRef<Expr> index) {
    Attribute element = evaluate(op.buildElement(*this, index));
    return hasFailed ? Attribute() : element;
  }

private:
  ImplicitLocOpBuilder &getBuilder() override { return builder; }

  Value read(OpOperand &operand, ArrayRef<Expr> index) override {
    Value tensor = operand.get();
    DenseElementsAttr elements = tensor.getDefiningOp<ConstantOp>().getValue();
    Type type = getScalarType(tensor.getType());
    int64_t offset = toInteger(linearize(index, shapeOf(tensor)));
    hasFailed |= offset < 0 || offset >= elements.size();
    return arith::ConstantOp::create(
        builder, hasFailed
                     ? builder.getZeroAttr(type)
                     : elements.bitcast(type).getValues<TypedAttr>()[offset]);
  }

  Value getValue(const Expr &expr) override {
    return arith::ConstantIndexOp::create(builder, toInteger(expr));
  }

  Expr getExpr(Value index) override {
    auto integer = dyn_cast_if_present<IntegerAttr>(evaluate(index));
    hasFailed |= !integer;
    return integer ? integer.getInt() : 0;
  }

  Values loop(const Expr &count, ValueRange initial,
              function_ref<Values(const Expr &, ValueRange)> step) override {
    Values carried(initial);
    for (int64_t i = 0, end = toInteger(count); i < end && !hasFailed; ++i) {
      hasFailed |= ++steps > kMaxSteps;
      carried = step(i, carried);
    }
    return carried;
  }

  int64_t toInteger(const Expr &expr) {
    hasFailed |= !expr.getConstant();
    return expr.getConstant().value_or(0);
  }

  Attribute evaluate(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Operation *op = value.getDefiningOp();
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return evaluate(operand); });
    SmallVector<OpFoldResult, 1> results;
    Attribute result;
    // Its own folder does not round.
    if (isa<arith::TruncFOp>(op) && operands[0])
      result = FloatAttr::get(value.getType(),
                              cast<FloatAttr>(operands[0]).getValueAsDouble());
    else if (succeeded(op->fold(operands, results)) && results.size() == 1)
      result = isa<Value>(results[0]) ? evaluate(cast<Value>(results[0]))
                                      : cast<Attribute>(results[0]);
    if (!isa_and_present<IntegerAttr, FloatAttr>(result))
      result = {};
    return known[value] = result;
  }

  Block scratch;
  ImplicitLocOpBuilder builder;
  DenseMap<Value, Attribute> known;
  int64_t steps = 0;
  bool hasFailed = false;
};
} // namespace

DenseIntOrFPElementsAttr graph::foldConstants(ComputeOpInterface op) {
  // A constant in the place of a gather would lose the check of its indices.
  if (isa<CheckedOp, ReadsIndicesOpInterface>(*op) ||
      !op.getRequirements().empty() ||
      !llvm::all_of(op->getOperands(), [](Value operand) {
        return operand.getDefiningOp<ConstantOp>();
      }))
    return {};
  auto type = cast<ShapedType>(op->getResult(0).getType());
  bool isSplat = op->hasTrait<Pointwise>() &&
                 llvm::all_of(op->getOperands(), getSplatElement);
  if (type.getNumElements() == 0 ||
      (!isSplat && type.getNumElements() > kMaxSteps))
    return {};

  Interpreter interpreter(op.getLoc());
  SmallVector<Attribute> elements;
  for (int64_t offset : llvm::seq(isSplat ? 1 : type.getNumElements())) {
    elements.push_back(
        interpreter.run(op, delinearize(offset, getShape(type))));
    if (!elements.back())
      return {};
  }
  return cast<DenseIntOrFPElementsAttr>(
      DenseElementsAttr::get(type.clone(getScalarType(type)), elements)
          .bitcast(type.getElementType()));
}
