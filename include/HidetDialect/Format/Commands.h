//===- Commands.h - Walking the commands of a plan --------------*- C++ -*-===//

#ifndef HIDETDIALECT_FORMAT_COMMANDS_H
#define HIDETDIALECT_FORMAT_COMMANDS_H

#include "HidetDialect/Format/Plan.h"

#include <set>

namespace hidet::runtime {

/// The buffer that holds the bytes of `buffer`: itself, unless it is an alias.
unsigned getStorage(const Plan &plan, unsigned buffer);

/// The lists of commands within `command`.
llvm::SmallVector<const Commands *, 2> getRegions(const Command &command);

/// Visits each command, and then those within it.
void forEachCommand(llvm::ArrayRef<Command> commands,
                    llvm::function_ref<void(const Command &)> visit);

/// The buffers whose values a command itself uses, and those that it sets. One
/// that it updates is in both lists.
struct BufferUses {
  BufferUses(const Plan &plan, const Command &command);
  llvm::SmallVector<unsigned> reads, writes;
};

/// The inputs that a run updates.
std::vector<unsigned> findStates(const Plan &plan);

using SymbolSet = std::set<std::string, std::less<>>;
void collectSymbols(llvm::ArrayRef<Expr> exprs, SymbolSet &symbols);
/// The symbols on which any size, guard or argument depends.
SymbolSet collectSymbols(const Task &task);
/// The symbols that get their values during a run.
SymbolSet findDataSymbols(const Plan &plan);
bool mentionsAny(llvm::ArrayRef<Expr> exprs, const SymbolSet &symbols);
bool mentionsAny(const Task &task, const SymbolSet &symbols);

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_COMMANDS_H
