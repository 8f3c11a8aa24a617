//===- Sequences.cpp - Sequence state and generation ----------------------===//

#include "CAPI/Runtime/Options.h"
#include "CAPI/Runtime/Store.h"
#include "Runtime/Transfer.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

HidetError *capi::useStore(HidetStore *store, StoreKind kind,
                           llvm::function_ref<Error()> work,
                           std::optional<void *> stream) {
  auto [own, name] = store->sequences->getStates()
                         ? std::pair(StoreKind::States, "states")
                     : store->sequences->getDecoder()
                         ? std::pair(StoreKind::Decoder, "keys and values")
                         : std::pair(StoreKind::Requests, "requests");
  if (kind != StoreKind::Any && kind != own)
    return toC(makeError("this is unsupported for a store of {0}", name));
  return guard([&] { return store->executable->use(stream, work); });
}

HidetError *capi::createStore(HidetExecutable *handle, HidetStore **result,
                              llvm::function_ref<Error(HidetStore &)> fill) {
  return guard([&] {
    return handle->executable->use({}, [&]() -> Error {
      auto store = std::make_unique<HidetStore>(handle->executable);
      HIDET_TRY(fill(*store));
      *result = store.release();
      (*result)->self = ownOn(handle->executable->shared, *result);
      return Error::success();
    });
  });
}

void hidetStoreDestroy(HidetStore *store) {
  if (store)
    store->self.reset();
}

HidetError *hidetStoreClear(HidetStore *store) {
  return useStore(store, StoreKind::Any, [&] {
    store->getSequences().clear();
    return Error::success();
  });
}

HidetError *hidetStoreAdd(HidetStore *store, int64_t id) {
  return useStore(store, StoreKind::Any,
                  [&] { return store->getSequences().addSequence(id); });
}

HidetError *hidetStoreRemove(HidetStore *store, int64_t id) {
  return useStore(store, StoreKind::Any,
                  [&] { return store->getSequences().removeSequence(id); });
}

HidetError *hidetStoreFork(HidetStore *store, int64_t parent, int64_t child) {
  return useStore(store, StoreKind::Any, [&] {
    return store->getSequences().forkSequence(parent, child);
  });
}

HidetError *hidetStorePopn(HidetStore *store, int64_t id, int64_t count) {
  return useStore(store, StoreKind::Any,
                  [&] { return store->getSequences().popn(id, count); });
}

HidetError *hidetStoreGetLength(HidetStore *store, int64_t id,
                                int64_t *result) {
  return useStore(store, StoreKind::Any, [&] {
    return store->getSequences().getLength(id).moveInto(*result);
  });
}

//===----------------------------------------------------------------------===//
// Decoders
//===----------------------------------------------------------------------===//

HidetError *hidetStoreCreateForDecoder(HidetExecutable *decoder,
                                       int64_t capacity, int64_t maxLength,
                                       HidetStore **result) {
  return createStore(decoder, result, [&](HidetStore &store) -> Error {
    return engine::Sequences::createForDecoder(*store.executable, capacity,
                                               maxLength)
        .moveInto(store.sequences);
  });
}

HidetError *hidetStoreForward(HidetStore *store, const int64_t *ids,
                              size_t batch, const int64_t *tokens,
                              size_t length, HidetTensor *logits) {
  return useStore(store, StoreKind::Decoder, [&]() -> Error {
    std::vector<Tokens> rows(batch);
    for (size_t row = 0; row < batch; ++row)
      rows[row] = ArrayRef(tokens + row * length, length);
    HIDET_TRY_ASSIGN(DeviceTensor result,
                     store->getDecoder().forward(ArrayRef(ids, batch), rows));
    return store->lend(download(store->executable->device, result), logits);
  });
}

HidetError *hidetStoreGenerate(HidetStore *store, const char *request,
                               char **result) {
  return useStore(store, StoreKind::Decoder, [&]() -> Error {
    std::vector<SequenceId> ids;
    std::vector<Tokens> prompts;
    GenerateOptions options;
    HIDET_TRY(OptionReader(request)
                  .read("ids", ids)
                  .read("prompts", prompts)
                  .read("count", options.count)
                  .read("temperature", options.sampling.temperature)
                  .read("top-k", options.sampling.topK)
                  .read("seed", options.sampling.seed)
                  .read("stop-tokens", options.stopTokens)
                  .finish());
    HIDET_TRY_ASSIGN(Generated generated,
                     store->getDecoder().generate(ids, prompts, options));
    *result = printJson(llvm::json::Object{{"tokens", generated.tokens}});
    return Error::success();
  });
}

//===----------------------------------------------------------------------===//
// Recurrent states
//===----------------------------------------------------------------------===//

HidetError *hidetStoreCreateForStates(HidetExecutable *kernels, int64_t layers,
                                      int64_t capacity, int64_t history,
                                      const HidetTensor *initial,
                                      size_t numStates, HidetStore **result) {
  return createStore(kernels, result, [&](HidetStore &store) -> Error {
    StateStore::Layout layout{layers, capacity, history};
    for (const HidetTensor &state : ArrayRef(initial, numStates)) {
      HIDET_TRY_ASSIGN(HostTensor value, copyTensor(state));
      layout.initial.push_back(std::move(value));
    }
    return engine::Sequences::createForStates(*store.executable, layout)
        .moveInto(store.sequences);
  });
}

HidetError *hidetStoreBeginForward(HidetStore *store, const int64_t *ids,
                                   const int64_t *lengths, size_t batch) {
  return useStore(store, StoreKind::States, [&] {
    return store->getStates().beginForward(ArrayRef(ids, batch),
                                           ArrayRef(lengths, batch));
  });
}

HidetError *hidetStoreEndForward(HidetStore *store) {
  return useStore(store, StoreKind::States,
                  [&] { return store->getStates().endForward(); });
}

static HidetError *
access(HidetStore *store, const HidetTensor &values, int32_t memory,
       void *stream,
       llvm::function_ref<Error(Loan &, const DeviceTensor &)> move) {
  auto work = [&]() -> Error {
    HIDET_TRY(readIsOnHost(memory).takeError());
    if (Device &device = store->executable->device; device.isCapturing())
      HIDET_TRY(device.keepWithCapture(store->self));
    HIDET_TRY_ASSIGN(StaticType type, readType(values.type));
    DeviceTensor tensor{type};
    HIDET_TRY(store->loans[memory].place(tensor, values.data));
    return move(store->loans[memory], tensor);
  };
  return useStore(store, StoreKind::States, work, stream);
}

HidetError *hidetStoreGet(HidetStore *store, int64_t layer, int64_t state,
                          const HidetTensor *values, int32_t memory,
                          void *stream) {
  return access(store, *values, memory, stream,
                [&](Loan &loan, const DeviceTensor &tensor) -> Error {
                  HIDET_TRY(store->getStates().get(layer, state, tensor));
                  return loan.copyOut();
                });
}

HidetError *hidetStoreSet(HidetStore *store, int64_t layer, int64_t state,
                          const HidetTensor *values, int32_t memory,
                          void *stream) {
  return access(store, *values, memory, stream,
                [&](Loan &loan, const DeviceTensor &tensor) -> Error {
                  HIDET_TRY(loan.copyIn());
                  return store->getStates().set(layer, state, tensor);
                });
}

HidetError *hidetStoreDebugGet(HidetStore *store, int64_t layer, int64_t state,
                               int64_t id, HidetTensor *value) {
  return useStore(store, StoreKind::States, [&] {
    return store->lend(store->getStates().debugGet(layer, state, id), value);
  });
}
