//===- Symbols.h - The values of symbols ------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_RUNTIME_SYMBOLS_H
#define HIDETDIALECT_RUNTIME_SYMBOLS_H

#include "HidetDialect/Format/Phases.h"

namespace hidet::runtime {

/// Those that have their values before a run.
SymbolSet collectSymbols(const Plan &plan);

/// `input 'x'`, or `input 0` if it has no name.
std::string describeInput(const Plan &plan, unsigned position);

/// Gives each of those symbols a value: that in `given`, or the one that the
/// shapes of the inputs imply. `inputs` has an entry for each input, which is
/// null if its type is not known. A dim such as `2 * past + seq` yields one of
/// its symbols once the others are known.
llvm::Expected<Bindings> bindSymbols(const Plan &plan,
                                     llvm::ArrayRef<const StaticType *> inputs,
                                     Bindings given);

bool holds(const Guard &guard, const Bindings &bindings);
/// Names the first requirement of `task` that does not hold.
llvm::Error checkRequirements(const Task &task, const Bindings &bindings);
/// The same for the tasks that every run needs, unless data decide their sizes.
llvm::Error checkRequirements(const Plan &plan, const Bindings &bindings);
llvm::Error check(const Requirement &requirement, const Bindings &bindings);

/// Whether only a run tells the size of `buffer`.
bool isSizedByData(const Plan &plan, unsigned buffer);

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_SYMBOLS_H
