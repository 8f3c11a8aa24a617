//===- TensorFolder.cpp - Numbered tensors in a folder --------------------===//

#include "Engine/Instruments/TensorFolder.h"

#include "HidetDialect/Format/TensorFiles.h"
#include "Support/Errors.h"
#include "Support/Folders.h"

#include "llvm/Support/Path.h"

using namespace hidet;
using namespace hidet::engine;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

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
