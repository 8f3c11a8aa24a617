//===- Outputs.cpp - The files that an invocation writes ------------------===//

#include "Driver/Outputs.h"

#include "Compiler/ModelFormat.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "Support/Errors.h"
#include "Support/WriteFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace hidet;
using namespace hidet::driver;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// A folder that cannot be read is reported by the first write to it.
static std::vector<std::string> listFolder(StringRef folder) {
  std::vector<std::string> paths;
  std::error_code code;
  for (fs::directory_iterator it(folder, code), end; !code && it != end;
       it.increment(code))
    paths.push_back(it->path());
  return paths;
}

/// Of a link, only the link goes.
static Error removeFile(StringRef file) {
  std::error_code code = fs::remove(file);
  return code ? llvm::createFileError(file, code) : Error::success();
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

std::string TensorFolder::getPath(unsigned number) const {
  return llvm::formatv("{0}/{1}{2}.npy", folder, stem, number);
}

Error TensorFolder::write(unsigned number, const runtime::HostTensor &tensor) {
  if (folder.empty())
    return Error::success();
  if (std::error_code code = fs::create_directories(folder))
    return llvm::createFileError(folder, code);
  return runtime::writeNpy(*written.insert(getPath(number)).first, tensor);
}

std::set<std::string>
TensorFolder::list(llvm::ArrayRef<std::string> others) const {
  std::set<std::string> paths;
  if (folder.empty())
    return paths;
  std::vector<std::string> present = listFolder(folder);
  for (StringRef file : llvm::concat<const std::string>(present, others)) {
    StringRef name = path::filename(file), digits = name.substr(stem.size());
    unsigned number = 0;
    if (!digits.consumeInteger(10, number) &&
        name == path::filename(getPath(number)))
      paths.insert(getPath(number));
  }
  return paths;
}

Error TensorFolder::removeStale() const {
  for (const std::string &file : list())
    if (!written.contains(file) && fs::is_regular_file(file))
      HIDET_TRY(removeFile(file));
  return Error::success();
}

//===----------------------------------------------------------------------===//
// IR
//===----------------------------------------------------------------------===//

/// MLIR makes a folder for each op, and numbers the files of its passes.
static std::vector<std::string> listIrDumps(StringRef folder) {
  std::vector<std::string> dumps;
  if (folder.empty())
    return dumps;
  llvm::Regex isDump("^[0-9]+_.*\\.mlir$");
  for (StringRef tree : listFolder(folder)) {
    if (!path::filename(tree).starts_with("builtin_module_"))
      continue;
    std::error_code code;
    for (fs::recursive_directory_iterator
             it(tree, code, /*follow_symlinks=*/false),
         end;
         !code && it != end; it.increment(code))
      if (isDump.match(path::filename(it->path())))
        dumps.push_back(it->path());
  }
  return dumps;
}

Error driver::removeIrDumps(StringRef folder) {
  for (StringRef file : listIrDumps(folder))
    HIDET_TRY(removeFile(file));
  return Error::success();
}

//===----------------------------------------------------------------------===//
// All outputs
//===----------------------------------------------------------------------===//

/// Saving a saved model over itself only adds tuning choices.
static bool savesInPlace(const RunOptions &options) {
  return options.weights.empty() &&
         identifyModel(options.model) == ModelFormat::Saved &&
         fs::equivalent(options.model, options.saveFile);
}

Error driver::claimOutputs(const RunOptions &options, FileUses &uses) {
  std::vector<std::string> files;
  for (auto [flag, file] :
       {std::pair<StringRef, StringRef>("--emit-ptx", options.ptxFile),
        {"--draw-graph", options.pictureFile},
        {"--trace", options.traceFile},
        {"--json", options.jsonFile},
        {"--save", savesInPlace(options) ? StringRef() : options.saveFile}}) {
    HIDET_TRY(uses.addOutput(flag, file));
    files.push_back(Destination::of(file).path);
  }
  for (StringRef file :
       TensorFolder::ofOutputs(options.outputDirectory).list(files))
    HIDET_TRY(uses.addOutput("--output-dir", file));
  for (StringRef file :
       TensorFolder::ofDumps(options.tensorDirectory).list(files))
    HIDET_TRY(uses.addOutput("--dump-tensors", file));
  for (StringRef file : listIrDumps(options.dumpDirectory))
    HIDET_TRY(uses.checkOutput("--dump-graph-ir", file));
  return Error::success();
}
