//===- Parallel.h - The threads that the libraries share --------*- C++ -*-===//
//
// These stand in for `llvm::parallelFor` and for the pool that an `MLIRContext`
// makes itself. In the child of a fork, those wait for threads that are gone.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SUPPORT_PARALLEL_H
#define HIDET_SUPPORT_PARALLEL_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstddef>

namespace llvm {
class ThreadPoolInterface;
} // namespace llvm

namespace hidet {

/// Calls `body` with each number below `count`, on all cores, and under the
/// caller's `CancelScope`. It skips none: to stop early is up to `body`.
void parallelFor(size_t count, llvm::function_ref<void(size_t)> body);

/// The most threads that `parallelFor` uses, with the caller.
unsigned getParallelism();

/// For `MLIRContext::setThreadPool`.
llvm::ThreadPoolInterface &getContextPool();

} // namespace hidet

#endif // HIDET_SUPPORT_PARALLEL_H
