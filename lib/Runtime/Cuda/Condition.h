//===- Condition.h - A kernel that steers a graph ---------------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_CUDA_CONDITION_H
#define HIDET_LIB_RUNTIME_CUDA_CONDITION_H

#include "Runtime/Cuda/CudaKernel.h"

namespace hidet::runtime::cuda {

/// Tells a conditional node whether to run its body.
class Condition {
public:
  /// The call that sets `handle` to whether the byte at `byte`, as a bool, is
  /// `wanted`, and the 64 bits at each of `alarms` are 0.
  llvm::Expected<KernelCall> getCall(const PrimaryContext &context,
                                     ConditionalHandle handle, Address byte,
                                     bool wanted,
                                     llvm::ArrayRef<Address> alarms);

private:
  std::unique_ptr<Module> module;
  std::unique_ptr<Kernel> kernel;
};

} // namespace hidet::runtime::cuda

#endif // HIDET_LIB_RUNTIME_CUDA_CONDITION_H
