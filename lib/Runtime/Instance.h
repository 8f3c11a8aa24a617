//===- Instance.h - A plan that is ready for one shape ----------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_INSTANCE_H
#define HIDET_LIB_RUNTIME_INSTANCE_H

#include "Runtime/Arena.h"
#include "Runtime/ExecutorParts.h"

#include "llvm/ADT/DenseMap.h"

namespace hidet::runtime {

/// The plan at one value of each symbol that the inputs decide.
///
/// A buffer or a step is *late* if only a run can tell its sizes, or if it
/// would be an error and stands where a run may never get. All others have
/// their places and their calls.
class Instance {
public:
  using Loans = llvm::SmallVector<std::pair<unsigned, Address>, 8>;

  /// Commands in a row that are not late and need no host.
  struct Stretch {
    size_t length;
    std::vector<Work> work;
    std::unique_ptr<Recording> recording;
  };

  Instance(ExecutorParts &parts, Bindings bindings, Loans loans)
      : bindings(std::move(bindings)), loans(std::move(loans)),
        capture(parts.device.getCapture()), parts(parts), plan(parts.plan) {}
  llvm::Error prepare();
  llvm::Error record();

  /// Whether its arena has been replaced.
  bool isStale() const { return arena && arena->expired(); }
  /// Those of a capture end in an assertion instead.
  bool reportsToHost() const { return lastChecked && !capture; }
  bool needsHost(llvm::ArrayRef<Command> commands) const;
  llvm::Expected<std::vector<Work>> getWorkAt(llvm::ArrayRef<Address> places);

  const Bindings bindings;
  const Loans loans;
  /// The capture of the caller's that it is for, if any.
  const std::optional<uint64_t> capture;
  /// The symbols that the caller gave when it was last used.
  decltype(Bindings::symbols) given;

  /// By buffer; none if it is late.
  std::vector<std::optional<StaticType>> types;
  /// By buffer, and after those the scratch tensors of the steps.
  std::vector<Address> addresses;
  /// By step. One that is skipped, or is late and has not run, has no
  /// candidate.
  std::vector<BoundStep> steps;
  std::vector<bool> isStepLate;
  /// By their first commands.
  llvm::DenseMap<const Command *, Stretch> stretches;
  /// The command of the plan's own list after which no check is to be heeded.
  const Command *lastChecked = nullptr;
  MemoryUse memory;
  bool hasRun = false, isRecorded = false;

private:
  llvm::Error findTypes();
  llvm::Error chooseCandidates();
  llvm::Expected<std::vector<Lifetime>> findLifetimes();
  llvm::Expected<Address> findArena(uint64_t bytes);
  llvm::Error placeTransients();
  llvm::Error placeResidents();
  llvm::Expected<std::vector<BoundStep>>
  bindSteps(llvm::ArrayRef<Address> places);
  bool isLate(const Command &command) const;
  std::vector<Work> collectWork(llvm::ArrayRef<Command> commands,
                                llvm::ArrayRef<BoundStep> bound,
                                llvm::ArrayRef<Address> places) const;
  void findStretches(llvm::ArrayRef<Command> commands);

  ExecutorParts &parts;
  const Plan &plan;
  /// By step, the position in `addresses` of its first scratch tensor.
  std::vector<size_t> firstScratch;
  std::optional<std::weak_ptr<const Allocation>> arena;
  /// Stands in for the arena on a device that checks bounds.
  std::vector<Allocation> allocations;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_INSTANCE_H
