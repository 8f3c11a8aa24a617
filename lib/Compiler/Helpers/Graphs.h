//===- Graphs.h - The graphs of the runtime's helpers -----------*- C++ -*-===//

#ifndef HIDET_COMPILER_HELPERS_GRAPHS_H
#define HIDET_COMPILER_HELPERS_GRAPHS_H

#include "Format/Helpers.h"

#include "mlir/IR/BuiltinOps.h"

namespace hidet {

/// These two give the text of a graph.
std::string writeMover(const runtime::helper::Mover &mover);
std::string writeSampler(runtime::helper::sampler::Method method,
                         const runtime::TensorType &logits);

/// Adds the template `@best_of_likeliest`, which the sampler for top-k applies.
void addTopKTemplate(mlir::ModuleOp module, const runtime::TensorType &logits);

} // namespace hidet

#endif // HIDET_COMPILER_HELPERS_GRAPHS_H
