//===- Entries.h - The functions at which a run begins ----------*- C++ -*-===//

#ifndef HIDETDIALECT_GRAPH_TRANSFORMS_ENTRIES_H
#define HIDETDIALECT_GRAPH_TRANSFORMS_ENTRIES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace hidet::graph {

/// The one that the module names in `hgraph.entry`, or else `@main`, or else
/// all public functions. Emits an error if there is none, or if a body is not
/// one block.
mlir::FailureOr<llvm::SmallVector<mlir::func::FuncOp>>
findEntries(mlir::ModuleOp module);

/// The same, but emits an error if there are several.
mlir::FailureOr<mlir::func::FuncOp> findEntry(mlir::ModuleOp module);

/// The name that the one entry of `module` has if nothing else tells.
llvm::StringRef getEntryName(mlir::ModuleOp module);

/// The error for a module whose `entries` are not just one.
mlir::LogicalResult refuseEntries(mlir::ModuleOp module,
                                  llvm::ArrayRef<llvm::StringRef> entries);

} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_TRANSFORMS_ENTRIES_H
