//===- Replace.cpp - One op becomes hgraph ops, or stays ------------------===//

#include "Bridge/Replace.h"

#include "HidetDialect/Graph/IR/GraphOps.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::bridge;

SmallVector<Operation *> bridge::collectOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  for (auto function : module.getOps<func::FuncOp>())
    function.getBody().walk([&](Operation *op) { ops.push_back(op); });
  return ops;
}

/// The ops outside `op` that define what it uses.
static SetVector<Operation *> getProducers(Operation *op) {
  SetVector<Operation *> producers;
  op->walk([&](Operation *user) {
    for (Value operand : user->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && producer->getBlock() == op->getBlock() &&
          producer->isBeforeInBlock(op))
        producers.insert(producer);
  });
  return producers;
}

std::optional<std::string> bridge::replace(Operation *op, Formula formula) {
  // The formula is built in a function of the builder's, and moves if it works.
  InputSource noInputs;
  GraphBuilder builder(op->getLoc(), noInputs, {});
  Tensors results = formula(builder);
  if (builder.hasFailed())
    return builder.takeFault();
  for (auto [old, result] : llvm::zip_equal(op->getResults(), results))
    if (!old.use_empty() && old.getType() != result.getValue().getType())
      return llvm::formatv("its result should be {0}",
                           result.getValue().getType());

  for (auto [old, result] : llvm::zip_equal(op->getResults(), results))
    old.replaceAllUsesWith(result.getValue());
  Block &built = *builder.getBlock();
  for (Operation &step : llvm::make_early_inc_range(llvm::reverse(built)))
    if (isOpTriviallyDead(&step))
      step.erase();
  SetVector<Operation *> producers = getProducers(op);
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         built.getOperations());
  op->erase();
  for (Operation *producer : producers)
    if (isOpTriviallyDead(producer))
      producer->erase();
  return std::nullopt;
}

static std::optional<std::string> findTypeFault(Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    auto type = dyn_cast<ShapedType>(value.getType());
    if (type && !type.hasStaticShape())
      return llvm::formatv("the shape of {0} is not static", type);
    if (auto fault = type ? graph::findTypeFault(type) : std::nullopt)
      return fault;
  }
  return std::nullopt;
}

void bridge::importOp(Operation *op, Formula formula) {
  std::optional<std::string> fault = findTypeFault(op);
  if (!fault)
    fault = replace(op, formula);
  if (fault)
    emitRemark(op->getLoc())
        << op->getName() << " is not converted to hgraph: " << *fault;
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

Type bridge::getGraphElement(Type type) {
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : type;
}

static DenseElementsAttr readResource(DenseResourceElementsAttr resource) {
  ArrayRef<char> bytes = resource.getData();
  ShapedType type = resource.getType();
  int64_t width = llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  if (std::ssize(bytes) != type.getNumElements() * width)
    return {};
  if (!type.getElementType().isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  // `to_vector_of<bool>` would make a list of the two iterators.
  SmallVector<bool> bits(bytes.begin(), bytes.end());
  return DenseElementsAttr::get(type, ArrayRef(bits));
}

Tensor bridge::buildConstant(GraphBuilder &builder, Attribute value) {
  if (auto number = dyn_cast<IntegerAttr>(value))
    value =
        IntegerAttr::get(getGraphElement(number.getType()), number.getValue());
  if (isa<IntegerAttr, FloatAttr>(value))
    value = DenseElementsAttr::get(
        RankedTensorType::get({}, cast<TypedAttr>(value).getType()), value);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    value = readResource(resource);
  auto elements = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value);
  if (!elements)
    return builder.fail("a constant does not list all its elements");
  if (auto fault = graph::findTypeFault(elements.getType()))
    return builder.fail("{0}", *fault);
  return builder.build("constant", {}, {{"value", elements}},
                       elements.getType());
}

Tensor bridge::read(GraphBuilder &builder, Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type) {
    if (Attribute constant; matchPattern(value, m_Constant(&constant)))
      return buildConstant(builder, constant);
    return builder.fail("it uses a scalar that is not a constant");
  }
  if (auto fault = graph::findTypeFault(type))
    return builder.fail("{0}", *fault);
  // Its elements may be anything.
  if (Operation *op = value.getDefiningOp();
      op && op->getName().getStringRef() == "tensor.empty")
    return import::broadcast(builder.scalar(Expr(0), type.getElementType()),
                             graph::getShape(type));
  return {builder, value};
}

std::optional<double> bridge::getSplat(Tensor tensor) {
  Value value = tensor.getValue();
  while (
      value &&
      isa_and_present<graph::BroadcastOp, graph::ReshapeOp, graph::TransposeOp>(
          value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  TypedAttr splat = value ? graph::getSplatElement(value) : nullptr;
  if (auto real = dyn_cast_if_present<FloatAttr>(splat))
    return real.getValueAsDouble();
  if (auto integer = dyn_cast_if_present<IntegerAttr>(splat))
    return integer.getValue().signedRoundToDouble();
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

static Tensor buildWindowOp(StringRef name, ArrayRef<Tensor> operands,
                            const Window &window,
                            SmallVector<NamedAttribute> attributes) {
  GraphBuilder &b = operands.front().getBuilder();
  attributes.append({{"strides", b.getDenseI64ArrayAttr(window.strides)},
                     {"dilations", b.getDenseI64ArrayAttr(window.dilations)},
                     {"before", b.getExprsAttr(window.before)},
                     {"after", b.getExprsAttr(window.after)}});
  return b.build(name, operands, attributes);
}

Tensor Window::convolve(Tensor image, Tensor weight, int64_t groups,
                        bool isTransposed, import::Sums sums) const {
  GraphBuilder &b = image.getBuilder();
  return buildWindowOp("conv", {image, weight}, *this,
                       {{"groups", b.getI64IntegerAttr(groups)},
                        {"transposed", b.getBoolAttr(isTransposed)},
                        import::getWideAttr(image, sums)});
}

Tensor Window::pool(graph::ReduceKind kind, Tensor image,
                    ArrayRef<int64_t> taps) const {
  GraphBuilder &b = image.getBuilder();
  return buildWindowOp("pool", image, *this,
                       {{"kind", b.getI32IntegerAttr(int32_t(kind))},
                        {"window", b.getDenseI64ArrayAttr(taps)}});
}
