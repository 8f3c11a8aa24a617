//===- Templates.cpp - A hand-written template in a task ------------------===//

#include "Conversion/GraphToTask/Templates.h"

#include "Task/IR/KnownAttrs.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::task;

/// Dims and knobs are replaced at once: a dim of the graph may have the name of
/// a knob.
static void addVariant(OpBuilder &builder, ApplyOp op, TaskOp variant,
                       DictionaryAttr knobs, Substitution symbols) {
  for (NamedAttribute knob : knobs)
    symbols.values[knob.getName()] =
        cast<IntegerAttr>(knob.getValue()).getInt();
  auto copy = cast<TaskOp>(builder.clone(*variant));
  copy.setSymName("v" +
                  std::to_string(copy->getBlock()->getOperations().size()));
  symbols.apply(copy);
  copy->removeAttr(kKnobsAttr);
  copy.setScheduleAttr(builder.getAttr<ScheduleAttr>(
      builder.getStringAttr(op.getCallee() + "." + variant.getSymName()),
      knobs));
}

void hidet::instantiateTemplate(ImplicitLocOpBuilder &builder, ApplyOp op,
                                ValueRange sources, Value destination) {
  TemplateOp callee = op.getTemplate();
  Substitution dims = op.bindDims();
  auto buffers = llvm::to_vector(sources);
  buffers.push_back(destination);

  auto variants = VariantsOp::create(builder, buffers);
  auto inside = OpBuilder::atBlockEnd(&variants.getBodyRegion().emplaceBlock());
  for (TaskOp variant : callee.getVariants())
    for (DictionaryAttr knobs : getKnobSettings(variant))
      addVariant(inside, op, variant, knobs, dims);

  OwningOpRef<TaskOp> definition = callee.getDefinition().clone();
  dims.apply(*definition);
  IRMapping values;
  values.map(definition->getBody()->getArguments(), buffers);
  for (Operation &member : *definition->getBody())
    builder.clone(member, values);
}
