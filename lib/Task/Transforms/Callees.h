//===- Callees.h - The tasks that a pass may change -------------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_TRANSFORMS_CALLEES_H
#define HIDET_LIB_TASK_TRANSFORMS_CALLEES_H

#include "HidetDialect/Task/IR/TemplateOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hidet::task {

/// Finds the tasks that have no schedule yet, and are the only callee of only
/// one call.
class Callees {
public:
  explicit Callees(mlir::ModuleOp module) : symbols(module) {
    for (auto function : module.getOps<mlir::func::FuncOp>())
      llvm::append_range(calls, function.getOps<CallOp>());
    for (CallOp call : calls)
      for (mlir::Attribute callee : call.getCallees())
        ++counts[callee];
  }

  TaskOp find(CallOp call) const {
    if (!call || call.getCallees().size() != 1 ||
        counts.lookup(call.getCallees()[0]) != 1)
      return {};
    auto task = symbols.lookup<TaskOp>(
        llvm::cast<mlir::FlatSymbolRefAttr>(call.getCallees()[0]).getAttr());
    bool isOpen = task.getAnchor() && !task.getSchedule() &&
                  task.getOps<VariantsOp>().empty();
    return isOpen ? task : TaskOp();
  }

  template <typename Anchor>
  Anchor findAnchor(CallOp call) const {
    TaskOp task = find(call);
    return task ? llvm::dyn_cast<Anchor>(*task.getAnchor()) : Anchor();
  }

  void prefixName(CallOp call, llvm::StringRef prefix) {
    TaskOp task = find(call);
    symbols.remove(task);
    task.setSymName((prefix + "_" + task.getSymName()).str());
    call.setCalleesAttr(mlir::ArrayAttr::get(
        call.getContext(), mlir::FlatSymbolRefAttr::get(symbols.insert(task))));
  }

  mlir::SymbolTable symbols;
  llvm::SmallVector<CallOp> calls;

private:
  llvm::DenseMap<mlir::Attribute, unsigned> counts;
};

} // namespace hidet::task

#endif // HIDET_LIB_TASK_TRANSFORMS_CALLEES_H
