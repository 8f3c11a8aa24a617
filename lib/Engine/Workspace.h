//===- Workspace.h - The cache and the progress bar -------------*- C++ -*-===//

#ifndef HIDET_ENGINE_WORKSPACE_H
#define HIDET_ENGINE_WORKSPACE_H

#include "HidetDialect/Support/DiskCache.h"
#include "Tuner/ProgressBar.h"

namespace hidet::engine {

/// What compiling and tuning both work with. Warnings and progress go to the
/// standard error.
struct Workspace {
  /// An empty name stands for the default directory.
  explicit Workspace(const std::string &cacheDirectory)
      : cache(cacheDirectory.empty() ? DiskCache::getDefaultDirectory()
                                     : cacheDirectory,
              &llvm::errs()) {}

  DiskCache cache;
  ProgressBar progress{llvm::errs()};
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_WORKSPACE_H
