//===- Cluster.h - Runs the threads of one cluster --------------*- C++ -*-===//
//
// The schedule is legal but as unkind as it can be, so that a kernel that lacks
// a barrier or a wait goes wrong on every run:
//
//  1. The runnable thread of the highest priority runs until it blocks. In even
//     clusters the last thread of the last block leads, in odd ones the first.
//  2. Only when none is left do stalled threads go on: those in `wgmma.wait`,
//     and those that have just released others.
//  3. Only when there are none of those either does one TMA copy land: the
//     oldest whose mbarrier is being waited on.
//  4. Otherwise it is a deadlock.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SIMULATOR_MACHINE_CLUSTER_H
#define HIDET_SIMULATOR_MACHINE_CLUSTER_H

#include "Simulator/Abi.h"
#include "Simulator/Machine/Block.h"
#include "Simulator/Machine/Fault.h"
#include "Simulator/Machine/GlobalMemory.h"

#include "llvm/ADT/BitVector.h"

#include <list>

namespace hidet::sim {

/// What the clusters of a launch share.
struct Grid {
  const runtime::KernelCall &call;
  const KernelInfo &info;
  KernelEntry entry;
  llvm::SmallVector<const void *> arguments;
  const GlobalMemory &memory;
};

/// A TMA copy in flight to one block. It has read its source already.
struct BulkCopy {
  Block *block;
  uint32_t destination, swizzleBytes;
  MBarrier *barrier;
  std::vector<char> data;
};

class Cluster {
public:
  /// Runs the cluster of that number to its end, or to its first fault.
  static llvm::Error run(const Grid &grid, int64_t number);

  /// The cluster that runs on this core. All that follows is for its threads.
  static Cluster &get() { return *running; }

  Thread &getThread() { return *current; }
  Block &getBlock() { return *current->block; }
  Team &getWarp() { return getBlock().warps[current->index / kWarpSize]; }
  Warpgroup &getWarpgroup() {
    return getBlock().warpgroups[current->index / kWarpgroupSize];
  }

  /// Blocks until the queue is woken.
  void wait(WaitQueue &queue, llvm::function_ref<std::string()> describe);
  void wake(WaitQueue &queue);
  /// Lets every other thread run as far as it can.
  void stall();

  /// Waits until `expected` threads, which may become fewer meanwhile, are at
  /// the same instruction. One of them runs `action` before any goes on.
  void meet(Meeting &meeting, const unsigned &expected,
            llvm::StringRef instruction,
            llvm::function_ref<void()> action = {});

  /// Has a whole warp or warpgroup of `size` threads run `action` once, on the
  /// operands that each thread brings.
  template <typename Operands, unsigned size>
  void
  collect(llvm::StringRef instruction, Operands &operands,
          llvm::function_ref<void(std::array<Operands *, size> &)> action) {
    current->operands = &operands;
    Team &team = size == kWarpSize ? getWarp() : getWarpgroup();
    meet(team.meeting, team.live, instruction, [&] {
      if (team.live != size)
        fault("{0} needs {1} threads, but has {2}", instruction, size,
              team.live);
      Thread *first = current - current->index % size;
      std::array<Operands *, size> all;
      for (unsigned lane = 0; lane < size; ++lane)
        all[lane] = static_cast<Operands *>(first[lane].operands);
      action(all);
    });
  }

  /// The two halves of the cluster's barrier.
  void arrive();
  void awaitArrivals();

  /// Faults unless the bytes may be accessed.
  char *accessGlobal(const char *what, runtime::Address address, uint64_t bytes,
                     uint32_t alignment, bool isWrite = false);

  /// A block that is still running, for an instruction that reaches into it.
  Block &getPeer(const char *what, uint32_t rank);
  /// An address of `mapa` has a block's rank, plus one, above these bits.
  static constexpr int kSharedAddressBits = 24;
  /// The block that `address` points into, and the address there.
  std::pair<Block &, uint32_t> resolve(const char *what, uint32_t address) {
    uint32_t tag = address >> kSharedAddressBits;
    if (tag == 0 || tag > blocks.size())
      return {getBlock(), address};
    return {getPeer(what, tag - 1), address % (1 << kSharedAddressBits)};
  }

  MBarrier &getMBarrier(const char *what, Block &block, uint32_t address);
  /// Starts the next phase if nothing is pending, and says whether it did.
  bool advance(MBarrier &barrier);

  const Grid *grid = nullptr;
  std::list<BulkCopy> bulkCopies;
  /// Whether the kernel before this one is known to have ended.
  bool mayAccessGlobal = false;

private:
  friend void faultWith(const llvm::formatv_object_base &cause);

  llvm::Error start(const Grid &newGrid, int64_t number);
  static void runThread();
  void exitThread();
  void countClusterArrival();
  /// Switches to the next thread; the current one must be ready or waiting.
  void reschedule();
  bool landBulkCopy();
  std::string describeDeadlock();
  /// Returns to `run`.
  [[noreturn]] void stop();

  static inline constinit thread_local Cluster *running = nullptr;

  std::vector<Stack> stacks;
  std::vector<Block> blocks;
  std::vector<Thread *> byPriority;
  llvm::BitVector ready;
  WaitQueue stalled;
  Thread *current = nullptr;
  Context host;
  /// How often a thread has given up its turn.
  unsigned turns = 0;
  /// Empty unless it has failed.
  std::string failure;

  unsigned live = 0;
  unsigned pendingArrivals = 0;
  uint64_t phase = 0;
  WaitQueue phaseWaiters;
};

} // namespace hidet::sim

#endif // HIDET_SIMULATOR_MACHINE_CLUSTER_H
