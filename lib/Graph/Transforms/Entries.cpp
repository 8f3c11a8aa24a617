//===- Entries.cpp - The functions at which a run begins ------------------===//

#include "HidetDialect/Graph/Transforms/Entries.h"

#include "Graph/IR/KnownAttrs.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace hidet;

StringRef graph::getEntryName(ModuleOp module) {
  auto named = module->getAttrOfType<FlatSymbolRefAttr>(kEntryAttr);
  return named ? named.getValue() : "main";
}

LogicalResult graph::refuseEntries(ModuleOp module,
                                   ArrayRef<StringRef> entries) {
  InFlightDiagnostic error = emitError(module.getLoc());
  error << "cannot tell the entry: there is no @" << getEntryName(module)
        << ", and there are " << entries.size()
        << " public functions instead of one";
  if (!entries.empty())
    error << "; --entry chooses among " << llvm::join(entries, ", ");
  return error;
}

FailureOr<SmallVector<func::FuncOp>> graph::findEntries(ModuleOp module) {
  SmallVector<func::FuncOp> entries;
  if (auto named = module.lookupSymbol<func::FuncOp>(getEntryName(module)))
    entries = {named};
  else if (!module->hasAttr(kEntryAttr))
    entries = llvm::filter_to_vector(
        module.getOps<func::FuncOp>(),
        [](func::FuncOp function) { return function.isPublic(); });
  if (entries.empty())
    return refuseEntries(module, {});
  for (func::FuncOp entry : entries)
    if (!entry.getBody().hasOneBlock())
      return emitError(entry.getLoc())
             << "unsupported entry @" << entry.getName() << ": it has "
             << entry.getBody().getBlocks().size() << " blocks instead of one";
  return entries;
}

FailureOr<func::FuncOp> graph::findEntry(ModuleOp module) {
  FailureOr<SmallVector<func::FuncOp>> entries = findEntries(module);
  if (failed(entries))
    return failure();
  if (entries->size() == 1)
    return entries->front();
  return refuseEntries(module,
                       llvm::map_to_vector(*entries, [](func::FuncOp entry) {
                         return entry.getName();
                       }));
}
