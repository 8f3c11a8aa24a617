//===- OldForms.cpp - Nodes from older and laxer exporters ----------------===//
//
// The rows themselves read a list that was an attribute before it became an
// input. What is left is here: the forms before opset 7, and the empty values
// that stand for none.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/OldForms.h"

using namespace hidet;
using namespace hidet::import;
using proto::Attribute;

static bool isOneOf(const Node &node, std::initializer_list<StringRef> types) {
  return llvm::is_contained(types, node.type);
}

static bool isEmpty(const Attribute &attribute) {
  return (attribute.kind == Attribute::String && attribute.text.empty()) ||
         (attribute.kind == Attribute::Ints && attribute.integers.empty()) ||
         (attribute.kind == Attribute::Floats && attribute.floatsBits.empty());
}

static void dropEmptyValues(Node &node) {
  bool emptyHasMeaning =
      isOneOf(node, {"Constant", "MeanVarianceNormalization"});
  // ONNX leaves the names that start with two underscores to other tools.
  for (auto &[name, attribute] : llvm::make_early_inc_range(node.attributes))
    if (name.starts_with("__") || (isEmpty(*attribute) && !emptyHasMeaning))
      node.attributes.erase(name);
  if (isOneOf(node, {"Concat", "Einsum", "Max", "Mean", "Min", "Sum"}))
    return;
  for (auto [position, input] : llvm::enumerate(node.inputs))
    if (position >= node.row->requiredInputs && input.getShape() == Exprs{0})
      input = node.builder;
}

/// Before opset 7, the second input said where it lines up with the first.
static void alignSecondInput(Node &node) {
  Tensor x = node.input(0), y = node.input(1);
  if (!x || !y)
    return;
  if (node.type == "PRelu") {
    if (x.getRank() > 2 && y.getShape() == Exprs{x.getDim(1)})
      node.inputs[1] = alignTo(y, 1, x.getRank());
  } else if (node.has("axis") && node.getInt("broadcast", 0)) {
    node.inputs[1] = alignTo(y, node.getAxis({}, x.getRank()), x.getRank());
  }
}

static void setInput(Node &node, size_t position, ArrayRef<Element> list,
                     Type element) {
  node.inputs.resize(position, node.builder);
  node.inputs.push_back(
      node.builder.literal(list, Expr(std::ssize(list)), element));
}

/// The first `Tile` had a count and one axis.
static void spreadRepeats(Node &node) {
  Type i64 = node.builder.getI64Type();
  for (size_t position : {1, 2})
    node.inputs[position] = cast(node.inputs[position], i64);
  Elements repeats(node.input(0).getRank(), Expr(1));
  int64_t axis = node.normalizeAxis(node.readInt(2), std::ssize(repeats));
  if (!node.hasFailed())
    repeats[axis] = node.readExpr(1);
  setInput(node, 1, repeats, i64);
}

/// The number of the type that the first `Cast` named; 0 if there is none.
static int64_t findDataType(StringRef name) {
  static constexpr StringRef kNames[] = {
      "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32", "INT64",
      "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
  const auto *found = llvm::find(kNames, name);
  return found == std::end(kNames) ? 0 : found - kNames + 1;
}

static void replaceFirstForms(Node &node, std::list<Attribute> &storage) {
  auto set = [&](StringRef name, Attribute value) {
    node.attributes[name] = &storage.emplace_back(std::move(value));
  };
  auto drop = [&](std::initializer_list<StringRef> names) {
    for (StringRef name : names)
      node.attributes.erase(name);
  };
  if (isOneOf(node, {"Add", "And", "Div", "Equal", "Greater", "Less", "Mul",
                     "Or", "Pow", "PRelu", "Sub", "Xor"})) {
    alignSecondInput(node);
    drop({"axis"});
  } else if (const Attribute *to = node.attributes.lookup("to");
             to && to->kind == Attribute::String) {
    set("to", {.kind = Attribute::Int, .integer = findDataType(to->text)});
  } else if (node.type == "Concat" && !node.has("axis")) {
    set("axis", {.kind = Attribute::Int, .integer = 1});
  } else if (node.type == "Pad" && node.has("paddings")) {
    set("pads", *node.attributes.lookup("paddings"));
    drop({"paddings"});
  } else if (node.type == "Reshape" && node.has("shape")) {
    Exprs shape = toExprs(node.getInts("shape"));
    setInput(node, 1, Elements(shape.begin(), shape.end()),
             node.builder.getI64Type());
    drop({"shape"});
  } else if (node.type == "Tile" && node.input(0) && node.input(1) &&
             node.input(2)) {
    spreadRepeats(node);
  } else if (node.type == "Upsample" && node.has("height_scale")) {
    setInput(node, 1,
             {1.0, 1.0, node.getFloat("height_scale", 1),
              node.getFloat("width_scale", 1)},
             node.builder.getF32Type());
    drop({"height_scale", "width_scale"});
  }
  // The outputs tell training from inference, and the shapes a broadcast.
  drop({"broadcast", "consumed_inputs", "is_test"});
}

void import::modernize(Node &node, std::list<Attribute> &storage) {
  if (node.opset < 7)
    replaceFirstForms(node, storage);
  dropEmptyValues(node);
  if (node.type == "Upsample" && node.getString("mode") == "bilinear")
    node.attributes["mode"] = &storage.emplace_back(
        Attribute{.kind = Attribute::String, .text = "linear"});
}
