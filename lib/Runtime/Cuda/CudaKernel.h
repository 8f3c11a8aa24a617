//===- CudaKernel.h - Loading and launching GPU kernels ---------*- C++ -*-===//

#ifndef HIDET_RUNTIME_CUDA_CUDAKERNEL_H
#define HIDET_RUNTIME_CUDA_CUDAKERNEL_H

#include "HidetDialect/Runtime/Device.h"
#include "Runtime/Cuda/PrimaryContext.h"

namespace hidet::runtime::cuda {

/// Has the driver open its assembler. It needs a current context, and must
/// come before `loadPtx` runs on several threads.
void openAssembler(const Driver &driver);

/// Has the driver assemble `ptx`.
llvm::Expected<std::unique_ptr<Module>> loadPtx(const PrimaryContext &context,
                                                const std::string &ptx);

/// The kernel of `call` comes from a module of `loadPtx`. An error names it.
llvm::Error launchKernel(const Driver &driver, Stream stream,
                         const KernelCall &call);

} // namespace hidet::runtime::cuda

#endif // HIDET_RUNTIME_CUDA_CUDAKERNEL_H
