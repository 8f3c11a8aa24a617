//===- GraphDialect.cpp - The hgraph dialect and its tensors --------------===//

#include "HidetDialect/Graph/IR/GraphDialect.h"

#include "Graph/IR/Registration.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Support/ExprSyntax.h"
#include "Support/BytecodeVersion.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

#include "HidetDialect/Graph/IR/GraphDialect.cpp.inc"
#include "HidetDialect/Graph/IR/GraphEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "HidetDialect/Graph/IR/GraphAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "HidetDialect/Graph/IR/GraphTypes.cpp.inc"

void GraphDialect::initialize() {
  addTypes<StateType>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "HidetDialect/Graph/IR/GraphAttrs.cpp.inc"
      >();
  addInterface<BytecodeVersion<1>>();
  registerOperations();
  registerAttentionOps(*this);
  registerBitcastOp(*this);
  registerCheckedOp(*this);
  registerControlOps(*this);
  registerSearchOp(*this);
  registerBinOps(*this);
  registerOrderOps(*this);
  registerGroupedMatmulOp(*this);
  registerGroupNormOp(*this);
  registerSampleOp(*this);
  registerStateOps(*this);
  registerUpdateOp(*this);
  registerRequireOp(*this);
  registerIndexingOps(*this);
  registerReductionOps(*this);
  registerWindowOps(*this);
  // Lets `hidet-verify-graph` list all the ops that we lack, where the parser
  // would stop at the first.
  allowUnknownOperations();
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

Attribute DimsAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  Exprs dims;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        return parseExpr(parser, dims.emplace_back());
      }))
    return {};
  return parser.getChecked<DimsAttr>(loc, parser.getContext(), dims);
}

void DimsAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getDims(), printer.getStream());
  printer << '>';
}

LogicalResult ExprsAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                Exprs exprs) {
  for (auto [position, expr] : llvm::enumerate(exprs)) {
    if (expr.contains(Expr::Kind::Overflow))
      return emitError() << "expression #" << position << " overflows 64 bits";
    if (expr.contains(Expr::Kind::Variable) ||
        expr.contains(Expr::Kind::Lane) ||
        expr.contains(Expr::Kind::Processors))
      return emitError() << "expression #" << position << " is `" << expr.str()
                         << "`; it must be made of symbols and constants, not "
                            "of variables, `lane` or `sms`";
  }
  return success();
}

LogicalResult DimsAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               Exprs dims) {
  if (dims.empty())
    return emitError() << "#hgraph.dims is empty; a tensor without `?` has no "
                          "encoding";
  for (auto [position, dim] : llvm::enumerate(dims))
    if (dim.getConstant())
      return emitError() << "expression #" << position << " is the constant "
                         << dim.str() << "; write it in the shape, for the `?`";
  return ExprsAttr::verify(emitError, std::move(dims));
}

LogicalResult
DimsAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                         function_ref<InFlightDiagnostic()> emitError) const {
  size_t count = llvm::count_if(shape, ShapedType::isDynamic);
  if (count != getDims().size())
    return emitError() << "#hgraph.dims names " << getDims().size()
                       << " dims, but the shape has " << count << " `?`";
  return success();
}

//===----------------------------------------------------------------------===//
// Tensor types
//===----------------------------------------------------------------------===//

Type graph::getContentType(Type type) {
  auto state = dyn_cast<StateType>(type);
  return state ? state.getTensor() : type;
}

Exprs graph::getShape(Type type) {
  auto tensor = cast<RankedTensorType>(getContentType(type));
  Exprs shape;
  size_t next = 0;
  for (int64_t extent : tensor.getShape())
    shape.push_back(ShapedType::isDynamic(extent)
                        ? cast<DimsAttr>(tensor.getEncoding()).getDims()[next++]
                        : Expr(extent));
  return shape;
}

RankedTensorType graph::getTensorType(ArrayRef<Expr> shape, Type element) {
  SmallVector<int64_t> extents;
  Exprs dims;
  for (const Expr &dim : shape) {
    extents.push_back(dim.getConstant().value_or(ShapedType::kDynamic));
    if (!dim.getConstant())
      dims.push_back(dim);
  }
  return RankedTensorType::get(
      extents, element,
      dims.empty() ? Attribute() : DimsAttr::get(element.getContext(), dims));
}

Type graph::getScalarType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return element;
}

bool graph::isElementType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return type.isSignlessInteger(1) ||
           (!integer.isSigned() &&
            llvm::is_contained({8u, 16u, 32u, 64u}, integer.getWidth()));
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

/// Whether a stride or the size in bytes leaves 64 bits. An empty dim does not
/// help: the strides of the others are still computed.
static bool overflows(RankedTensorType type) {
  Type element = type.getElementType();
  Expr bytes =
      element.isIntOrFloat() ? (element.getIntOrFloatBitWidth() + 7) / 8 : 1;
  for (const Expr &dim : getShape(type))
    if (dim != 0)
      bytes = bytes * dim;
  return bytes.contains(Expr::Kind::Overflow);
}

static std::string unsupported(Type type, StringRef reason) {
  return llvm::formatv("unsupported type '{0}': {1}", type, reason);
}

std::optional<std::string> graph::findShapeFault(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return unsupported(type, "a graph holds only ranked tensors");
  if (tensor.getEncoding() && !isa<DimsAttr>(tensor.getEncoding()))
    return unsupported(type, "the only encoding is #hgraph.dims");
  auto dims = cast_if_present<DimsAttr>(tensor.getEncoding());
  if (tensor.getNumDynamicDims() != (dims ? dims.getDims().size() : 0))
    return unsupported(type, "each `?` needs a name, as in "
                             "tensor<?x768xf16, #hgraph.dims<seq>>");
  if (overflows(tensor))
    return unsupported(type, "its size overflows 64 bits");
  return std::nullopt;
}

std::optional<std::string> graph::findTypeFault(Type type) {
  if (std::optional<std::string> fault = findShapeFault(type))
    return fault;
  if (!isElementType(getElementTypeOrSelf(type)))
    return unsupported(type, "the element types are f16, bf16, f32, f64, i1, "
                             "i8 to i64 and ui8 to ui64");
  return std::nullopt;
}

std::string graph::formatShape(ArrayRef<Expr> shape) {
  std::string text = "[";
  llvm::raw_string_ostream os(text);
  llvm::interleaveComma(shape, os);
  return text + "]";
}
