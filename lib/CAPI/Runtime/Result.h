//===- Result.h - An output whose size depends on data ----------*- C++ -*-===//

#ifndef HIDET_LIB_CAPI_RUNTIME_RESULT_H
#define HIDET_LIB_CAPI_RUNTIME_RESULT_H

#include "CAPI/Runtime/Objects.h"

/// All but its destruction by the caller happens under the device's lock.
struct HidetResult {
  explicit HidetResult(std::shared_ptr<hidet::capi::Executable> executable);
  HidetResult(const HidetResult &) = delete;
  ~HidetResult();

  /// Takes a copy, which the executor's next run leaves alone.
  llvm::Error hold(const hidet::runtime::DeviceTensor &output);
  void clear();

  /// The handle's reference.
  std::shared_ptr<HidetResult> self;
  const std::shared_ptr<hidet::capi::Executable> executable;
  /// None while it holds nothing.
  std::optional<hidet::runtime::StaticType> type;
  hidet::runtime::Allocation memory;
};

#endif // HIDET_LIB_CAPI_RUNTIME_RESULT_H
