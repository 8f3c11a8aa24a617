//===- FileUses.h - No output in the place of another file ------*- C++ -*-===//

#ifndef HIDET_SUPPORT_FILEUSES_H
#define HIDET_SUPPORT_FILEUSES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <map>

namespace hidet {

/// The files that one command reads and writes. Two paths are the same file if
/// any kind of link makes them so. A role, such as `--json` or `the model`, is
/// for the message. An empty path stands for no file.
class FileUses {
public:
  /// All inputs come before the first output.
  void addInputs(llvm::StringRef role, llvm::ArrayRef<std::string> paths);
  /// Fails if the file is an input or an earlier output.
  llvm::Error addOutput(llvm::StringRef role, llvm::StringRef path);
  /// The same, but a later output may take its place.
  llvm::Error checkOutput(llvm::StringRef role, llvm::StringRef path) const;

private:
  /// The role and the path, by what identifies the file.
  std::map<std::string, std::string> uses;
};

} // namespace hidet

#endif // HIDET_SUPPORT_FILEUSES_H
