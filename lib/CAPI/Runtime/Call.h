//===- Call.h - Runs on the caller's tensors --------------------*- C++ -*-===//

#ifndef HIDET_CAPI_RUNTIME_CALL_H
#define HIDET_CAPI_RUNTIME_CALL_H

#include "CAPI/Runtime/Objects.h"

namespace hidet::capi {

/// Whether the device reaches the caller's memory only by transfers.
inline bool isForeign(const runtime::Device &device, bool isOnHost) {
  return isOnHost ? !device.getInfo().readsHostMemory
                  : device.getInfo().checksBounds;
}

/// A caller's tensor, and the copy that stands in for it if kernels cannot use
/// it where it is.
class Loan {
public:
  enum class Role : uint8_t { Input, State, Output };

  Loan(runtime::Device &device, bool isOnHost, Role role = Role::State)
      : device(&device), role(role),
        isForeign(capi::isForeign(device, isOnHost)) {}

  /// Gives `tensor` the address at which kernels will find `data`.
  Error place(runtime::DeviceTensor &tensor, void *data);
  /// These do nothing unless the tensor has been given a copy, and its role
  /// needs them.
  Error copyIn();
  Error copyOut();

  bool isCopied() const { return copiedBytes != 0; }
  /// From now on, gives a copy to a tensor that has often changed its place.
  /// A state may be far larger than all that a run touches.
  void pinIfRestless() { isPinned |= moves > kMaxMoves && role != Role::State; }

private:
  static constexpr uint64_t kMaxMoves = 16;

  runtime::Device *device;
  Role role;
  bool isForeign, isPinned = false;
  void *data = nullptr;
  uint64_t moves = 0, copiedBytes = 0;
  runtime::Allocation copy;
};

Expected<bool> readIsOnHost(int32_t memory);

} // namespace hidet::capi

struct HidetCall {
  /// Lends the tensors to the executor, has `launch` run it, and gives them
  /// back.
  llvm::Error run(void *const *addresses, void *stream,
                  llvm::function_ref<llvm::Error()> launch);

  /// The handle's reference. A graph that has captured a run has another.
  std::shared_ptr<HidetCall> self;
  std::shared_ptr<hidet::capi::Executable> executable;
  hidet::Bindings bindings;
  size_t numInputs;
  /// Where the caller puts each input, unless that is in the model's order.
  std::vector<size_t> inputOrder;
  /// The inputs, then the outputs. One that a result receives is empty.
  std::vector<hidet::runtime::DeviceTensor> tensors;
  std::vector<hidet::capi::Loan> loans;
  std::vector<HidetType> outputTypes;
  /// An output that the executor leaves in memory of its own.
  struct LateOutput {
    size_t position;
    /// With `HidetUnknownDim`; empty if it has none, and so needs no result.
    std::vector<int64_t> shape;
  };
  std::vector<LateOutput> lateOutputs;
  /// Rises with each run at new addresses, and falls with each other run.
  unsigned restlessness = 0;
  HidetCallStatistics statistics = {};

private:
  llvm::Error lend(void *const *addresses);
  /// For each of `lateOutputs`, its result or null.
  llvm::Expected<std::vector<HidetResult *>>
  findResults(void *const *addresses) const;
  llvm::Error deliverLateOutputs(void *const *addresses);
};

#endif // HIDET_CAPI_RUNTIME_CALL_H
