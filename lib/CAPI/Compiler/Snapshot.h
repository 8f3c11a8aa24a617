//===- Snapshot.h - One copy of each weight on the host ---------*- C++ -*-===//

#ifndef HIDET_CAPI_COMPILER_SNAPSHOT_H
#define HIDET_CAPI_COMPILER_SNAPSHOT_H

#include "CAPI/Runtime/Boundary.h"

namespace hidet::capi {

/// The values that `tensor` has now. Large snapshots that are equal share their
/// bytes, throughout the process.
///
/// Most weights are read once, on their way to a device, and are kept only for
/// the next compilation. So the largest lie in a temporary file without a name,
/// which is mapped as a model's own file is, and need not stay in memory.
Expected<runtime::HostTensor> takeSnapshot(const HidetTensor &tensor);

} // namespace hidet::capi

#endif // HIDET_CAPI_COMPILER_SNAPSHOT_H
