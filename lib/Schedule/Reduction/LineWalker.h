//===- LineWalker.h - One thread's way along its lines ----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_REDUCTION_LINEWALKER_H
#define HIDET_LIB_SCHEDULE_REDUCTION_LINEWALKER_H

#include "Schedule/Reduction/Layout.h"
#include "Schedule/Reduction/Team.h"

namespace hidet::schedule {

/// A vector of the input. One that lies past the end of its line repeats the
/// last: with no branch around them, the loads of a step are in flight at once.
struct Piece {
  Exprs index;
  mlir::Value isInside;
  int64_t lanes;
  KernelBuilder::Values elements;
};
using Pieces = llvm::SmallVector<Piece, 4>;

/// Creates a kernel, and offers the steps that all reductions are made of.
class LineWalker {
public:
  /// The grid has `parts` blocks for each tile of lines.
  LineWalker(task::LineOpInterface anchor, const LineLayout &layout,
             int64_t parts);

  /// Loads a step of this block's part.
  Pieces load(const Expr &step);
  /// The elements of another buffer, at the same place.
  KernelBuilder::Values load(mlir::Value buffer, const Piece &piece);
  void store(llvm::ArrayRef<task::Scalar> results, mlir::Value buffer,
             const Piece &piece);
  /// The line that a lane belongs to.
  size_t getLine(size_t lane) const { return layout.hasRows() ? 0 : lane; }

  /// Loops over the steps of this block's part.
  States walk(const States &initial,
              llvm::function_ref<States(const Pieces &, States)> body,
              bool isBackward = false);
  States getIdentities();
  /// Of this thread's pieces alone.
  States summarizeOwn(const Pieces &pieces);
  /// Of a row whose pieces the team holds.
  task::State summarizeHeld(const Pieces &pieces);
  /// Of this block's part.
  States summarizePart();

  /// Stores one value for each line at `front..., outer, inner`.
  void storePerLine(mlir::ValueRange values, mlir::Value buffer,
                    Exprs front = {});
  /// Combines the first `count` parts of buffers [parts, outer, inner], which
  /// hold one scalar of the state each.
  States mergeParts(mlir::ValueRange partials, const Expr &count);

  const LineLayout &layout;
  KernelBuilder b;
  std::unique_ptr<task::Reducer> reducer;
  Team team;
  Expr part;

private:
  Piece loadEdge();
  States loop(const Expr &count, const States &initial,
              llvm::function_ref<States(const Expr &, States)> body);
  KernelBuilder::Values loadLanes(mlir::Value buffer,
                                  llvm::ArrayRef<Expr> index, int64_t lanes);
  void storeLanes(mlir::ValueRange values, mlir::Value buffer,
                  llvm::ArrayRef<Expr> index);

  mlir::Value input;
  /// Whether the anchor reads its input again after summarizing it.
  bool rereads;
  /// Of a step's vectors to the team's members.
  task::Mapping mapping;
  Expr member, outer, inner;
  /// The vectors of a line, and where the first one starts.
  Expr vectors, head;
  /// False for a team past the last line, which repeats that and stores
  /// nothing.
  mlir::Value hasLine;
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_REDUCTION_LINEWALKER_H
