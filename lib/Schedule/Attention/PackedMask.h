//===- PackedMask.h - A mask in the order of fragments ----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_PACKEDMASK_H
#define HIDET_LIB_SCHEDULE_ATTENTION_PACKEDMASK_H

#include "Schedule/Attention/Softmax.h"

namespace hidet::schedule::attention {

/// A copy of a mask or a bias from which a warp loads its tile in whole
/// vectors. From the mask itself, each load would take a little of eight rows.
class PackedMask {
public:
  /// Builds the kernel that makes the copy. `mapping` is that of one warp.
  PackedMask(const Problem &problem, const ScoreOperand &operand,
             const task::Mapping &mapping);

  static Expr getTime(const ScoreOperand &operand);

  /// An element for each slot of the tile whose first position is `corner`.
  KernelBuilder::Values load(KernelBuilder &b,
                             llvm::ArrayRef<Expr> corner) const;

private:
  task::Mapping::Shape tile;
  /// The tiles along each dim of the scores.
  Exprs tiles;
  int64_t lanes, vectors;
  mlir::Value packed;
};

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_PACKEDMASK_H
