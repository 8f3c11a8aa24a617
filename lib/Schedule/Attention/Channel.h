//===- Channel.h - Tiles on their way through shared memory -----*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_CHANNEL_H
#define HIDET_LIB_SCHEDULE_ATTENTION_CHANNEL_H

#include "Schedule/Attention/Softmax.h"
#include "Schedule/Strided.h"

namespace hidet::schedule::attention {

/// The most bytes in a row of a swizzled panel.
inline constexpr int64_t kPanelBytes = 128;

/// A ring of tiles of one operand, which TMA brings. It fills what lies beyond
/// the operand's ends with zeros.
class Channel {
public:
  /// Comes before the kernel. What TMA cannot read is first copied. `shape` is
  /// that of `buffer`, but may have 1 where all elements along a dim are one.
  /// With `boxRows`, a tile comes in boxes of that many rows.
  Channel(const Problem &problem, mlir::Value buffer,
          llvm::ArrayRef<Expr> shape, int64_t rows, int64_t columns,
          int64_t boxRows = 0);

  static bool needsCopy(mlir::Value buffer, llvm::ArrayRef<Expr> shape);

  /// With `isLoaded`, threads read the tiles, and not tensor cores.
  void allocate(KernelBuilder &b, int64_t numStages, int64_t readers,
                bool isLoaded = false);
  void prefetch(KernelBuilder &b) const { task::PrefetchMapOp::create(b, map); }
  /// Takes the corner of each box.
  void send(KernelBuilder &b, const Expr &step,
            llvm::ArrayRef<Exprs> corners) const;
  void wait(KernelBuilder &b, const Expr &step) const {
    task::WaitOp::create(b, pipeline, b.getValue(step));
  }
  /// Each warp that reads calls this.
  void release(KernelBuilder &b, const Expr &step) const;

  KernelBuilder::SharedTile at(KernelBuilder &b, const Expr &step,
                               const Expr &row = 0) const {
    return {tiles, {b.let(step) % stages, row, 0}, /*isKMajor=*/true};
  }
  TileSoftmax::Staged getStaged(KernelBuilder &b, const Expr &step,
                                const Expr &row) const {
    return {tiles, b.let(b.let(step) % stages) * (columns / panel), row};
  }

private:
  mlir::Type element;
  /// Those of the map, from the innermost.
  llvm::SmallVector<unsigned> axes;
  int64_t rows, columns, boxRows, panel, stages = 0;
  /// Whether each panel has an index of its own along the first dim of `tiles`.
  bool arePanelsApart = false;
  mlir::Value map, tiles, pipeline;
};

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_CHANNEL_H
