//===- Store.h - What the handle of a store stands for ----------*- C++ -*-===//

#ifndef HIDET_LIB_CAPI_RUNTIME_STORE_H
#define HIDET_LIB_CAPI_RUNTIME_STORE_H

#include "CAPI/Runtime/Call.h"
#include "Engine/Sequences.h"
#include "hidet-c/Sequences.h"

#include <thread>

struct HidetStore {
  std::shared_ptr<hidet::capi::Executable> executable;
  std::unique_ptr<hidet::engine::Sequences> sequences;
  /// What each thread was last given. Another must not free it meanwhile.
  std::map<std::thread::id, hidet::runtime::HostTensor> results;
  /// Of the last step of its requests.
  std::vector<HidetEvent> events;
  /// By `HidetOnHost` and `HidetOnDevice`.
  hidet::capi::Loan loans[2] = {{executable->device, true},
                                {executable->device, false}};
  /// The handle's reference. A graph that has captured an access has another.
  std::shared_ptr<HidetStore> self;

  hidet::runtime::SequenceSet &getSequences() const {
    return sequences->getStore();
  }
  hidet::runtime::Decoder &getDecoder() const {
    return *sequences->getDecoder();
  }
  hidet::runtime::StateStore &getStates() const {
    return *sequences->getStates();
  }

  llvm::Error lend(llvm::Expected<hidet::runtime::HostTensor> value,
                   HidetTensor *result) {
    if (!value)
      return value.takeError();
    *result = hidet::capi::toC(
        results.insert_or_assign(std::this_thread::get_id(), *value)
            .first->second);
    return llvm::Error::success();
  }
};

namespace hidet::capi {

enum class StoreKind : uint8_t { Any, Decoder, Requests, States };

/// Runs `work` alone on the store, if that is of this kind.
HidetError *useStore(HidetStore *store, StoreKind kind,
                     llvm::function_ref<Error()> work,
                     std::optional<void *> stream = {});
HidetError *createStore(HidetExecutable *handle, HidetStore **result,
                        llvm::function_ref<Error(HidetStore &)> fill);

} // namespace hidet::capi

#endif // HIDET_LIB_CAPI_RUNTIME_STORE_H
