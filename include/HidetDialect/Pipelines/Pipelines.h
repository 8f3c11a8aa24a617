//===- Pipelines.h - The stages of the compiler -----------------*- C++ -*-===//
//
// `--hidet-pipeline` is the four stages below, in order. Each works on a module
// and can resume from the printed output of the one before.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_PIPELINES_PIPELINES_H
#define HIDETDIALECT_PIPELINES_PIPELINES_H

#include "HidetDialect/Support/Options.h"

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace hidet {

/// Gives a decoder a key-value cache. The result is a graph like any other.
void buildCachePipeline(mlir::OpPassManager &passes);

/// Converts TOSA and linalg, and checks, simplifies and fuses the graph.
void buildGraphPipeline(mlir::OpPassManager &passes,
                        const CompileOptions &options, bool remarks = false);

/// The same for a host compiler's module: ops that we cannot compile are no
/// error, and stay. This is `--hidet-graph-pipeline`.
void buildHostedGraphPipeline(mlir::OpPassManager &passes,
                              const CompileOptions &options,
                              bool remarks = false);

/// Turns the graph into tasks and a plan, and clones the tasks into candidates.
void buildTaskPipeline(mlir::OpPassManager &passes,
                       const CompileOptions &options, bool remarks = false);

/// The part of that which makes the plan, from calls of tasks or from a plan at
/// any stage. The tasks may be lowered. Without `inPlace`, all copies stay.
void buildPlanPipeline(mlir::OpPassManager &passes, bool inPlace = true);

/// Schedules and fuses the candidates, and lowers their kernels to the LLVM and
/// NVVM dialects.
void buildKernelPipeline(mlir::OpPassManager &passes, llvm::StringRef target);

/// Replaces the kernels by PTX, or for `cpu` by an object file.
void buildCodePipeline(mlir::OpPassManager &passes, llvm::StringRef target);

/// Registers the dialects that the pipelines read or make.
void registerDialects(mlir::DialectRegistry &registry);

/// Registers all passes and pipelines under their command-line names.
void registerPasses();

} // namespace hidet

#endif // HIDETDIALECT_PIPELINES_PIPELINES_H
