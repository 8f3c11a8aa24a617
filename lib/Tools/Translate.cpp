//===- Translate.cpp - Turn a model into hgraph's text --------------------===//

#include "HidetDialect/Graph/IR/GraphDialect.h"
#include "HidetDialect/Import/Onnx.h"
#include "HidetDialect/Tools/Tools.h"
#include "Import/InputFiles.h"
#include "Import/Replacements.h"
#include "Support/Errors.h"
#include "Support/FileUses.h"
#include "Support/WriteFile.h"
#include "Tools/CommandLine.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

#include <csignal>

namespace cl = llvm::cl;

namespace {
/// The flags, which exist only while this tool runs.
struct Translator {
  cl::OptionCategory category{"Translation"};
  cl::opt<std::string> model{cl::Positional, cl::Required, cl::desc("<model>"),
                             cl::cat(category)};
  cl::opt<bool> importOnnx{"import-onnx", cl::Required,
                           cl::desc("Read an ONNX model"), cl::cat(category)};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("file"),
                              cl::desc("Where the graph goes"),
                              cl::cat(category)};
  cl::opt<std::string> weightsFile{
      "save-weights", cl::value_desc("file.safetensors"),
      cl::desc("Where the values of the parameters go"), cl::cat(category)};
  cl::opt<bool> emitBytecode{"emit-bytecode",
                             cl::desc("Write bytecode instead of text"),
                             cl::cat(category)};
  cl::list<std::string> inputs{
      "input", cl::value_desc("name=file.npy"),
      cl::desc("The value of an input that decides a shape or an axis"),
      cl::cat(category)};
  hidet::HelpFlag help;

  llvm::Error translate();
};
} // namespace

static std::vector<std::string> getInputNames(mlir::ModuleOp module) {
  mlir::func::FuncOp entry = *module.getOps<mlir::func::FuncOp>().begin();
  std::vector<std::string> names;
  for (unsigned position : llvm::seq(entry.getNumArguments()))
    names.push_back(entry
                        .getArgAttrOfType<mlir::StringAttr>(
                            position, hidet::graph::GraphDialect::kNameAttrName)
                        .str());
  return names;
}

llvm::Error Translator::translate() {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  HIDET_TRY_ASSIGN(auto given, hidet::InputFiles::read(inputs));
  HIDET_TRY_ASSIGN(hidet::ImportedModel imported,
                   hidet::importOnnx(model, context, given.getSource()));
  HIDET_TRY(given.match(getInputNames(*imported.module)).takeError());
  HIDET_TRY(hidet::recordBuiltIns(*imported.module, imported.builtIn));

  hidet::FileUses files;
  files.addInputs("the model", imported.paths);
  files.addInputs("--input", given.getPaths());
  HIDET_TRY(files.addOutput("--save-weights", weightsFile));
  HIDET_TRY(files.addOutput("-o", output));
  if (!weightsFile.empty())
    HIDET_TRY(hidet::writeWeights(weightsFile, imported.weights));
  return hidet::writeFile(output, [&](llvm::raw_ostream &os) {
    // It fails only for a version of the format that was asked for.
    if (emitBytecode)
      return (void)mlir::writeBytecodeToFile(*imported.module, os);
    imported.module->print(os, mlir::OpPrintingFlags().useLocalScope());
    os << '\n';
  });
}

int hidet::translateMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  // A file that is too large then fails the write.
  std::signal(SIGXFSZ, SIG_IGN);
  Translator translator;
  cl::HideUnrelatedOptions(translator.category);
  cl::ParseCommandLineOptions(argc, argv, "Turns a model into hgraph\n");
  llvm::Error error = readSingleFlags(argc, argv).takeError();
  return finish("hidet-translate",
                error ? std::move(error) : translator.translate());
}
