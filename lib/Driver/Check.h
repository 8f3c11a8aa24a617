//===- Check.h - Results against the reference ------------------*- C++ -*-===//

#ifndef HIDET_DRIVER_CHECK_H
#define HIDET_DRIVER_CHECK_H

#include "Driver/Execution.h"

namespace hidet::driver {

/// Serves `--check`. As an instrument, it computes each step again on `ref`,
/// from the inputs that it really had, so that its error is its own.
class Check : public runtime::Instrument {
public:
  /// `program` has the code of the context's model for `placement`.
  static llvm::Expected<std::unique_ptr<Check>>
  create(runtime::Program &program, const Placement &placement,
         Context &context);

  /// Runs the model on `ref`, and reports how far the results are from that.
  virtual llvm::Error finish(const Inputs &inputs,
                             llvm::ArrayRef<runtime::HostTensor> outputs,
                             llvm::ArrayRef<runtime::HostTensor> states) = 0;
};

} // namespace hidet::driver

#endif // HIDET_DRIVER_CHECK_H
