//===- KnownAttrs.cpp - Where htask's attributes may stand ----------------===//

#include "Task/IR/KnownAttrs.h"

#include "Graph/IR/AttrTable.h"
#include "HidetDialect/Support/Architecture.h"
#include "HidetDialect/Task/IR/TemplateOps.h"
#include "Task/IR/Examples.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::task;
using graph::Carrier;
using graph::KnownAttr;

//===----------------------------------------------------------------------===//
// Places
//===----------------------------------------------------------------------===//

static bool isVariant(const Carrier &carrier) {
  return isa<TaskOp>(carrier.op) &&
         isa_and_present<TemplateOp, VariantsOp>(carrier.op->getParentOp());
}

static bool isTaskOrAnchor(const Carrier &carrier) {
  return isa<TaskOp, AnchorOpInterface>(carrier.op);
}

static bool isKernelArgument(const Carrier &carrier) {
  return carrier.kind == Carrier::Argument &&
         carrier.op->getName().getStringRef() == "gpu.func";
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

static bool isBetween(Attribute value, int64_t least, int64_t most) {
  auto number = dyn_cast<IntegerAttr>(value);
  return number &&
         (number.getType().isSignlessInteger(32) ||
          number.getType().isSignlessInteger(64)) &&
         least <= number.getInt() && number.getInt() <= most;
}

static KnownAttr::Values integers(int64_t least, int64_t most = INT64_MAX) {
  std::string upper = most == INT64_MAX ? "" : " to " + std::to_string(most);
  return {"an integer from " + std::to_string(least) + upper,
          [=](Attribute value, const Carrier &) {
            return isBetween(value, least, most);
          }};
}

static bool isListOf(Attribute value, function_ref<bool(Attribute)> isElement) {
  auto list = dyn_cast<ArrayAttr>(value);
  return list && !list.empty() && llvm::all_of(list, isElement);
}

static bool isIndexWidth(Attribute value, const Carrier &) {
  return isBetween(value, 32, 32) || isBetween(value, 64, 64);
}

static bool areKnobs(Attribute value, const Carrier &) {
  auto knobs = dyn_cast<DictionaryAttr>(value);
  return knobs && llvm::all_of(knobs, [](NamedAttribute knob) {
           return isListOf(knob.getValue(), [](Attribute number) {
             return isBetween(number, 0, INT64_MAX) &&
                    cast<IntegerAttr>(number).getType().isInteger(64);
           });
         });
}

static bool isTarget(Attribute value) {
  auto name = dyn_cast<StringAttr>(value);
  return name && findArchitecture(name);
}

/// Whether `expr` has one value for a whole launch.
static bool isSize(const Expr &expr) {
  return !expr.contains(Expr::Kind::Variable) &&
         !expr.contains(Expr::Kind::Lane);
}

static bool isLeaf(Attribute value, const Carrier &) {
  auto leaf = dyn_cast<ExprAttr>(value);
  return leaf && isSize(leaf.getValue());
}

static bool areSpans(Attribute value, const Carrier &) {
  auto spans = dyn_cast<ExprsAttr>(value);
  return spans && llvm::all_of(spans.getValue(), isSize);
}

static bool areInputs(Attribute value, const Carrier &task) {
  auto positions = dyn_cast<DenseI32ArrayAttr>(value);
  IntegerAttr count = cast<TaskOp>(task.op).getNumInputsAttr();
  return positions && count &&
         llvm::all_of(positions.asArrayRef(), [&](int32_t position) {
           return position >= 0 && count.getValue().sgt(position);
         });
}

static bool areExamples(Attribute value, const Carrier &task) {
  return readExamples(cast<TaskOp>(task.op), value).has_value();
}

static bool isOriginField(NamedAttribute field) {
  StringRef name = field.getName();
  if (name == "tf32")
    return isa<BoolAttr>(field.getValue());
  if (name == "ops") {
    auto ops = dyn_cast<ArrayAttr>(field.getValue());
    return ops && llvm::all_of(ops, llvm::IsaPred<StringAttr>);
  }
  auto number = dyn_cast<ExprAttr>(field.getValue());
  if (!number)
    return false;
  if (llvm::is_contained({"bits", "roundings", "sum_bits"}, name))
    return number.getValue().getConstant().value_or(-1) >= 0;
  return llvm::is_contained({"bytes", "flops", "sum"}, name) &&
         isSize(number.getValue());
}

static bool isOrigin(Attribute value, const Carrier &) {
  auto fields = dyn_cast<DictionaryAttr>(value);
  return fields && llvm::all_of(fields, isOriginField);
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

static std::vector<KnownAttr> makeTable() {
  using graph::noValue;
  using graph::onOps;
  KnownAttr::Places module = onOps({"builtin.module"}),
                    task = onOps({"htask.task"}),
                    function = onOps({"gpu.func"}),
                    variant = {"a variant of an 'htask.template'", isVariant},
                    argument = {"an argument of a 'gpu.func'",
                                isKernelArgument};
  std::string targets = listTargets(/*withHost=*/true);
  return {
      {kColdWeightsAttr, task, noValue()},
      {kEarlyBytesAttr, onOps({"htask.await_earlier_kernels"}), integers(0)},
      {kEarlyCacheAttr, task, noValue()},
      {kExamplesAttr,
       task,
       {"a list of dictionaries with the position of an input, and perhaps "
        "columns and used_rows",
        areExamples}},
      {kInBoundsAttr, onOps({"scf.if"}), noValue()},
      {kIndexBitsAttr, function, {"32 or 64", isIndexWidth}},
      {kKnobsAttr,
       variant,
       {"a dictionary of lists of integers that are not negative", areKnobs}},
      {kLeafAttr, argument, {"an #htask.expr of symbols", isLeaf}},
      {kMultipleOfAttr, argument, integers(1)},
      {kOriginAttr,
       onOps({"htask.call", "hplan.dispatch"}),
       {"a dictionary of some of: the sizes bytes, flops and sum; the counts "
        "bits, roundings and sum_bits; the strings ops; the boolean tf32",
        isOrigin}},
      {kReadsOnceAttr, onOps({"htask.kernel"}), noValue()},
      {kSpaceAttr, module, integers(0, 2)},
      {kSpansAttr,
       {"a task or its anchor", isTaskOrAnchor},
       {"an #htask.exprs of symbols", areSpans}},
      {kTargetAttr,
       module,
       {targets,
        [](Attribute value, const Carrier &) { return isTarget(value); }}},
      {kTargetsAttr,
       variant,
       {"a list of some of " + targets,
        [](Attribute value, const Carrier &) {
          return isListOf(value, isTarget);
        }}},
      {kVectorMathAttr, function, noValue()},
      {kVersionAttr, module, integers(1, kFormatVersion)},
      {kWeightsAttr,
       task,
       {"an array<i32> of positions of the task's inputs", areInputs}},
  };
}

static LogicalResult verifyAttr(const Carrier &carrier,
                                NamedAttribute attribute) {
  static const std::vector<KnownAttr> kTable = makeTable();
  return graph::verifyKnownAttr(kTable, carrier, attribute);
}

LogicalResult TaskDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  // A later version explains whatever else is unknown.
  if (auto version = op->getAttrOfType<IntegerAttr>(kVersionAttr);
      version && isBetween(version, kFormatVersion + 1, INT64_MAX))
    return emitError(op->getLoc(), "unsupported format version ")
           << version.getInt() << "; this release reads up to "
           << kFormatVersion;
  return verifyAttr({op}, attribute);
}

LogicalResult TaskDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned position,
                                                    NamedAttribute attribute) {
  return verifyAttr({op, Carrier::Argument, position}, attribute);
}

LogicalResult TaskDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned position, NamedAttribute attribute) {
  return verifyAttr({op, Carrier::Result, position}, attribute);
}
