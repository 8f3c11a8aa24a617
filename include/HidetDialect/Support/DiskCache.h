//===- DiskCache.h - Results kept between runs ------------------*- C++ -*-===//
//
// One file per entry, replaced atomically and checksummed, so that threads and
// processes share a cache without locks and a damaged entry is only a miss.
// Beyond its capacity, the entries that were used least recently go.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SUPPORT_DISKCACHE_H
#define HIDETDIALECT_SUPPORT_DISKCACHE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <atomic>
#include <map>
#include <optional>
#include <string>

namespace hidet {

/// 32 hex digits that stand for `parts`, including where each part ends.
std::string hashText(llvm::ArrayRef<llvm::StringRef> parts);

class DiskCache {
public:
  /// The directory is made when it is first written to. Given `warnings`, a
  /// `store` that cannot write succeeds, and the first such says so there.
  explicit DiskCache(std::string directory,
                     llvm::raw_ostream *warnings = nullptr)
      : directory(std::move(directory)), warnings(warnings) {}

  /// In bytes. `$HIDET_CACHE_MB` gives it in MiB, and the default is 1 GiB.
  static llvm::Expected<uint64_t> getCapacity();

  /// `hidet-mlir` in the user's cache directory.
  static std::string getDefaultDirectory();
  llvm::StringRef getDirectory() const { return directory; }

  /// A kind is a short word, such as `cubin`; a key is any text.
  std::optional<std::string> load(llvm::StringRef kind,
                                  llvm::StringRef key) const;
  llvm::Error store(llvm::StringRef kind, llvm::StringRef key,
                    llvm::StringRef bytes);

  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };
  /// What the cache holds, by kind.
  llvm::Expected<std::map<std::string, Usage>> getUsage() const;
  /// Removes the entries, and no other file that is in the directory.
  llvm::Error clear();

private:
  llvm::Error makeRoom(uint64_t added);

  std::string directory;
  llvm::raw_ostream *warnings;
  std::atomic<bool> hasWarned = false;
  /// The bytes that may be stored before the directory is measured again.
  std::atomic<int64_t> allowance = 0;
};

} // namespace hidet

#endif // HIDETDIALECT_SUPPORT_DISKCACHE_H
