//===- ModelFile.h - Compiled models in .hidet files ------------*- C++ -*-===//
//
// `docs/guide/formats.md` describes the file. It holds machine code, so load
// only files that you would also run as programs. Every error names the file.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_FORMAT_MODELFILE_H
#define HIDETDIALECT_FORMAT_MODELFILE_H

#include "HidetDialect/Format/Phases.h"

namespace hidet::runtime {

struct SavedModel {
  Plan plan;
  /// The weights of `Phases::given` by name, as views into the mapped file.
  std::map<std::string, HostTensor, std::less<>> parameters;
};

/// Writes the whole file or none, with the weights of `Phases::given`. Equal
/// ones are stored once.
llvm::Error writeModel(llvm::StringRef path, const Plan &plan,
                       ParameterSource source);

/// Checks the version, the checksum, each position in the plan, and that this
/// CPU can run any host code. It runs nothing.
llvm::Expected<SavedModel> loadModel(llvm::StringRef path);

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_MODELFILE_H
