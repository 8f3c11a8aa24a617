//===- TemplateOps.h - Templates that are written by hand -------*- C++ -*-===//

#ifndef HIDETDIALECT_TASK_IR_TEMPLATEOPS_H
#define HIDETDIALECT_TASK_IR_TEMPLATEOPS_H

#include "HidetDialect/Graph/IR/GraphInterfaces.h"
#include "HidetDialect/Task/IR/TaskOps.h"

#include "llvm/ADT/StringMap.h"

namespace hidet::task {

/// Values for the symbols of a template.
struct Substitution {
  Expr apply(const Expr &expr) const;
  /// Rewrites all attributes and types in `op`.
  void apply(mlir::Operation *op) const;

  llvm::StringMap<Expr> values;
};

/// Each setting of a variant's knobs. The last knob by name changes fastest.
llvm::SmallVector<mlir::DictionaryAttr> getKnobSettings(TaskOp variant);

} // namespace hidet::task

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/TemplateOps.h.inc"

#endif // HIDETDIALECT_TASK_IR_TEMPLATEOPS_H
