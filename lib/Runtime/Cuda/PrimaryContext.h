//===- PrimaryContext.h - Calling the driver as a guest ---------*- C++ -*-===//
//
// The process may use CUDA by other means, and a garbage collector may free our
// objects on any thread at any time. Each use of the driver therefore goes
// through `run`, which leaves no trace on the thread:
//
// - Our context is current only meanwhile.
// - The thread's capture mode is relaxed meanwhile. In the default mode, to
//   allocate, free, unload or wait ruins each graph that is being captured in
//   the process, in case that graph was meant to hold the call. Ours never are.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_CUDA_PRIMARYCONTEXT_H
#define HIDET_RUNTIME_CUDA_PRIMARYCONTEXT_H

#include "Runtime/Cuda/Driver.h"
#include "Support/Fork.h"

namespace hidet::runtime::cuda {

class PrimaryContext {
public:
  PrimaryContext(const Driver &driver, int device)
      : driver(driver), device(device) {}
  ~PrimaryContext();

  /// Comes before all else.
  llvm::Error retain();
  /// Fails in the child of a fork, which must not call the driver.
  llvm::Error run(llvm::function_ref<llvm::Error()> work) const;
  /// For destructors, which drop the driver's errors: a fault makes every later
  /// call fail, and has been reported by then.
  void free(llvm::function_ref<llvm::Error()> work) const {
    llvm::consumeError(run(work));
  }

  Context getHandle() const { return context; }

  const Driver driver;

private:
  llvm::Error runRelaxed(llvm::function_ref<llvm::Error()> work) const;

  int device;
  Context context = nullptr;
  bool isInherited = false;
  AfterFork inherit{[this] { isInherited = true; }};
};

} // namespace hidet::runtime::cuda

#endif // HIDET_RUNTIME_CUDA_PRIMARYCONTEXT_H
