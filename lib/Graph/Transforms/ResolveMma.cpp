//===- ResolveMma.cpp - Applies the `mma` option --------------------------===//

#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace hidet::graph {
#define GEN_PASS_DEF_RESOLVEMMA
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
struct ResolveMmaPass : graph::impl::ResolveMmaBase<ResolveMmaPass> {
  using Base::Base;

  void runOnOperation() override {
    std::optional<MmaMode> mode = symbolizeMmaMode(mma);
    if (!mode) {
      emitError(getOperation().getLoc())
          << "the option `mma` is '" << mma.getValue()
          << "'; it must be mma, tf32, tf32x3 or simt";
      return signalPassFailure();
    }
    getOperation().walk([&](Operation *any) {
      TypeSwitch<Operation *>(any).Case<MatmulOp, GroupedMatmulOp, AttentionOp>(
          [&](auto op) {
            if (!op.getMmaAttr())
              op.setMmaAttr(MmaAttr::get(&getContext(), *mode));
          });
    });
  }
};
} // namespace
