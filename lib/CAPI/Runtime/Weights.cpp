//===- Weights.cpp - Saving weights, and counting them --------------------===//

#include "CAPI/Runtime/Objects.h"
#include "HidetDialect/Runtime/SavedModel.h"
#include "Runtime/WeightPool.h"
#include "Support/FileUses.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

HidetError *hidetProgramSave(const HidetProgram *program, const char *path) {
  return guard([&]() -> Error {
    FileUses files;
    files.addInputs("a source of the model", program->paths);
    HIDET_TRY(files.checkOutput("saving", path));
    std::unique_lock lock(program->source->mutex);
    Plan plan = program->source->plan;
    std::shared_ptr<SharedDevice> shared = program->source->lastDevice.lock();
    lock.unlock();
    auto save = [&] {
      return savePreparedModel(
          path, plan, *program, shared ? shared->device.get() : nullptr, [&] {
            return program->compileForHost ? program->compileForHost(plan)
                                           : std::nullopt;
          });
    };
    return shared ? withDevice(*shared, std::nullopt, save) : save();
  });
}

HidetError *hidetDeviceDescribeWeights(const HidetDevice *device,
                                       char **result) {
  return guard([&] {
    std::scoped_lock lock(device->shared->mutex);
    auto [count, bytes] = WeightPool::get(*device->shared->device)->getUsage();
    *result = printJson(llvm::json::Object{{"count", count}, {"bytes", bytes}});
    return Error::success();
  });
}
