//===- QueryTiles.h - The tiles of a ragged step ----------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_QUERYTILES_H
#define HIDET_LIB_SCHEDULE_ATTENTION_QUERYTILES_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

/// The tiles of `m` queries into which the sequences of a paged cache are cut.
/// Only the device knows them. It lists those first that see the most keys.
class QueryTiles {
public:
  /// With `leavesSingles`, a sequence of one query gets no tile.
  QueryTiles(const Problem &problem, int64_t m, bool leavesSingles);

  /// How many tiles any table can give, and for costs, how many are expected.
  static Expr getMost(const Problem &problem, int64_t m, bool leavesSingles);
  static Expr guess(const Problem &problem, int64_t m, bool leavesSingles);

  /// Has one block make the list.
  void list(KernelBuilder &b, int64_t threads) const;

  /// A later kernel reads the list with these.
  Expr count(KernelBuilder &b) const;
  /// The number of a sequence, and that of the tile within it.
  std::pair<Expr, Expr> get(KernelBuilder &b, const Expr &position) const;

private:
  const Problem &problem;
  int64_t m;
  bool leavesSingles;
  Expr slots;
  /// For each slot its keys, its sequence and its tile; and the list, which
  /// follows its length.
  mlir::Value found, sorted;
};

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_QUERYTILES_H
