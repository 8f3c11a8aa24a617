//===- Result.cpp - An output whose size depends on data ------------------===//

#include "CAPI/Runtime/Result.h"

#include "CAPI/Runtime/Call.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

HidetResult::HidetResult(std::shared_ptr<Executable> executable)
    : executable(std::move(executable)) {
  this->executable->results.insert(this);
}

HidetResult::~HidetResult() {
  clear();
  executable->results.erase(this);
}

void HidetResult::clear() {
  type.reset();
  executable->resultBlocks.giveBack(std::exchange(memory, {}));
}

Error HidetResult::hold(const DeviceTensor &output) {
  clear();
  uint64_t bytes = output.type.getNumBytes();
  HIDET_TRY(executable->resultBlocks.take(bytes).moveInto(memory));
  HIDET_TRY(
      executable->device.copy(memory.getAddress(), output.address, bytes));
  type = output.type;
  return Error::success();
}

HidetError *hidetResultCreate(HidetExecutable *handle, HidetResult **result) {
  const std::shared_ptr<SharedDevice> &shared = handle->executable->shared;
  return guard([&] {
    return shared->mutex.take([&] {
      *result = new HidetResult(handle->executable);
      (*result)->self = ownOn(shared, *result);
      return Error::success();
    });
  });
}

void hidetResultDestroy(HidetResult *result) {
  if (result)
    result->self.reset();
}

static Expected<const StaticType *> getType(const HidetResult &result) {
  if (!result.type)
    return makeError("the result holds nothing; a run must first succeed in "
                     "filling it");
  return &*result.type;
}

HidetError *hidetResultGetType(const HidetResult *result, HidetType *type) {
  return guard([&] {
    return result->executable->shared->mutex.take([&]() -> Error {
      HIDET_TRY_ASSIGN(const StaticType *held, getType(*result));
      *type = toC(*held);
      return Error::success();
    });
  });
}

HidetError *hidetResultFetch(const HidetResult *result, void *data,
                             size_t bytes, int32_t memory, void *stream) {
  Device &device = result->executable->device;
  return guard([&] {
    return withDevice(*result->executable->shared, stream, [&]() -> Error {
      HIDET_TRY_ASSIGN(bool isOnHost, readIsOnHost(memory));
      HIDET_TRY_ASSIGN(const StaticType *type, getType(*result));
      uint64_t needed = type->getNumBytes(), room = data ? bytes : 0;
      if (room < needed)
        return makeError("a result of type {0} takes {1} bytes, but there is "
                         "room for {2}",
                         type->str(), needed, room);
      if (device.isCapturing())
        return makeError("a CUDA graph cannot capture the fetch of a result");
      Address from = result->memory.getAddress();
      return isForeign(device, isOnHost)
                 ? device.download(data, from, needed)
                 : device.copy(reinterpret_cast<Address>(data), from, needed);
    });
  });
}
