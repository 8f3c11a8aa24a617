//===- Batcher.h - Requests that share steps --------------------*- C++ -*-===//
//
// Each step mixes chunks of prompts with the next token of all other requests,
// with no padding. Requests join and leave between steps. When the pages of the
// cache run out, the latest requests give theirs up and wait.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_BATCHER_H
#define HIDETDIALECT_RUNTIME_BATCHER_H

#include "HidetDialect/Runtime/Executor.h"
#include "HidetDialect/Runtime/SequenceStore.h"

namespace hidet::runtime {

using RequestId = int64_t;

struct BatcherLimits {
  /// Of each number of tokens below.
  static constexpr int64_t kMost = 1 << 24;

  /// The tokens of one sequence.
  int64_t maxLength = 1 << 17;
  /// The requests of one step.
  int64_t maxSequences = 256;
  /// The tokens of one step. Longer prompts are read in chunks.
  int64_t stepTokens = 2048;
  /// The tokens for which the cache may grow. 0 stands for as many as four
  /// fifths of the device's spare memory hold.
  int64_t cacheTokens = 0;

  llvm::Error validate() const;
  /// The rows of logits of one step.
  int64_t getMaxPicks() const { return std::max<int64_t>(maxSequences, 256); }
};

struct Request {
  Tokens prompt;
  /// A sequence that goes before the prompt. It gains the prompt and all new
  /// tokens, and takes no other call until the request has ended.
  std::optional<SequenceId> sequence;
  /// For a model with an encoder: its states, `[rows, hidden]`.
  std::optional<HostTensor> source;

  /// The most new tokens. By default there are as many as fit.
  std::optional<int64_t> count;
  /// It ends with the first of these that it gets.
  Tokens stopTokens;

  /// Divides the positive logits of the tokens so far, and multiplies the
  /// others. The settings below apply after it, in their order.
  double repetitionPenalty = 1;
  /// 0 takes the likeliest token.
  double temperature = 0;
  /// Each of these three leaves all tokens by default. Tokens with equal logits
  /// stay or go together.
  int64_t topK = 0;
  double topP = 1, minP = 0;
  /// A draw depends only on it, the position and the logits.
  uint64_t seed = 0;

  /// Whether the new tokens get log-probabilities, and those of the prompt.
  bool scoresTokens = false, scoresPrompt = false;
  /// In place of new tokens: keeps the logits after the prompt.
  bool keepsLogits = false;
};

struct Event {
  enum Kind : int32_t {
    /// A token of the prompt that is scored, and a new one.
    kPromptToken,
    kNewToken,
    /// The request has ended: with a stop token, at its length, with a NaN in
    /// its logits, or since the device has no memory left for its pages.
    kStopped,
    kFinished,
    kNotANumber,
    kNoRoom,
  };

  RequestId request;
  int64_t token = 0;
  /// Under the model's own distribution, if it was asked for.
  float logProbability = 0;
  Kind kind;
};

/// In pages.
struct PoolUse {
  /// In tokens; 0 if it has none.
  int64_t window;
  int64_t used, allocated, limit;
};

struct BatcherStatistics {
  int64_t running, waiting;
  /// So far.
  int64_t steps, computedTokens, preemptions;
  int64_t pageSize, cacheTokens, maxLength;
  std::vector<PoolUse> pools;
};

class Batcher : public SequenceSet {
public:
  /// `model` has its weights, and must outlive the batcher. Its plan is a step
  /// graph with the helpers of `addSampler`.
  static llvm::Expected<std::unique_ptr<Batcher>>
  create(Executor &model, const BatcherLimits &limits);

  /// Refuses a request that could never run. Any other waits for its turn.
  virtual llvm::Expected<RequestId> submit(Request request) = 0;
  /// A request has no more events after this. It may have ended before.
  virtual void cancel(RequestId id) = 0;
  /// Starts the next step, and gives the events of the one before. A failure
  /// ends all requests; the sequences keep their tokens.
  virtual llvm::Expected<std::vector<Event>> step() = 0;
  /// Those of a request that `keepsLogits` and has finished.
  virtual llvm::Expected<HostTensor> takeLogits(RequestId id) = 0;
  virtual BatcherStatistics getStatistics() const = 0;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_BATCHER_H
