//===- Reports.h - How a failed check reaches the host ----------*- C++ -*-===//
//
// A kernel reports an unfit integer to memory of the host that the device can
// write. A run without one thus costs no transfer.
//
// Nobody reads a report after the replay of a caller's graph. Its kernels write
// to memory of the device, and the graph ends with an assertion on that.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_RUNTIME_REPORTS_H
#define HIDET_LIB_RUNTIME_REPORTS_H

#include "HidetDialect/Runtime/Program.h"

namespace hidet::runtime {

/// The reports of all steps of a plan.
class Reports {
public:
  static llvm::Expected<std::unique_ptr<Reports>> create(const Plan &plan,
                                                         Device &device);
  Reports(const Plan &plan, Device &device) : plan(plan), device(device) {}

  /// Puts the reports of `step` in their places among its `scratch`.
  void place(const Step &step, llvm::MutableArrayRef<Address> scratch,
             bool isCaptured = false) const;
  /// Where the kernels of a run report.
  std::vector<Address> getAddresses(bool isCaptured) const;
  /// Follows the checks of a run that is being captured.
  llvm::Error assertInCapture() {
    return device.assertZero(captured.getAddress());
  }

  /// Clears all reports, and fails with the first. The kernels that check must
  /// have ended. A failure waits for the rest of the run.
  llvm::Error take(const Bindings &bindings);

private:
  const Plan &plan;
  Device &device;
  /// The check of each report, and the first report of each step.
  std::vector<const DataCheck *> checks;
  std::vector<size_t> firsts;
  Allocation captured;
  MappedMemory reports{};
};

/// Names the first of `indices` that is out of range, if any is.
llvm::Error checkOnHost(const IndexCheck &check, const HostTensor &indices,
                        const Bindings &bindings);

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_REPORTS_H
