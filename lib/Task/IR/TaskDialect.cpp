//===- TaskDialect.cpp - The htask dialect, attributes and types ----------===//

#include "HidetDialect/Task/IR/TaskDialect.h"
#include "HidetDialect/Support/ExprSyntax.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

using ErrorEmitter = function_ref<InFlightDiagnostic()>;

//===----------------------------------------------------------------------===//
// Mappings
//===----------------------------------------------------------------------===//

static ParseResult parseMapping(AsmParser &parser, Mapping &mapping) {
  do {
    SMLoc loc = parser.getCurrentLocation();
    StringRef kind;
    if (parser.parseOptionalKeyword(&kind, {"spatial", "repeat"}))
      return parser.emitError(loc, "expected 'spatial' or 'repeat'");
    Mapping::Shape shape;
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
          return parser.parseInteger(shape.emplace_back());
        }))
      return failure();
    mapping = mapping * Mapping({kind == "spatial", shape});
  } while (succeeded(parser.parseOptionalStar()));
  return success();
}

static void printMapping(AsmPrinter &printer, const Mapping &mapping) {
  printer.getStream() << mapping;
}

static LogicalResult verifyMapping(ErrorEmitter emitError,
                                   const Mapping &mapping) {
  // A block has no more threads, and a worker's slots are unrolled.
  constexpr int64_t kMaxCount = 1024;
  if (mapping.getFactors().empty())
    return emitError() << "a mapping needs at least one factor";
  size_t rank = mapping.getFactors().front().shape.size();
  int64_t workers = 1, slots = 1;
  for (auto [position, factor] : llvm::enumerate(mapping.getFactors())) {
    if (factor.shape.size() != rank)
      return emitError() << "factor " << position << " of the mapping has rank "
                         << factor.shape.size() << ", expected " << rank;
    int64_t &count = factor.isSpatial ? workers : slots;
    for (int64_t extent : factor.shape) {
      if (extent < 1)
        return emitError() << "factor " << position
                           << " of the mapping has extent " << extent
                           << ", expected at least 1";
      if (extent > kMaxCount / count)
        return emitError() << "the mapping has more than " << kMaxCount
                           << (factor.isSpatial ? " workers" : " slots");
      count *= extent;
    }
  }
  return success();
}

#include "HidetDialect/Task/IR/TaskDialect.cpp.inc"
#include "HidetDialect/Task/IR/TaskEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "HidetDialect/Task/IR/TaskAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "HidetDialect/Task/IR/TaskTypes.cpp.inc"

void TaskDialect::registerAttributesAndTypes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "HidetDialect/Task/IR/TaskAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "HidetDialect/Task/IR/TaskTypes.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

// NOLINTNEXTLINE(performance-unnecessary-value-param): as ODS declares it
LogicalResult MappingAttr::verify(ErrorEmitter emitError, Mapping value) {
  return verifyMapping(emitError, value);
}

LogicalResult SwizzleAttr::verify(ErrorEmitter emitError, unsigned bytes) {
  if (!llvm::is_contained({32U, 64U, 128U}, bytes))
    return emitError() << "swizzle of " << bytes
                       << " bytes, expected 32, 64 or 128";
  return success();
}

Attribute ExprsAttr::parse(AsmParser &parser, Type) {
  auto parseVariable = [&](Expr &variable) -> OptionalParseResult {
    if (parser.parseOptionalKeyword("var"))
      return std::nullopt;
    unsigned position = 0;
    if (parser.parseLParen() || parser.parseInteger(position))
      return failure();
    variable = Expr::variable(position);
    return parser.parseRParen();
  };
  Exprs exprs;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        return parseExpr(parser, exprs.emplace_back(), parseVariable);
      }))
    return {};
  return get(parser.getContext(), exprs);
}

void ExprsAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getValue(), printer, [&](const Expr &expr) {
    expr.print(printer.getStream(), [&](unsigned position) {
      printer << "var(" << position << ')';
    });
  });
  printer << '>';
}

Attribute ScheduleAttr::parse(AsmParser &parser, Type) {
  Builder &builder = parser.getBuilder();
  std::string name;
  if (parser.parseLess() || parser.parseKeywordOrString(&name))
    return {};
  NamedAttrList knobs;
  while (succeeded(parser.parseOptionalComma())) {
    StringRef knob;
    int64_t value = 0;
    if (parser.parseKeyword(&knob) || parser.parseEqual() ||
        parser.parseInteger(value))
      return {};
    knobs.set(knob, builder.getI64IntegerAttr(value));
  }
  if (parser.parseGreater())
    return {};
  return get(parser.getContext(), builder.getStringAttr(name),
             knobs.getDictionary(parser.getContext()));
}

void ScheduleAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printKeywordOrString(getName());
  for (NamedAttribute knob : getKnobs())
    printer << ", " << knob.getName().strref() << " = "
            << cast<IntegerAttr>(knob.getValue()).getInt();
  printer << '>';
}

std::string ScheduleAttr::str() const {
  std::string text = getName().str();
  for (NamedAttribute knob : getKnobs())
    text += " " + knob.getName().str() + "=" +
            std::to_string(cast<IntegerAttr>(knob.getValue()).getInt());
  return text;
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

int64_t task::getElementBytes(Type type) {
  return (type.getIntOrFloatBitWidth() + 7) / 8;
}

Type task::getValueType(Type memory) {
  if (auto buffer = dyn_cast<BufferType>(memory))
    return buffer.getValueType();
  return cast<SharedType>(memory).getElementType();
}

int64_t task::getLanes(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

static LogicalResult verifyElementType(ErrorEmitter emitError, Type type) {
  if (isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
      (isa<IntegerType>(type) &&
       llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                          type.getIntOrFloatBitWidth())))
    return success();
  return emitError() << "unsupported element type " << type;
}

LogicalResult BufferType::verify(ErrorEmitter emitError, Exprs shape,
                                 Type elementType) {
  for (auto [axis, dim] : llvm::enumerate(shape))
    if (dim.getConstant().value_or(0) < 0 || dim.contains(Expr::Kind::Lane) ||
        dim.contains(Expr::Kind::Variable) ||
        dim.contains(Expr::Kind::Overflow))
      return emitError() << "dim " << axis << " is " << dim.str()
                         << ", expected a size made of integers and symbols";
  return verifyElementType(emitError, elementType);
}

Type BufferType::getValueType() const {
  if (auto integer = dyn_cast<IntegerType>(getElementType()))
    return IntegerType::get(getContext(), integer.getWidth());
  return getElementType();
}

Type SharedType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type elementType;
  SwizzleAttr swizzle;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(elementType) ||
      (succeeded(parser.parseOptionalComma()) &&
       parser.parseAttribute(swizzle)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<SharedType>(loc, parser.getContext(), shape,
                                       elementType, swizzle);
}

void SharedType::print(AsmPrinter &printer) const {
  printer << '<';
  for (int64_t extent : getShape())
    printer << extent << 'x';
  printer << getElementType();
  if (Attribute swizzle = getSwizzle())
    printer << ", " << swizzle;
  printer << '>';
}

LogicalResult SharedType::verify(ErrorEmitter emitError,
                                 ArrayRef<int64_t> shape, Type elementType,
                                 SwizzleAttr swizzle) {
  if (failed(verifyElementType(emitError, elementType)))
    return failure();
  constexpr int64_t kMaxElements = 1 << 20;
  int64_t elements = 1;
  for (int64_t extent : shape) {
    if (extent < 1 || extent > kMaxElements / elements)
      return emitError() << "shared memory must have from 1 to " << kMaxElements
                         << " elements";
    elements *= extent;
  }
  if (swizzle &&
      (shape.size() < 2 || shape[shape.size() - 2] % 8 != 0 ||
       shape.back() * getElementBytes(elementType) % swizzle.getBytes() != 0))
    return emitError() << "a swizzled tensor needs a multiple of 8 rows of a "
                          "multiple of "
                       << swizzle.getBytes() << " bytes";
  return success();
}

int64_t SharedType::getSizeInBytes() const {
  return llvm::product_of(getShape(), getElementBytes(getElementType()));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as ODS declares it
LogicalResult FragmentType::verify(ErrorEmitter emitError, Mapping mapping,
                                   Type elementType) {
  if (!elementType.isF32() && !elementType.isF64())
    return emitError() << "a fragment holds " << elementType
                       << ", expected f32 or f64";
  if (failed(verifyMapping(emitError, mapping)))
    return failure();
  if (mapping.getShape().size() != 2)
    return emitError() << "a fragment's mapping has rank "
                       << mapping.getShape().size() << ", expected 2";
  return success();
}

LogicalResult PipelineType::verify(ErrorEmitter emitError, unsigned stages) {
  if (stages < 1 || stages > 64)
    return emitError() << "a pipeline has " << stages
                       << " stages, expected 1 to 64";
  return success();
}
