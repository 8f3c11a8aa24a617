//===- SavePrepared.cpp - Finding a device to prepare weights on ----------===//

#include "HidetDialect/Runtime/HostDevice.h"
#include "HidetDialect/Runtime/SavedModel.h"
#include "HidetDialect/Support/Cancellation.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;

llvm::Error runtime::savePreparedModel(
    llvm::StringRef path, const Plan &plan, ParameterSource source,
    Device *device, llvm::function_ref<std::optional<Plan>()> compileForHost) {
  auto prepareOn = [&](Device &place, const Plan &steps) {
    Program preparer(steps, place);
    return saveModel(path, plan, source, &preparer);
  };
  if (chooseWeightsToPrepare(plan).empty())
    return saveModel(path, plan, source);
  if (device)
    return prepareOn(*device, plan);
  if (plan.target == "cpu")
    return prepareOn(*createHostDevice(), plan);
  if (std::optional<Plan> steps = compileForHost())
    return prepareOn(*createHostDevice(), *steps);
  HIDET_TRY(checkCancelled());
  return saveModel(path, plan, source);
}
