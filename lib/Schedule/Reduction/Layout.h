//===- Layout.h - How threads divide the lines of a reduction ---*- C++ -*-===//
//
// The input is [outer, reduced, inner]. If `inner` is 1 the lines are *rows*,
// and a thread's vectors run along its line. Otherwise they are *columns*, and
// each lane of a vector belongs to another line.
//
// A block is `spatial(groups, along, across)`: a *team* of `along` threads
// shares a row or a vector of columns, and `across` teams are interleaved so
// that a warp reads adjacent columns. In one *step*, each thread loads `slots`
// vectors. The steps of a line may be split among `parts` blocks.
//
// Rows whose length is no multiple of the lanes start anywhere within a vector.
// In a *ragged* layout their vectors are those that lie whole within them, and
// the first members take one element each of what is left at the two *edges*.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_REDUCTION_LAYOUT_H
#define HIDET_LIB_SCHEDULE_REDUCTION_LAYOUT_H

#include "HidetDialect/Schedule/Template.h"
#include "HidetDialect/Task/IR/ReductionOps.h"

namespace hidet::schedule {

struct LineKnobs {
  int64_t lanes = 1, slots = 1;
  int64_t groups = 1, along = 1, across = 1;
  int64_t parts = 1;
  /// Whether a row is one step, which stays in registers until it is
  /// normalized.
  int64_t held = 0;
  int64_t ragged = 0;

  KnobFields getFields() {
    return {{"lanes", &lanes}, {"slots", &slots},   {"groups", &groups},
            {"along", &along}, {"across", &across}, {"parts", &parts},
            {"held", &held},   {"ragged", &ragged}};
  }
};

struct LineLayout : LineKnobs {
  LineLayout(task::LineOpInterface anchor, const LineKnobs &knobs)
      : LineKnobs(knobs), outer(anchor.getInput().getType().getShape()[0]),
        length(anchor.getInput().getType().getShape()[1]),
        inner(anchor.getInput().getType().getShape()[2]),
        elementBytes(task::getElementBytes(
            anchor.getInput().getType().getElementType())) {}

  bool hasRows() const { return inner == 1; }
  /// The dim that vectors run along, which `lanes` must divide unless the
  /// layout is ragged.
  const Expr &getVectorDim() const { return hasRows() ? length : inner; }
  int64_t getThreads() const { return groups * along * across; }
  int64_t getLinesPerThread() const { return hasRows() ? 1 : lanes; }
  /// Whether a team scans each slot by itself, so that a warp's accesses are
  /// adjacent. Short vectors would not pay for that, and a thread's are then
  /// consecutive.
  bool scansEachSlot() const { return hasRows() && lanes * elementBytes >= 16; }
  /// The elements of one line in a vector.
  int64_t getDepth() const { return hasRows() ? lanes : 1; }

  Expr getTeams() const { return outer * (inner / getLinesPerThread()); }
  /// The blocks that work on each part.
  Expr getTiles() const { return ceilDiv(getTeams(), groups * across); }
  /// Some ragged rows have one less.
  Expr getVectorsPerLine() const { return length / getDepth(); }
  Expr getStepsPerPart() const {
    return held ? 1 : ceilDiv(getVectorsPerLine(), slots * along * parts);
  }

  /// What the elements of one step take, once they are widened.
  int64_t getStepRegisters() const {
    return slots * lanes * (elementBytes == 8 ? 2 : 1);
  }
  /// The blocks that fit a multiprocessor, with room for arithmetic.
  int64_t getResidentBlocks() const {
    int64_t registers = std::max<int64_t>(getStepRegisters(), 24) * 2;
    return std::max<int64_t>(65536 / registers / getThreads(), 1);
  }

  Expr outer, length, inner;
  int64_t elementBytes;
};

/// Builds the kernels of a valid layout before the anchor.
void buildLineKernels(task::LineOpInterface anchor, const LineLayout &layout);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_REDUCTION_LAYOUT_H
