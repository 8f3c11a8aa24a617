//===- Job.h - A request that has not ended ---------------------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_SERVING_JOB_H
#define HIDET_LIB_RUNTIME_SERVING_JOB_H

#include "Runtime/Serving/PagedCache.h"

namespace hidet::runtime {

/// Positions count from the start of its sequence. The logits at one position
/// *answer* for the token at the next: they score it, or draw it.
struct Job {
  /// Checks all of a request that does not depend on the cache.
  static llvm::Error validate(const Request &request, const Plan &plan,
                              const StepLayout &layout);

  /// The positions whose tokens are known or being drawn, as far as any answer
  /// needs their keys.
  int64_t getReach() const {
    return std::min(std::ssize(sequence->tokens) + drawnRow.has_value(),
                    end - 1);
  }
  /// How the sampler is to answer for `position`.
  Draw getDraw(int64_t position, int64_t vocabulary) const;

  RequestId id;
  /// Its prompt and its source have moved to the sequence.
  Request request;
  std::shared_ptr<CachedSequence> sequence;
  int64_t promptEnd;
  /// The positions that no step has been asked to answer for yet.
  int64_t next, end;
  /// The row of the running step that draws its next token.
  std::optional<int64_t> drawnRow;
  /// While it is among those that run: a number that no other of them has.
  std::optional<int64_t> slot;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SERVING_JOB_H
