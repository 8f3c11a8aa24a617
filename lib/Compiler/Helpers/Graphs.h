//===- Graphs.h - The graphs of the runtime's helpers -----------*- C++ -*-===//

#ifndef HIDET_COMPILER_HELPERS_GRAPHS_H
#define HIDET_COMPILER_HELPERS_GRAPHS_H

#include "Format/Helpers.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace hidet {

/// These two give the text of a graph.
std::string writeMover(const runtime::helper::Mover &mover);
std::string writeSampler(runtime::helper::sampler::Method method,
                         const runtime::TensorType &logits);

using HelperGraph = llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>;

/// Those of a step graph.
HelperGraph buildFeed(mlir::MLIRContext &context);
HelperGraph buildStepSampler(mlir::MLIRContext &context,
                             runtime::helper::step::Method method,
                             const runtime::TensorType &logits);

/// Adds the template `@best_of_likeliest`, which the sampler for top-k applies.
void addTopKTemplate(mlir::ModuleOp module, const runtime::TensorType &logits);

} // namespace hidet

#endif // HIDET_COMPILER_HELPERS_GRAPHS_H
