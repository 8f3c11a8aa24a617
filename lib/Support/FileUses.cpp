//===- FileUses.cpp - No output in the place of another file --------------===//

#include "Support/FileUses.h"

#include "Support/Errors.h"
#include "Support/WriteFile.h"

#include "llvm/Support/FileSystem.h"

using namespace hidet;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

/// Empty where any number of writers lose nothing, as on `/dev/null`.
static std::string identify(StringRef path) {
  if (path.empty())
    return "";
  Destination destination = Destination::of(path);
  fs::file_status status;
  if (fs::status(destination.path, status))
    return destination.path;
  if (status.type() == fs::file_type::character_file)
    return "";
  return llvm::formatv("{0}:{1}", status.getUniqueID().getDevice(),
                       status.getUniqueID().getFile());
}

static std::string describe(StringRef role, StringRef path) {
  return (role + " (" + path + ")").str();
}

void FileUses::addInputs(StringRef role, llvm::ArrayRef<std::string> paths) {
  for (StringRef path : paths)
    if (fs::is_regular_file(path))
      uses.emplace(identify(path), describe(role, path));
}

Error FileUses::checkOutput(StringRef role, StringRef path) const {
  auto other = uses.find(identify(path));
  if (other == uses.end())
    return Error::success();
  return makeError("{0} would overwrite {1}; write to another file",
                   describe(role, path), other->second);
}

Error FileUses::addOutput(StringRef role, StringRef path) {
  HIDET_TRY(checkOutput(role, path));
  if (std::string identity = identify(path); !identity.empty())
    uses.emplace(identity, describe(role, path));
  return Error::success();
}
