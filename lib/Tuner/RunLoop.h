//===- RunLoop.h - Timing runs back to back ---------------------*- C++ -*-===//

#ifndef HIDET_TUNER_RUNLOOP_H
#define HIDET_TUNER_RUNLOOP_H

#include "HidetDialect/Runtime/Device.h"

namespace hidet::runtime {

/// Runs of the same work, recorded so that the host's launch costs drop out.
class RunLoop {
public:
  /// A batch has `runs` runs. They take turns among `variants`, which differ
  /// only in their addresses. Without `record`, each call is launched anew.
  static llvm::Expected<RunLoop>
  create(Device &device, llvm::ArrayRef<std::vector<Work>> variants,
         unsigned runs, bool record = true);

  /// The microseconds per run of `batches` batches. `turn` counts the batches
  /// so far, so that each goes on with the variants that rested longest.
  llvm::Expected<double> measure(uint64_t &turn, unsigned batches = 1);

private:
  RunLoop(Device &device, unsigned runs) : device(&device), runs(runs) {}

  Device *device;
  unsigned runs;
  std::vector<std::unique_ptr<Recording>> recordings;
};

/// Copies of some tensors, enough that none is still in the device's cache
/// when its turn comes again.
struct ColdCopies {
  struct Tensor {
    /// In the list of addresses.
    unsigned position;
    uint64_t bytes;
  };

  /// Tensors that are so small that this would take more than `limit` copies
  /// are left as they are.
  static llvm::Expected<ColdCopies> create(Device &device,
                                           llvm::ArrayRef<Address> addresses,
                                           llvm::ArrayRef<Tensor> tensors,
                                           unsigned limit);

  /// `addresses`, and the same with each copy in place of the tensors.
  std::vector<std::vector<Address>> variants;
  std::vector<Allocation> memory;
};

/// The lower of the two, for an even number of values.
double getMedian(std::vector<double> values);

} // namespace hidet::runtime

#endif // HIDET_TUNER_RUNLOOP_H
