//===- AttrTable.cpp - Verifying attributes from a table ------------------===//

#include "Graph/IR/AttrTable.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

KnownAttr::Places graph::onOps(SmallVector<StringRef> names) {
  std::string description = "'" + llvm::join(names, "' or '") + "'";
  return {std::move(description),
          [names = std::move(names)](const Carrier &carrier) {
            return carrier.kind == Carrier::Op &&
                   llvm::is_contained(names,
                                      carrier.op->getName().getStringRef());
          }};
}

KnownAttr::Values graph::noValue() { return ofKind<UnitAttr>("no value"); }

/// Without the note that prints the op, which may be a whole module.
static InFlightDiagnostic emitHas(const Carrier &carrier) {
  InFlightDiagnostic error = emitError(carrier.op->getLoc());
  error << "'" << carrier.op->getName() << "' op ";
  if (carrier.kind != Carrier::Op)
    error << (carrier.kind == Carrier::Argument ? "argument #" : "result #")
          << carrier.position << " ";
  error << "has ";
  return error;
}

LogicalResult graph::verifyKnownAttr(ArrayRef<KnownAttr> table,
                                     const Carrier &carrier,
                                     NamedAttribute attribute) {
  const KnownAttr *known = llvm::find_if(table, [&](const KnownAttr &row) {
    return attribute.getName() == row.name;
  });
  if (known == table.end())
    return emitHas(carrier)
           << "the unknown attribute " << attribute.getName()
           << "; those known are "
           << llvm::map_range(table, std::mem_fn(&KnownAttr::name));
  if (!known->places.contain(carrier))
    return emitHas(carrier)
           << known->name << ", which belongs on " << known->places.description;
  if (!known->values.contain(attribute.getValue(), carrier))
    return emitHas(carrier) << known->name << " = " << attribute.getValue()
                            << ", expected " << known->values.description;
  return success();
}

LogicalResult graph::verifyFlags(Operation *op, ArrayRef<StringRef> flags,
                                 ArrayRef<StringRef> others) {
  for (NamedAttribute attribute : op->getDiscardableAttrs()) {
    StringRef name = attribute.getName();
    if (name.contains('.') || llvm::is_contained(others, name))
      continue;
    if (!llvm::is_contained(flags, name)) {
      SmallVector<StringRef> known(flags);
      llvm::append_range(known, others);
      llvm::append_range(known, op->getName().getAttributeNames());
      llvm::erase(known, "operandSegmentSizes");
      llvm::sort(known);
      return emitHas({op}) << "the unknown attribute " << attribute.getName()
                           << "; those known are " << known;
    }
    if (!isa<UnitAttr>(attribute.getValue()))
      return emitHas({op}) << name << " = " << attribute.getValue()
                           << ", expected no value";
  }
  return success();
}
