//===- GraphOwners.h - What a caller's graph keeps alive --------*- C++ -*-===//
//
// A graph that the caller captures holds the addresses of our weights, scratch
// memory and kernels. It is given a *user object* with references to their
// owners, which the driver destroys after the graph, its copies, its executable
// forms and their last launches.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_CUDA_GRAPHOWNERS_H
#define HIDET_RUNTIME_CUDA_GRAPHOWNERS_H

#include "Runtime/Cuda/Driver.h"

#include <memory>
#include <set>

namespace hidet::runtime::cuda {

class GraphOwners {
public:
  /// `stream` is being captured.
  llvm::Error add(const Driver &driver, Stream stream,
                  std::shared_ptr<void> owner);

private:
  using Owners = std::set<std::shared_ptr<void>>;

  /// The last capture, and its user object's. No later one has the same id.
  unsigned long long capture = 0;
  Owners *owners = nullptr;
};

} // namespace hidet::runtime::cuda

#endif // HIDET_RUNTIME_CUDA_GRAPHOWNERS_H
