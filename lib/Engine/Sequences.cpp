//===- Sequences.cpp - Sequences, and what runs on them -------------------===//

#include "Engine/Sequences.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Expected;

Expected<std::unique_ptr<Sequences>>
Sequences::createForDecoder(Executable &model, int64_t capacity,
                            int64_t maxLength) {
  auto sequences = std::make_unique<Sequences>();
  HIDET_TRY_ASSIGN(
      sequences->cache,
      KeyValueCache::create(model.plan, model.device, capacity, maxLength));
  sequences->decoder = std::make_unique<Decoder>(
      model.executor, *sequences->cache, model.options.cudaGraph);
  return sequences;
}

Expected<std::unique_ptr<Sequences>>
Sequences::createForStates(Executable &kernels,
                           const StateStore::Layout &layout) {
  auto sequences = std::make_unique<Sequences>();
  HIDET_TRY_ASSIGN(sequences->states,
                   StateStore::create(kernels.program, layout));
  return sequences;
}

Expected<std::unique_ptr<Sequences>>
Sequences::createForRequests(Executable &model, const BatcherLimits &limits) {
  auto sequences = std::make_unique<Sequences>();
  HIDET_TRY_ASSIGN(sequences->batcher, Batcher::create(model.executor, limits));
  return sequences;
}

SequenceSet &Sequences::getStore() const {
  if (batcher)
    return *batcher;
  return states ? static_cast<SequenceStore &>(*states) : *cache;
}
