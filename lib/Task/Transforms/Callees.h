//===- Callees.h - The tasks that a pass may change -------------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_TRANSFORMS_CALLEES_H
#define HIDET_LIB_TASK_TRANSFORMS_CALLEES_H

#include "HidetDialect/Task/IR/TemplateOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hidet::task {

/// The attribute with which an op lists the candidates of a task.
inline constexpr llvm::StringLiteral kCalleesAttr = "callees";

/// Visits the calls and dispatches of the tasks of `module`.
inline void forEachCaller(
    mlir::ModuleOp module,
    llvm::function_ref<void(mlir::Operation *, mlir::ArrayAttr)> visit) {
  module.getBody()->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) {
    if (llvm::isa<TaskOp, mlir::ModuleOp>(op))
      return mlir::WalkResult::skip();
    if (auto callees = llvm::dyn_cast_if_present<mlir::ArrayAttr>(
            op->getInherentAttr(kCalleesAttr).value_or(nullptr)))
      visit(op, callees);
    return mlir::WalkResult::advance();
  });
}

/// Finds the tasks that have no schedule yet, and are the only callee of only
/// one call or dispatch.
class Callees {
public:
  explicit Callees(mlir::ModuleOp module) : symbols(module) {
    for (auto function : module.getOps<mlir::func::FuncOp>())
      llvm::append_range(calls, function.getOps<CallOp>());
    forEachCaller(module, [&](mlir::Operation *, mlir::ArrayAttr callees) {
      for (mlir::Attribute callee : callees)
        ++counts[callee];
    });
  }

  TaskOp find(CallOp call) const {
    return call ? find(call.getCallees()) : TaskOp();
  }
  TaskOp find(mlir::ArrayAttr callees) const {
    if (callees.size() != 1 || counts.lookup(callees[0]) != 1)
      return {};
    auto task = symbols.lookup<TaskOp>(
        llvm::cast<mlir::FlatSymbolRefAttr>(callees[0]).getAttr());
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
