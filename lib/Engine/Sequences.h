//===- Sequences.h - Sequences, and what runs on them -----------*- C++ -*-===//

#ifndef HIDET_ENGINE_SEQUENCES_H
#define HIDET_ENGINE_SEQUENCES_H

#include "Engine/Executable.h"
#include "HidetDialect/Runtime/Batcher.h"
#include "HidetDialect/Runtime/Decoder.h"
#include "HidetDialect/Runtime/StateStore.h"

namespace hidet::engine {

/// Holds the keys and values of a decoder or of a step graph, or the states of
/// a recurrent model. Its executable must outlive it.
class Sequences {
public:
  /// For `capacity` sequences of up to `maxLength` tokens.
  static llvm::Expected<std::unique_ptr<Sequences>>
  createForDecoder(Executable &model, int64_t capacity, int64_t maxLength);
  static llvm::Expected<std::unique_ptr<Sequences>>
  createForRequests(Executable &model, const runtime::BatcherLimits &limits);
  /// `kernels` has the plan of `compileStateKernels`.
  static llvm::Expected<std::unique_ptr<Sequences>>
  createForStates(Executable &kernels,
                  const runtime::StateStore::Layout &layout);

  /// For the calls that all kinds have.
  runtime::SequenceSet &getStore() const;
  /// All but one of these are null.
  runtime::Batcher *getBatcher() const { return batcher.get(); }
  runtime::Decoder *getDecoder() const { return decoder.get(); }
  runtime::StateStore *getStates() const { return states.get(); }

private:
  std::unique_ptr<runtime::Batcher> batcher;
  std::unique_ptr<runtime::StateStore> states;
  std::unique_ptr<runtime::KeyValueCache> cache;
  std::unique_ptr<runtime::Decoder> decoder;
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_SEQUENCES_H
