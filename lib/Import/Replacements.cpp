//===- Replacements.cpp - Weights in the place of a model's own -----------===//

#include "Import/Replacements.h"

#include "Format/Elements.h"
#include "Format/MappedFile.h"
#include "Graph/IR/KnownAttrs.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Support/DiskCache.h"
#include "Support/Errors.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::runtime;
using hidet::graph::kBuiltInAttr;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

Expected<HostTensor> hidet::readReplacement(const SafetensorsFile &file,
                                            StringRef name,
                                            const StaticType &type) {
  HIDET_TRY_ASSIGN(HostTensor tensor, file.read(name));
  const StaticType &stored = tensor.getType();
  if (stored.getShape() != type.getShape() ||
      !canStandIn(stored.getDType(), type.getDType()))
    return makeError("{0} has {1}, but the model needs {2}", file.getPath(),
                     stored.str(), type.str());
  Expected<HostTensor> converted = convertWithinRange(tensor, type.getDType());
  if (stored != type)
    tensor.evict();
  return converted;
}

static std::string list(ArrayRef<std::string> names) {
  constexpr size_t kMost = 20;
  std::string text = "'" + llvm::join(names.take_front(kMost), "', '") + "'";
  if (names.size() > kMost)
    text += llvm::formatv(" and {0} more", names.size() - kMost);
  return text;
}

Error hidet::checkNames(const SafetensorsFile &file,
                        const std::set<std::string> &weights,
                        bool mayHoldMore) {
  std::vector<std::string> names = file.getNames(), unknown, kept;
  std::ranges::set_difference(names, weights, std::back_inserter(unknown));
  std::ranges::set_difference(weights, names, std::back_inserter(kept));
  if (unknown.empty() || (mayHoldMore && kept.empty() && !weights.empty()))
    return Error::success();
  return makeError("{0}: the model has no weight to replace by {1}{2}",
                   file.getPath(), list(unknown),
                   kept.empty() ? "" : "; the file lacks " + list(kept));
}

/// `f32[1] 5b0c...`
static Expected<std::string> fingerprint(const HostTensor &value) {
  return whileUnchanged(value.getBytes(), [&]() -> Expected<std::string> {
    return value.getType().str() + " " + hashText(value.getBytes());
  });
}

Error hidet::recordBuiltIns(mlir::ModuleOp graph, const Weights &builtIn) {
  mlir::Builder b(graph);
  mlir::NamedAttrList records;
  for (const auto &[name, value] : builtIn) {
    HIDET_TRY_ASSIGN(std::string text, fingerprint(value));
    if (!name.empty())
      records.append(name, b.getStringAttr(text));
  }
  if (!records.empty())
    graph->setAttr(kBuiltInAttr, records.getDictionary(b.getContext()));
  return Error::success();
}

/// Whether `value`, in the type of the record, has that fingerprint.
static Expected<bool> agrees(const HostTensor &value, StringRef record) {
  for (unsigned code = 0; code <= unsigned(DType::F64); ++code) {
    auto dtype = DType(code);
    if (getName(dtype) != record.split('[').first ||
        !canStandIn(value.getType().getDType(), dtype))
      continue;
    HIDET_TRY_ASSIGN(HostTensor converted, convertWithinRange(value, dtype));
    HIDET_TRY_ASSIGN(std::string text, fingerprint(converted));
    return text == record;
  }
  return false;
}

Error hidet::checkReplacements(const SafetensorsFile &file,
                               mlir::ModuleOp graph) {
  std::set<std::string> weights;
  graph.walk([&](graph::ParameterOp op) { weights.emplace(op.getName()); });
  std::vector<std::string> differing;
  auto records = graph->getAttrOfType<mlir::DictionaryAttr>(kBuiltInAttr);
  for (mlir::NamedAttribute record :
       records ? records.getValue() : ArrayRef<mlir::NamedAttribute>()) {
    std::string name = record.getName().str();
    weights.insert(name);
    auto text = mlir::dyn_cast<mlir::StringAttr>(record.getValue());
    if (!text || !file.contains(name))
      continue;
    HIDET_TRY_ASSIGN(HostTensor value, file.read(name));
    HIDET_TRY_ASSIGN(bool isSame, withPlace("weight '" + name + "'",
                                            agrees(value, text.getValue())));
    if (!isSame)
      differing.push_back(name);
  }
  if (!differing.empty())
    return makeError("{0}: the graph has other values built in for {1}; give "
                     "the weights to the ONNX model, in its types",
                     file.getPath(), list(differing));
  return checkNames(file, weights, /*mayHoldMore=*/true);
}
