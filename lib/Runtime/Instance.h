//===- Instance.h - A plan that is ready for one shape ----------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_INSTANCE_H
#define HIDET_LIB_RUNTIME_INSTANCE_H

#include "HidetDialect/Runtime/Executor.h"

namespace hidet::runtime {

/// The plan at one value of each symbol.
struct Executor::Instance {
  Bindings bindings;
  Loans loans;
  /// The capture of the caller's that it is for, if any.
  std::optional<uint64_t> capture;
  /// The symbols that the caller gave when it was last used.
  decltype(Bindings::symbols) given;
  /// By buffer.
  std::vector<StaticType> types;
  /// By buffer, and after those the scratch tensors of the steps, in order.
  std::vector<Address> addresses;
  /// The steps that are not skipped.
  std::vector<const Step *> active;
  Choices choices;
  MemoryUse memory;
  /// Stands in for the arena on a device that checks bounds.
  std::vector<Allocation> allocations;
  std::vector<BoundStep> steps;
  /// How many of them lead up to the last check that is heeded.
  size_t numChecked = 0;
  /// Of those steps, if there are any, and of the rest.
  std::unique_ptr<Recording> checkedRecording, recording;
  bool hasRun = false;

  /// Those of a capture end in an assertion instead.
  bool reportsToHost() const { return numChecked && !capture; }

  const Candidate &getCandidate(const Plan &plan, const Step &step) const {
    return plan.tasks[step.task].candidates[choices.at(step.task)];
  }
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_INSTANCE_H
