//===- Checksum.h - The checksum of a large file ----------------*- C++ -*-===//
//
// It is the XXH3 of the XXH3s of blocks, so that all cores can check it.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_FORMAT_CHECKSUM_H
#define HIDET_FORMAT_CHECKSUM_H

#include "Format/MappedFile.h"
#include "Support/Parallel.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/xxhash.h"

namespace hidet::runtime {

class Checksum {
public:
  /// Of `bytes`, the start of `file`, none of which stays resident.
  static uint64_t ofFile(const llvm::MemoryBuffer &file,
                         llvm::StringRef bytes) {
    Hashes hashes(bytes.size() / kBlockSize + 1);
    parallelFor(hashes.size(), [&](size_t position) {
      llvm::StringRef block = bytes.substr(position * kBlockSize, kBlockSize);
      hashes[position] = llvm::xxh3_64bits(block);
      evictPages(file, block);
    });
    return combine(hashes);
  }

  void add(llvm::StringRef bytes) {
    while (!bytes.empty()) {
      size_t room = kBlockSize - block.size();
      block += bytes.take_front(room);
      bytes = bytes.substr(room);
      if (block.size() == kBlockSize)
        endBlock();
    }
  }

  /// Of all that was added.
  uint64_t finish() {
    endBlock();
    return combine(hashes);
  }

private:
  /// The last block is shorter, and may be empty.
  static constexpr size_t kBlockSize = size_t(4) << 20;
  using Hashes = std::vector<llvm::support::ulittle64_t>;

  static uint64_t combine(const Hashes &hashes) {
    return llvm::xxh3_64bits(
        llvm::StringRef(reinterpret_cast<const char *>(hashes.data()),
                        hashes.size() * sizeof(uint64_t)));
  }

  void endBlock() {
    hashes.emplace_back(llvm::xxh3_64bits(block));
    block.clear();
  }

  std::string block;
  Hashes hashes;
};

} // namespace hidet::runtime

#endif // HIDET_FORMAT_CHECKSUM_H
