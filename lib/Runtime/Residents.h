//===- Residents.h - The weights on a device --------------------*- C++ -*-===//

#ifndef HIDET_RUNTIME_RESIDENTS_H
#define HIDET_RUNTIME_RESIDENTS_H

#include "HidetDialect/Runtime/Instrument.h"
#include "Runtime/Reports.h"
#include "Runtime/WeightPool.h"

namespace hidet::runtime {

/// The weights that the runs of a program read, ready for use.
class Residents {
public:
  explicit Residents(Program &program)
      : program(program), pool(WeightPool::get(program.getDevice())) {}

  /// Runs the steps that prepare weights. At any time the device holds only the
  /// weights that are finished and those that a later step still needs. One
  /// that the device holds already, for any program, is not kept twice.
  llvm::Error load(ParameterSource source, Instruments instruments,
                   bool heedsChecks);

  /// `buffer` is one of the program's residents.
  const DeviceTensor &get(unsigned buffer) const {
    return weights.at(buffer).tensor;
  }

private:
  struct Weight {
    DeviceTensor tensor;
    /// Memory of the device, or a tensor of the host that is used in place.
    std::variant<WeightPool::Memory, HostTensor> owner;
  };

  llvm::Error fetch(unsigned buffer, ParameterSource source);
  llvm::Expected<Address> allocate(unsigned buffer, const StaticType &type);
  llvm::Error share(unsigned buffer);
  llvm::Error prepare(const Step &step, const Candidate &candidate,
                      const Reports &reports, ParameterSource source,
                      Instruments instruments);

  Program &program;
  std::shared_ptr<WeightPool> pool;
  /// By buffer.
  std::map<unsigned, Weight> weights;
};

/// A step with such outputs is skipped.
inline bool areAllEmpty(llvm::ArrayRef<DeviceTensor> tensors) {
  return llvm::all_of(tensors, [](const DeviceTensor &tensor) {
    return tensor.type.getNumElements() == 0;
  });
}

/// Launches the kernels of `step`, and calls the hooks around them.
llvm::Error launchStep(Device &device, const BoundStep &step,
                       Instruments instruments);

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_RESIDENTS_H
