//===- DecodeLoop.cpp - Decode steps, back to back ------------------------===//

#include "Runtime/Sequences/DecodeLoop.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Runtime/Sequences/Helpers.h"
#include "Runtime/Transfer.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::helper;
using namespace hidet::runtime::helper::sampler;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

/// A look at the sequences leaves a GPU idle for some microseconds, and steps
/// after the last has stopped are wasted.
static constexpr int64_t kStepsBetweenLooks = 16;

static Method chooseMethod(const Sampling &sampling, int64_t vocabulary) {
  if (sampling.temperature == 0 || sampling.topK == 1)
    return kGreedy;
  return sampling.topK == 0 || sampling.topK >= vocabulary ? kRandom : kTopK;
}

Error DecodeLoop::recordStep(ArrayRef<DeviceTensor> inputs,
                             const GenerateOptions &options) {
  const Plan *plan = findSampler(model.getProgram().getPlan());
  if (!plan)
    return makeError("the decoder has no sampler; addSampler gives it one");
  if (!sampler)
    sampler.emplace(*plan, device);

  DeviceTensor logits = model.getDeviceOutputs().front();
  std::array<Address, kNumOperands> tensors{};
  tensors[kLogits] = logits.address;
  tensors[kTemperature] = temperature.getAddress();
  tensors[kStopTokens] = stopTokens.getAddress();
  tensors[kSlotOf] = inputs[kSelection].address;
  tensors[kInput] = inputs[kTokens].address;
  tensors[kSlotLengths] = inputs[kLengths].address;
  tensors[kCounters] = counters.getAddress();
  tensors[kCounts] = counts.getAddress();
  tensors[kLeft] = left.getAddress();
  tensors[kHistory] = history.getAddress();
  Bindings sizes{{{kBatch.str(), inputs[kSelection].type.getNumElements()},
                  {kSlots.str(), inputs[kLengths].type.getNumElements()},
                  {kCapacity.str(), options.count},
                  {kStops.str(), options.stopTokens.size()},
                  {kRanks.str(), options.sampling.topK}}};
  Method method = chooseMethod(options.sampling, logits.type.getShape().back());
  HIDET_TRY_ASSIGN(auto sampling,
                   helper::bind(*sampler, method, sizes, tensors, scratch));

  HIDET_TRY_ASSIGN(auto step, model.getWorkAt(model.getAddresses()));
  llvm::append_range(step, sampling);
  if (step == calls)
    return Error::success();
  HIDET_TRY_ASSIGN(recording,
                   record ? device.record(step) : device.Device::record(step));
  calls = std::move(step);
  return Error::success();
}

/// Gives the number of steps. A sequence that has stopped repeats its last
/// step, which changes nothing.
Expected<int64_t> DecodeLoop::replay(size_t batch,
                                     const GenerateOptions &options) {
  int64_t period =
      device.getInfo().name.starts_with("cuda") ? kStepsBetweenLooks : 1;
  std::vector<int64_t> wanted(batch);
  for (int64_t steps = 1; steps <= options.count; ++steps) {
    HIDET_TRY(checkCancelled());
    HIDET_TRY(recording->replay());
    if (options.stopTokens.empty() || steps % period != 0)
      continue;
    HIDET_TRY(download(device, wanted, left));
    if (*llvm::max_element(wanted) == 0)
      return steps;
  }
  return options.count;
}

Expected<Generated> DecodeLoop::run(ArrayRef<DeviceTensor> inputs,
                                    const std::vector<uint64_t> &firstCounters,
                                    const GenerateOptions &options) {
  size_t batch = firstCounters.size();
  std::vector<int64_t> got(batch), all(batch * options.count);
  HIDET_TRY(upload(device, counters, firstCounters));
  HIDET_TRY(upload(device, temperature,
                   std::vector{float(options.sampling.temperature)}));
  HIDET_TRY(upload(device, stopTokens, options.stopTokens));
  HIDET_TRY(upload(device, counts, got));
  HIDET_TRY(upload(device, left, std::vector(batch, options.count)));
  HIDET_TRY(upload(device, history, all));
  HIDET_TRY(recordStep(inputs, options));

  Generated result{.kernelsPerStep = std::ssize(calls)};
  HIDET_TRY_ASSIGN(double microseconds, device.time([&] {
    return replay(batch, options).moveInto(result.steps);
  }));
  result.microsecondsPerStep = microseconds / double(result.steps);
  HIDET_TRY(model.finish());
  HIDET_TRY(download(device, got, counts));
  HIDET_TRY(download(device, all, history));
  for (auto [row, count] : llvm::enumerate(got)) {
    ArrayRef tokens = ArrayRef(all).slice(row * options.count, count);
    if (llvm::is_contained(tokens, kNoToken))
      return makeError("the logits for new token {0} of prompt {1} hold a NaN",
                       count, row);
    result.tokens.push_back(tokens);
  }
  return result;
}
