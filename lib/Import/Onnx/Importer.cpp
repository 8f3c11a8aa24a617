//===- Importer.cpp - The walk over an ONNX graph -------------------------===//
//
// Functions are inlined. A node that fails gives null tensors, and the nodes
// that read those are only looked up in the table of operators, so one walk
// finds all that is unsupported.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Import/Onnx.h"

#include "Import/Onnx/Control.h"
#include "Import/Onnx/ModelFile.h"
#include "Import/Onnx/OldForms.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace hidet;
using namespace hidet::import;
using llvm::Twine;

/// Functions that call each other can make a small file endless.
static constexpr unsigned kMaxDepth = 64;

static bool isStandardDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

namespace {
/// The names that the nodes of one graph or function body see.
struct Scope {
  bool omits(StringRef input) const {
    return input.empty() || omitted.contains(input);
  }

  /// Of a branch or a loop, which sees the names around it.
  Scope *parent = nullptr;
  int64_t opset = 0;
  /// Those of the call, within a function.
  AttributeMap attributes;
  /// The inputs that the call leaves out.
  llvm::StringSet<> omitted;
  llvm::StringMap<Tensor> values;
  /// Read on first use, so that one which is not used cannot be at fault.
  llvm::StringMap<const proto::Tensor *> initializers;
};

using proto::Function;
using Nodes = ArrayRef<proto::Node>;
using Opsets = ArrayRef<proto::Opset>;

class Importer {
public:
  Importer(ModelFile &file, GraphBuilder &builder);

  SmallVector<Tensor> importModel();
  llvm::Error takeFaults(StringRef path);

private:
  void report(const Twine &place, StringRef kind = "");
  int64_t findOpset(Opsets opsets, int64_t absent);
  Tensor importInput(const proto::Value &input);
  void checkOutput(const proto::Value &output, Tensor value);
  void declareInitializers(const proto::Graph &graph, Scope &scope);
  Tensor lookup(StringRef name, Scope &scope);
  SmallVector<Tensor> importGraph(const proto::Graph &graph, Scope &scope);
  void importNodes(Nodes nodes, Scope &scope);
  void importNode(const proto::Node &message, Scope &scope);
  void importCall(Node &node, const proto::Node &message, const Function &body,
                  const Scope &caller);
  SmallVector<Tensor> importBody(const proto::Graph &body,
                                 ArrayRef<Tensor> inputs, Scope &outer);
  void importOperator(Node &node, StringRef domain, bool hasInputs);

  struct Fault {
    std::string text;
    unsigned repeats = 0;
  };

  ModelFile &file;
  GraphBuilder &builder;
  /// By domain, name and overload.
  std::map<std::array<StringRef, 3>, const Function *> functions;
  std::vector<Fault> faults;
  llvm::StringMap<size_t> faultPositions;
  /// The names that the model gives to dims, and those made up for it.
  llvm::StringSet<> dimNames;
  unsigned depth = 0, numNodes = 0;
  bool gaveUp = false;
};
} // namespace

Importer::Importer(ModelFile &file, GraphBuilder &builder)
    : file(file), builder(builder) {
  for (const Function &function : file.getModel().functions)
    functions[{function.domain, function.name, function.overload}] = &function;
  for (const proto::Value &input : file.getModel().graph->inputs)
    if (input.type.tensor && input.type.tensor->shape)
      for (const proto::Dim &dim : input.type.tensor->shape->dims)
        dimNames.insert(dim.name);
}

//===----------------------------------------------------------------------===//
// Faults
//===----------------------------------------------------------------------===//

/// Moves the builder's fault to the list, where the same fault of the same kind
/// of node stands once.
void Importer::report(const Twine &place, StringRef kind) {
  std::optional<std::string> fault = builder.takeFault();
  if (!fault)
    return;
  auto [entry, isNew] =
      faultPositions.try_emplace((kind + *fault).str(), faults.size());
  if (isNew)
    faults.push_back({(place + ": " + *fault).str()});
  else
    ++faults[entry->second].repeats;
}

llvm::Error Importer::takeFaults(StringRef path) {
  if (faults.empty())
    return llvm::Error::success();
  SmallVector<std::string> lines;
  for (const auto &[text, repeats] : faults) {
    lines.push_back((path + ": " + text).str());
    if (repeats)
      lines.back() += llvm::formatv(" (and {0} more like it)", repeats);
  }
  return llvm::createStringError(llvm::join(lines, "\n"));
}

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

void Importer::importOperator(Node &node, StringRef domain, bool hasInputs) {
  if (!isStandardDomain(domain)) {
    node.fail("unsupported operator '{0}.{1}'", domain, node.type);
    return;
  }
  node.row = findOperator(node.type);
  std::list<proto::Attribute> storage;
  if (node.row)
    modernize(node, storage);
  applyOperator(node, hasInputs);
}

SmallVector<Tensor> Importer::importBody(const proto::Graph &body,
                                         ArrayRef<Tensor> inputs,
                                         Scope &outer) {
  Scope scope{&outer, outer.opset, outer.attributes, outer.omitted};
  declareInitializers(body, scope);
  for (auto [input, value] : llvm::zip_equal(body.inputs, inputs))
    scope.values.insert_or_assign(input.name, value);
  return importGraph(body, scope);
}

void Importer::importCall(Node &node, const proto::Node &message,
                          const Function &body, const Scope &caller) {
  if (message.inputs.size() > body.inputs.size() ||
      message.outputs.size() > body.outputs.size()) {
    node.fail("the function has only {0} inputs and {1} outputs",
              body.inputs.size(), body.outputs.size());
    return;
  }
  Scope scope{.opset = findOpset(body.opsets, node.opset),
              .attributes = node.attributes};
  for (const proto::Attribute &attribute : body.defaults)
    scope.attributes.try_emplace(attribute.name, &attribute);
  for (auto [position, name] : llvm::enumerate(body.inputs)) {
    if (position < node.inputs.size() &&
        !caller.omits(message.inputs[position]))
      scope.values.insert_or_assign(name, node.inputs[position]);
    else
      scope.omitted.insert(name);
  }
  importNodes(body.nodes, scope);
  for (auto [output, name] : llvm::zip_first(node.outputs, body.outputs))
    output = lookup(name, scope);
}

/// Within a function, an attribute may stand for one of the call.
static AttributeMap resolveAttributes(const proto::Node &message,
                                      const Scope &scope) {
  AttributeMap attributes;
  for (const proto::Attribute &attribute : message.attributes)
    if (const proto::Attribute *value =
            attribute.reference.empty()
                ? &attribute
                : scope.attributes.lookup(attribute.reference))
      attributes[attribute.name] = value;
  return attributes;
}

void Importer::importNode(const proto::Node &message, Scope &scope) {
  Node node{builder, file, message.type, scope.opset,
            resolveAttributes(message, scope)};
  bool hasInputs = true;
  for (StringRef name : message.inputs) {
    bool isOmitted = scope.omits(name);
    node.inputs.push_back(isOmitted ? builder : lookup(name, scope));
    hasInputs &= isOmitted || node.inputs.back();
  }
  node.outputNames.assign(message.outputs.begin(), message.outputs.end());
  node.outputs.assign(message.outputs.size(), builder);

  // Many exporters name only the outputs.
  StringRef name = message.name;
  if (name.empty() && !message.outputs.empty())
    name = message.outputs.front();
  std::string place = (node.type + " node '" + name + "'").str();
  mlir::Location loc = mlir::NameLoc::get(builder.getStringAttr(name));
  builder.setLoc(loc);
  if (++numNodes > limits::kOps || depth > kMaxDepth) {
    node.fail("unsupported size: functions and branches nest over {0} deep, or "
              "expand to over {1} nodes",
              kMaxDepth, limits::kOps);
    gaveUp = true;
  } else if (auto callee = functions.find(
                 {message.domain, message.type, message.overload});
             callee != functions.end()) {
    importCall(node, message, *callee->second, scope);
  } else if (isStandardDomain(message.domain) && isControl(node.type)) {
    importControl(node, hasInputs, [&](const auto &body, auto inputs) {
      report(place, node.type);
      SmallVector<Tensor> outputs = importBody(body, inputs, scope);
      builder.setLoc(loc);
      return outputs;
    });
  } else {
    importOperator(node, message.domain, hasInputs);
  }

  // An output without a name is left out, and may have no value.
  for (auto [output, value] : llvm::zip(node.outputNames, node.outputs))
    if (!output.empty())
      scope.values.insert_or_assign(output, node.hasFailed() ? builder : value);
  report(place, node.type);
}

void Importer::importNodes(Nodes nodes, Scope &scope) {
  llvm::SaveAndRestore nesting(depth, depth + 1);
  for (const proto::Node &node : nodes)
    if (!gaveUp && !builder.getMissingFact())
      importNode(node, scope);
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

void Importer::declareInitializers(const proto::Graph &graph, Scope &scope) {
  for (const proto::Tensor &tensor : graph.initializers)
    scope.initializers[tensor.name] = &tensor;
  for (const proto::SparseTensor &tensor : graph.sparseInitializers) {
    StringRef name = tensor.values.name;
    scope.values.insert_or_assign(name,
                                  builder.fail("unsupported sparse tensor"));
    report("initializer '" + name + "'");
  }
}

Tensor Importer::lookup(StringRef name, Scope &scope) {
  if (auto found = scope.values.find(name); found != scope.values.end())
    return found->second;
  const proto::Tensor *initializer = scope.initializers.lookup(name);
  if (!initializer && scope.parent)
    return lookup(name, *scope.parent);
  if (gaveUp || builder.getMissingFact())
    return builder;

  Tensor value = builder;
  builder.setLoc(mlir::NameLoc::get(builder.getStringAttr(name)));
  if (!initializer)
    builder.fail("no input, initializer or earlier node defines it");
  else if (llvm::Expected<runtime::HostTensor> data =
               file.readInitializer(*initializer))
    value = builder.addWeight(name, *data);
  else
    builder.fail(data.takeError());
  report("tensor '" + name + "'");
  scope.values.insert_or_assign(name, value);
  return value;
}

SmallVector<Tensor> Importer::importGraph(const proto::Graph &graph,
                                          Scope &scope) {
  importNodes(graph.nodes, scope);
  return llvm::map_to_vector(graph.outputs, [&](const auto &output) {
    return lookup(output.name, scope);
  });
}

int64_t Importer::findOpset(Opsets opsets, int64_t absent) {
  for (const proto::Opset &opset : opsets) {
    if (!isStandardDomain(opset.domain))
      continue;
    if (opset.version < 1 || opset.version > kNewestOpset)
      builder.fail("unsupported; the newest known is {0}", kNewestOpset);
    report("opset " + Twine(opset.version));
    return opset.version;
  }
  return absent;
}

/// Whether the name of a dim only says that its size is open, as `-1`, `?` and
/// `None` do. Dims that share such a name need not be equal.
static bool isPlaceholder(StringRef name) {
  auto isNoLetter = [](char c) {
    return llvm::isASCII(c) && !llvm::isAlpha(c);
  };
  std::string word = name.lower();
  llvm::erase_if(word,
                 [&](char c) { return isNoLetter(c) && !llvm::isDigit(c); });
  return llvm::all_of(name, isNoLetter) ||
         llvm::is_contained({"any", "auto", "dyn", "dynamic",
                             "dynamicdimension", "nan", "nil", "none", "null",
                             "undefined", "unk", "unknown", "unspecified",
                             "variable"},
                            word);
}

Tensor Importer::importInput(const proto::Value &input) {
  if (!input.type.tensor)
    return builder.fail("unsupported type; only tensors are supported");
  const proto::TensorType &type = *input.type.tensor;
  llvm::Expected<runtime::DType> dtype = decodeDataType(type.dataType);
  if (!dtype)
    return builder.fail(dtype.takeError());
  if (!type.shape)
    return builder.fail("unsupported tensor of unknown rank");

  Exprs shape;
  for (auto [axis, dim] : llvm::enumerate(type.shape->dims)) {
    if (dim.size >= 0) {
      shape.push_back(dim.size);
      continue;
    }
    std::string name = dim.name.str();
    if (isPlaceholder(name)) {
      name = llvm::formatv("{0}_dim{1}", input.name, axis);
      while (!dimNames.insert(name).second)
        name += '_';
    }
    shape.push_back(Expr::symbol(name));
  }
  return builder.addInput(input.name, shape, builder.getElementType(*dtype));
}

/// Declared shapes are often stale, but a type never is.
void Importer::checkOutput(const proto::Value &output, Tensor value) {
  int64_t code = output.type.tensor ? output.type.tensor->dataType : 0;
  if (!value || code == 0)
    return;
  llvm::Expected<runtime::DType> dtype = decodeDataType(code);
  if (!dtype)
    builder.fail(dtype.takeError());
  else if (builder.getElementType(*dtype) != value.getElementType())
    builder.fail("it is declared {0}, but its node gives {1}", getName(*dtype),
                 value.getElementType());
  report("output '" + output.name + "'");
}

SmallVector<Tensor> Importer::importModel() {
  const proto::Graph &graph = *file.getModel().graph;
  // Files name their opsets from version 3 of the format on.
  int64_t version = file.getModel().version;
  Scope scope{.opset = findOpset(file.getModel().opsets,
                                 version == 1 || version == 2 ? 1 : 0)};
  declareInitializers(graph, scope);
  for (const proto::Value &input : graph.inputs) {
    // Older exporters list the weights among the inputs.
    if (scope.initializers.contains(input.name))
      continue;
    if (input.name.empty() ||
        !scope.values.try_emplace(input.name, importInput(input)).second)
      builder.fail("its name is empty or taken");
    report("input '" + input.name + "'");
  }
  SmallVector<Tensor> outputs = importGraph(graph, scope);
  for (auto [output, value] : llvm::zip(graph.outputs, outputs))
    checkOutput(output, value);
  if (outputs.empty())
    builder.fail("it has no output");
  report("the graph");
  return outputs;
}

static llvm::Expected<ImportedModel> importFile(ModelFile &file, StringRef path,
                                                mlir::MLIRContext &context,
                                                const InputSource &inputs) {
  auto loc = mlir::NameLoc::get(mlir::StringAttr::get(&context, path));
  context.loadDialect<graph::GraphDialect, mlir::func::FuncDialect>();
  // Each round that does not end has learned one more fact about the dims.
  for (SmallVector<Fact> facts;;) {
    GraphBuilder builder(loc, inputs, facts);
    Importer importer(file, builder);
    SmallVector<Tensor> outputs = importer.importModel();
    if (builder.getMissingFact()) {
      facts.push_back(*builder.getMissingFact());
      continue;
    }
    HIDET_TRY(importer.takeFaults(path));
    auto names = llvm::map_to_vector(file.getModel().graph->outputs,
                                     std::mem_fn(&proto::Value::name));
    return ImportedModel{builder.finish(outputs, names), builder.takeWeights()};
  }
}

llvm::Expected<ImportedModel>
hidet::importOnnx(StringRef path, mlir::MLIRContext &context,
                  const InputSource &inputs,
                  const runtime::SafetensorsFile *replacements) {
  HIDET_TRY_ASSIGN(ModelFile file, ModelFile::open(path, replacements));
  llvm::Expected<ImportedModel> model = importFile(file, path, context, inputs);
  std::vector<std::string> paths = file.getPaths();
  if (llvm::Error change = file.checkUnchanged()) {
    llvm::consumeError(model.takeError());
    return change;
  }
  if (!model)
    return model;
  model->paths = std::move(paths);
  for (const auto &initializer : file.getInitializers())
    if (!model->weights.contains(initializer.first))
      model->builtIn.insert(initializer);
  return model;
}
