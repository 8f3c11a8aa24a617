//===- Fuzzer.cpp - libFuzzer's way into each reader of files -------------===//
//
// `--reader=NAME` picks the reader; libFuzzer ignores flags with two dashes.
//
//===----------------------------------------------------------------------===//

#include "Format/Checksum.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "HidetDialect/Graph/IR/GraphDialect.h"
#include "HidetDialect/Import/Onnx.h"
#include "HidetDialect/Runtime/CudaDevice.h"
#include "HidetDialect/Runtime/Executor.h"
#include "HidetDialect/Runtime/SavedModel.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "HidetDialect/Task/IR/TaskDialect.h"
#include "Runtime/RandomTensor.h"
#include "Support/Nesting.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::StringRef;

/// Puts the bytes into a file of the working folder, and gives its name.
static StringRef store(StringRef bytes, StringRef name = "input") {
  // A file system may wait for the disk if a file is overwritten.
  std::error_code code = llvm::sys::fs::remove(name);
  llvm::raw_fd_ostream file(name, code);
  llvm::ExitOnError()(llvm::errorCodeToError(code));
  file << bytes;
  return name;
}

/// Touches each element, so that a view beyond the file shows.
static Error touch(llvm::Expected<HostTensor> tensor) {
  if (!tensor)
    return tensor.takeError();
  std::vector<double> values(tensor->getType().getNumElements());
  tensor->read(0, values);
  return Error::success();
}

static Error fuzzNpy(StringRef bytes) { return touch(readNpy(store(bytes))); }

static Error fuzzSafetensors(StringRef bytes) {
  StringRef path = store(bytes, bytes.starts_with("{") ? "i.json" : "input");
  HIDET_TRY_ASSIGN(auto file, SafetensorsFile::open(path));
  return llvm::joinErrors(touch(file.read("w")), touch(file.read("b")));
}

/// Mends the checksum, and runs what loads on a driver that runs no kernel.
static Error fuzzSavedModel(StringRef bytes) {
  std::string mended = bytes.str();
  if (bytes.size() >= sizeof(uint64_t)) {
    Checksum checksum;
    checksum.add(bytes.drop_back(sizeof(uint64_t)));
    llvm::support::endian::write64le(&mended[bytes.size() - sizeof(uint64_t)],
                                     checksum.finish());
  }
  HIDET_TRY_ASSIGN(SavedModel model, loadModel(store(mended)));
  Bindings sizes;
  for (const std::string &symbol : collectSymbols(model.plan))
    sizes.symbols[symbol] = 3;
  std::vector<HostTensor> inputs;
  for (unsigned buffer : model.plan.inputs) {
    HIDET_TRY_ASSIGN(StaticType type,
                     StaticType::get(model.plan.buffers[buffer].type, sizes));
    if (type.getNumBytes() > 1 << 20)
      return Error::success();
    HIDET_TRY_ASSIGN(HostTensor input, makeNormalTensor(type, buffer));
    inputs.push_back(std::move(input));
  }
  HIDET_TRY_ASSIGN(auto device, createCudaDevice(0, HIDET_MOCK_CUDA));
  Program program(model.plan, *device);
  Executor executor(program);
  HIDET_TRY(executor.loadWeights(
      [&](const Buffer &weight) { return model.parameters.at(weight.name); }));
  return executor.run(inputs).takeError();
}

static Error fuzzOnnx(StringRef bytes) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  HIDET_TRY_ASSIGN(ImportedModel model, importOnnx(store(bytes), context, {}));
  if (failed(mlir::verify(*model.module)))
    llvm::report_fatal_error("the imported graph does not verify");
  return Error::success();
}

/// What parses must print as something that parses.
static Error fuzzText(StringRef bytes) {
  // The reader of bytecode is MLIR's own.
  if (mlir::isBytecode({bytes, ""}))
    return Error::success();
  HIDET_TRY(checkNesting(bytes));
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<graph::GraphDialect, task::TaskDialect,
                      mlir::func::FuncDialect>();
  std::string fault, printed;
  mlir::ScopedDiagnosticHandler handler(
      &context, [&](mlir::Diagnostic &each) { fault = each.str(); });
  auto module = mlir::parseSourceString<mlir::ModuleOp>(bytes.str(), &context);
  if (!module)
    return Error::success();
  llvm::raw_string_ostream(printed) << *module;
  if (!mlir::parseSourceString<mlir::ModuleOp>(printed, &context))
    llvm::report_fatal_error(StringRef(printed) + "\ndoes not parse: " + fault);
  return Error::success();
}

static Error (*reader)(StringRef);

// NOLINTBEGIN(readability-identifier-naming): libFuzzer gives the names.
extern "C" int LLVMFuzzerInitialize(const int *argc, char ***argv) {
  for (auto [flag, function] : {std::pair(StringRef("--reader=npy"), &fuzzNpy),
                                {"--reader=safetensors", fuzzSafetensors},
                                {"--reader=hidet", fuzzSavedModel},
                                {"--reader=onnx", fuzzOnnx},
                                {"--reader=mlir", fuzzText}})
    if (llvm::is_contained(llvm::ArrayRef(*argv, *argc), flag))
      reader = function;
  if (!reader)
    llvm::reportFatalUsageError(
        "give --reader=npy, safetensors, hidet, onnx or mlir");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  llvm::consumeError(reader({data, size}));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
