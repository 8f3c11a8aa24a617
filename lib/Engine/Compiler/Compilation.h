//===- Compilation.h - Compiling in a workspace -----------------*- C++ -*-===//

#ifndef HIDET_ENGINE_COMPILER_COMPILATION_H
#define HIDET_ENGINE_COMPILER_COMPILATION_H

#include "Engine/Workspace.h"
#include "HidetDialect/Compiler/Model.h"

namespace hidet::engine {

struct Compilation {
  runtime::Plan plan;
  /// The candidates that the cache lacked.
  unsigned numCompiled = 0;
};

/// Compiles through the workspace's cache, and shows the progress there.
llvm::Expected<Compilation> compileModel(Model &model,
                                         const CompileOptions &options,
                                         Workspace &workspace,
                                         CompileEnvironment environment);

/// Whether the plans apply the same ops to the same types, step by step.
bool haveSameSteps(const runtime::Plan &lhs, const runtime::Plan &rhs);

/// The steps of `plan` with code for the host, which can then prepare weights
/// for a GPU that is absent. A lowered file may not yield those steps again.
std::optional<runtime::Plan>
compileSameStepsForHost(Model &model, const runtime::Plan &plan,
                        const CompileOptions &options, Workspace &workspace);

} // namespace hidet::engine

#endif // HIDET_ENGINE_COMPILER_COMPILATION_H
