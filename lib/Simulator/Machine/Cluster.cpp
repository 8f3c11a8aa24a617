//===- Cluster.cpp - Runs the threads of one cluster ----------------------===//

#include "Simulator/Machine/Cluster.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::sim;
using llvm::Error;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// Start and end
//===----------------------------------------------------------------------===//

static void resetBlock(Block &block, const Grid &grid) {
  unsigned threads = grid.call.threads;
  block.live = threads;
  block.meeting = {};
  block.threads.assign(threads, {&block});
  block.warps.assign(llvm::divideCeil(threads, kWarpSize), {});
  block.warpgroups.assign(llvm::divideCeil(threads, kWarpgroupSize),
                          {.registers = uint32_t(grid.info.registers)});
  for (auto [index, thread] : llvm::enumerate(block.threads)) {
    thread.index = index;
    ++block.warps[index / kWarpSize].live;
    ++block.warpgroups[index / kWarpgroupSize].live;
  }
  block.shared.reset(grid.call.sharedBytes, threads);
  block.namedBarriers = {};
  block.mbarriers.clear();
  block.spareRegisters = 0;
  block.registerWaiters.clear();
}

Error Cluster::start(const Grid &newGrid, int64_t number) {
  grid = &newGrid;
  blocks.resize(grid->call.clusterSize);
  byPriority.clear();
  for (auto [rank, block] : llvm::enumerate(blocks)) {
    resetBlock(block, *grid);
    block.rank = rank;
    block.index = number * blocks.size() + rank;
    llvm::append_range(byPriority, llvm::make_pointer_range(block.threads));
  }
  // Thread 0 often prepares things for the others, so in a lone cluster it
  // lags.
  if (number % 2 == 0)
    std::ranges::reverse(byPriority);

  live = pendingArrivals = byPriority.size();
  while (stacks.size() < live) {
    HIDET_TRY_ASSIGN(Stack stack, Stack::allocate());
    stacks.push_back(std::move(stack));
  }
  for (auto [priority, thread] : llvm::enumerate(byPriority)) {
    thread->priority = priority;
    thread->context = stacks[priority].start(runThread);
  }
  ready = llvm::BitVector(live, true);
  stalled.clear();
  phaseWaiters.clear();
  bulkCopies.clear();
  failure.clear();
  mayAccessGlobal = !grid->call.startsEarly;
  return Error::success();
}

Error Cluster::run(const Grid &grid, int64_t number) {
  // Kept from launch to launch, for its stacks.
  static thread_local Cluster cluster;
  HIDET_TRY(cluster.start(grid, number));
  running = &cluster;
  cluster.current = cluster.byPriority.front();
  cluster.ready.reset(0);
  while (cluster.live && cluster.failure.empty()) {
    HIDET_TRY(checkCancelled());
    switchContext(&cluster.host, &cluster.current->context);
  }
  if (cluster.failure.empty())
    return Error::success();
  return llvm::createStringError(cluster.failure);
}

void Cluster::runThread() {
  Cluster &cluster = get();
  cluster.grid->entry(cluster.grid->arguments.data());
  cluster.exitThread();
}

/// Barriers do not wait for threads that have exited.
void Cluster::exitThread() {
  Block &block = getBlock();
  current->hasExited = true;
  for (Team *team : std::array<Team *, 3>{&getWarp(), &getWarpgroup(), &block})
    if (--team->live == team->meeting.arrived)
      wake(team->meeting.waiters);
  if (block.live == 0 && llvm::any_of(bulkCopies, [&](const BulkCopy &copy) {
        return copy.block == &block;
      }))
    fault("the block exits while a TMA copy into it is in flight");
  if (--live == 0)
    stop();
  if (current->clusterPhase != phase)
    countClusterArrival();
  reschedule();
}

void Cluster::stop() {
  switchContext(&current->context, &host);
  llvm_unreachable("a stopped cluster is not resumed");
}

void sim::faultWith(const llvm::formatv_object_base &cause) {
  Cluster &cluster = Cluster::get();
  cluster.failure =
      formatv("block {0}, thread {1}: {2}", cluster.getBlock().index,
              cluster.getThread().index, cause.str());
  cluster.stop();
}

//===----------------------------------------------------------------------===//
// Scheduling
//===----------------------------------------------------------------------===//

void Cluster::reschedule() {
  // The user's cancel check would not fit a fiber's stack, so `run` asks it.
  if (++turns % 256 == 0)
    switchContext(&current->context, &host);
  int next = ready.find_first();
  for (; next < 0; next = ready.find_first()) {
    if (!stalled.empty()) {
      wake(stalled);
    } else if (!landBulkCopy()) {
      failure = describeDeadlock();
      stop();
    }
  }
  ready.reset(next);
  Thread *previous = std::exchange(current, byPriority[next]);
  if (previous != current)
    switchContext(&previous->context, &current->context);
}

void Cluster::wait(WaitQueue &queue,
                   llvm::function_ref<std::string()> describe) {
  current->describeWait = describe;
  queue.push_back(current);
  reschedule();
}

void Cluster::wake(WaitQueue &queue) {
  for (Thread *thread : queue)
    ready.set(thread->priority);
  queue.clear();
}

void Cluster::stall() { wait(stalled, {}); }

bool Cluster::landBulkCopy() {
  auto copy = llvm::find_if(bulkCopies, [](const BulkCopy &candidate) {
    return !candidate.barrier->waiters.empty();
  });
  if (copy == bulkCopies.end())
    return false;
  constexpr uint32_t kStep = SharedMemory::kChunkBytes;
  for (uint32_t offset = 0; offset < copy->data.size(); offset += kStep)
    copy->block->shared.finishCopy(
        swizzle(copy->destination + offset, copy->swizzleBytes), kStep,
        &copy->data[offset]);
  copy->barrier->pendingBytes -= int64_t(copy->data.size());
  advance(*copy->barrier);
  bulkCopies.erase(copy);
  return true;
}

/// One line for each run of threads that wait for the same thing.
std::string Cluster::describeDeadlock() {
  auto describe = [](const Thread &thread) {
    return thread.hasExited ? "exited" : "waiting " + thread.describeWait();
  };
  std::string message = "deadlock";
  for (const Block &block : blocks) {
    for (llvm::ArrayRef<Thread> rest = block.threads; !rest.empty();) {
      std::string state = describe(rest.front());
      llvm::ArrayRef<Thread> run = rest.take_while(
          [&](const Thread &thread) { return describe(thread) == state; });
      message += formatv("\n  block {0}, threads {1}-{2}: {3}", block.index,
                         run.front().index, run.back().index, state);
      rest = rest.drop_front(run.size());
    }
  }
  return message;
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

void Cluster::meet(Meeting &meeting, const unsigned &expected,
                   llvm::StringRef instruction,
                   llvm::function_ref<void()> action) {
  if (meeting.arrived++ == 0)
    meeting.instruction = instruction;
  else if (meeting.instruction.data() != instruction.data() &&
           meeting.instruction != instruction)
    fault("is at {0}, while threads that must run it too are at {1}",
          instruction, meeting.instruction);

  for (uint64_t round = meeting.round; meeting.arrived < expected;) {
    wait(meeting.waiters, [&]() -> std::string {
      return formatv("at {0}, which {1} of {2} threads have reached",
                     instruction, meeting.arrived, expected);
    });
    if (meeting.round != round)
      return;
  }
  if (action)
    action();
  meeting.arrived = 0;
  ++meeting.round;
  wake(meeting.waiters);
  // Coming last earns no head start.
  ready.set(current->priority);
  reschedule();
}

void Cluster::countClusterArrival() {
  if (--pendingArrivals != 0)
    return;
  pendingArrivals = live;
  ++phase;
  wake(phaseWaiters);
}

void Cluster::arrive() {
  if (current->clusterPhase)
    fault("cluster.arrive follows another with no cluster.wait in between");
  current->clusterPhase = phase;
  countClusterArrival();
}

void Cluster::awaitArrivals() {
  if (!current->clusterPhase)
    fault("cluster.wait follows no cluster.arrive");
  if (current->clusterPhase == phase) {
    wait(phaseWaiters, [&]() -> std::string {
      return formatv("at cluster.wait for {0} more threads", pendingArrivals);
    });
  } else {
    ready.set(current->priority);
    reschedule();
  }
  current->clusterPhase.reset();
}

MBarrier &Cluster::getMBarrier(const char *what, Block &block,
                               uint32_t address) {
  auto found = block.mbarriers.find(address);
  if (found == block.mbarriers.end())
    fault("{0} uses the mbarrier at shared offset {1} of block {2}, which is "
          "not initialized",
          what, int32_t(address - kSharedBase), block.index);
  return found->second;
}

bool Cluster::advance(MBarrier &barrier) {
  if (barrier.pending != 0 || barrier.pendingBytes != 0)
    return false;
  barrier.pending = barrier.count;
  ++barrier.phase;
  wake(barrier.waiters);
  return true;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

char *Cluster::accessGlobal(const char *what, runtime::Address address,
                            uint64_t bytes, uint32_t alignment, bool isWrite) {
  char *data = grid->memory.find(address, bytes);
  if (!data)
    fault("{0} of {1} bytes at {2} is out of bounds", what, bytes,
          grid->memory.locate(address));
  if (address & (alignment - 1))
    fault("{0} at {1} is misaligned: it needs a multiple of {2}", what,
          grid->memory.locate(address), alignment);
  if (isWrite)
    grid->memory.noteWrite(address);
  if (!mayAccessGlobal && !grid->memory.isSettled(address))
    fault("{0} at {1} comes before griddepcontrol.wait, in a kernel that "
          "starts early",
          what, grid->memory.locate(address));
  return data;
}

Block &Cluster::getPeer(const char *what, uint32_t rank) {
  if (rank >= blocks.size())
    fault("{0} names rank {1} in a cluster of {2}", what, rank, blocks.size());
  if (blocks[rank].live == 0)
    fault("{0} reaches into block {1}, which has exited", what,
          blocks[rank].index);
  return blocks[rank];
}
