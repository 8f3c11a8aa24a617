//===- Compilation.cpp - Compiling in a workspace -------------------------===//

#include "Engine/Compiler/Compilation.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Expected;

Expected<Compilation> engine::compileModel(Model &model,
                                           const CompileOptions &options,
                                           Workspace &workspace,
                                           CompileEnvironment environment) {
  Compilation compilation;
  environment.cache = &workspace.cache;
  environment.onProgress = [&](unsigned done, unsigned total) {
    ++compilation.numCompiled;
    workspace.progress.update("compiling", done, total);
  };
  HIDET_TRY_ASSIGN(compilation.plan, model.compile(options, environment));
  return compilation;
}

bool engine::haveSameSteps(const Plan &lhs, const Plan &rhs) {
  auto areSameTypes = [](const TensorType &a, const TensorType &b) {
    return a.dtype == b.dtype && a.shape == b.shape;
  };
  auto areSameOps = [](const SourceOp &a, const SourceOp &b) {
    return a.name == b.name;
  };
  return llvm::equal(lhs.steps, rhs.steps, [&](const Step &a, const Step &b) {
    const Task &first = lhs.tasks[a.task], &second = rhs.tasks[b.task];
    return a.inputs == b.inputs && a.outputs == b.outputs &&
           llvm::equal(a.origin.ops, b.origin.ops, areSameOps) &&
           llvm::equal(first.inputs, second.inputs, areSameTypes) &&
           llvm::equal(first.outputs, second.outputs, areSameTypes);
  });
}

std::optional<Plan>
engine::compileSameStepsForHost(Model &model, const Plan &plan,
                                const CompileOptions &options,
                                Workspace &workspace) {
  CompileOptions same = options;
  same.target = plan.target;
  std::optional<Plan> steps = llvm::expectedToOptional(
      model.compileStepsForRef(same, {.cache = &workspace.cache}));
  if (steps && !haveSameSteps(plan, *steps))
    steps.reset();
  return steps;
}
