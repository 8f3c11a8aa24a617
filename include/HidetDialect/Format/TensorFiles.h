//===- TensorFiles.h - NumPy and safetensors files --------------*- C++ -*-===//
//
// NumPy's files are read. Large safetensors files are mapped, and their tensors
// are views; loading or saving one fails if its file has changed meanwhile.
// Every error names the file.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_FORMAT_TENSORFILES_H
#define HIDETDIALECT_FORMAT_TENSORFILES_H

#include "HidetDialect/Format/Tensor.h"

#include "llvm/ADT/StringMap.h"

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace hidet::runtime {

/// Reads versions 1 to 3, in either element order and byte order. NumPy has no
/// bf16, so void data of two bytes is taken for it. Of an `.npz` archive, it
/// reads the only array, or else the one called `name`.
llvm::Expected<HostTensor> readNpy(llvm::StringRef path,
                                   llvm::StringRef name = "");
/// Reads all arrays of an archive, compressed or not, with their names.
llvm::Expected<std::vector<std::pair<std::string, HostTensor>>>
readNpz(llvm::StringRef path);
/// Writes the whole file or none. bf16 is written as f32.
llvm::Error writeNpy(llvm::StringRef path, const HostTensor &tensor);

class SafetensorsFile {
public:
  /// Checks the whole header, and that every tensor lies within the file. A
  /// JSON file is the index of shards, which lie beside it. A folder stands for
  /// the one such file in it. An `.npz` archive serves too.
  static llvm::Expected<SafetensorsFile> open(llvm::StringRef path);

  bool contains(llvm::StringRef name) const { return entries.contains(name); }
  llvm::StringRef getPath() const { return paths.front(); }
  /// With those of the shards.
  llvm::ArrayRef<std::string> getPaths() const { return paths; }
  /// Sorted.
  std::vector<std::string> getNames() const;
  /// A type that is unsupported is an error only here.
  llvm::Expected<HostTensor> read(llvm::StringRef name) const;
  /// Empty if the header has no such text.
  llvm::StringRef getMetadata(llvm::StringRef key) const;
  const llvm::MemoryBuffer &getMapping() const { return *file; }

  struct Entry {
    std::string dtype;
    std::optional<StaticType> type;
    llvm::StringRef bytes;
    std::shared_ptr<llvm::MemoryBuffer> file;
  };

private:
  static llvm::Expected<SafetensorsFile> open(llvm::StringRef path,
                                              bool mayBeIndex);
  llvm::Error readHeader();
  llvm::Error readIndex();

  std::vector<std::string> paths;
  std::shared_ptr<llvm::MemoryBuffer> file;
  llvm::StringMap<Entry> entries;
  llvm::StringMap<std::string> metadata;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_TENSORFILES_H
