//===- Phases.h - What a plan does at load ----------------------*- C++ -*-===//

#ifndef HIDETDIALECT_FORMAT_PHASES_H
#define HIDETDIALECT_FORMAT_PHASES_H

#include "HidetDialect/Format/Commands.h"
#include "HidetDialect/Format/Tensor.h"

namespace hidet::runtime {

/// A *weight* is a parameter, a constant, or the result of one of the plan's
/// `loadSteps`. Such a step runs once, unless all that it leads to is stored.
struct Phases {
  std::vector<const Step *> once, everyRun;
  /// The weights that a run reads or returns. None is an alias.
  std::set<unsigned> residents;
  /// The weights whose values a `ParameterSource` gives: the stored ones, and
  /// the parameters that those have not replaced.
  std::set<unsigned> given;
};
Phases splitPhases(const Plan &plan);

/// Gives the value of a parameter, or of a computed weight that is stored.
using ParameterSource =
    llvm::function_ref<llvm::Expected<HostTensor>(const Buffer &)>;

llvm::Error checkParameter(const Buffer &parameter, const StaticType &actual,
                           const StaticType &wanted);

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_PHASES_H
