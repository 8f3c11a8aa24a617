//===- DecodeLoop.cpp - Decode steps, back to back ------------------------===//

#include "Runtime/Sequences/DecodeLoop.h"

#include "HidetDialect/Support/Cancellation.h"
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

/// The shortest table in which each token stands at its remainder.
static Tokens hashTokens(Tokens tokens, int64_t vocabulary) {
  std::erase_if(
      tokens, [&](int64_t token) { return token < 0 || token >= vocabulary; });
  for (int64_t size = 1;; size += 1 + size / 8) {
    Tokens table(size, kNoToken);
    if (llvm::all_of(tokens, [&](int64_t token) {
          int64_t other = std::exchange(table[token % size], token);
          return other == kNoToken || other == token;
        }))
      return table;
  }
}

Expected<std::vector<Work>>
DecodeLoop::getSampling(ArrayRef<DeviceTensor> inputs,
                        const GenerateOptions &options) {
  DeviceTensor logits = model.getDeviceOutputs().front();
  int64_t batch = logits.type.getShape()[0];
  int64_t vocabulary = logits.type.getShape()[1];
  Method method = chooseMethod(options.sampling, vocabulary);
  if (!helper::find(model.getProgram().getPlan(), kNames[method]))
    return makeError("the decoder has no sampler; addSampler gives it one");
  std::unique_ptr<Helper> &sampler = samplers[method];
  if (!sampler)
    HIDET_TRY(Helper::load(model.getProgram(), kNames[method], /*maxShapes=*/1)
                  .moveInto(sampler));

  Tokens stops = hashTokens(options.stopTokens, vocabulary);
  HIDET_TRY(upload(device, stopTokens, stops));
  HIDET_TRY(upload(device, temperature,
                   std::vector{float(options.sampling.temperature)}));
  HIDET_TRY(reserve(device, ranks, options.sampling.topK));
  auto view = [](Address address, DType dtype, ArrayRef<int64_t> shape) {
    return DeviceTensor{cantFail(StaticType::get(dtype, shape)), address};
  };
  std::array<DeviceTensor, kNumOperands> operands{
      logits,
      view(temperature.getAddress(), DType::F32, 1),
      view(stopTokens.getAddress(), DType::I64, std::ssize(stops)),
      inputs[kSelection],
      view(inputs[kTokens].address, DType::I64, batch),
      inputs[kLengths],
      view(counters.getAddress(), DType::I64, batch),
      view(counts.getAddress(), DType::I64, batch),
      view(left.getAddress(), DType::I64, batch),
      view(history.getAddress(), DType::I64, {batch, options.count}),
      view(ranks.getAddress(), DType::I8, options.sampling.topK)};
  HIDET_TRY(sampler->executor.setTensors(operands));
  return sampler->executor.getWorkAt(sampler->executor.getAddresses());
}

Error DecodeLoop::recordStep(ArrayRef<DeviceTensor> inputs,
                             const GenerateOptions &options) {
  HIDET_TRY_ASSIGN(auto sampling, getSampling(inputs, options));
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
