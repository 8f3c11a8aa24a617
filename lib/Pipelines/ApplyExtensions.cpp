//===- ApplyExtensions.cpp - Fusion patterns from outside -----------------===//

#include "HidetDialect/Graph/IR/GraphDialect.h"
#include "HidetDialect/Pipelines/Passes.h"
#include "HidetDialect/Support/Extension.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace hidet {
#define GEN_PASS_DEF_APPLYEXTENSIONS
#include "HidetDialect/Pipelines/Passes.h.inc"
} // namespace hidet

using namespace hidet;
using namespace mlir;

namespace {
/// Makes remarks of what patterns did, and of the reasons that they gave.
struct Reporter : RewriterBase::Listener {
  void notifyPatternBegin(const Pattern &, Operation *op) override {
    root.emplace(op->getLoc(), op->getName());
  }

  void notifyPatternEnd(const Pattern &pattern, LogicalResult status) override {
    if (succeeded(status))
      emitRemark(root->first)
          << root->second << " fused by " << pattern.getDebugName();
  }

  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> addReason) override {
    // Each round of the driver asks again.
    if (!refused.insert(loc).second)
      return;
    InFlightDiagnostic remark = emitRemark(loc);
    remark << root->second << " not fused: ";
    addReason(*remark.getUnderlyingDiagnostic());
  }

  /// Kept apart from the op, which the pattern may erase.
  std::optional<std::pair<Location, OperationName>> root;
  DenseSet<Location> refused;
};

struct ApplyExtensionsPass
    : hidet::impl::ApplyExtensionsBase<ApplyExtensionsPass> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    for (const Extension &extension : Extensions(&getContext()))
      extension.addFusionPatterns(patterns);
    if (patterns.getNativePatterns().empty() &&
        !patterns.getPDLPatterns().getModule())
      return markAllAnalysesPreserved();

    Reporter reporter;
    GreedyRewriteConfig config;
    config.setListener(remarks ? &reporter : nullptr);
    if (succeeded(
            applyPatternsGreedily(getOperation(), std::move(patterns), config)))
      return;
    emitError(getOperation().getLoc(),
              "the fusion patterns of extensions do not converge");
    signalPassFailure();
  }
};
} // namespace
