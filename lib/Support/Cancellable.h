//===- Cancellable.h - MLIR's work, under a cancel scope --------*- C++ -*-===//

#ifndef HIDET_SUPPORT_CANCELLABLE_H
#define HIDET_SUPPORT_CANCELLABLE_H

#include "HidetDialect/Support/Cancellation.h"
#include "Support/Parallel.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

namespace hidet {

/// Like `checkCancelled`, with a diagnostic for the error.
inline mlir::LogicalResult checkCancelled(mlir::MLIRContext *context) {
  if (llvm::Error error = checkCancelled())
    return emitError(mlir::UnknownLoc::get(context),
                     toString(std::move(error)));
  return mlir::success();
}

/// Like `PassManager::run`, but starts no pass once it is cancelled.
inline mlir::LogicalResult runPasses(mlir::PassManager &passes,
                                     mlir::Operation *op) {
  struct Stopper final : mlir::PassInstrumentation {
    void runBeforePass(mlir::Pass *pass, mlir::Operation *) override {
      if (scope && scope->poll())
        signalPassFailure(pass);
    }
    /// Nested passes run on threads that know nothing of it.
    CancelScope *scope = CancelScope::getCurrent();
  };
  passes.addInstrumentation(std::make_unique<Stopper>());
  mlir::LogicalResult result = passes.run(op);
  return failed(checkCancelled(passes.getContext())) ? mlir::failure() : result;
}

/// Like `mlir::failableParallelForEach`, whose caller only waits, and so could
/// not learn that it is cancelled.
inline mlir::LogicalResult
tryInParallel(mlir::MLIRContext *context, size_t count,
              llvm::function_ref<mlir::LogicalResult(size_t)> body) {
  std::atomic<bool> hasFailed = false;
  auto attempt = [&](size_t number) {
    if (!hasFailed && (failed(checkCancelled(context)) || failed(body(number))))
      hasFailed = true;
  };
  if (!context->isMultithreadingEnabled()) {
    for (size_t number = 0; number < count; ++number)
      attempt(number);
    return mlir::failure(hasFailed);
  }
  mlir::ParallelDiagnosticHandler inOrder(context);
  parallelFor(count, [&](size_t number) {
    inOrder.setOrderIDForThread(number);
    attempt(number);
    inOrder.eraseOrderIDForThread();
  });
  return mlir::failure(hasFailed);
}

} // namespace hidet

#endif // HIDET_SUPPORT_CANCELLABLE_H
