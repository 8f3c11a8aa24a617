//===- Shares.h - Equal shares of unequal sequences -------------*- C++ -*-===//
//
// The host does not know how long the sequences of a cache are, so the blocks
// divide the work among themselves. They lay the tiles of keys of all sequences
// end to end, and each takes an equal *share*:
//
//   sequences  |---0---|-1-|-------------2-------------|--3--|
//   shares     |----0-----|----1-----|----2-----|-----3------|
//
// A second kernel merges the *pieces* of the sequences that were cut, in order.
// So the bits of a result depend on the lengths, but never on timing.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_SHARES_H
#define HIDET_LIB_SCHEDULE_ATTENTION_SHARES_H

#include "Schedule/Attention/Parts.h"

namespace hidet::schedule::attention {

/// The tiles of one sequence that fall to one block.
struct Piece {
  Expr sequence, from, to;
  /// Whether the sequence has other pieces too.
  mlir::Value isPartial;
};

class Shares {
public:
  /// Comes before the kernel. A share has at least `least` tiles, and a
  /// sequence costs as much as `overhead` tiles before its first.
  Shares(const Problem &problem, Expr count, int64_t least, int64_t overhead);

  const Expr &getCount() const { return count; }

  /// Visits the pieces of a share, and then waits for earlier kernels.
  /// `countTiles` takes the number of a sequence. Several blocks take each
  /// share, for other heads, and one of them `isFirst`.
  void forEachPiece(KernelBuilder &b, const Expr &share, mlir::Value isFirst,
                    llvm::function_ref<Expr(const Expr &)> countTiles,
                    llvm::function_ref<void(const Piece &)> body) const;
  /// Keeps one result of a partial piece.
  void store(KernelBuilder &b, const Expr &share, const Piece &piece,
             const Expr &head, const Expr &column,
             const Partial &partial) const;
  /// Builds the kernel that merges those into the output.
  void mergePieces(bool runsAhead) const;

private:
  const Problem &problem;
  Expr count;
  int64_t least, overhead;
  /// For each share, the results of the piece that continues a sequence, and of
  /// the one that leaves a sequence unfinished.
  mlir::Value partials;
  /// For each share, the number of the latter sequence and of the shares that
  /// continue it, which is 0 if there is none.
  mlir::Value unfinished;
};

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_SHARES_H
