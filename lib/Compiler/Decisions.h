//===- Decisions.h - Where a rounding error becomes a step ------*- C++ -*-===//
//
// Ops such as `round`, comparisons and arg-max *decide*: however little their
// operand is off, their result can be off by a whole step. Two right runs thus
// need not be close. To compare them, one shows the operands of its decisions,
// and the other decides on those instead of its own:
//
//   graph        y = 2 * round(exp(x))
//   showing      y = 2 * round(exp(x))    and returns exp(x), too
//   following    y = 2 * round(shown)     and returns exp(x), too
//
// All results of the last two are then as close as those of smooth ops.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_COMPILER_DECISIONS_H
#define HIDET_COMPILER_DECISIONS_H

#include "HidetDialect/Compiler/Model.h"

namespace hidet {

struct Decisions {
  static llvm::Expected<Decisions> of(const Model &model);

  /// The operands are the last outputs of both, and the last inputs of
  /// `following`.
  Model showing, following;
  unsigned numOperands;
};

} // namespace hidet

#endif // HIDET_COMPILER_DECISIONS_H
