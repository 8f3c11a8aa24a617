//===- Helpers.h - Kernels that the runtime is handed -----------*- C++ -*-===//

#ifndef HIDETDIALECT_COMPILER_HELPERS_H
#define HIDETDIALECT_COMPILER_HELPERS_H

#include "HidetDialect/Compiler/Model.h"

namespace hidet {

/// The kernels with which a `StateStore` gathers and scatters states of any
/// shape and type, for any batch.
llvm::Expected<runtime::Plan>
compileStateKernels(llvm::StringRef target,
                    const CompileEnvironment &environment);

/// Gives the plan of a decoder or of a step graph the kernels that a `Decoder`
/// or a `Batcher` samples with, unless it has them.
llvm::Error addSampler(runtime::Plan &decoder,
                       const CompileEnvironment &environment);

} // namespace hidet

#endif // HIDETDIALECT_COMPILER_HELPERS_H
