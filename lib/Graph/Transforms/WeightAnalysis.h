//===- WeightAnalysis.h - What is known once a model is loaded --*- C++ -*-===//
//
// A *weight* is a tensor that follows from parameters and constants alone, with
// no symbol on the way. The runtime runs a task that reads only weights once,
// at load. So a pass hoists work just by doing it to the weights, and by
// keeping it out of the other tasks.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_WEIGHTANALYSIS_H
#define HIDET_LIB_GRAPH_TRANSFORMS_WEIGHTANALYSIS_H

#include "Graph/IR/KnownAttrs.h"

#include "mlir/IR/Operation.h"

namespace hidet::graph {

class WeightAnalysis {
public:
  WeightAnalysis() = default;
  /// Also moves the weights to the top of `block`, so that any op can use them.
  explicit WeightAnalysis(mlir::Block &block);

  /// For an op that is new, or about to be erased.
  void add(mlir::Operation *op);
  void remove(mlir::Operation *op) { sourceSizes.erase(op); }

  bool isWeight(mlir::Operation *op) const { return sourceSizes.contains(op); }
  bool isWeight(mlir::Value value) const {
    return isWeight(value.getDefiningOp());
  }

  /// Whether `op` is a weight that its users should read from memory. One that
  /// only grows, such as a broadcast or a mask made of iotas, is not; nor is a
  /// view that they read as fast as its input.
  bool isWorthStoring(mlir::Operation *op) const;

private:
  /// For each weight, the number of stored elements that it is computed from,
  /// or its own size if that is about the same or less.
  llvm::DenseMap<mlir::Operation *, int64_t> sourceSizes;
};

/// Whether `weight`, or the tensor that it is a view of, has a second user. A
/// changed copy of it would then take memory beside the original.
bool isShared(mlir::Value weight);

/// The values in `function` whose only users are matmuls that all read them as
/// B in one way. One changed copy serves these, and replaces the original.
llvm::DenseSet<mlir::Value> findReadAlike(mlir::Operation *function);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_WEIGHTANALYSIS_H
