//===- TensorFolder.h - Numbered tensors in a folder ------------*- C++ -*-===//

#ifndef HIDET_ENGINE_INSTRUMENTS_TENSORFOLDER_H
#define HIDET_ENGINE_INSTRUMENTS_TENSORFOLDER_H

#include "HidetDialect/Format/Tensor.h"

#include <set>

namespace hidet::engine {

/// The files `STEM_0.npy`, `STEM_1.npy`, ... of a folder. These names are ours,
/// and all others are the user's. Without a folder, nothing is done.
class TensorFolder {
public:
  static TensorFolder ofOutputs(llvm::StringRef folder) {
    return {folder, "output_"};
  }
  /// Their numbers are the positions of the inputs.
  static TensorFolder ofStates(llvm::StringRef folder) {
    return {folder, "updated_"};
  }
  static TensorFolder ofDumps(llvm::StringRef folder) {
    return {folder, "tensor_"};
  }

  llvm::Error write(unsigned number, const runtime::HostTensor &tensor);
  /// Removes the files that were not written, which are of an earlier run.
  llvm::Error removeStale() const;
  /// The files that exist, and those that have the name of one of `others`.
  std::set<std::string> list(llvm::ArrayRef<std::string> others = {}) const;

private:
  TensorFolder(llvm::StringRef folder, llvm::StringRef stem)
      : folder(folder), stem(stem) {}
  std::string getPath(unsigned number) const;

  std::string folder, stem;
  std::set<std::string> written;
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_INSTRUMENTS_TENSORFOLDER_H
