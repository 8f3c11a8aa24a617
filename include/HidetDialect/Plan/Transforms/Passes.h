//===- Passes.h - Passes on plans -------------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_PLAN_TRANSFORMS_PASSES_H
#define HIDETDIALECT_PLAN_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace hidet::plan {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "HidetDialect/Plan/Transforms/Passes.h.inc"

} // namespace hidet::plan

#endif // HIDETDIALECT_PLAN_TRANSFORMS_PASSES_H
