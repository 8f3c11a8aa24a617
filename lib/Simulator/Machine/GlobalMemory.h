//===- GlobalMemory.h - The simulated device's memory -----------*- C++ -*-===//
//
// The upper bits of an address number its allocation, and allocations lie a
// terabyte apart. So a stray access never lands in a neighbour, and checking
// one takes no search.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SIMULATOR_MACHINE_GLOBALMEMORY_H
#define HIDET_SIMULATOR_MACHINE_GLOBALMEMORY_H

#include "HidetDialect/Runtime/Device.h"

#include "llvm/Support/FormatVariadic.h"

#include <atomic>

namespace hidet::sim {

class GlobalMemory {
public:
  llvm::Expected<runtime::Address> allocate(uint64_t bytes);
  void release(runtime::Address address);

  /// Where the bytes are on the host, or null unless one allocation has all.
  char *find(runtime::Address address, uint64_t bytes) const {
    const Region *region = findRegion(address);
    uint64_t offset = getOffset(address);
    if (!region || offset > region->size || bytes > region->size - offset)
      return nullptr;
    return region->data.get() + offset;
  }

  /// An allocation is *settled* if no work that may still be running has
  /// written to it, the present launch aside. The address must lie in one.
  bool isSettled(runtime::Address address) const {
    uint64_t written = std::atomic_ref(findRegion(address)->written).load();
    return written < firstUnsettled || written == now;
  }
  void noteWrite(runtime::Address address) const {
    std::atomic_ref written(findRegion(address)->written);
    if (written.load() < firstUnsettled)
      written.store(now);
  }
  /// Sets a launch apart from the work before it, or after it.
  void tick() { ++now; }
  /// All work so far has ended.
  void settle() { firstUnsettled = ++now; }

  /// An address, for messages.
  struct Place {
    runtime::Address address;
    int64_t offset;
    std::optional<uint64_t> allocationSize;
  };
  Place locate(runtime::Address address) const;

private:
  struct Region {
    std::unique_ptr<char, decltype(&std::free)> data{nullptr, std::free};
    uint64_t size = 0;
    /// The time of the first write since it was settled.
    mutable uint64_t written = 0;
  };

  static constexpr int kOffsetBits = 40;
  /// An allocation starts in the middle of its range, and is aligned to no
  /// more than kernels are promised.
  static constexpr uint64_t kStart =
      (uint64_t(1) << (kOffsetBits - 1)) + runtime::kTensorAlignment;

  static uint64_t getOffset(runtime::Address address) {
    return address % (uint64_t(1) << kOffsetBits) - kStart;
  }

  const Region *findRegion(runtime::Address address) const {
    uint64_t number = address >> kOffsetBits;
    return number < regions.size() && regions[number].data ? &regions[number]
                                                           : nullptr;
  }

  /// Numbers are not reused, so that a use after release shows.
  std::vector<Region> regions;
  uint64_t now = 0, firstUnsettled = 0;
};

} // namespace hidet::sim

template <>
struct llvm::format_provider<hidet::sim::GlobalMemory::Place> {
  static void format(const hidet::sim::GlobalMemory::Place &place,
                     raw_ostream &stream, StringRef style);
};

#endif // HIDET_SIMULATOR_MACHINE_GLOBALMEMORY_H
