//===- Replace.h - One op becomes hgraph ops, or stays ----------*- C++ -*-===//

#ifndef HIDET_LIB_BRIDGE_REPLACE_H
#define HIDET_LIB_BRIDGE_REPLACE_H

#include "Import/Builders.h"

namespace hidet::bridge {

using import::GraphBuilder;
using import::Ints;
using import::Tensor;
using Tensors = llvm::SmallVector<Tensor, 1>;

/// Gives a tensor for each result of the op, or leaves a fault in the builder.
/// That of an unused result may be null.
using Formula = llvm::function_ref<Tensors(GraphBuilder &)>;

/// The ops in the functions of `module`, each after the ops that it holds.
llvm::SmallVector<mlir::Operation *> collectOps(mlir::ModuleOp module);

/// Replaces `op` by what `formula` builds, and erases the earlier ops that only
/// served it. After a fault nothing changes, and this gives the fault.
std::optional<std::string> replace(mlir::Operation *op, Formula formula);

/// The same for an op of upstream, whose tensors must be static. A fault
/// becomes a remark.
void importOp(mlir::Operation *op, Formula formula);

/// A tensor that `op` uses, or a scalar constant as a tensor of rank 0.
Tensor read(GraphBuilder &builder, mlir::Value value);
Tensor buildConstant(GraphBuilder &builder, mlir::Attribute value);
/// `hgraph` has no `index`, and takes `i64` for it.
mlir::Type getGraphElement(mlir::Type type);
/// The number that all elements of `tensor` are known to be.
std::optional<double> getSplat(Tensor tensor);

/// How a window moves over the spatial dims of a channels-last image.
struct Window {
  Tensor convolve(Tensor image, Tensor weight, int64_t groups,
                  bool isTransposed = false,
                  import::Sums sums = import::Sums::Rounded) const;
  Tensor pool(graph::ReduceKind kind, Tensor image,
              llvm::ArrayRef<int64_t> taps) const;

  Ints strides, dilations;
  Exprs before, after;
};

} // namespace hidet::bridge

#endif // HIDET_LIB_BRIDGE_REPLACE_H
