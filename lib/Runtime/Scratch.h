//===- Scratch.h - Memory that runs take turns in ---------------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_SCRATCH_H
#define HIDET_LIB_RUNTIME_SCRATCH_H

#include "HidetDialect/Runtime/Device.h"

#include <list>

namespace hidet::runtime {

/// One allocation that grows to the largest need of its users. A device runs
/// one thing after the other, so they all may have the whole of it.
class Scratch {
public:
  /// The one that all executors on `device` share.
  static std::shared_ptr<Scratch> getShared(Device &device);
  explicit Scratch(Device &device) : device(device) {}

  /// The result expires when the memory is replaced.
  llvm::Expected<std::weak_ptr<const Allocation>> reserve(const void *user,
                                                          uint64_t bytes);
  /// Lets the memory go if it is far more than the others need.
  void leave(const void *user);

private:
  Device &device;
  std::shared_ptr<Allocation> memory;
  std::map<const void *, uint64_t> needs;
};

/// The memory of the graphs that a caller captures. Each has its own, since it
/// may run at any time.
class CapturedScratch {
public:
  explicit CapturedScratch(Device &device) : device(device) {}

  llvm::Expected<Address> reserve(uint64_t capture, uint64_t bytes);
  void dropUnused();

private:
  struct Entry {
    Allocation memory;
    uint64_t capture;
    /// Expires with the graph.
    std::weak_ptr<void> life;
  };
  Device &device;
  std::list<Entry> entries;
};

/// Memory for tensors whose sizes turn up during a run. A block that is given
/// back serves later requests, so a steady model soon allocates nothing.
class BlockPool {
public:
  explicit BlockPool(Device &device) : device(device) {}

  llvm::Expected<Allocation> take(uint64_t bytes);
  /// Work that has been started may still use it.
  void giveBack(Allocation block);

private:
  Device &device;
  std::multimap<uint64_t, Allocation> idle;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SCRATCH_H
