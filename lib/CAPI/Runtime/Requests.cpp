//===- Requests.cpp - Requests to a language model ------------------------===//

#include "CAPI/Runtime/Options.h"
#include "CAPI/Runtime/Store.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;
namespace json = llvm::json;

static_assert(int(HidetNoRoom) == int(Event::kNoRoom));

static HidetError *useBatcher(HidetStore *store,
                              llvm::function_ref<Error(Batcher &)> work) {
  return useStore(store, StoreKind::Requests,
                  [&] { return work(*store->sequences->getBatcher()); });
}

HidetError *hidetStoreCreateForRequests(HidetExecutable *model,
                                        const char *options,
                                        HidetStore **result) {
  return createStore(model, result, [&](HidetStore &store) -> Error {
    BatcherLimits limits;
    HIDET_TRY(OptionReader(options)
                  .read("max-length", limits.maxLength)
                  .read("max-sequences", limits.maxSequences)
                  .read("step-tokens", limits.stepTokens)
                  .read("cache-tokens", limits.cacheTokens)
                  .finish());
    return engine::Sequences::createForRequests(*store.executable, limits)
        .moveInto(store.sequences);
  });
}

HidetError *hidetStoreSubmit(HidetStore *store, const int64_t *prompt,
                             size_t length, const HidetTensor *source,
                             const char *options, int64_t *result) {
  return useBatcher(store, [&](Batcher &batcher) -> Error {
    Request request{.prompt = ArrayRef(prompt, length)};
    HIDET_TRY(OptionReader(options)
                  .read("count", request.count)
                  .read("sequence", request.sequence)
                  .read("stop-tokens", request.stopTokens)
                  .read("repetition-penalty", request.repetitionPenalty)
                  .read("temperature", request.temperature)
                  .read("top-k", request.topK)
                  .read("top-p", request.topP)
                  .read("min-p", request.minP)
                  .read("seed", request.seed)
                  .read("logprobs", request.scoresTokens)
                  .read("prompt-logprobs", request.scoresPrompt)
                  .read("logits", request.keepsLogits)
                  .finish());
    if (source)
      HIDET_TRY(copyTensor(*source).moveInto(request.source));
    return batcher.submit(std::move(request)).moveInto(*result);
  });
}

HidetError *hidetStoreCancel(HidetStore *store, int64_t request) {
  return useBatcher(store, [&](Batcher &batcher) {
    batcher.cancel(request);
    return Error::success();
  });
}

HidetError *hidetStoreStep(HidetStore *store, const HidetEvent **events,
                           size_t *count) {
  return useBatcher(store, [&](Batcher &batcher) -> Error {
    HIDET_TRY_ASSIGN(std::vector<Event> found, batcher.step());
    store->events.clear();
    for (auto [request, token, logProbability, kind] : found)
      store->events.push_back({request, token, logProbability, kind});
    *events = store->events.data();
    *count = store->events.size();
    return Error::success();
  });
}

HidetError *hidetStoreTakeLogits(HidetStore *store, int64_t request,
                                 HidetTensor *logits) {
  return useBatcher(store, [&](Batcher &batcher) {
    return store->lend(batcher.takeLogits(request), logits);
  });
}

HidetError *hidetStoreDescribe(HidetStore *store, char **result) {
  return useBatcher(store, [&](Batcher &batcher) {
    BatcherStatistics found = batcher.getStatistics();
    json::Array pools;
    for (const PoolUse &pool : found.pools)
      pools.push_back(json::Object{{"window", pool.window},
                                   {"used", pool.used},
                                   {"allocated", pool.allocated},
                                   {"limit", pool.limit}});
    *result = printJson(json::Object{{"running", found.running},
                                     {"waiting", found.waiting},
                                     {"steps", found.steps},
                                     {"computed_tokens", found.computedTokens},
                                     {"preemptions", found.preemptions},
                                     {"page_size", found.pageSize},
                                     {"cache_tokens", found.cacheTokens},
                                     {"max_length", found.maxLength},
                                     {"pools", std::move(pools)}});
    return Error::success();
  });
}
