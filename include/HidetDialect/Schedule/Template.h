//===- Template.h - Schedule templates --------------------------*- C++ -*-===//
//
// A template turns an anchor into kernels. It has knobs, such as tile sizes; a
// template with values for its knobs is a schedule. It *proposes* the schedules
// that suit a task and a target, each with an estimate of its time, and later
// *expands* those that were kept.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SCHEDULE_TEMPLATE_H
#define HIDETDIALECT_SCHEDULE_TEMPLATE_H

#include "HidetDialect/Support/Architecture.h"
#include "HidetDialect/Task/IR/TaskOps.h"

namespace hidet::schedule {

struct Guard {
  Expr value;
  task::Relation relation;
  int64_t bound;

  bool holdsFor(const Bindings &bindings) const;
};

struct Proposal {
  task::ScheduleAttr schedule;
  /// In nanoseconds.
  Expr cost;
  llvm::SmallVector<Guard, 2> guards;
  /// Kept in every space, for sizes other than those where costs are compared.
  bool isEssential = false;
};

struct Search {
  const Architecture &architecture;
  /// The numbers of parts that a matmul's K may be split into.
  llvm::SmallVector<int64_t> kParts;
  /// Whether the user asked for these, so that none is dropped as unpromising.
  bool isKPartsForced;
  /// Whether the constants of the matmul costs stand as symbols, to be fitted.
  bool namesConstants = false;
};

class Template {
public:
  virtual ~Template() = default;
  virtual llvm::StringRef getName() const = 0;
  /// Whether it proposes for the CPU, and not for GPUs.
  virtual bool isForHost() const { return false; }

  /// Adds nothing for an anchor of another kind. If the anchor is of its kind
  /// but cannot be served, returns the reason.
  virtual std::optional<std::string>
  propose(task::AnchorOpInterface anchor, const Search &search,
          std::vector<Proposal> &proposals) const = 0;

  /// A schedule with no guards that stands in for the plain one as the trusted
  /// candidate, where that would take too long.
  virtual std::optional<Proposal> proposeTrusted(task::AnchorOpInterface,
                                                 const Architecture &) const {
    return std::nullopt;
  }

  /// Builds the kernels before the anchor, which the caller then erases.
  virtual mlir::LogicalResult
  expand(task::AnchorOpInterface anchor, task::ScheduleAttr schedule,
         const Architecture &architecture) const = 0;
};

//===----------------------------------------------------------------------===//
// Knobs
//
// A template keeps its knobs in a struct of int64_t fields, whose member
// `getFields()` lists them by name. A knob of 0 is left out of the attribute.
//===----------------------------------------------------------------------===//

using KnobFields = llvm::SmallVector<std::pair<llvm::StringRef, int64_t *>, 8>;

task::ScheduleAttr writeKnobs(mlir::MLIRContext *context, llvm::StringRef name,
                              const KnobFields &fields);
/// Emits an error at `anchor` for a knob that is not among the fields.
mlir::LogicalResult readKnobs(mlir::Operation *anchor,
                              task::ScheduleAttr schedule,
                              const KnobFields &fields);
/// The error for a schedule, written by hand, that its template cannot build.
mlir::LogicalResult rejectSchedule(mlir::Operation *anchor,
                                   task::ScheduleAttr schedule);

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

/// The nanoseconds that a kernel takes even if it has almost nothing to do.
inline constexpr int64_t kLaunchNanoseconds = 1500;

/// The nanoseconds that `bytes` take between the chip and its memory.
Expr getMemoryTime(const Expr &bytes);
/// The bytes of all inputs and outputs of the anchor's task.
Expr getTaskBytes(mlir::Operation *anchor);
/// The nanoseconds of a multiprocessor's clock cycles.
Expr getCycleTime(const Expr &cycles);

} // namespace hidet::schedule

#endif // HIDETDIALECT_SCHEDULE_TEMPLATE_H
