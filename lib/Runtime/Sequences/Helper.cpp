//===- Helper.cpp - A helper of a plan, ready to run ----------------------===//

#include "Runtime/Sequences/Helper.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;

llvm::Expected<std::unique_ptr<Helper>>
Helper::load(const Program &owner, llvm::StringRef name, unsigned maxShapes) {
  const Plan *plan = helper::find(owner.getPlan(), name);
  if (!plan)
    return makeError("the model has no helper '{0}'", name);
  auto loaded = std::make_unique<Helper>(*plan, owner.getDevice(), maxShapes);
  // This waits for the device, which its first run, in a capture, could not.
  HIDET_TRY(loaded->executor.loadWeights(
      [&](const Buffer &parameter) -> llvm::Expected<HostTensor> {
        return makeError("the helper '{0}' has the parameter '{1}'", name,
                         parameter.name);
      }));
  return loaded;
}
