//===- AttentionSequence.h - Where keys and values live ---------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_ATTENTIONSEQUENCE_H
#define HIDET_LIB_TASK_IR_ATTENTIONSEQUENCE_H

#include "Graph/IR/AttentionShapes.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/IndexScope.h"

namespace hidet::task {

graph::AttentionDims getDims(AttentionOp op);

/// One sequence: of the batch, or of the table of a paged cache. A *query* is
/// an index into the operand, and a *position* counts the sequence's keys.
class Sequence {
public:
  /// With a cache, this reads what it says of the sequence, and clamps that.
  Sequence(mlir::ImplicitLocOpBuilder &builder, IndexScope &scope,
           AttentionOp op, const Expr &number);

  /// The sequence that has this query of the batch, and the one that adds this
  /// row to a paged cache.
  static Sequence ofQuery(mlir::ImplicitLocOpBuilder &builder,
                          IndexScope &scope, AttentionOp op, const Expr &batch,
                          const Expr &query);
  static Sequence ofRow(mlir::ImplicitLocOpBuilder &builder, IndexScope &scope,
                        AttentionOp op, const Expr &row);
  /// The number of the last sequence from `low` to `high` whose `key` is at
  /// most `bound`. The key takes a number and its entry in `column`, and must
  /// not fall. That of `low` is never looked at.
  static Expr search(mlir::ImplicitLocOpBuilder &builder, IndexScope &scope,
                     AttentionOp op, graph::TableColumn column, const Expr &low,
                     const Expr &high, const Expr &bound,
                     llvm::function_ref<Expr(const Expr &, const Expr &)> key);

  /// The query sees the positions from `getBegin` up to `getEnd`.
  Expr getBegin(const Expr &query) const;
  Expr getEnd(const Expr &query) const;
  /// The last index of the masks, for a query and a position.
  Expr getMaskColumn(const Expr &query, const Expr &position) const;
  /// Reads which page of the pool is the sequence's `number`-th.
  Expr getPage(const Expr &number) const;
  /// The index of a position in `keys` and `values`, without the last dim.
  Exprs locate(const Expr &group, const Expr &position) const;

  /// The cache's, or else the operands.
  mlir::Value keys, values;
  /// The index along their first dim, unless they are paged, and along that of
  /// the operands.
  Expr slot, batch;
  /// How many keys come before the one that belongs to the first query. Without
  /// a cache it may be negative.
  Expr past;
  /// How many keys there are, with those that the op adds.
  Expr count;
  /// Its share of the queries, and the first of the rows that it adds.
  Expr firstQuery, queries, firstRow;

private:
  void readTable(const Expr &number);

  mlir::ImplicitLocOpBuilder *builder;
  IndexScope *scope;
  mutable AttentionOp op;
  Expr pageOffset;
};

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_ATTENTIONSEQUENCE_H
