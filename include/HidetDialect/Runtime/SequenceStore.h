//===- SequenceStore.h - State that sequences keep --------------*- C++ -*-===//
//
// A store holds, on a device, what a model remembers of each of several
// sequences. A *step* lies between `beginForward` and `endForward`, and adds
// tokens to a batch of them; all other calls come between steps. A call that is
// refused changes nothing.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_SEQUENCESTORE_H
#define HIDETDIALECT_RUNTIME_SEQUENCESTORE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <vector>

namespace hidet::runtime {

using SequenceId = int64_t;
using Tokens = std::vector<int64_t>;

/// The calls of all that holds sequences by their ids.
class SequenceSet {
public:
  virtual ~SequenceSet() = default;

  /// Removes all sequences.
  virtual void clear() = 0;
  virtual llvm::Error addSequence(SequenceId id) = 0;
  virtual llvm::Error removeSequence(SequenceId id) = 0;
  /// Adds `child` as a copy of `parent`, with all that `popn` can go back to.
  virtual llvm::Error forkSequence(SequenceId parent, SequenceId child) = 0;
  /// Takes back the last `count` tokens.
  virtual llvm::Error popn(SequenceId id, int64_t count) = 0;
  /// The tokens of the steps that have ended.
  virtual llvm::Expected<int64_t> getLength(SequenceId id) const = 0;
};

class SequenceStore : public SequenceSet {
public:
  /// Also gives up a step that has begun.
  void clear() final;
  llvm::Error addSequence(SequenceId id) final;
  llvm::Error removeSequence(SequenceId id) final;
  llvm::Error forkSequence(SequenceId parent, SequenceId child) final;
  llvm::Error popn(SequenceId id, int64_t count) final;
  llvm::Expected<int64_t> getLength(SequenceId id) const final;

  /// Begins a step that adds `lengths[i]` tokens, at least one, to `ids[i]`.
  llvm::Error beginForward(llvm::ArrayRef<SequenceId> ids,
                           llvm::ArrayRef<int64_t> lengths);
  llvm::Error endForward();

protected:
  struct Sequence {
    /// Its place on the device, below the capacity.
    int64_t slot;
    int64_t length = 0;
    /// Rises by one with each step, and falls with `popn`.
    int64_t steps = 0;
    /// The most that `popn` takes.
    int64_t undoable = 0;
  };
  struct Member {
    Sequence *sequence;
    int64_t newTokens;
  };

  SequenceStore(int64_t capacity, int64_t maxLength)
      : capacity(capacity), maxLength(maxLength) {}

  /// Fails for an unknown id, and during a step.
  llvm::Expected<Sequence *> findIdle(SequenceId id);
  llvm::Error checkInStep(bool isWanted) const;
  llvm::ArrayRef<Member> getBatch() const { return batch; }
  /// Ends a step as if it had not begun.
  void abandonStep() { batch.clear(); }

  /// These do the device's part of a call that has been found valid.
  virtual llvm::Error onAdd(const Sequence &) { return llvm::Error::success(); }
  virtual llvm::Error onFork(const Sequence &parent, int64_t slot) = 0;
  virtual llvm::Error onBegin(llvm::ArrayRef<Member> members) = 0;
  virtual llvm::Error onEnd() { return llvm::Error::success(); }
  /// What `popn` will be able to take back once the step has ended.
  virtual int64_t getUndoableAfter(const Member &member) const = 0;

  const int64_t capacity, maxLength;

private:
  llvm::Expected<int64_t> findRoomFor(SequenceId id) const;

  std::map<SequenceId, Sequence> sequences;
  /// Empty between steps.
  std::vector<Member> batch;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_SEQUENCESTORE_H
