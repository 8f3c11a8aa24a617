//===- WeightPool.h - One copy of each weight on a device -------*- C++ -*-===//
//
// Weights never change, so equal ones can be the same memory: within a model,
// and among models that were compiled from the same weights. They are compared
// as runs read them, so it does not matter how each model has prepared its own.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_WEIGHTPOOL_H
#define HIDET_RUNTIME_WEIGHTPOOL_H

#include "HidetDialect/Runtime/Device.h"

#include <map>

namespace hidet::runtime {

/// It owns no weight: each is freed with its last user.
class WeightPool {
public:
  using Memory = std::shared_ptr<const Allocation>;

  /// That of `device`, which lives as long as any model there holds it.
  static std::shared_ptr<WeightPool> get(Device &device);
  explicit WeightPool(Device &device) : device(device) {}

  /// Earlier memory with the same bytes, or else `memory` itself.
  llvm::Expected<Memory> share(Memory memory);

  struct Usage {
    uint64_t count = 0, bytes = 0;
  };
  Usage getUsage() const;

  /// A smaller weight is not worth a wait for the device, and is left out.
  static constexpr uint64_t kSampleBytes = 1024;

private:
  llvm::Expected<std::string> read(const Allocation &memory, uint64_t offset,
                                   uint64_t bytes);
  llvm::Expected<bool> areEqual(const Allocation &lhs, const Allocation &rhs);

  Device &device;
  /// By the size, and the hash of a sample from the middle.
  std::multimap<std::pair<uint64_t, uint64_t>, std::weak_ptr<const Allocation>>
      entries;
};

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_WEIGHTPOOL_H
