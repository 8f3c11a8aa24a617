//===- Softmax.h - A softmax over scores that come in pieces ----*- C++ -*-===//
//
// A row keeps its greatest score so far, `top`, and the `sum` of its weights,
// exp(score - top). When the top rises, all that was summed so far is
// multiplied by the *decay*, exp(old top - new top). The division by the sum
// comes last. So no score is kept beyond its piece.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_SOFTMAX_H
#define HIDET_LIB_SCHEDULE_ATTENTION_SOFTMAX_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

using graph::Scalar;
using Scalars = llvm::SmallVector<Scalar, 4>;

Scalar getFloat(KernelBuilder &b, double value);
Scalar wrap(KernelBuilder &b, mlir::Value value);
Scalars unpack(KernelBuilder &b, mlir::Value vector);
mlir::Value pack(KernelBuilder &b, llvm::ArrayRef<Scalar> scalars);
/// Rounds to `element` in vectors of two, which share an instruction and a
/// register.
KernelBuilder::Values roundInPairs(KernelBuilder &b,
                                   llvm::ArrayRef<Scalar> scalars,
                                   mlir::Type element);
mlir::Value concatenate(KernelBuilder &b, mlir::ValueRange vectors);
/// Between an index and an `i32`, which must not be negative.
Scalar toInteger(KernelBuilder &b, const Expr &index);
Expr toIndex(KernelBuilder &b, const Scalar &integer);
/// The `value` of the thread whose number differs in the bits of `distance`.
Scalar exchange(KernelBuilder &b, const Scalar &value, int32_t distance);
/// The sum over each `threads` adjacent threads, in all of them.
Scalar addAcross(KernelBuilder &b, Scalar value, int64_t threads);

class Softmax {
public:
  struct Row {
    Scalar top, sum;
  };

  Softmax(KernelBuilder &b, const Problem &problem);

  Row begin() const { return {getFloat(b, -task::kInfinity), getFloat(b, 0)}; }
  /// The same for a row that may have no `keys` at all. Its result is then
  /// zero.
  Row begin(const Expr &keys) const;
  /// A score, in a unit of this class's choice.
  Scalar getScore(const Scalar &product, mlir::ValueRange elements) const;
  /// Turns `scores` into weights, and returns the decay. Each `sharers`
  /// adjacent threads hold a row together: one top, but a sum each.
  Scalar add(Row &row, llvm::MutableArrayRef<Scalar> scores,
             int64_t sharers) const;
  /// Joins the states of disjoint keys, and gives the decay of each.
  Row merge(llvm::ArrayRef<Row> rows, Scalars &decays) const;
  /// Adds the sink of the row at `index` to its final sum, and returns the
  /// decay.
  Scalar addSink(Row &row, llvm::ArrayRef<Expr> index) const;

private:
  /// 2 ^ `exponent`, as a weight or a decay.
  Scalar raise(const Scalar &exponent) const;

  KernelBuilder &b;
  const Problem &problem;
  /// Whether a score is the bare product, and the scale is part of `unit`.
  bool defersScale;
  /// A weight is 2 ^ (unit * (score - top)).
  float unit;
};

/// The softmax of a tile of queries whose scores are a tensor core's fragment.
class TileSoftmax {
public:
  /// Where the fragment's first row is.
  struct Place {
    Expr batch, head, row;
    const task::Sequence &sequence;
    /// The rows are the sequence's queries in this many heads, one head after
    /// the other.
    Expr heads = 1;

    /// The batch, the head and the query of a row. Beyond the last row, that
    /// one stands in.
    Exprs locate(KernelBuilder &b, const Expr &row) const;
  };
  /// A tile of one of `Problem::operands` in shared memory, which has the dims
  /// [panels, rows, columns].
  struct Staged {
    mlir::Value memory;
    Expr firstPanel, firstRow;
  };

  /// With `isSurveyed`, masks act only on edges. Rows from `usedRows` on are
  /// left out where that saves work.
  TileSoftmax(KernelBuilder &b, const Problem &problem, task::Mapping mapping,
              const Place &place, bool isSurveyed,
              int64_t usedRows = INT64_MAX);

  /// What a loop over tiles of keys must carry.
  KernelBuilder::Values getState() const;
  void setState(mlir::ValueRange state);

  /// An element for each slot. Beyond the operand's ends, its last ones stand
  /// in.
  KernelBuilder::Values load(mlir::Value operand, const Expr &firstKey,
                             bool isEdge) const;
  /// Gives the next `add` the elements of one of `Problem::operands`.
  void supply(size_t operand, KernelBuilder::Values elements) {
    fetched[operand] = std::move(elements);
  }
  /// Loads the rows and columns of operands that the next `add` needs, so that
  /// they arrive while the products are computed.
  void fetch(const Expr &firstKey, bool isEdge);
  /// Takes the products with the keys from `firstKey` on, and returns their
  /// weights. With `isEdge`, some rows may not see all of these keys. Operands
  /// that are not `staged` are loaded from where they lie.
  Scalars add(mlir::Value products, const Expr &firstKey, bool isEdge,
              llvm::ArrayRef<Staged> staged = {});
  /// Multiplies a fragment of results by the decays of the latest `add`.
  mlir::Value decay(mlir::Value results) const;
  /// Divides fragments of results by the sums.
  KernelBuilder::Values normalize(mlir::ValueRange results) const;
  /// The top and the whole sum of each of this thread's rows, with its number.
  llvm::SmallVector<std::pair<Expr, Softmax::Row>, 4> finish() const;

private:
  /// For a row that is left out, the number of rows.
  size_t getRow(const task::Mapping &layout, int64_t slot) const;
  KernelBuilder::Values load(const Staged &tile) const;
  /// Applies `function` to each element of `fragment`, and the number of its
  /// row.
  mlir::Value
  mapRows(mlir::Value fragment,
          llvm::function_ref<Scalar(const Scalar &, size_t)> function) const;

  KernelBuilder &b;
  const Problem &problem;
  Softmax softmax;
  task::Mapping mapping;
  Place place;
  bool isSurveyed;
  /// This thread's first position, and its rows from there.
  Expr ownRow, ownColumn;
  llvm::SmallVector<int64_t> rowOffsets;
  llvm::SmallVector<Softmax::Row, 4> rows;
  Scalars decays;
  /// For each operand, the elements that are loaded already, if any.
  llvm::SmallVector<KernelBuilder::Values, 2> fetched;
};

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_SOFTMAX_H
