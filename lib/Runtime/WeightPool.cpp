//===- WeightPool.cpp - One copy of each weight on a device ---------------===//

#include "Runtime/WeightPool.h"

#include "Support/Errors.h"

#include "llvm/Support/xxhash.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Expected;

std::shared_ptr<WeightPool> WeightPool::get(Device &device) {
  std::shared_ptr<WeightPool> pool = device.weightPool.lock();
  if (!pool)
    device.weightPool = pool = std::make_shared<WeightPool>(device);
  std::erase_if(pool->entries,
                [](const auto &entry) { return entry.second.expired(); });
  return pool;
}

Expected<std::string> WeightPool::read(const Allocation &memory,
                                       uint64_t offset, uint64_t bytes) {
  std::string part(std::min(bytes, memory.getSize() - offset), '\0');
  HIDET_TRY(
      device.download(part.data(), memory.getAddress() + offset, part.size()));
  return part;
}

/// Most weights that differ do so early, so the parts start small and grow.
Expected<bool> WeightPool::areEqual(const Allocation &lhs,
                                    const Allocation &rhs) {
  constexpr uint64_t kMaxPartBytes = uint64_t(4) << 20;
  for (uint64_t offset = 0; offset < lhs.getSize();) {
    uint64_t bytes = std::clamp(offset, kSampleBytes, kMaxPartBytes);
    HIDET_TRY_ASSIGN(std::string ours, read(lhs, offset, bytes));
    HIDET_TRY_ASSIGN(std::string theirs, read(rhs, offset, bytes));
    if (ours != theirs)
      return false;
    offset += bytes;
  }
  return true;
}

Expected<WeightPool::Memory> WeightPool::share(Memory memory) {
  uint64_t size = memory->getSize();
  if (size < kSampleBytes)
    return memory;
  HIDET_TRY_ASSIGN(std::string sample,
                   read(*memory, (size - kSampleBytes) / 2, kSampleBytes));
  std::pair key(size, llvm::xxh3_64bits(sample));
  for (const auto &entry : llvm::make_range(entries.equal_range(key))) {
    Memory earlier = entry.second.lock();
    if (!earlier)
      continue;
    HIDET_TRY_ASSIGN(bool isEqual, areEqual(*earlier, *memory));
    if (isEqual)
      return earlier;
  }
  entries.emplace(key, memory);
  return memory;
}

WeightPool::Usage WeightPool::getUsage() const {
  Usage usage;
  for (const auto &[key, memory] : entries) {
    if (memory.expired())
      continue;
    ++usage.count;
    usage.bytes += key.first;
  }
  return usage;
}
