//===- Examples.h - Inputs on which to try a task ---------------*- C++ -*-===//
//
// The work of some anchors depends on integers among their inputs: how full a
// cache is, or which rows belong to which expert. The tuner has only shapes, so
// such a task carries formulas for typical values.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_TASK_IR_EXAMPLES_H
#define HIDET_LIB_TASK_IR_EXAMPLES_H

#include "HidetDialect/Task/IR/TaskOps.h"

namespace hidet::task {

/// On a task: a list of dictionaries, with the fields of `Example`.
inline constexpr llvm::StringLiteral kExamplesAttr = "htask.examples";

/// As `runtime::InputExample`.
struct Example {
  unsigned input;
  Exprs columns;
  std::optional<Expr> usedRows = {};
};

void setExamples(TaskOp task, llvm::ArrayRef<Example> examples);
/// Nothing if `attribute` is not a valid one for `task`. Null is an empty list.
std::optional<llvm::SmallVector<Example, 0>>
readExamples(TaskOp task, mlir::Attribute attribute);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_EXAMPLES_H
