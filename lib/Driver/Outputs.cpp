//===- Outputs.cpp - The files that an invocation writes ------------------===//

#include "Driver/Outputs.h"

#include "Engine/Instruments/TensorFolder.h"
#include "Support/Errors.h"
#include "Support/Folders.h"
#include "Support/WriteFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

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
static bool savesInPlace(const RunOptions &options, bool isSaved) {
  return isSaved && options.weights.empty() &&
         fs::equivalent(options.model, options.saveFile);
}

Error driver::claimOutputs(const RunOptions &options, bool isSaved,
                           FileUses &uses) {
  std::vector<std::string> files;
  for (auto [flag, file] :
       {std::pair<StringRef, StringRef>("--emit-ptx", options.ptxFile),
        {"--draw-graph", options.pictureFile},
        {"--trace", options.traceFile},
        {"--json", options.jsonFile},
        {"--save",
         savesInPlace(options, isSaved) ? StringRef() : options.saveFile}}) {
    HIDET_TRY(uses.addOutput(flag, file));
    files.push_back(Destination::of(file).path);
  }
  for (const TensorFolder &folder :
       {TensorFolder::ofOutputs(options.outputDirectory),
        TensorFolder::ofStates(options.outputDirectory)})
    for (StringRef file : folder.list(files))
      HIDET_TRY(uses.addOutput("--output-dir", file));
  for (StringRef file :
       TensorFolder::ofDumps(options.tensorDirectory).list(files))
    HIDET_TRY(uses.addOutput("--dump-tensors", file));
  for (StringRef file : listIrDumps(options.dumpDirectory))
    HIDET_TRY(uses.checkOutput("--dump-graph-ir", file));
  return Error::success();
}
