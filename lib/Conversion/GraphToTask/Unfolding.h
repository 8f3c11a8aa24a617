//===- Unfolding.h - A product that is a convolution ------------*- C++ -*-===//

#ifndef HIDET_LIB_CONVERSION_GRAPHTOTASK_UNFOLDING_H
#define HIDET_LIB_CONVERSION_GRAPHTOTASK_UNFOLDING_H

#include "HidetDialect/Graph/IR/GraphInterfaces.h"

namespace hidet {

/// An image whose windows are the rows of a matrix.
struct Unfolding {
  /// Looks through the views that make `operand`, as far as they stand in the
  /// block of `user`, which sees it through `view`.
  static std::optional<Unfolding>
  find(mlir::Value operand, const graph::View &view, mlir::Operation *user);

  mlir::Value image;
  /// As `htask.prologue` takes them.
  llvm::SmallVector<int64_t> windows;
};

} // namespace hidet

#endif // HIDET_LIB_CONVERSION_GRAPHTOTASK_UNFOLDING_H
