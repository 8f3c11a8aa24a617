//===- Saving.cpp - Preparing weights for a .hidet file -------------------===//

#include "Driver/Saving.h"

#include "Driver/Check.h"
#include "Driver/Execution.h"
#include "HidetDialect/Runtime/SavedModel.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::runtime;

std::optional<Plan>
driver::compileSameStepsForHost(Model &model, const Plan &plan,
                                const CompileOptions &options,
                                DiskCache &cache) {
  CompileOptions same = options;
  same.target = plan.target;
  std::optional<Plan> steps = llvm::expectedToOptional(
      model.compileStepsForRef(same, {.cache = &cache}));
  if (steps && !haveSameSteps(plan, *steps))
    steps.reset();
  return steps;
}

llvm::Error driver::savePrepared(const Plan &plan, Device *device,
                                 Context &context) {
  auto compileForHost = [&] {
    std::optional<Plan> steps;
    if (context.model)
      steps = compileSameStepsForHost(*context.model, plan,
                                      context.options.compile, context.cache);
    if (!steps)
      context.report.note(
          "the weights are saved as they were given; to save them as runs read "
          "them, save after a run on a GPU, or from the graph");
    return steps;
  };
  return savePreparedModel(context.options.saveFile, plan, context.weights,
                           device, compileForHost);
}
