//===- Model.cpp - From a file to a plan ----------------------------------===//

#include "HidetDialect/Compiler/Model.h"
#include "Compiler/Lowering.h"
#include "Compiler/ModelFormat.h"
#include "Format/MappedFile.h"
#include "Graph/IR/KnownAttrs.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Import/Onnx.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
#include "Import/Replacements.h"
#include "Support/Cancellable.h"
#include "Target/CodeGeneration.h"
#include "Target/PlanBuilder.h"
#include "Task/IR/ModuleLayout.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

namespace {

/// Collects the diagnostics of one call into the compiler.
class Diagnostics {
public:
  Diagnostics(llvm::SourceMgr &sources, MLIRContext &context)
      : os(text), handler(sources, &context, os) {}

  llvm::Error takeError() const {
    return llvm::createStringError(StringRef(text).rtrim());
  }
  StringRef getText() const { return text; }

private:
  std::string text;
  llvm::raw_string_ostream os;
  SourceMgrDiagnosticHandler handler;
};

} // namespace

struct Model::Impl {
  std::string path;
  std::vector<std::string> paths;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  llvm::SourceMgr sources;
  OwningOpRef<ModuleOp> module;
  Weights weights;
  const DialectRegistry *extensions;

  explicit Impl(const DialectRegistry *extensions) : extensions(extensions) {
    context.setThreadPool(getContextPool());
    DialectRegistry registry;
    registerDialects(registry);
    if (extensions)
      extensions->appendTo(registry);
    context.appendDialectRegistry(registry);
    // Candidates compile on many threads, where no dialect may be loaded.
    context.loadAllAvailableDialects();
    context.printOpOnDiagnostic(false);
    // An op of another dialect is then reported with all else that is
    // unsupported.
    context.allowUnregisteredDialects();
  }

  llvm::Error import(const InputSource &inputs,
                     const runtime::SafetensorsFile *replacements);
  llvm::Error parse();

  /// Replaces the module by what a pipeline makes of the graph.
  llvm::Error transform(function_ref<void(OpPassManager &)> buildPipeline) {
    OwningOpRef<ModuleOp> result = getGraph().clone();
    Diagnostics diagnostics(sources, context);
    PassManager passes(&context);
    buildPipeline(passes);
    if (failed(runPasses(passes, *result)))
      return diagnostics.takeError();
    module = std::move(result);
    return llvm::Error::success();
  }

  ModuleOp getGraph() {
    auto source = module->lookupSymbol<ModuleOp>(kSourceSymbol);
    return source ? source : *module;
  }

  /// Whether what the file has beyond its graph serves this compilation.
  bool isUsable(const CompileOptions &options, bool simulate) {
    auto target = (*module)->getAttrOfType<StringAttr>(kTargetAttr);
    if (!target)
      return true;
    if (options.reference || target != options.target)
      return false;
    if (auto object = module->lookupSymbol<ObjectOp>(kKernelsSymbol))
      return object.getHost() == getHostName();
    return !simulate || !getCode(*module);
  }

  /// A copy of the module to compile.
  llvm::Expected<OwningOpRef<ModuleOp>> start(const CompileOptions &options,
                                              bool simulate) {
    if (llvm::Error error = options.validate())
      return error;
    if (isUsable(options, simulate) && !options.reference)
      return module->clone();
    if (getGraph()->hasAttr(kTargetAttr))
      return llvm::createStringError(
          path + " was lowered for another device, and has no module @source "
                 "to compile again");
    return getGraph().clone();
  }
};

Model::Model(std::unique_ptr<Impl> impl) : impl(std::move(impl)) {}
Model::Model(Model &&) noexcept = default;
Model &Model::operator=(Model &&) noexcept = default;
Model::~Model() = default;

llvm::Error Model::Impl::import(const InputSource &inputs,
                                const runtime::SafetensorsFile *replacements) {
  HIDET_TRY_ASSIGN(ImportedModel imported,
                   importOnnx(path, context, inputs, replacements));
  module = std::move(imported.module);
  weights = std::move(imported.weights);
  paths = std::move(imported.paths);
  return replacements ? recordBuiltIns(*module, imported.builtIn)
                      : llvm::Error::success();
}

llvm::Error Model::Impl::parse() {
  paths = {path};
  HIDET_TRY_ASSIGN(auto file, runtime::readFile(path));
  if (!isBytecode(*file))
    HIDET_TRY(prepareIrText(path, file));
  sources.AddNewSourceBuffer(std::move(file), SMLoc());
  Diagnostics diagnostics(sources, context);
  module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return diagnostics.takeError();
  return llvm::Error::success();
}

llvm::Expected<Model> Model::load(StringRef path, const InputSource &inputs,
                                  const DialectRegistry *extensions,
                                  const runtime::SafetensorsFile *replacements,
                                  std::optional<ModelFormat> knownFormat) {
  ModelFormat format = knownFormat ? *knownFormat : identifyModel(path);
  if (format == ModelFormat::Saved)
    return makeError("{0}: holds a compiled model or weights, and no graph",
                     path);
  auto impl = std::make_unique<Impl>(extensions);
  impl->path = path;
  HIDET_TRY(format == ModelFormat::Onnx ? impl->import(inputs, replacements)
                                        : impl->parse());
  if (replacements)
    HIDET_TRY(checkReplacements(*replacements, *impl->module));
  return Model(std::move(impl));
}

llvm::Expected<Model> Model::build(
    function_ref<llvm::Expected<ImportedModel>(MLIRContext &)> import) {
  auto impl = std::make_unique<Impl>(/*extensions=*/nullptr);
  llvm::Expected<ImportedModel> imported = import(impl->context);
  if (!imported)
    return imported.takeError();
  impl->module = std::move(imported->module);
  impl->weights = std::move(imported->weights);
  return Model(std::move(impl));
}

std::function<llvm::Expected<Model>()> Model::makeCopier() const {
  std::string bytecode;
  llvm::raw_string_ostream os(bytecode);
  // Only a version that is asked for can be refused.
  (void)writeBytecodeToFile(*impl->module, os);
  return [bytecode = std::move(bytecode), path = impl->path,
          paths = impl->paths, weights = impl->weights,
          extensions = impl->extensions]() -> llvm::Expected<Model> {
    auto copy = std::make_unique<Impl>(extensions);
    copy->path = path;
    copy->paths = paths;
    copy->weights = weights;
    {
      Diagnostics diagnostics(copy->sources, copy->context);
      copy->module = parseSourceString<ModuleOp>(bytecode, &copy->context);
      if (!copy->module)
        return diagnostics.takeError();
    }
    return Model(std::move(copy));
  };
}

ArrayRef<std::string> Model::getPaths() const { return impl->paths; }

std::optional<std::string> Model::getLoweredTarget() const {
  if (auto target = (*impl->module)->getAttrOfType<StringAttr>(kTargetAttr))
    return target.str();
  return std::nullopt;
}

const Weights &Model::getWeights() const { return impl->weights; }

std::vector<std::string> Model::getInputNames() const {
  // Compiling reports a graph that has no entry.
  Diagnostics ignored(impl->sources, impl->context);
  func::FuncOp entry = graph::findEntry(impl->getGraph()).value_or(nullptr);
  std::vector<std::string> names(entry ? entry.getNumArguments() : 0);
  for (auto [position, name] : llvm::enumerate(names))
    if (auto given = entry.getArgAttrOfType<StringAttr>(
            position, graph::GraphDialect::kNameAttrName))
      name = given.str();
  return names;
}

llvm::Error Model::selectEntry(StringRef name) {
  ModuleOp source = impl->getGraph();
  SmallVector<StringRef> known;
  for (Operation &op : *source.getBody())
    if (isa<func::FuncOp, plan::EntryOp>(op) &&
        cast<SymbolOpInterface>(op).isPublic())
      known.push_back(SymbolTable::getSymbolName(&op));
  if (!llvm::is_contained(known, name))
    return makeError("{0}: there is no entry '{1}'; it has {2}", impl->path,
                     name, known.empty() ? "none" : llvm::join(known, ", "));
  auto entry = FlatSymbolRefAttr::get(&impl->context, name);
  source->setAttr(graph::kEntryAttr, entry);
  // A lowered file may have no plan for it.
  if (source != *impl->module &&
      !impl->module->lookupSymbol<plan::EntryOp>(name))
    impl->module = source.clone();
  (*impl->module)->setAttr(graph::kEntryAttr, entry);
  return llvm::Error::success();
}

void Model::printGraph(llvm::raw_ostream &os) const {
  impl->getGraph()->print(os, OpPrintingFlags().useLocalScope());
  os << '\n';
}

llvm::Error Model::useCache() {
  auto findCache = [](graph::AttentionOp op) {
    return op.getCache().empty() ? WalkResult::advance()
                                 : WalkResult::interrupt();
  };
  // A lowered file then keeps its code.
  if (impl->getGraph().walk(findCache).wasInterrupted())
    return llvm::Error::success();
  return impl->transform(buildCachePipeline);
}

void Model::edit(function_ref<void(ModuleOp)> change) {
  impl->module = impl->getGraph().clone();
  change(*impl->module);
}

llvm::Error Model::optimize(const CompileOptions &options) {
  if (llvm::Error error = options.validate())
    return error;
  return impl->transform(
      [&](OpPassManager &passes) { buildGraphPipeline(passes, options); });
}

llvm::Expected<runtime::Plan>
Model::compile(const CompileOptions &requested,
               const CompileEnvironment &environment) {
  CompileOptions options = requested;
  if (options.reference)
    options = {.target = "cpu", .reference = true};
  auto module = impl->start(options, environment.simulate);
  if (!module)
    return module.takeError();
  Diagnostics diagnostics(impl->sources, impl->context);
  FailureOr<runtime::Plan> plan = lowerToPlan(**module, options, environment);
  if (failed(plan))
    return diagnostics.takeError();
  if (environment.remarks)
    *environment.remarks << diagnostics.getText();
  return std::move(*plan);
}

llvm::Expected<runtime::Plan>
Model::compileStepsForRef(const CompileOptions &options,
                          const CompileEnvironment &environment) {
  CompileOptions reference{.target = "cpu", .reference = true};
  auto module = impl->start(reference, /*simulate=*/false);
  if (!module)
    return module.takeError();
  Diagnostics diagnostics(impl->sources, impl->context);
  PassManager passes(&impl->context);
  if (isGraph(**module))
    buildGraphPipeline(passes, options);
  // The target decides which tasks there are.
  buildTaskPipeline(
      passes,
      {.target = options.target, .fuse = options.fuse, .reference = true});
  if (failed(runPasses(passes, **module)))
    return diagnostics.takeError();
  FailureOr<runtime::Plan> plan = lowerToPlan(**module, reference, environment);
  if (failed(plan))
    return diagnostics.takeError();
  return std::move(*plan);
}

llvm::Expected<std::string> Model::emitPtx(const CompileOptions &options) {
  if (options.reference || options.target == "cpu")
    return llvm::createStringError("PTX needs a GPU as the target");
  auto module = impl->start(options, /*simulate=*/false);
  if (!module)
    return module.takeError();
  Diagnostics diagnostics(impl->sources, impl->context);
  if (failed(lowerWhole(**module, options, {})))
    return diagnostics.takeError();
  return getCode(**module).value_or("").str();
}
