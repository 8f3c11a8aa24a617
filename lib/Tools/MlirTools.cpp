//===- MlirTools.cpp - MLIR's tools, with our dialects --------------------===//

#include "Compiler/ModelFormat.h"
#include "Driver/Bytecode.h"
#include "Format/MappedFile.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Tools/Tools.h"
#include "Simulator/Passes.h"
#include "Support/FileUses.h"
#include "Support/WriteFile.h"
#include "Tools/CommandLine.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Process.h"

#include <unistd.h>

using namespace hidet;
using namespace mlir;

static DialectRegistry makeRegistry(const DialectRegistry *extensions) {
  DialectRegistry registry;
  hidet::registerDialects(registry);
  if (extensions)
    extensions->appendTo(registry);
  return registry;
}

/// Fails if a flag of MLIR's would write over an input or another output.
static llvm::Error checkFiles(llvm::StringMap<std::string> flags,
                              const std::string &input, StringRef output) {
  FileUses files;
  files.addInputs("the input", input == "-" ? "/dev/stdin" : input);
  files.addInputs("--irdl-file", flags["irdl-file"]);
  HIDET_TRY(files.addOutput("-o", output));
  for (StringRef name : {"log-actions-to", "mlir-generate-reproducer",
                         "mlir-pass-pipeline-crash-reproducer",
                         "profile-actions-to", "remarks-output-file"})
    if (flags[name] != "-")
      HIDET_TRY(files.addOutput("--" + name.str(), flags[name]));
  return llvm::Error::success();
}

/// Reads IR, and refuses what would crash MLIR's parsers or keep them busy for
/// ever. They report all other faults themselves.
static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readIr(StringRef path, DialectRegistry &registry) {
  std::unique_ptr<llvm::MemoryBuffer> file;
  if (path != "-") {
    HIDET_TRY_ASSIGN(file, runtime::readFile(path));
  } else {
    if (llvm::sys::Process::StandardInIsUserInput())
      llvm::errs() << "note: reading the standard input\n";
    HIDET_TRY_ASSIGN(file,
                     llvm::errorOrToExpected(llvm::MemoryBuffer::getSTDIN()));
  }
  if (!isBytecode(*file)) {
    HIDET_TRY(prepareIrText(path, file));
    return file;
  }
  driver::readBytecodeOrExit("hidet-opt", path, file->getBufferSize(), [&] {
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects();
    ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
    Block block;
    (void)readBytecodeFile(*file, &block, &context);
  });
  return file;
}

/// `MlirOptMain` on paths would empty the output before it reads the input, and
/// remove it after a failure.
static llvm::Expected<bool> optimize(StringRef input, StringRef output,
                                     DialectRegistry &registry,
                                     const MlirOptMainConfig &config) {
  HIDET_TRY_ASSIGN(auto file, readIr(input, registry));
  // Passes print there, too.
  if (Destination::of(output).descriptor == STDOUT_FILENO)
    return succeeded(
        MlirOptMain(llvm::outs(), std::move(file), registry, config));
  std::string text;
  llvm::raw_string_ostream os(text);
  if (failed(MlirOptMain(os, std::move(file), registry, config)))
    return false;
  HIDET_TRY(writeFile(output, [&](raw_ostream &to) { to << text; }));
  return true;
}

int hidet::optMain(int argc, char **argv, const DialectRegistry *extensions) {
  DialectRegistry registry = makeRegistry(extensions);
  registerPasses();
  registerPass(sim::createConvertNVVMToSim);
  HelpFlag help;
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "The hidet-mlir optimizer\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, "-", registry));

  llvm::InitLLVM init(argc, argv);
  auto run = [&]() -> llvm::Expected<bool> {
    HIDET_TRY_ASSIGN(auto flags, readSingleFlags(argc, argv));
    HIDET_TRY(checkFiles(std::move(flags), input, output));
    return optimize(input, output, registry, config);
  };
  llvm::Expected<bool> hasSucceeded = run();
  return hasSucceeded ? !*hasSucceeded
                      : finish("hidet-opt", hasSucceeded.takeError());
}

int hidet::lspServerMain(int argc, char **argv,
                         const DialectRegistry *extensions) {
  DialectRegistry registry = makeRegistry(extensions);
  HelpFlag help;
  return asMainReturnCode(MlirLspServerMain(argc, argv, registry));
}
