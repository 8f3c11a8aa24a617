//===- SafetensorsHeader.h - The start of a safetensors file ----*- C++ -*-===//

#ifndef HIDET_FORMAT_SAFETENSORSHEADER_H
#define HIDET_FORMAT_SAFETENSORSHEADER_H

#include "HidetDialect/Format/Tensor.h"

#include "llvm/Support/JSON.h"

namespace hidet::runtime {

/// The header's JSON follows its length in 64 bits, the last of which are zeros
/// and so no text.
inline bool startsAsSafetensors(llvm::StringRef bytes) {
  return bytes.substr(6, 3) == llvm::StringRef("\0\0{", 3);
}

/// Describes tensors whose bytes follow it in the order in which they were
/// added.
class SafetensorsHeader {
public:
  void add(std::string name, const StaticType &type);
  uint64_t getDataSize() const { return dataSize; }
  /// With its length before it, and padded to a multiple of `kTensorAlignment`.
  std::string encode() const;

  /// Each value is a text.
  llvm::json::Object metadata;

private:
  llvm::json::Object entries;
  uint64_t dataSize = 0;
};

} // namespace hidet::runtime

#endif // HIDET_FORMAT_SAFETENSORSHEADER_H
