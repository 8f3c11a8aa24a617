//===- MappedFile.h - Reading files that others may change ------*- C++ -*-===//
//
// Weights are mapped, so that only those in use take memory. But a mapping
// shows what is written to its file later, and faults where the file was cut.
// So whoever reads mapped bytes does that within `whileUnchanged`, and keeps a
// copy of what is needed for longer. A file that is renamed, removed or
// replaced by another stays as it was, and so does not count as changed.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_FORMAT_MAPPEDFILE_H
#define HIDET_FORMAT_MAPPEDFILE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hidet::runtime {

/// Reads a whole file or pipe into memory, and puts a zero after it.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readFile(llvm::StringRef path);
/// Maps a file, or reads it if it is small.
llvm::Expected<std::shared_ptr<llvm::MemoryBuffer>>
mapFile(llvm::StringRef path);

bool isMapped(llvm::StringRef bytes);
/// Fails if `bytes` lie in a mapped file that has changed since it was opened.
llvm::Error checkUnchanged(llvm::StringRef bytes);

/// Gives the `Error` or `Expected` of `read`, unless the file of `bytes` has
/// changed by its end. What was cut off a file meanwhile reads as zeros.
template <typename Read>
auto whileUnchanged(llvm::StringRef bytes, const Read &read)
    -> decltype(read()) {
  if (llvm::Error error = checkUnchanged(bytes))
    return error;
  auto result = read();
  llvm::Error error = checkUnchanged(bytes);
  if (!error)
    return result;
  if constexpr (std::is_same_v<decltype(result), llvm::Error>)
    llvm::consumeError(std::move(result));
  else
    llvm::consumeError(result.takeError());
  return error;
}

/// Takes the pages of `part` out of the resident set, if `file` is mapped.
void evictPages(const llvm::MemoryBuffer &file, llvm::StringRef part);

} // namespace hidet::runtime

#endif // HIDET_FORMAT_MAPPEDFILE_H
