//===- Decoder.h - Generating tokens ----------------------------*- C++ -*-===//
//
// A decode step is one recording: the model, and a sampler that hands
// its tokens back to the model and advances the lengths. The host only
// replays it, and now and then looks whether all sequences have stopped.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_DECODER_H
#define HIDETDIALECT_RUNTIME_DECODER_H

#include "HidetDialect/Runtime/Executor.h"
#include "HidetDialect/Runtime/KeyValueCache.h"

namespace hidet::runtime {

class DecodeLoop;

struct Sampling {
  /// 0 takes the likeliest token.
  double temperature = 0;
  /// Draws only among this many of the likeliest tokens; 0 stands for all.
  int64_t topK = 0;
  /// A draw depends only on it, the sequence's id, the position and the logits.
  uint64_t seed = 0;

  llvm::Error validate() const;
};

struct GenerateOptions {
  /// The most new tokens for each sequence.
  int64_t count = 1;
  Sampling sampling;
  /// A sequence ends with the first of these that it gets.
  Tokens stopTokens;
};

struct Generated {
  /// For each sequence.
  std::vector<Tokens> tokens;
  /// The decode steps, their launches, and the device's time for one.
  int64_t steps, kernelsPerStep;
  double microsecondsPerStep;
};

class Decoder {
public:
  /// `model` has its weights, and the plan that `cache` was made for. Both
  /// arguments must outlive the decoder. Without `record`, each kernel is
  /// launched by itself.
  Decoder(Executor &model, KeyValueCache &cache, bool record = true);
  ~Decoder();

  /// Adds equally many tokens to each sequence, and gives the logits after the
  /// last. They stay valid until the next call.
  llvm::Expected<DeviceTensor> forward(llvm::ArrayRef<SequenceId> ids,
                                       llvm::ArrayRef<Tokens> tokens);

  /// Adds a prompt of at least one token to each sequence, and then all that is
  /// generated but the last token, with which the next prompt can begin. The
  /// plan needs the helper of `addSampler`.
  llvm::Expected<Generated> generate(llvm::ArrayRef<SequenceId> ids,
                                     llvm::ArrayRef<Tokens> prompts,
                                     const GenerateOptions &options);

private:
  llvm::Error setTokens(llvm::ArrayRef<Tokens> tokens);
  llvm::Error prefill(llvm::ArrayRef<SequenceId> ids,
                      llvm::ArrayRef<Tokens> prompts);
  llvm::Expected<Generated> decode(llvm::ArrayRef<SequenceId> ids,
                                   llvm::ArrayRef<Tokens> prompts,
                                   const GenerateOptions &options);

  Executor &model;
  KeyValueCache &cache;
  Allocation input;
  /// What `model` has been given last.
  std::vector<DeviceTensor> inputs;
  std::unique_ptr<DecodeLoop> loop;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_DECODER_H
