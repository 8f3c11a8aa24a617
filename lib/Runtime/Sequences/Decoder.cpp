//===- Decoder.cpp - Generating tokens ------------------------------------===//

#include "HidetDialect/Runtime/Decoder.h"

#include "Format/Helpers.h"
#include "Runtime/Sequences/DecodeLoop.h"
#include "Runtime/Transfer.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

Error Sampling::validate() const {
  constexpr double kMaxTemperature = 1e6;
  // The work of finding the likeliest tokens grows with their number.
  constexpr int64_t kMaxTopK = 1024;
  if (std::isnan(temperature) || temperature < 0 ||
      temperature > kMaxTemperature)
    return makeError("the temperature must be from 0 to {0:f0}, not {1}",
                     kMaxTemperature, temperature);
  if (topK < 0 || topK > kMaxTopK)
    return makeError("top-k must be from 0 to {0}, not {1}", kMaxTopK, topK);
  return Error::success();
}

Decoder::Decoder(Executor &model, KeyValueCache &cache, bool record)
    : model(model), cache(cache),
      loop(std::make_unique<DecodeLoop>(model, record)) {}

Decoder::~Decoder() = default;

/// A gather would take a negative token, and count it from the end.
static Error checkTokens(const Plan &plan, ArrayRef<Tokens> lists) {
  int64_t vocabulary =
      plan.buffers[plan.outputs[0]].type.shape[1].getConstantTerm();
  for (const Tokens &tokens : lists)
    for (int64_t token : tokens)
      if (token < 0 || token >= vocabulary)
        return makeError("the token {0} is not in the vocabulary of {1}", token,
                         vocabulary);
  return Error::success();
}

/// Gets the model ready for the step that has begun.
Error Decoder::setTokens(ArrayRef<Tokens> tokens) {
  Tokens flat;
  for (const Tokens &row : tokens) {
    if (row.size() != tokens.front().size())
      return makeError("one step must add equally many tokens to each "
                       "sequence, not {0} and {1}",
                       tokens.front().size(), row.size());
    llvm::append_range(flat, row);
  }
  HIDET_TRY(upload(model.getProgram().getDevice(), input, flat));
  HIDET_TRY_ASSIGN(StaticType type,
                   StaticType::get(DType::I64, {std::ssize(tokens),
                                                std::ssize(tokens.front())}));
  HIDET_TRY_ASSIGN(inputs, cache.getInputs({type, input.getAddress()}));
  return model.setTensors(inputs);
}

Expected<DeviceTensor> Decoder::forward(ArrayRef<SequenceId> ids,
                                        ArrayRef<Tokens> tokens) {
  HIDET_TRY(checkTokens(model.getProgram().getPlan(), tokens));
  HIDET_TRY(cache.beginForward(
      ids, llvm::map_to_vector(
               tokens, [](const Tokens &row) { return std::ssize(row); })));
  llvm::scope_exit unlessEnded([&] { cache.abandonStep(); });
  HIDET_TRY(setTokens(tokens));
  HIDET_TRY(model.launch());
  HIDET_TRY(model.finish());
  HIDET_TRY(cache.endForward());
  return model.getDeviceOutputs().front();
}

/// Adds all but the last token of each prompt. Those of one length share a run.
Error Decoder::prefill(ArrayRef<SequenceId> ids, ArrayRef<Tokens> prompts) {
  std::map<size_t, std::pair<std::vector<SequenceId>, std::vector<Tokens>>>
      runs;
  for (auto [id, prompt] : llvm::zip_equal(ids, prompts)) {
    if (prompt.size() == 1)
      continue;
    runs[prompt.size()].first.push_back(id);
    runs[prompt.size()].second.push_back(ArrayRef(prompt).drop_back());
  }
  for (const auto &[members, tokens] : llvm::make_second_range(runs))
    HIDET_TRY(forward(members, tokens).takeError());
  return Error::success();
}

Expected<Generated> Decoder::decode(ArrayRef<SequenceId> ids,
                                    ArrayRef<Tokens> prompts,
                                    const GenerateOptions &options) {
  std::vector<Tokens> last;
  std::vector<uint64_t> counters;
  for (auto [id, prompt] : llvm::zip_equal(ids, prompts)) {
    last.push_back({prompt.back()});
    HIDET_TRY_ASSIGN(int64_t position, cache.getLength(id));
    std::string stream = llvm::formatv("{0} {1}", options.sampling.seed, id);
    counters.push_back(llvm::xxh3_64bits(stream) +
                       position * helper::sampler::kDrawsPerStep);
  }
  HIDET_TRY(cache.beginForward(ids, std::vector(ids.size(), options.count)));
  llvm::scope_exit unlessEnded([&] { cache.abandonStep(); });
  HIDET_TRY(setTokens(last));
  HIDET_TRY_ASSIGN(Generated result, loop->run(inputs, counters, options));
  HIDET_TRY(cache.endForward());
  for (auto [id, tokens] : llvm::zip_equal(ids, result.tokens))
    HIDET_TRY(cache.popn(id, options.count - std::ssize(tokens)));
  return result;
}

Expected<Generated> Decoder::generate(ArrayRef<SequenceId> ids,
                                      ArrayRef<Tokens> prompts,
                                      const GenerateOptions &options) {
  HIDET_TRY(options.sampling.validate());
  if (options.count < 1 || options.count > INT32_MAX)
    return makeError(
        "the number of new tokens must be from 1 to 2^31 - 1, not {0}",
        options.count);
  if (llvm::any_of(prompts, std::ranges::empty))
    return makeError("a prompt needs at least one token");
  HIDET_TRY(checkTokens(model.getProgram().getPlan(), prompts));
  // A step that only begins checks the ids, and that there is room for all.
  HIDET_TRY(cache.beginForward(
      ids, llvm::map_to_vector(prompts, [&](const Tokens &prompt) {
        return std::ssize(prompt) - 1 + options.count;
      })));
  cache.abandonStep();

  auto lengths = llvm::map_to_vector(
      ids, [&](SequenceId id) { return cantFail(cache.getLength(id)); });
  llvm::scope_exit rollBack([&] {
    for (auto [id, length] : llvm::zip_equal(ids, lengths))
      cantFail(cache.popn(id, cantFail(cache.getLength(id)) - length));
  });
  HIDET_TRY(prefill(ids, prompts));
  HIDET_TRY_ASSIGN(Generated result, decode(ids, prompts, options));
  rollBack.release();
  return result;
}
