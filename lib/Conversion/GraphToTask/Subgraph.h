//===- Subgraph.h - The ops that become one task ----------------*- C++ -*-===//

#ifndef HIDET_LIB_CONVERSION_GRAPHTOTASK_SUBGRAPH_H
#define HIDET_LIB_CONVERSION_GRAPHTOTASK_SUBGRAPH_H

#include "HidetDialect/Graph/IR/UpdateOp.h"

#include "llvm/ADT/SetVector.h"

namespace hidet {

/// A fusion group, or one op by itself.
///
/// Its task has one loop that writes all outputs: over the anchor's result, or
/// without an anchor over the last output.
struct Subgraph {
  /// Emits an error if no task can compute `op`.
  static mlir::FailureOr<Subgraph> analyze(mlir::Operation *op);

  /// In order, without constants.
  llvm::SmallVector<mlir::Operation *> ops;
  /// What it reads from memory, which a splat constant is not.
  llvm::SmallSetVector<mlir::Value, 4> inputs;
  llvm::SmallVector<mlir::Value> outputs;

  /// May be null.
  graph::AnchorOpInterface anchor;
  /// The anchors, if they are updates, in the order of the outputs. Their
  /// inputs are not among `inputs`, but the first values of those, and the loop
  /// is over their values.
  llvm::SmallVector<graph::UpdateOp, 1> updates;
  /// The ops that depend on the anchor's result, in order.
  llvm::SmallVector<graph::ComputeOpInterface> epilogue;

  /// The shape of the loop.
  Exprs domain;
  /// The element of a value that one step of the loop is in charge of. Each
  /// output and each op of the epilogue has one.
  llvm::DenseMap<mlir::Value, Exprs> indices;
};

} // namespace hidet

#endif // HIDET_LIB_CONVERSION_GRAPHTOTASK_SUBGRAPH_H
