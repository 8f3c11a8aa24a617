//===- Remarks.cpp - Say what became of a task ----------------------------===//

#include "Schedule/Remarks.h"
#include "HidetDialect/Task/IR/AttentionOps.h"
#include "HidetDialect/Task/IR/TileOps.h"
#include "Schedule/Templates.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;
using graph::MmaMode;

static std::optional<MmaMode> getMmaMode(Operation *anchor) {
  return TypeSwitch<Operation *, std::optional<MmaMode>>(anchor)
      .Case<MatmulOp, AttentionOp>([](auto op) { return op.getMma(); })
      .Default(std::nullopt);
}

static bool usesTensorCores(TaskOp candidate) {
  auto copy = cast<TaskOp>(OpBuilder(candidate).clone(*candidate));
  // A schedule that cannot be applied fails again in its own pass.
  (void)applySchedule(copy, copy.getAnchor());
  bool found = false;
  copy.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<MmaOp, MmaRegistersOp>(
        [&](auto product) { found |= product.getAtom() != Atom::Fma; });
  });
  copy.erase();
  return found;
}

static StringRef describeProducts(TaskOp candidate, MmaMode mode) {
  Type element =
      candidate.getAnchor().getDestination().getType().getElementType();
  if (usesTensorCores(candidate)) {
    if (!element.isF32())
      return "on tensor cores";
    return mode == MmaMode::Tf32 ? "on tensor cores, in tf32"
                                 : "on tensor cores, as three tf32 products";
  }
  if (mode == MmaMode::Simt)
    return "without tensor cores: its mma is simt";
  if (!element.isFloat())
    return "without tensor cores: they take only f16, bf16, f32 and f64";
  return "without tensor cores: its template does not use them";
}

void schedule::remarkOnProposals(
    TaskOp task, ArrayRef<Proposal> proposals,
    ArrayRef<std::pair<StringRef, std::string>> refusals) {
  auto report = [&] { return emitRemark(task.getLoc()) << task.getSymName(); };
  if (proposals.empty()) {
    if (!refusals.empty())
      report() << " uses the plain schedule: " << refusals.front().second;
    return;
  }
  for (const auto &[name, reason] : refusals)
    report() << " cannot use the template " << name << ": " << reason;

  llvm::MapVector<StringRef, int64_t> counts;
  for (const Proposal &proposal : proposals)
    ++counts[proposal.schedule.getName()];
  InFlightDiagnostic remark = report();
  StringRef separator = " ranks schedules by their estimated time: ";
  for (auto [name, count] : counts)
    remark << std::exchange(separator, ", ") << count << " of " << name;
}

void schedule::remarkOnCandidate(StringRef name, TaskOp candidate,
                                 const Architecture &architecture) {
  InFlightDiagnostic remark = emitRemark(candidate.getLoc());
  remark << name << " has the " << (candidate.getTrusted() ? "trusted " : "")
         << "candidate '" << candidate.getScheduleAttr().str() << "'";
  StringRef separator = " for ";
  for (GuardOp guard : candidate.getBody()->getOps<GuardOp>())
    remark << std::exchange(separator, " and ") << guard.getValue().str() << " "
           << stringifyRelation(guard.getRelation()) << " " << guard.getBound();
  std::optional<MmaMode> mode = getMmaMode(candidate.getAnchor());
  if (mode && !architecture.isHost())
    remark << ", " << describeProducts(candidate, *mode);
}
