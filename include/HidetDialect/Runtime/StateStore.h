//===- StateStore.h - The states of a recurrent model -----------*- C++ -*-===//
//
// For each layer and each kind of state, a sequence has a ring of rows. One
// holds the current value, and those behind it the history. A step reads the
// current row and writes the next, so undoing it moves nothing on the device.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_STATESTORE_H
#define HIDETDIALECT_RUNTIME_STATESTORE_H

#include "HidetDialect/Runtime/Program.h"
#include "HidetDialect/Runtime/SequenceStore.h"

namespace hidet::runtime {

struct Helper;

class StateStore final : public SequenceStore {
public:
  struct Layout {
    int64_t layers;
    /// The most sequences.
    int64_t capacity;
    /// `popn` undoes up to `history - 1` steps of one token. A step of several
    /// leaves nothing to undo.
    int64_t history;
    /// For each state, its value in every layer of a new sequence.
    std::vector<HostTensor> initial;
  };

  /// `kernels` runs the plan of `compileStateKernels`, and outlives the store.
  static llvm::Expected<std::unique_ptr<StateStore>>
  create(Program &kernels, const Layout &layout);
  ~StateStore() override;

  /// The type that `get` and `set` take in this step: the batch, then the
  /// state's own dims.
  llvm::Expected<StaticType> getBatchType(int64_t layer, int64_t state) const;
  /// Gathers the values that the batch had when the step began.
  llvm::Error get(int64_t layer, int64_t state, const DeviceTensor &values);
  /// Scatters those that it will have when the step ends. A state that is not
  /// set keeps its value.
  llvm::Error set(int64_t layer, int64_t state, const DeviceTensor &values);
  /// The current value, between steps.
  llvm::Expected<HostTensor> debugGet(int64_t layer, int64_t state,
                                      SequenceId id);

private:
  struct State {
    StaticType type;
    Allocation initial;
    /// `[layers, capacity, ring]` values, with each layer aligned.
    Allocation rows;
    uint64_t layerBytes;
  };
  /// Some rows of a table on the device, one for each member of the batch.
  struct Rows {
    Address table;
    int64_t tableRows;
    const Allocation &positions;
  };

  StateStore(Device &device, const Layout &layout);
  llvm::Error addState(const HostTensor &initial);
  llvm::Error checkState(int64_t layer, int64_t state) const;
  llvm::Error checkAccess(int64_t layer, int64_t state,
                          const DeviceTensor &values) const;
  int64_t getRow(const Sequence &sequence, int64_t ahead = 0) const;
  static Address getAddress(int64_t layer, const State &state, int64_t row = 0);
  Rows getStored(int64_t layer, const State &state,
                 const Allocation &positions) const;
  Rows getDense(Address values) const;
  llvm::Error move(const State &state, Rows from, Rows to);

  llvm::Error onAdd(const Sequence &sequence) override;
  llvm::Error onFork(const Sequence &parent, int64_t slot) override;
  llvm::Error onBegin(llvm::ArrayRef<Member> members) override;
  llvm::Error onEnd() override;
  int64_t getUndoableAfter(const Member &member) const override;

  Device &device;
  /// One for each size of word.
  std::vector<std::unique_ptr<Helper>> movers;
  int64_t layers, history, ring;
  std::vector<State> states;
  /// Positions for `Rows`: 0, 1, 2, ...; the rows to read; the rows to write.
  Allocation inOrder, current, next;
  /// Holds a batch of any state on its way from one row to the next.
  Allocation carried;
  /// The layers and states that this step has set.
  std::set<std::pair<int64_t, int64_t>> written;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_STATESTORE_H
