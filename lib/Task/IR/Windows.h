//===- Windows.h - A prologue that unfolds an image -------------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_WINDOWS_H
#define HIDET_LIB_TASK_IR_WINDOWS_H

#include "HidetDialect/Task/IR/TaskOps.h"

namespace hidet::task {

/// What the `windows` of a prologue say. A row of it is one pixel of a
/// convolution's result, and holds the channels of a group for tap after tap.
struct Windows {
  struct Axis {
    int64_t taps, stride, dilation, before, after;

    /// From the first tap to the last.
    int64_t getReach() const { return (taps - 1) * dilation; }
  };

  static std::optional<Windows> find(mlir::Value buffer);
  /// The value of the attribute.
  static llvm::SmallVector<int64_t> flatten(llvm::ArrayRef<Axis> axes);

  /// The rows, as `[batch, positions...]`.
  Exprs getPixels() const;
  Exprs getTaps() const;
  /// The image's coordinates, but for the channel, of a row's first tap.
  Exprs getCorner(llvm::ArrayRef<Expr> pixel) const;

  /// `[batch, spatial..., groups * channels]`.
  mlir::TypedValue<BufferType> image;
  llvm::SmallVector<Axis, 3> axes;
  int64_t groups, channels;
};

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_WINDOWS_H
