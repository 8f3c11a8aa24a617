//===- Folders.h - Listing and removing files -------------------*- C++ -*-===//

#ifndef HIDET_SUPPORT_FOLDERS_H
#define HIDET_SUPPORT_FOLDERS_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <vector>

namespace hidet {

/// A folder that cannot be read is reported by the first write to it.
inline std::vector<std::string> listFolder(llvm::StringRef folder) {
  std::vector<std::string> paths;
  std::error_code code;
  for (llvm::sys::fs::directory_iterator it(folder, code), end;
       !code && it != end; it.increment(code))
    paths.push_back(it->path());
  return paths;
}

/// Of a link, only the link goes.
inline llvm::Error removeFile(llvm::StringRef file) {
  std::error_code code = llvm::sys::fs::remove(file);
  return code ? llvm::createFileError(file, code) : llvm::Error::success();
}

} // namespace hidet

#endif // HIDET_SUPPORT_FOLDERS_H
