//===- KnownAttrs.cpp - Where hgraph's attributes may stand ---------------===//

#include "Graph/IR/KnownAttrs.h"

#include "Graph/IR/AttrTable.h"
#include "Graph/IR/Pairs.h"
#include "HidetDialect/Graph/IR/GraphDialect.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static bool isArgumentOrResult(const Carrier &carrier) {
  return carrier.kind != Carrier::Op;
}

static bool isState(const Carrier &carrier) {
  auto function = dyn_cast<FunctionOpInterface>(carrier.op);
  return carrier.kind == Carrier::Argument && function &&
         isa<StateType>(function.getArgumentTypes()[carrier.position]);
}

static bool isName(Attribute value, const Carrier &carrier) {
  auto name = dyn_cast<StringAttr>(value);
  return name && (!name.empty() || carrier.kind == Carrier::Result);
}

static bool areFingerprints(Attribute value, const Carrier &) {
  auto records = dyn_cast<DictionaryAttr>(value);
  return records && llvm::all_of(records, [](NamedAttribute record) {
           return isa<StringAttr>(record.getValue());
         });
}

static ArrayRef<KnownAttr> getTable() {
  static const KnownAttr kTable[] = {
      {kBuiltInAttr,
       onOps({"builtin.module"}),
       {"a dictionary of strings", areFingerprints}},
      {kEntryAttr, onOps({"builtin.module"}),
       ofKind<FlatSymbolRefAttr>("a symbol such as @main")},
      {kF16SumsAttrName,
       onOps({"hgraph.matmul", "htask.matmul", "htask.mma", "htask.mma_wait"}),
       noValue()},
      {GraphDialect::kManagedAttrName,
       {"an argument that is a state", isState},
       noValue()},
      {GraphDialect::kNameAttrName,
       {"an argument or a result of a function", isArgumentOrResult},
       {"a string that is not empty", isName}},
      {kPairedAttr, onOps({"hgraph.matmul", "hgraph.grouped_matmul"}),
       noValue()},
      {kQuantizesAttr, onOps({"hgraph.cast"}), noValue()},
      {kUnpacksAttr, onOps({"hgraph.cast", "hgraph.mul", "hgraph.transpose"}),
       noValue()},
  };
  return kTable;
}

LogicalResult GraphDialect::verifyOperationAttribute(Operation *op,
                                                     NamedAttribute attribute) {
  return verifyKnownAttr(getTable(), {op}, attribute);
}

LogicalResult GraphDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                     unsigned position,
                                                     NamedAttribute attribute) {
  return verifyKnownAttr(getTable(), {op, Carrier::Argument, position},
                         attribute);
}

LogicalResult GraphDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned position, NamedAttribute attribute) {
  return verifyKnownAttr(getTable(), {op, Carrier::Result, position},
                         attribute);
}
