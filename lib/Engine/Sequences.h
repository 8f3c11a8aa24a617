//===- Sequences.h - Sequences, and what runs on them -----------*- C++ -*-===//

#ifndef HIDET_ENGINE_SEQUENCES_H
#define HIDET_ENGINE_SEQUENCES_H

#include "Engine/Executable.h"
#include "HidetDialect/Runtime/Decoder.h"
#include "HidetDialect/Runtime/StateStore.h"

namespace hidet::engine {

/// Holds either the keys and values of a decoder, or the states of a recurrent
/// model. Its executable must outlive it.
class Sequences {
public:
  /// For `capacity` sequences of up to `maxLength` tokens.
  static llvm::Expected<std::unique_ptr<Sequences>>
  createForDecoder(Executable &model, int64_t capacity, int64_t maxLength);
  /// `kernels` has the plan of `compileStateKernels`.
  static llvm::Expected<std::unique_ptr<Sequences>>
  createForStates(Executable &kernels,
                  const runtime::StateStore::Layout &layout);

  /// For the calls that both kinds have.
  runtime::SequenceStore &getStore() const;
  /// One of these two is null.
  runtime::Decoder *getDecoder() const { return decoder.get(); }
  runtime::StateStore *getStates() const { return states.get(); }

private:
  std::unique_ptr<runtime::StateStore> states;
  std::unique_ptr<runtime::KeyValueCache> cache;
  std::unique_ptr<runtime::Decoder> decoder;
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_SEQUENCES_H
