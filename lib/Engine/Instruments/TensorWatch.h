//===- TensorWatch.h - The values that flow through a run -------*- C++ -*-===//

#ifndef HIDET_ENGINE_INSTRUMENTS_TENSORWATCH_H
#define HIDET_ENGINE_INSTRUMENTS_TENSORWATCH_H

#include "Engine/Instruments/TensorFolder.h"
#include "Engine/Report.h"
#include "HidetDialect/Runtime/Instrument.h"

namespace hidet::engine {

/// Looks at each tensor that a step reads or writes, once.
class TensorWatch final : public runtime::Instrument {
public:
  /// The statistics go to `report`, if there is one, and the tensors into the
  /// folder `dumps`, unless that is empty.
  TensorWatch(runtime::Program &program, Report *report, llvm::StringRef dumps)
      : program(program), report(report), dumps(TensorFolder::ofDumps(dumps)) {}

  llvm::Error afterStep(const runtime::BoundStep &step) override;
  llvm::Error afterRun() override { return dumps.removeStale(); }

  struct Source {
    unsigned buffer;
    /// Null if the buffer came with a NaN.
    const runtime::Step *step;
  };
  std::optional<Source> getFirstNaN() const { return firstNaN; }

private:
  llvm::Error watch(unsigned buffer, const runtime::DeviceTensor &tensor,
                    const runtime::Step *maker);

  runtime::Program &program;
  Report *report;
  TensorFolder dumps;
  std::set<unsigned> seen;
  std::optional<Source> firstNaN;
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_INSTRUMENTS_TENSORWATCH_H
