//===- Job.cpp - A request that has not ended -----------------------------===//

#include "Runtime/Serving/Job.h"

#include "Support/Errors.h"

#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::helper::step;
using llvm::Error;

static Error checkRange(llvm::StringRef name, double value, double least,
                        double most) {
  if (value >= least && value <= most)
    return Error::success();
  return makeError("{0} must be from {1} to {2}, not {3}", name,
                   llvm::format("%g", least), llvm::format("%g", most),
                   llvm::format("%g", value));
}

static Error checkSource(const Request &request, const Plan &plan,
                         const StepLayout &layout) {
  if (!layout.source || !request.source)
    return layout.source || request.source
               ? makeError("a request needs a source if and only if its model "
                           "has an encoder")
               : Error::success();
  if (request.sequence)
    return makeError("a request with a source cannot continue a sequence");
  const TensorType &wanted = plan.buffers[plan.inputs[*layout.source]].type;
  const StaticType &given = request.source->getType();
  if (given.getDType() != wanted.dtype || given.getShape().size() != 2 ||
      given.getShape()[0] < 1 || wanted.shape[1] != given.getShape()[1])
    return makeError("the source is {0}, but must be {1} with at least one row",
                     given.str(), toString(wanted));
  return Error::success();
}

Error Job::validate(const Request &request, const Plan &plan,
                    const StepLayout &layout) {
  constexpr double kLarge = 1e6;
  HIDET_TRY(checkRange("the temperature", request.temperature, 0, kLarge));
  HIDET_TRY(checkRange("top-k", double(request.topK), 0, INT32_MAX));
  HIDET_TRY(checkRange("top-p", request.topP, 0, 1));
  HIDET_TRY(checkRange("min-p", request.minP, 0, 1));
  HIDET_TRY(checkRange("the repetition penalty", request.repetitionPenalty,
                       1 / kLarge, kLarge));
  HIDET_TRY(checkRange("the number of new tokens",
                       double(request.count.value_or(0)), 0, INT32_MAX));
  if (request.keepsLogits && request.count != 0)
    return makeError("a request that keeps its logits takes 0 new tokens");
  for (int64_t token : request.prompt)
    if (token < 0 || token >= layout.vocabulary)
      return makeError("the token {0} is not in the vocabulary of {1}", token,
                       layout.vocabulary);
  return checkSource(request, plan, layout);
}

Draw Job::getDraw(int64_t position, int64_t vocabulary) const {
  Draw draw;
  if (position < promptEnd) {
    draw.method = kRandom;
    draw.integers[kForced] = sequence->tokens[position];
    return draw;
  }
  bool hasPenalty = request.repetitionPenalty != 1;
  if (hasPenalty || request.scoresTokens)
    draw.method = kRandom;
  draw.integers[kSlot] = hasPenalty ? slot.value_or(-1) : -1;
  draw.numbers[kPenalty] = float(request.repetitionPenalty);
  if (request.temperature == 0 || request.topK == 1)
    return draw;

  bool hasTopK = request.topK > 0 && request.topK < vocabulary;
  draw.method = hasTopK || request.topP < 1 ? kRanked : kRandom;
  if (draw.method == kRanked)
    draw.integers[kTopK] = hasTopK ? request.topK : vocabulary;
  draw.integers[kCounter] =
      int64_t(llvm::xxh3_64bits(std::to_string(request.seed)) +
              position * helper::sampler::kDrawsPerStep);
  draw.numbers[kTemperature] = float(request.temperature);
  draw.numbers[kTopP] = float(request.topP);
  draw.numbers[kReach] = float(-request.temperature * std::log(request.minP));
  return draw;
}
