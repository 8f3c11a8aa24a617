//===- Labels.h - How reports name steps and tensors ------------*- C++ -*-===//

#ifndef HIDET_ENGINE_INSTRUMENTS_LABELS_H
#define HIDET_ENGINE_INSTRUMENTS_LABELS_H

#include "Engine/Report.h"
#include "HidetDialect/Runtime/Program.h"

namespace hidet::engine {

inline unsigned getPosition(const runtime::Plan &plan,
                            const runtime::BoundStep &step) {
  return step.step - plan.steps.data();
}

/// `matmul, add at model.mlir:7`, with the place of the last op that has one.
std::string describeOps(const runtime::Plan &plan, const runtime::Step &step);
/// `step 3 (matmul, add at model.mlir:7)`.
std::string describeStep(const runtime::Plan &plan,
                         const runtime::BoundStep &step);
/// `input 'x'`, `weight 'w'`, or for any other buffer `tensor 12`.
std::string describeBuffer(const runtime::Plan &plan, unsigned buffer);

llvm::json::Value toJson(llvm::ArrayRef<runtime::SourceOp> ops);

/// The steps and the tensors between them, in Graphviz's language.
void drawPlan(const runtime::Plan &plan, llvm::raw_ostream &os);

} // namespace hidet::engine

#endif // HIDET_ENGINE_INSTRUMENTS_LABELS_H
