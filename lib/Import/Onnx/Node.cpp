//===- Node.cpp - A node, as its operator sees it -------------------------===//

#include "Import/Onnx/Node.h"

#include "Import/Onnx/ModelFile.h"

using namespace hidet;
using namespace hidet::import;
using proto::Attribute;

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

const Attribute *Node::find(StringRef name, Attribute::Kind kind) {
  static constexpr StringRef kKinds[] = {
      "a float", "an integer",       "a string",          "a tensor",
      "a graph", "a list of floats", "a list of integers"};
  const Attribute *attribute = attributes.lookup(name);
  if (!attribute || attribute->kind == kind)
    return attribute;
  fail("the attribute '{0}' must be {1}", name, kKinds[kind - 1]);
  return nullptr;
}

int64_t Node::getInt(StringRef name, std::optional<int64_t> absent) {
  if (const Attribute *attribute = find(name, Attribute::Int))
    return attribute->integer;
  if (!absent)
    fail("the attribute '{0}' is missing", name);
  return absent.value_or(1);
}

double Node::getFloat(StringRef name, double absent) {
  if (const Attribute *exact = attributes.lookup(name); exact && exact->number)
    return *exact->number;
  // A program that is given `min=0` writes an integer.
  if (const Attribute *whole = attributes.lookup(name);
      whole && whole->kind == Attribute::Int)
    return double(whole->integer);
  const Attribute *attribute = find(name, Attribute::Float);
  return attribute ? llvm::bit_cast<float>(attribute->floatBits) : absent;
}

StringRef Node::getString(StringRef name, StringRef absent) {
  const Attribute *attribute = find(name, Attribute::String);
  return attribute ? attribute->text : absent;
}

StringRef Node::getChoice(StringRef name, ArrayRef<StringRef> choices) {
  StringRef choice = getString(name, choices.front());
  if (llvm::is_contained(choices, choice))
    return choice;
  fail("unsupported {0} '{1}'; it must be one of {2}", name, choice,
       llvm::make_range(choices.begin(), choices.end()));
  return choices.front();
}

Ints Node::getInts(StringRef name, ArrayRef<int64_t> absent) {
  if (const Attribute *attribute = find(name, Attribute::Ints))
    return llvm::to_vector(attribute->integers);
  return Ints(absent);
}

SmallVector<double> Node::getFloats(StringRef name) {
  if (const Attribute *whole = attributes.lookup(name);
      whole && whole->kind == Attribute::Ints)
    return {whole->integers.begin(), whole->integers.end()};
  if (const Attribute *attribute = find(name, Attribute::Floats))
    return llvm::map_to_vector(attribute->floatsBits, [](uint64_t bits) {
      return double(llvm::bit_cast<float>(static_cast<uint32_t>(bits)));
    });
  return {};
}

Ints Node::getSizes(StringRef name, size_t length, int64_t least) {
  Ints absent(length, least), sizes = getInts(name, absent);
  for (int64_t size : sizes)
    if (size < least || size > INT32_MAX)
      fail("unsupported {0} {1}; it must be from {2} to 2^31 - 1", name, size,
           least);
  return checkLength(name, sizes.size(), length) ? sizes : absent;
}

Tensor Node::getTensor(StringRef name) {
  const Attribute *attribute = find(name, Attribute::TensorValue);
  if (!attribute)
    return builder;
  llvm::Expected<runtime::HostTensor> value = file.read(attribute->tensor);
  return value ? builder.addConstant(outputNames.front(), *value)
               : fail(value.takeError());
}

Type Node::getType(StringRef name, Type absent) {
  int64_t code = absent ? getInt(name, 0) : getInt(name);
  if (absent && code == 0)
    return absent;
  llvm::Expected<runtime::DType> dtype = decodeDataType(code);
  return dtype ? builder.getElementType(*dtype)
               : fail(dtype.takeError()).getElementType();
}

//===----------------------------------------------------------------------===//
// Inputs that are known at compile time
//===----------------------------------------------------------------------===//

static std::string describe(size_t position) {
  return "input #" + std::to_string(position);
}

Elements Node::read(size_t position) {
  if (!input(position))
    return {};
  return builder.evaluate(input(position), describe(position));
}

Expr Node::toInteger(const Element &element, size_t position) {
  if (!std::holds_alternative<Expr>(element)) {
    fail("input #{0} must hold integers", position);
    return 1;
  }
  // As the bound of a slice, one more means the same.
  return getInteger(element) == INT64_MIN ? INT64_MIN + 1
                                          : std::get<Expr>(element);
}

Exprs Node::readExprs(size_t position) {
  Exprs exprs;
  for (const Element &element : read(position))
    exprs.push_back(toInteger(element, position));
  return hasFailed() ? Exprs() : exprs;
}

Ints Node::readInts(size_t position) {
  return llvm::map_to_vector(readExprs(position), [&](const Expr &expr) {
    return requireConstant(expr, describe(position));
  });
}

SmallVector<double> Node::readFloats(size_t position) {
  return llvm::map_to_vector(read(position), [&](const Element &element) {
    if (!getReal(element))
      fail("unsupported symbolic value in input #{0}", position);
    return getReal(element).value_or(1);
  });
}

Expr Node::readExpr(size_t position) {
  Exprs exprs = readExprs(position);
  return checkLength(describe(position), exprs.size(), 1) ? exprs.front() : 1;
}

double Node::readFloat(size_t position) {
  SmallVector<double> values = readFloats(position);
  return checkLength(describe(position), values.size(), 1) ? values.front() : 1;
}

int64_t Node::readInt(size_t position) {
  return requireConstant(readExpr(position), describe(position));
}

//===----------------------------------------------------------------------===//
// Inputs that may be known only in a run
//===----------------------------------------------------------------------===//

SomeElements Node::tryRead(size_t position) {
  return builder.tryEvaluate(input(position), describe(position));
}

SmallVector<std::optional<Expr>> Node::tryReadExprs(size_t position) {
  SmallVector<std::optional<Expr>> exprs;
  for (const std::optional<Element> &element : tryRead(position)) {
    if (!element && input(position).isFloat())
      fail("input #{0} must hold integers", position);
    exprs.push_back(element ? std::optional(toInteger(*element, position))
                            : std::nullopt);
  }
  if (hasFailed())
    exprs.clear();
  return exprs;
}

Exprs Node::readSizes(size_t position) {
  SmallVector<std::optional<Expr>> known = tryReadExprs(position);
  if (llvm::is_contained(known, std::nullopt))
    return builder.defineSizes(input(position), type);
  return llvm::map_to_vector<4>(known, [](const auto &each) { return *each; });
}

Exprs Node::readOffsets(size_t position) {
  SmallVector<std::optional<Expr>> known = tryReadExprs(position);
  SmallVector<Tensor> parts;
  for (auto [offset, each] : llvm::enumerate(known)) {
    if (each)
      continue;
    Tensor value = cast(pick(position, int64_t(offset)), builder.getI64Type());
    parts.append({apply("max", {value, 0}), apply("max", {0 - value, 0})});
  }
  Exprs sizes = defineSizes(parts, type);
  if (hasFailed())
    return {};
  const Expr *next = sizes.begin();
  return llvm::map_to_vector<4>(known, [&](const std::optional<Expr> &each) {
    if (each)
      return *each;
    next += 2;
    return next[-2] - next[-1];
  });
}

Tensor Node::pick(size_t position, int64_t offset) const {
  Tensor list = input(position);
  return reshape(slice(reshape(list, product(list.getShape())), 0, offset, 1),
                 {});
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

int64_t Node::normalizeAxis(int64_t axis, int64_t rank) {
  if (axis >= -rank && axis < rank)
    return axis < 0 ? axis + rank : axis;
  fail("the axis {0} is out of range for rank {1}", axis, rank);
  return 0;
}

Ints Node::normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  Ints normalized;
  for (int64_t axis : axes) {
    if (llvm::is_contained(normalized, normalizeAxis(axis, rank)))
      fail("the axis {0} is given twice", axis);
    if (hasFailed())
      return {};
    normalized.push_back(normalizeAxis(axis, rank));
  }
  return normalized;
}

bool Node::checkRank(size_t position, int64_t least, int64_t most) {
  int64_t rank = input(position).getRank();
  if (rank < least || rank > most)
    fail("input #{0} has rank {1}, but needs at {2} {3}", position, rank,
         rank < least ? "least" : "most", rank < least ? least : most);
  return !hasFailed();
}

bool Node::checkLength(StringRef name, size_t length, size_t expected) {
  if (length != expected)
    fail("{0} has {1} entries, but needs {2}", name, length, expected);
  return !hasFailed();
}
