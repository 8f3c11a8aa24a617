//===- Examples.cpp - Inputs on which to try a task -----------------------===//

#include "Task/IR/Examples.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

void task::setExamples(TaskOp task, ArrayRef<Example> examples) {
  Builder b(task);
  SmallVector<Attribute> entries;
  for (const Example &example : examples) {
    NamedAttrList fields;
    fields.set("input", b.getI64IntegerAttr(example.input));
    if (!example.columns.empty())
      fields.set("columns", ExprsAttr::get(b.getContext(), example.columns));
    if (example.usedRows)
      fields.set("used_rows", ExprAttr::get(b.getContext(), *example.usedRows));
    entries.push_back(b.getDictionaryAttr(fields));
  }
  task->setAttr(kExamplesAttr, b.getArrayAttr(entries));
}

static std::optional<Example> readExample(TaskOp task, Attribute entry) {
  auto fields = dyn_cast<DictionaryAttr>(entry);
  auto input = fields ? fields.getAs<IntegerAttr>("input") : IntegerAttr();
  IntegerAttr count = task.getNumInputsAttr();
  if (!input || !count ||
      input.getValue().uge(count.getValue().getLimitedValue()))
    return std::nullopt;
  Example example{unsigned(input.getValue().getLimitedValue()), {}};
  for (NamedAttribute field : fields) {
    auto columns = dyn_cast<ExprsAttr>(field.getValue());
    auto rows = dyn_cast<ExprAttr>(field.getValue());
    if (field.getName() == "columns" && columns)
      example.columns = Exprs(columns.getValue());
    else if (field.getName() == "used_rows" && rows)
      example.usedRows = rows.getValue();
    else if (field.getName() != "input")
      return std::nullopt;
  }
  return example;
}

std::optional<SmallVector<Example, 0>> task::readExamples(TaskOp task,
                                                          Attribute attribute) {
  SmallVector<Example, 0> examples;
  if (!attribute)
    return examples;
  auto entries = dyn_cast<ArrayAttr>(attribute);
  if (!entries)
    return std::nullopt;
  for (Attribute entry : entries) {
    std::optional<Example> example = readExample(task, entry);
    if (!example)
      return std::nullopt;
    examples.push_back(std::move(*example));
  }
  return examples;
}
