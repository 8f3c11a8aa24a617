//===- InputFiles.h - The tensors that --input gives ------------*- C++ -*-===//

#ifndef HIDET_IMPORT_INPUTFILES_H
#define HIDET_IMPORT_INPUTFILES_H

#include "HidetDialect/Import/Weights.h"

namespace hidet {

class InputFiles {
public:
  /// Each is `NAME=FILE`, `POSITION=FILE`, or an `.npz` file alone. The arrays
  /// of that have their inputs' names, or as `arr_0`, ... their positions.
  static llvm::Expected<InputFiles> read(llvm::ArrayRef<std::string> flags);

  struct Entry {
    std::string key, path;
    runtime::HostTensor value;
    /// Whether the key is an array's name. An archive may hold more than the
    /// inputs, such as labels.
    bool isFromArchive = false;
    /// Whether an importer has built the value into the graph.
    bool isFixed = false;
  };
  llvm::ArrayRef<Entry> getEntries() const { return entries; }
  std::vector<std::string> getPaths() const;

  /// For each of a model's inputs, its entry or null. Fails if an input has
  /// two, and if an entry fits no input while it may be meant for one.
  llvm::Expected<std::vector<const Entry *>>
  match(llvm::ArrayRef<std::string> names) const;

  /// It refers to this object.
  InputSource getSource();

private:
  Entry *find(llvm::StringRef name, unsigned position);

  std::vector<Entry> entries;
};

} // namespace hidet

#endif // HIDET_IMPORT_INPUTFILES_H
