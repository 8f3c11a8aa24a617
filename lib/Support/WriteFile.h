//===- WriteFile.h - Files that appear whole or not at all ------*- C++ -*-===//

#ifndef HIDET_SUPPORT_WRITEFILE_H
#define HIDET_SUPPORT_WRITEFILE_H

#include "llvm/Support/Error.h"

#include <optional>

namespace hidet {

/// Changes the content of a file and nothing else: links are followed, and the
/// mode, owner, attributes and other names of an earlier file stay. That file
/// is untouched until all has been written. A pipe, a device or a descriptor
/// is written to as it is.
///
/// `llvm::writeToOutput` does not serve: it replaces links, aborts on a full
/// disk, and installs handlers for the signals of the process.
llvm::Error
writeFileOrFail(llvm::StringRef path,
                llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_ostream &)> write);

/// What a killed writer may leave is named after its file, with this added.
inline constexpr llvm::StringLiteral kDraftInfix = ".temp-stream-";

/// Where a write to a path goes.
struct Destination {
  static Destination of(llvm::StringRef path);

  /// Absolute and free of links, even if there is no such file yet.
  std::string path;
  /// Of `-`, `/dev/stdout`, `/dev/fd/3` and the like.
  std::optional<int> descriptor;
};

} // namespace hidet

#endif // HIDET_SUPPORT_WRITEFILE_H
