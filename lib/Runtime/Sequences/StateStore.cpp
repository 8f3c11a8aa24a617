//===- StateStore.cpp - The states of a recurrent model -------------------===//

#include "HidetDialect/Runtime/StateStore.h"

#include "Runtime/Sequences/Helper.h"
#include "Runtime/Transfer.h"

#include "llvm/Support/MathExtras.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

/// Even with no history, a step must not overwrite what it may still read.
StateStore::StateStore(Device &device, const Layout &layout)
    : SequenceStore(layout.capacity, INT64_MAX), device(device),
      layers(layout.layers), history(layout.history),
      ring(std::max<int64_t>(history, 2)) {}

StateStore::~StateStore() = default;

Expected<std::unique_ptr<StateStore>> StateStore::create(Program &kernels,
                                                         const Layout &layout) {
  if (kernels.getPlan().name != helper::kStateKernels)
    return makeError("a store needs the plan of compileStateKernels");
  constexpr int64_t kLimit = 1 << 15;
  for (auto [name, count] : {std::pair("layers", layout.layers),
                             {"capacity", layout.capacity},
                             {"history", layout.history},
                             {"the number of states", layout.initial.size()}})
    if (count < 1 || count > kLimit)
      return makeError("{0} must be from 1 to {1}, not {2}", name, kLimit,
                       count);
  std::unique_ptr<StateStore> store(
      new StateStore(kernels.getDevice(), layout));
  // A step reads and writes each state of each layer.
  auto accesses = unsigned(2 * layout.layers * layout.initial.size());
  for (const helper::Mover &mover : helper::kMovers)
    HIDET_TRY(Helper::load(kernels, mover.name, /*maxShapes=*/accesses + 16)
                  .moveInto(store->movers.emplace_back()));
  for (const HostTensor &initial : layout.initial)
    HIDET_TRY(store->addState(initial));
  // They never move, since a caller's graph may have captured an access.
  for (Allocation *table : {&store->inOrder, &store->current, &store->next})
    HIDET_TRY(
        reserve(store->device, *table, layout.capacity * sizeof(int32_t)));
  return store;
}

Error StateStore::addState(const HostTensor &initial) {
  State state{initial.getType()};
  auto bytes = int64_t(state.type.getNumBytes());
  HIDET_TRY(
      StaticType::get(DType::U8, {layers, capacity, ring, bytes}).takeError());
  state.layerBytes = llvm::alignTo(capacity * ring * bytes, kTensorAlignment);
  HIDET_TRY(reserve(device, state.rows, layers * state.layerBytes));
  HIDET_TRY(reserve(device, carried, capacity * bytes));
  HIDET_TRY(reserve(device, state.initial, bytes));
  HIDET_TRY(upload(device, state.initial.getAddress(), initial));
  states.push_back(std::move(state));
  return Error::success();
}

int64_t StateStore::getRow(const Sequence &sequence, int64_t ahead) const {
  return sequence.slot * ring + (sequence.steps + ahead) % ring;
}

Address StateStore::getAddress(int64_t layer, const State &state, int64_t row) {
  return state.rows.getAddress() + layer * state.layerBytes +
         row * state.type.getNumBytes();
}

StateStore::Rows StateStore::getStored(int64_t layer, const State &state,
                                       const Allocation &positions) const {
  return {getAddress(layer, state), capacity * ring, positions};
}

StateStore::Rows StateStore::getDense(Address values) const {
  return {values, std::ssize(getBatch()), inOrder};
}

static int64_t getWordBytes(const helper::Mover &mover) {
  return mover.lanes * int64_t(getByteSize(mover.dtype));
}

Error StateStore::move(const State &state, Rows from, Rows to) {
  uint64_t bytes = state.type.getNumBytes();
  if (bytes == 0)
    return Error::success();
  const auto *mover = llvm::find_if(helper::kMovers, [&](const auto &each) {
    return (bytes | from.table | to.table) % getWordBytes(each) == 0;
  });
  auto getTable = [&](const Rows &rows) {
    int64_t words = int64_t(bytes) / getWordBytes(*mover);
    return DeviceTensor{
        cantFail(StaticType::get(mover->dtype,
                                 {rows.tableRows, words, mover->lanes})),
        rows.table};
  };
  auto getPositions = [&](const Rows &rows) {
    return DeviceTensor{
        cantFail(StaticType::get(DType::I32, std::ssize(getBatch()))),
        rows.positions.getAddress()};
  };
  Executor &executor = movers[mover - helper::kMovers.begin()]->executor;
  HIDET_TRY(executor.setTensors(
      {getTable(from), getPositions(from), getPositions(to), getTable(to)}));
  return executor.launch();
}

//===----------------------------------------------------------------------===//
// Reading and writing
//===----------------------------------------------------------------------===//

static Error checkBelow(const char *what, int64_t position, int64_t count) {
  if (position >= 0 && position < count)
    return Error::success();
  return makeError("there is no {0} {1}, only {2}", what, position, count);
}

Error StateStore::checkState(int64_t layer, int64_t state) const {
  HIDET_TRY(checkBelow("layer", layer, layers));
  return checkBelow("state", state, std::ssize(states));
}

Expected<StaticType> StateStore::getBatchType(int64_t layer,
                                              int64_t state) const {
  HIDET_TRY(checkInStep(true));
  HIDET_TRY(checkState(layer, state));
  llvm::SmallVector<int64_t> shape{std::ssize(getBatch())};
  llvm::append_range(shape, states[state].type.getShape());
  return StaticType::get(states[state].type.getDType(), shape);
}

Error StateStore::checkAccess(int64_t layer, int64_t state,
                              const DeviceTensor &values) const {
  HIDET_TRY_ASSIGN(StaticType type, getBatchType(layer, state));
  if (values.type != type)
    return makeError("state {0} of this batch is {1}, not {2}", state,
                     type.str(), values.type.str());
  return checkAligned(device, values);
}

Error StateStore::get(int64_t layer, int64_t state,
                      const DeviceTensor &values) {
  HIDET_TRY(checkAccess(layer, state, values));
  return move(states[state], getStored(layer, states[state], current),
              getDense(values.address));
}

Error StateStore::set(int64_t layer, int64_t state,
                      const DeviceTensor &values) {
  HIDET_TRY(checkAccess(layer, state, values));
  HIDET_TRY(move(states[state], getDense(values.address),
                 getStored(layer, states[state], next)));
  written.emplace(layer, state);
  return Error::success();
}

Expected<HostTensor> StateStore::debugGet(int64_t layer, int64_t state,
                                          SequenceId id) {
  HIDET_TRY_ASSIGN(const Sequence *sequence, findIdle(id));
  HIDET_TRY(checkState(layer, state));
  return download(device, getAddress(layer, states[state], getRow(*sequence)),
                  states[state].type);
}

//===----------------------------------------------------------------------===//
// The device's part of the sequence calls
//===----------------------------------------------------------------------===//

Error StateStore::onAdd(const Sequence &sequence) {
  for (const State &state : states)
    for (int64_t layer = 0; layer < layers; ++layer)
      HIDET_TRY(device.copy(getAddress(layer, state, getRow(sequence)),
                            state.initial.getAddress(),
                            state.type.getNumBytes()));
  return Error::success();
}

Error StateStore::onFork(const Sequence &parent, int64_t slot) {
  for (const State &state : states)
    for (int64_t layer = 0; layer < layers; ++layer)
      HIDET_TRY(device.copy(getAddress(layer, state, slot * ring),
                            getAddress(layer, state, parent.slot * ring),
                            ring * state.type.getNumBytes()));
  return Error::success();
}

Error StateStore::onBegin(ArrayRef<Member> members) {
  std::vector<int32_t> positions, read, write;
  for (const Member &member : members) {
    positions.push_back(int32_t(positions.size()));
    read.push_back(int32_t(getRow(*member.sequence)));
    write.push_back(int32_t(getRow(*member.sequence, 1)));
  }
  written.clear();
  HIDET_TRY(upload(device, inOrder, positions));
  HIDET_TRY(upload(device, current, read));
  return upload(device, next, write);
}

Error StateStore::onEnd() {
  Rows between = getDense(carried.getAddress());
  for (auto [position, state] : llvm::enumerate(states))
    for (int64_t layer = 0; layer < layers; ++layer) {
      if (written.contains({layer, position}))
        continue;
      HIDET_TRY(move(state, getStored(layer, state, current), between));
      HIDET_TRY(move(state, between, getStored(layer, state, next)));
    }
  return Error::success();
}

int64_t StateStore::getUndoableAfter(const Member &member) const {
  return member.newTokens == 1
             ? std::min(member.sequence->undoable + 1, history - 1)
             : 0;
}
