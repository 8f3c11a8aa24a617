//===- Assertion.h - A kernel that fails a graph ----------------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_CUDA_ASSERTION_H
#define HIDET_LIB_RUNTIME_CUDA_ASSERTION_H

#include "Runtime/Cuda/CudaKernel.h"

namespace hidet::runtime::cuda {

/// A device-side assertion, which prints its reason and ends the context. It is
/// a kernel of its own because a call would cost the others their registers.
class Assertion {
public:
  /// The call that asserts that the 64 bits at `word` are 0.
  llvm::Expected<KernelCall> getCall(const PrimaryContext &context,
                                     Address word);

private:
  std::unique_ptr<Module> module;
  std::unique_ptr<Kernel> kernel;
};

} // namespace hidet::runtime::cuda

#endif // HIDET_LIB_RUNTIME_CUDA_ASSERTION_H
