//===- Selection.h - Which proposals become candidates ----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_SELECTION_H
#define HIDET_LIB_SCHEDULE_SELECTION_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule {

/// The symbols in the shapes of a task, from the one that the outermost dims of
/// its first output depend on most. The names play no part in the order.
llvm::SmallVector<std::string> getSymbols(task::TaskOp task);

/// Keeps, in their order, the proposals that are worth compiling in a space.
/// With symbols, they are judged at a few sizes from small to large, and the
/// first symbol is taken for the batch. Those that serve only a small batch
/// are judged at their own bound.
std::vector<Proposal> select(std::vector<Proposal> proposals, unsigned space,
                             llvm::ArrayRef<std::string> symbols,
                             const Architecture &architecture, bool isProduct);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_SELECTION_H
