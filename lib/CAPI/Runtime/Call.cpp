//===- Call.cpp - Runs on the caller's tensors ----------------------------===//
//
// A recording holds addresses, and the executor keeps one for each set of them
// that comes again. A framework's allocator cycles through a few. If tensors
// keep turning up at new addresses, copying those is cheaper than getting ready
// for each run anew.
//
//===----------------------------------------------------------------------===//

#include "CAPI/Runtime/Call.h"

#include "CAPI/Runtime/Result.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Transfer.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

Expected<bool> capi::readIsOnHost(int32_t memory) {
  if (memory != HidetOnHost && memory != HidetOnDevice)
    return makeError("the memory is {0}, not HidetOnHost or HidetOnDevice",
                     memory);
  return memory == HidetOnHost;
}

Error Loan::place(DeviceTensor &tensor, void *newData) {
  uint64_t bytes = tensor.type.getNumBytes();
  moves += std::exchange(data, newData) != newData;
  tensor.address = bytes ? reinterpret_cast<Address>(data) : 0;
  copiedBytes = 0;
  if (bytes && !data)
    return makeError("a tensor of type {0} has no data", tensor.type.str());
  if (!bytes || (!isForeign && !isPinned && isAligned(*device, tensor)))
    return Error::success();
  HIDET_TRY(reserve(*device, copy, bytes));
  tensor.address = copy.getAddress();
  copiedBytes = bytes;
  return Error::success();
}

Error Loan::copyIn() {
  if (!isCopied() || role == Role::Output)
    return Error::success();
  return isForeign ? device->upload(copy.getAddress(), data, copiedBytes)
                   : device->copy(copy.getAddress(),
                                  reinterpret_cast<Address>(data), copiedBytes);
}

Error Loan::copyOut() {
  if (!isCopied() || role == Role::Input)
    return Error::success();
  return isForeign ? device->download(data, copy.getAddress(), copiedBytes)
                   : device->copy(reinterpret_cast<Address>(data),
                                  copy.getAddress(), copiedBytes);
}

Error HidetCall::lend(void *const *addresses) {
  for (auto [position, loan] : llvm::enumerate(loans)) {
    size_t given =
        position < inputOrder.size() ? inputOrder[position] : position;
    HIDET_TRY(loan.place(tensors[position], addresses[given]));
    statistics.copies += loan.isCopied();
    HIDET_TRY(loan.copyIn());
  }
  // The choices for late steps are made during the launch, and do not count.
  uint64_t preparations = executable->numPreparations;
  HIDET_TRY(
      executable->executor.setTensors(ArrayRef(tensors).take_front(numInputs),
                                      ArrayRef(tensors).drop_front(numInputs)));
  if (executable->numPreparations == preparations)
    restlessness -= restlessness > 0;
  else if (++restlessness > ExecutorOptions().maxShapes)
    llvm::for_each(loans, std::mem_fn(&Loan::pinIfRestless));
  return Error::success();
}

Expected<std::vector<HidetResult *>>
HidetCall::findResults(void *const *addresses) const {
  std::vector<HidetResult *> results;
  for (const auto &[position, shape] : lateOutputs) {
    void *given = shape.empty() ? nullptr : addresses[numInputs + position];
    if (!shape.empty() &&
        (!executable->results.contains(given) ||
         llvm::is_contained(results, static_cast<HidetResult *>(given))))
      return makeError("the size of output {0} depends on data, so in place of "
                       "a buffer it needs a HidetResult of its own, made for "
                       "this executable",
                       position);
    results.push_back(static_cast<HidetResult *>(given));
  }
  return results;
}

Error HidetCall::deliverLateOutputs(void *const *addresses) {
  if (lateOutputs.empty())
    return Error::success();
  // A result must stay empty if the run fails.
  HIDET_TRY(executable->executor.awaitChecks());
  HIDET_TRY_ASSIGN(auto results, findResults(addresses));
  std::vector<DeviceTensor> outputs = executable->executor.getDeviceOutputs();
  for (auto [late, result] : llvm::zip_equal(lateOutputs, results)) {
    const DeviceTensor &from = outputs[late.position],
                       &to = tensors[numInputs + late.position];
    HIDET_TRY(result ? result->hold(from)
                     : executable->device.copy(to.address, from.address,
                                               to.type.getNumBytes()));
  }
  return Error::success();
}

Error HidetCall::run(void *const *addresses, void *stream,
                     llvm::function_ref<Error()> launch) {
  // The handle may be destroyed while an outside function has the turn.
  std::shared_ptr<HidetCall> alive = self;
  return executable->use(stream, [&]() -> Error {
    HIDET_TRY_ASSIGN(auto results, findResults(addresses));
    for (HidetResult *result : results)
      if (result)
        result->clear();
    if (executable->device.isCapturing())
      HIDET_TRY(executable->device.keepWithCapture(alive));
    HIDET_TRY(lend(addresses));
    HIDET_TRY(launch());
    ++statistics.runs;
    HIDET_TRY(deliverLateOutputs(addresses));
    for (Loan &loan : loans)
      HIDET_TRY(loan.copyOut());
    return executable->executor.awaitChecks();
  });
}

HidetError *hidetCallCreate(HidetExecutable *handle, const HidetType *inputs,
                            size_t numInputs, int32_t memory,
                            HidetCall **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(bool isOnHost, readIsOnHost(memory));
    auto call = std::make_unique<HidetCall>();
    call->executable = handle->executable;
    call->numInputs = numInputs;
    for (auto [position, input] :
         llvm::enumerate(ArrayRef(inputs, numInputs))) {
      HIDET_TRY_ASSIGN(
          StaticType type,
          withPlace("input " + llvm::Twine(position), readType(input)));
      call->tensors.push_back({type});
    }
    HIDET_TRY_ASSIGN(engine::Signature signature,
                     call->executable->getSignature(call->tensors));
    call->bindings = std::move(signature.bindings);
    for (const StaticType &type : signature.outputs)
      call->tensors.push_back({type});
    const Plan &plan = call->executable->plan;
    for (auto [position, tensor] : llvm::enumerate(call->tensors)) {
      using Role = Loan::Role;
      call->loans.emplace_back(call->executable->device, isOnHost,
                               position >= numInputs ? Role::Output
                               : plan.buffers[plan.inputs[position]].isState
                                   ? Role::State
                                   : Role::Input);
      if (position >= numInputs)
        call->outputTypes.push_back(toC(tensor.type));
    }
    for (auto [position, axes] : llvm::enumerate(engine::findDataDims(plan))) {
      if (!isSizedByData(plan, plan.outputs[position]))
        continue;
      std::vector<int64_t> &shape =
          call->lateOutputs.emplace_back(position).shape;
      if (axes.empty())
        continue;
      shape = signature.outputs[position].getShape().vec();
      for (unsigned axis : axes)
        shape[axis] = HidetUnknownDim;
      call->outputTypes[position].shape = shape.data();
    }
    *result = call.release();
    (*result)->self = ownOn(handle->executable->shared, *result);
    return Error::success();
  });
}

void hidetCallDestroy(HidetCall *call) {
  if (call)
    call->self.reset();
}

size_t hidetCallGetNumOutputs(const HidetCall *call) {
  return call->outputTypes.size();
}

const HidetType *hidetCallGetOutputs(const HidetCall *call) {
  return call->outputTypes.data();
}

HidetError *hidetCallRun(HidetCall *call, void *const *tensors, void *stream) {
  return guard([&] {
    return call->run(tensors, stream, [&]() -> Error {
      Executor &executor = call->executable->executor;
      HIDET_TRY(executor.launch());
      call->statistics.replays += executor.isReplaying();
      return Error::success();
    });
  });
}

void hidetCallGetStatistics(const HidetCall *call,
                            HidetCallStatistics *result) {
  std::scoped_lock lock(call->executable->shared->mutex);
  *result = call->statistics;
}

namespace {
struct Watcher final : Instrument {
  Watcher(Device &device, HidetInstrument hook, void *user)
      : device(device), hook(hook), user(user) {}

  Error afterStep(const BoundStep &step) override {
    std::vector<HostTensor> values;
    for (const DeviceTensor &output : step.outputs) {
      HIDET_TRY_ASSIGN(HostTensor value, download(device, output));
      values.push_back(std::move(value));
    }
    auto outputs = llvm::map_to_vector(
        values, [](const HostTensor &value) { return toC(value); });
    std::string ops =
        llvm::join(llvm::map_to_vector(step.step->origin.ops,
                                       std::mem_fn(&SourceOp::name)),
                   ", ");
    HidetStep shown{ops.c_str(), step.candidate->schedule.c_str(),
                    step.calls.size(), outputs.data(), outputs.size()};
    if (ForkWindow window; hook(user, &shown))
      return makeError("the instrument ended the run after {0}", ops);
    return Error::success();
  }

  Device &device;
  HidetInstrument hook;
  void *user;
};
} // namespace

HidetError *hidetCallWatch(HidetCall *call, void *const *tensors, void *stream,
                           HidetInstrument afterStep, void *user) {
  Watcher watcher(call->executable->device, afterStep, user);
  return guard([&]() -> Error {
    // Python's instruments may run other models.
    HIDET_TRY(call->executable->use(stream, [&] {
      call->executable->executor.stopSharingScratch();
      return Error::success();
    }));
    return call->run(tensors, stream, [&] {
      return call->executable->executor.launch(&watcher);
    });
  });
}
