//===- Scratch.cpp - Memory that runs take turns in -----------------------===//

#include "Runtime/Scratch.h"

#include "Support/Errors.h"

#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Expected;

std::shared_ptr<Scratch> Scratch::getShared(Device &device) {
  std::shared_ptr<Scratch> shared = device.scratch.lock();
  if (!shared)
    device.scratch = shared = std::make_shared<Scratch>(device);
  return shared;
}

/// Grows by at least an eighth, so that shapes that creep upwards, as those of
/// a decoder do, seldom allocate.
Expected<std::weak_ptr<const Allocation>> Scratch::reserve(const void *user,
                                                           uint64_t bytes) {
  uint64_t size = memory ? memory->getSize() : 0;
  if (!memory || bytes > size) {
    // The old memory goes first, so that the two need not fit side by side.
    memory.reset();
    Allocation larger;
    if (uint64_t roomy = size + size / 8;
        roomy <= bytes ||
        llvm::errorToBool(Allocation::create(device, roomy).moveInto(larger)))
      HIDET_TRY(Allocation::create(device, bytes).moveInto(larger));
    memory = std::make_shared<Allocation>(std::move(larger));
  }
  needs[user] = std::max(needs[user], bytes);
  return memory;
}

void Scratch::leave(const void *user) {
  needs.erase(user);
  if (memory &&
      llvm::all_of(llvm::make_second_range(needs),
                   [&](uint64_t need) { return need < memory->getSize() / 2; }))
    memory.reset();
}

Expected<Address> CapturedScratch::reserve(uint64_t capture, uint64_t bytes) {
  auto found = llvm::find_if(entries, [&](const Entry &each) {
    return (each.capture == capture || each.life.expired()) &&
           each.memory.getSize() >= bytes;
  });
  if (found == entries.end()) {
    HIDET_TRY_ASSIGN(Allocation memory, Allocation::create(device, bytes));
    found = entries.insert(found, {std::move(memory)});
  }
  if (found->life.expired()) {
    auto life = std::make_shared<char>();
    HIDET_TRY(device.keepWithCapture(life));
    found->capture = capture;
    found->life = life;
  }
  return found->memory.getAddress();
}

void CapturedScratch::dropUnused() {
  std::erase_if(entries, [](const Entry &each) { return each.life.expired(); });
}

Expected<Allocation> BlockPool::take(uint64_t bytes) {
  if (device.getInfo().checksBounds)
    return Allocation::create(device, bytes);
  // Sizes go up in steps of a quarter of a power of two.
  constexpr uint64_t kLeast = 4096;
  uint64_t size = llvm::alignTo(std::max(bytes, kLeast),
                                std::bit_floor(std::max(bytes, kLeast)) / 4);
  auto found = idle.lower_bound(size);
  if (found != idle.end() && found->first / 4 <= size)
    return std::move(idle.extract(found).mapped());
  // A size that has grown seldom comes back, so the next smaller block goes.
  if (found != idle.begin())
    idle.erase(std::prev(found));
  return Allocation::create(device, size);
}

void BlockPool::giveBack(Allocation block) {
  if (uint64_t size = block.getSize(); size && !device.getInfo().checksBounds)
    idle.emplace(size, std::move(block));
}
