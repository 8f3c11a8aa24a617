//===- KeyTiles.h - The tiles of keys that queries visit --------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_KEYTILES_H
#define HIDET_LIB_SCHEDULE_ATTENTION_KEYTILES_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

/// The tiles of keys that a tile of queries visits. The first `whole` of them
/// lie wholly within what each of the queries sees. The others are *edges*.
struct KeyTiles {
  /// All that the causal limit and the window leave to `m` of the sequence's
  /// queries. Masks may still act on whole ones.
  KeyTiles(KernelBuilder &b, const Problem &problem,
           const task::Sequence &sequence, const Expr &firstRow, const Expr &m,
           int64_t n);
  /// Those that a survey has listed in `lists[corner]`. No mask acts on whole
  /// ones.
  KeyTiles(KernelBuilder &b, mlir::Value lists, Exprs corner);

  /// The number of the tile that is visited at `position`.
  Expr get(KernelBuilder &b, const Expr &position) const;

  /// At least 1, and more than `whole`.
  Expr count;
  Expr whole;

private:
  Expr read(KernelBuilder &b, const Expr &position) const;

  mlir::Value lists;
  Exprs corner;
  /// With a window, the first tile, and the edges from there on. They are
  /// visited last.
  Expr first, leading;
};

/// The lists of the tiles that the masks leave, for tiles of `m` queries and
/// `n` keys.
class Survey {
public:
  /// Builds the kernels that make the lists.
  Survey(const Problem &problem, int64_t m, int64_t n);

  static bool isPossible(const Problem &problem, int64_t n);
  static void addGuards(const Problem &problem, int64_t n,
                        llvm::SmallVectorImpl<Guard> &guards);
  static Expr getTime(const Problem &problem);
  /// For costs: how many of `tiles` a tile of queries is expected to visit, and
  /// how many of those that it does are edges.
  static Expr guessVisits(const Problem &problem, const Expr &tiles);
  static Expr guessEdges(const Problem &problem, const Expr &visits);

  KeyTiles read(KernelBuilder &b, const Expr &batch, const Expr &head,
                const Expr &queryTile) const;

private:
  mlir::Value lists;
};

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_KEYTILES_H
