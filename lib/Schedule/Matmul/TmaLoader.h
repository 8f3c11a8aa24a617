//===- TmaLoader.h - An operand's way into shared memory by TMA -*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_TMALOADER_H
#define HIDET_LIB_SCHEDULE_MATMUL_TMALOADER_H

#include "Schedule/Matmul/Tiling.h"
#include "Task/IR/Windows.h"

namespace hidet::schedule {

/// TMA reads a strided view with aligned rows, and computes nothing. Any other
/// operand is first *packed* into a scratch tensor by a kernel of its own: one
/// that has a computing prologue or unaligned rows, or that is f32 and not
/// K-major, which `wgmma` does not take.
///
/// It also reads the windows of an image, in its im2col mode. One copy then
/// moves some channels of one tap, for all pixels of a tile.
///
/// The B of a compensated product has two *planes* in shared memory, its high
/// and its low tf32 part. Either packing splits it, or the kernel does.
class TmaLoader {
public:
  /// An operand, and whether packing splits it.
  struct Source {
    const Operand &operand;
    bool isSplit = false;
  };

  /// Comes before the kernel. The `sharers` blocks of a cluster need the same
  /// tile, and each loads a share of it for all.
  TmaLoader(const Problem &problem, Source source, int64_t rows,
            int64_t sharers);

  static bool canServe(const Operand &operand);
  static bool mustPack(const Problem &problem, Source source);
  static void addGuards(const Problem &problem, Source source,
                        llvm::SmallVectorImpl<Guard> &guards);
  /// In nanoseconds.
  static Expr getPackingTime(const Problem &problem, Source source,
                             const CostConstants &c);
  /// The millicycles that a line of the operand adds to a step.
  static Expr getLineCost(const Problem &problem, Source source,
                          const CostConstants &c);
  /// The bytes, up to a cache line, that divide the rows that TMA reads.
  static int64_t getAlignment(const Problem &problem, Source source);

  void allocate(KernelBuilder &b, int64_t stages);
  void prefetchMaps(KernelBuilder &b) const;
  /// Starts this block's share of the copies of one step.
  void issue(KernelBuilder &b, llvm::ArrayRef<Expr> batch, const Expr &row,
             const Expr &k, mlir::Value pipeline, const Expr &step,
             const Expr &sharer) const;

  /// Sends for a step of a matrix that is no windows and has no sharers.
  void prefetch(KernelBuilder &b, llvm::ArrayRef<Expr> batch, const Expr &row,
                const Expr &k) const;

  mlir::Value getMemory() const { return tiles; }
  KernelBuilder::SharedTile at(const Expr &step, const Expr &row) const;
  /// A warp splits 16 rows of a step that has landed whole in the first plane.
  void split(KernelBuilder &b, const Expr &step, const Expr &row,
             const Expr &lane) const;
  static constexpr int64_t kSplitRows = 16;

private:
  /// The source index of the box at `outer` and `inner` within a step.
  Exprs locateBox(KernelBuilder &b, llvm::ArrayRef<Expr> batch, const Expr &row,
                  const Expr &k, const Expr &outer, const Expr &inner) const;
  /// The source index of the copy that starts at `row` and `k`.
  Exprs locateWindows(KernelBuilder &b, llvm::ArrayRef<Expr> batch,
                      const Expr &row, const Expr &k) const;

  const Problem &problem;
  bool kMajor;
  int64_t sharers, planes, stages = 0;
  /// A tile, and the piece of it that one copy moves, each outer dim first.
  std::array<int64_t, 2> shape, box;
  /// The batch dims that the tensor maps have, innermost first.
  llvm::SmallVector<unsigned> batchAxes;
  std::optional<task::Windows> windows;
  llvm::SmallVector<mlir::Value, 2> maps;
  mlir::Value tiles;
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_TMALOADER_H
