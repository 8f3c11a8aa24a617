//===- Plain.h - Compute each element by itself -----------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_PLAIN_H
#define HIDET_LIB_SCHEDULE_PLAIN_H

#include "Schedule/Templates.h"

namespace hidet::schedule {

struct PlainKnobs {
  /// The adjacent elements that a thread computes together.
  int64_t lanes = 1;
  int64_t threads = 256;
  /// If not 0, a block covers this many rows, where otherwise it covers a run
  /// of elements. That serves reads which go down the columns.
  int64_t rows = 0;
  /// If not 0, the vectors that each thread computes one after the other.
  int64_t rounds = 0;
  /// Whether floating-point sums are accumulated in f64.
  int64_t wideSums = 0;
  /// If not 0, the lanes lie along this axis, counted from 1, and if it is too
  /// short, along the next ones. That serves elements which share the work of
  /// finding their operands, or whose operands are adjacent.
  int64_t axis = 0;

  KnobFields getFields() {
    return {{"lanes", &lanes},   {"threads", &threads},    {"rows", &rows},
            {"rounds", &rounds}, {"wide_sums", &wideSums}, {"axis", &axis}};
  }
};

/// Builds the scalar at an index.
using ElementFunction = llvm::function_ref<mlir::Value(
    mlir::ImplicitLocOpBuilder &, mlir::ValueRange index)>;

/// An anchor's compute definition, as a function of an index.
struct Definition {
  Definition(task::AnchorOpInterface anchor, bool wideSums);
  /// Of what threads divide among them: the result, or the anchor's lines.
  static Exprs getShape(task::AnchorOpInterface anchor);

  Exprs shape;
  /// Belongs to no op. It yields an element, or stores all results of a line.
  std::unique_ptr<mlir::Block> body;
};

/// Builds, before `before`, a kernel that fills `destination`.
void buildPlainKernel(mlir::Operation *before, mlir::Value destination,
                      const PlainKnobs &knobs, ElementFunction buildElement);

/// The plain schedule that other candidates are checked against.
Proposal proposeTrusted(task::AnchorOpInterface anchor,
                        const Architecture &architecture, bool wideSums);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_PLAIN_H
