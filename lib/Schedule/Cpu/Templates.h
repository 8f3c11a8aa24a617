//===- Templates.h - The templates for the CPU ------------------*- C++ -*-===//
//
// A block is one job for the thread pool. How work is cut into blocks may
// depend on the number of threads, but the order of a sum never does. No
// schedule has guards: each serves all sizes.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_CPU_TEMPLATES_H
#define HIDET_LIB_SCHEDULE_CPU_TEMPLATES_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule::cpu {

/// Whether `op` is of floats that the CPU's templates multiply as f32.
bool hasMatmulTemplate(task::MatmulOp op);

const Template &getMatmulTemplate();
const Template &getDotTemplate();
const Template &getLinesTemplate();
const Template &getElementsTemplate();

/// The reads that make a block worth handing to another thread.
inline constexpr int64_t kReadsPerBlock = 1 << 14;

/// What the templates have in common. `Knobs` has the field `lanes`.
template <typename Knobs>
class CpuTemplate : public Template {
protected:
  /// Knobs, and the cycles that one thread would take with them.
  using Space = std::vector<std::pair<Knobs, Expr>>;

  /// Whether the anchor is of the template's kind.
  virtual bool takes(task::AnchorOpInterface anchor) const = 0;
  virtual Space getSpace(task::AnchorOpInterface anchor) const = 0;
  virtual bool isValid(task::AnchorOpInterface anchor,
                       const Knobs &knobs) const = 0;
  virtual void build(task::AnchorOpInterface anchor,
                     const Knobs &knobs) const = 0;

private:
  bool isForHost() const final { return true; }

  std::optional<std::string>
  propose(task::AnchorOpInterface anchor, const Search &,
          std::vector<Proposal> &proposals) const final {
    constexpr int64_t kCyclesPerNanosecond = 3;
    if (!takes(anchor))
      return std::nullopt;
    for (auto [knobs, cycles] : getSpace(anchor))
      proposals.push_back(
          {writeKnobs(anchor.getContext(), getName(), knobs.getFields()),
           cycles / (Expr::processors() * kCyclesPerNanosecond) + 100});
    return std::nullopt;
  }

  mlir::LogicalResult expand(task::AnchorOpInterface anchor,
                             task::ScheduleAttr schedule,
                             const Architecture &architecture) const final {
    Knobs knobs;
    if (mlir::failed(readKnobs(anchor, schedule, knobs.getFields())))
      return mlir::failure();
    if (!architecture.isHost() || !takes(anchor) || knobs.lanes > 64 ||
        knobs.lanes < 1 || !llvm::isPowerOf2_64(knobs.lanes) ||
        !isValid(anchor, knobs))
      return rejectSchedule(anchor, schedule);
    build(anchor, knobs);
    return mlir::success();
  }
};

} // namespace hidet::schedule::cpu

#endif // HIDET_LIB_SCHEDULE_CPU_TEMPLATES_H
