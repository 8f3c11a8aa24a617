//===- ExecutorParts.h - What all runs of an executor share -----*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_EXECUTORPARTS_H
#define HIDET_LIB_RUNTIME_EXECUTORPARTS_H

#include "HidetDialect/Runtime/Executor.h"
#include "Runtime/Residents.h"
#include "Runtime/Scratch.h"

namespace hidet::runtime {

struct ExecutorParts {
  ExecutorParts(Program &program, ExecutorOptions options);
  ~ExecutorParts() { sharedScratch->leave(this); }

  /// By `options.choose`, or else by default.
  llvm::Expected<Choices> choose(llvm::ArrayRef<unsigned> tasks,
                                 const Bindings &bindings);
  /// How many of the first scratch tensors of `step` lie among the reports.
  size_t countReports(const Step &step) const {
    return options.heedsChecks ? plan.tasks[step.task].checks.size() : 0;
  }

  Program &program;
  const Plan &plan = program.getPlan();
  Device &device = program.getDevice();
  ExecutorOptions options;
  std::map<std::string, OutsideFunction, std::less<>> functions;

  SymbolSet dataSymbols = findDataSymbols(plan);
  /// By position, whether they use any of those.
  std::vector<bool> isTaskLate, isBufferLate;
  bool hasRegions = false;
  /// Whether other executors may run in the middle of a run.
  bool isInterruptible = false;

  std::unique_ptr<Reports> reports;
  std::unique_ptr<Residents> residents;
  /// Holds the arena of a run whose inputs and outputs are all the caller's.
  /// Any other arena has values that must outlast the runs of other executors.
  std::shared_ptr<Scratch> sharedScratch = Scratch::getShared(device);
  Scratch ownScratch{device};
  CapturedScratch capturedScratch{device};
  BlockPool blocks{device};
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_EXECUTORPARTS_H
