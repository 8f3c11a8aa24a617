//===- Instrument.h - Watching a run ----------------------------*- C++ -*-===//
//
// An executor that is given instruments launches its kernels one by one, and
// calls the hooks in this order:
//
//   beforeRun
//     beforeStep                    for each step that is not skipped
//       beforeKernel, afterKernel   for each of its kernels
//     afterStep
//     afterDefinition               whenever symbols get values from data
//   afterRun
//
// A step in a loop calls its hooks in each turn, and one in a branch may never.
// The steps that prepare weights call only the hooks of steps and kernels.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_INSTRUMENT_H
#define HIDETDIALECT_RUNTIME_INSTRUMENT_H

#include "HidetDialect/Runtime/Program.h"

namespace hidet::runtime {

/// A kernel may still be running when a hook is called, but all that the hook
/// asks of the device comes after it. The inputs of a step are intact from
/// `beforeStep` to `afterStep`, and its outputs are complete in `afterStep`;
/// later their memory is reused. An error from a hook ends the run.
class Instrument {
public:
  virtual ~Instrument() = default;

  virtual llvm::Error beforeRun(const Bindings &) { return proceed(); }
  virtual llvm::Error beforeStep(const BoundStep &) { return proceed(); }
  virtual llvm::Error beforeKernel(const BoundStep &, const KernelCall &) {
    return proceed();
  }
  virtual llvm::Error afterKernel(const BoundStep &, const KernelCall &) {
    return proceed();
  }
  virtual llvm::Error afterStep(const BoundStep &) { return proceed(); }
  virtual llvm::Error afterDefinition(const Bindings &) { return proceed(); }
  virtual llvm::Error afterRun() { return proceed(); }

private:
  static llvm::Error proceed() { return llvm::Error::success(); }
};

/// Their hooks are called in the order of the list.
using Instruments = llvm::ArrayRef<Instrument *>;

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_INSTRUMENT_H
