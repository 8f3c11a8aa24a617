//===- Outputs.h - The files that an invocation writes ----------*- C++ -*-===//

#ifndef HIDET_DRIVER_OUTPUTS_H
#define HIDET_DRIVER_OUTPUTS_H

#include "HidetDialect/Driver/Driver.h"
#include "Support/FileUses.h"

namespace hidet::driver {

/// Adds all that the flags may write or remove to `uses`, which has the inputs.
/// `isSaved` says that the model is a `.hidet` file.
llvm::Error claimOutputs(const RunOptions &options, bool isSaved,
                         FileUses &uses);

/// Removes what `--dump-graph-ir` has written to `folder` earlier.
llvm::Error removeIrDumps(llvm::StringRef folder);

} // namespace hidet::driver

#endif // HIDET_DRIVER_OUTPUTS_H
