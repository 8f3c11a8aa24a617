//===- Zip.h - The members of a ZIP archive ---------------------*- C++ -*-===//
//
// As much of the format as `numpy.savez` and `numpy.savez_compressed` use.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_FORMAT_ZIP_H
#define HIDET_FORMAT_ZIP_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hidet::runtime {

struct ZipMember {
  /// Gives the content, if its checksum is right.
  llvm::Expected<std::shared_ptr<llvm::MemoryBuffer>> extract() const;

  /// Parts of the archive.
  llvm::StringRef name, stored;
  uint64_t size;
  uint32_t checksum;
  uint16_t flags, method;
};

inline bool isZip(llvm::StringRef bytes) { return bytes.starts_with("PK"); }
llvm::Expected<std::vector<ZipMember>> listZip(llvm::StringRef archive);

} // namespace hidet::runtime

#endif // HIDET_FORMAT_ZIP_H
