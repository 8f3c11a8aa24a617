//===- Sequences.h - Sequence state and generation, from C --------*- C -*-===//
//
// A *store* holds, on a device, what a model remembers of each of several
// sequences: the keys and values of a decoder or of a step graph, or recurrent
// states. A call that is refused changes nothing. Runtime.h has the
// conventions.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_C_SEQUENCES_H
#define HIDET_C_SEQUENCES_H

#include "hidet-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HidetStore HidetStore;

void hidetStoreDestroy(HidetStore *store);
HidetError *hidetStoreClear(HidetStore *store);
HidetError *hidetStoreAdd(HidetStore *store, int64_t id);
HidetError *hidetStoreRemove(HidetStore *store, int64_t id);
HidetError *hidetStoreFork(HidetStore *store, int64_t parent, int64_t child);
/// Takes back the last `count` tokens.
HidetError *hidetStorePopn(HidetStore *store, int64_t id, int64_t count);
HidetError *hidetStoreGetLength(HidetStore *store, int64_t id, int64_t *result);

//===----------------------------------------------------------------------===//
// Decoders
//===----------------------------------------------------------------------===//

/// A key-value cache for `capacity` sequences of up to `maxLength` tokens.
HidetError *hidetStoreCreateForDecoder(HidetExecutable *decoder,
                                       int64_t capacity, int64_t maxLength,
                                       HidetStore **result);

/// Adds `length` of the `[batch, length]` tokens to each sequence. `logits` is
/// a copy on the host, which lives until this thread next uses the store.
HidetError *hidetStoreForward(HidetStore *store, const int64_t *ids,
                              size_t batch, const int64_t *tokens,
                              size_t length, HidetTensor *logits);

/// `request` is JSON with `ids`, `prompts` and `count`, and may have
/// `temperature`, `top-k`, `seed` and `stop-tokens`. The result is JSON with
/// `tokens`, a list for each sequence.
HidetError *hidetStoreGenerate(HidetStore *store, const char *request,
                               char **result);

//===----------------------------------------------------------------------===//
// Requests to a language model
//===----------------------------------------------------------------------===//

enum {
  /// A token of the prompt that is scored, and a new one.
  HidetPromptToken,
  HidetNewToken,
  /// The request has ended: with a stop token, at its length, with a NaN in its
  /// logits, or since the device has no memory left for its pages.
  HidetStopped,
  HidetFinished,
  HidetNotANumber,
  HidetNoRoom
};

typedef struct HidetEvent {
  int64_t request;
  int64_t token;
  float logProbability;
  int32_t kind;
} HidetEvent;

/// A paged cache for a step graph that has a sampler. The options are
/// `max-length`, `max-sequences`, `step-tokens` and `cache-tokens`.
HidetError *hidetStoreCreateForRequests(HidetExecutable *model,
                                        const char *options,
                                        HidetStore **result);

/// Gives the id of a new request. `source` is null, or the states of an encoder
/// on the host. The options are `count`, `sequence`, `stop-tokens`,
/// `repetition-penalty`, `temperature`, `top-k`, `top-p`, `min-p`, `seed`,
/// `logprobs`, `prompt-logprobs` and `logits`.
HidetError *hidetStoreSubmit(HidetStore *store, const int64_t *prompt,
                             size_t length, const HidetTensor *source,
                             const char *options, int64_t *result);
/// The request has no more events. It may have ended before.
HidetError *hidetStoreCancel(HidetStore *store, int64_t request);

/// Starts the next step of all requests, and gives the events of the one
/// before. They live until the next step. A failure ends all requests.
HidetError *hidetStoreStep(HidetStore *store, const HidetEvent **events,
                           size_t *count);
/// Those of a finished request with `logits`, as `hidetStoreForward` gives
/// them.
HidetError *hidetStoreTakeLogits(HidetStore *store, int64_t request,
                                 HidetTensor *logits);
/// JSON with the counts of requests, steps and pages.
HidetError *hidetStoreDescribe(HidetStore *store, char **result);

//===----------------------------------------------------------------------===//
// Recurrent states
//===----------------------------------------------------------------------===//

/// `kernels` comes from `hidetCompileStateKernels`. `initial` has, on the host,
/// the value of each state in every layer of a new sequence. Up to
/// `history - 1` steps of one token can be taken back.
HidetError *hidetStoreCreateForStates(HidetExecutable *kernels, int64_t layers,
                                      int64_t capacity, int64_t history,
                                      const HidetTensor *initial,
                                      size_t numStates, HidetStore **result);

/// Begins a step that adds `lengths[i]` tokens to the sequence `ids[i]`.
HidetError *hidetStoreBeginForward(HidetStore *store, const int64_t *ids,
                                   const int64_t *lengths, size_t batch);
HidetError *hidetStoreEndForward(HidetStore *store);

/// Within a step, these gather the values that the batch had when it began, and
/// scatter those that it will have. `memory` and `stream` are as for a call.
HidetError *hidetStoreGet(HidetStore *store, int64_t layer, int64_t state,
                          const HidetTensor *values, int32_t memory,
                          void *stream);
HidetError *hidetStoreSet(HidetStore *store, int64_t layer, int64_t state,
                          const HidetTensor *values, int32_t memory,
                          void *stream);

/// Between steps, gives one sequence's value, as `hidetStoreForward` does
/// logits.
HidetError *hidetStoreDebugGet(HidetStore *store, int64_t layer, int64_t state,
                               int64_t id, HidetTensor *value);

#ifdef __cplusplus
}
#endif

#endif // HIDET_C_SEQUENCES_H
