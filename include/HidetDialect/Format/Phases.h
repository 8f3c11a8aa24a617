//===- Phases.h - What a plan does at load ----------------------*- C++ -*-===//

#ifndef HIDETDIALECT_FORMAT_PHASES_H
#define HIDETDIALECT_FORMAT_PHASES_H

#include "HidetDialect/Format/Tensor.h"

#include <set>

namespace hidet::runtime {

/// The buffer that holds the bytes of `buffer`: itself, unless it is an alias.
unsigned getStorage(const Plan &plan, unsigned buffer);

/// A *weight* is a parameter, a constant, or the result of a step that reads
/// only weights and uses no symbol. Such a step runs once, when they are
/// loaded, unless all that it leads to is stored.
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

using SymbolSet = std::set<std::string, std::less<>>;
void collectSymbols(llvm::ArrayRef<Expr> exprs, SymbolSet &symbols);
/// The symbols on which any size, guard or argument depends.
SymbolSet collectSymbols(const Task &task);

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_PHASES_H
