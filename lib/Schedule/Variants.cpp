//===- Variants.cpp - Schedules that are written by hand ------------------===//

#include "Schedule/Variants.h"
#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Task/IR/TemplateOps.h"
#include "Schedule/Plain.h"
#include "Task/IR/KnownAttrs.h"
#include "Task/Transforms/AccessAnalysis.h"

#include "mlir/IR/PatternMatch.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

static VariantsOp getVariants(TaskOp task) {
  auto all = task.getOps<VariantsOp>();
  return all.empty() ? nullptr : *all.begin();
}

static bool isFor(TaskOp variant, const Architecture &architecture) {
  auto targets = variant->getAttrOfType<ArrayAttr>(kTargetsAttr);
  return targets ? llvm::is_contained(targets.getAsValueRange<StringAttr>(),
                                      architecture.name)
                 : !architecture.isHost();
}

/// The guards that depend on symbols; nothing if another one fails.
static std::optional<SmallVector<Guard, 2>> getOpenGuards(TaskOp variant) {
  SmallVector<Guard, 2> open;
  for (GuardOp op : variant.getOps<GuardOp>()) {
    Guard guard{op.getValue(), op.getRelation(), int64_t(op.getBound())};
    if (!guard.value.getConstant())
      open.push_back(guard);
    else if (!guard.holdsFor({}))
      return std::nullopt;
  }
  return open;
}

std::optional<std::string>
schedule::proposeVariants(TaskOp task, const Architecture &architecture,
                          std::vector<Proposal> &proposals) {
  VariantsOp variants = getVariants(task);
  if (!variants)
    return std::nullopt;
  // Only their order is known, and that the plain schedule is the last resort.
  Expr cost = getMemoryTime(getTaskBytes(variants)) + kLaunchNanoseconds;
  std::string refusal = ("no variant is for " + architecture.name).str();
  for (TaskOp variant : variants.getOps<TaskOp>()) {
    if (!isFor(variant, architecture))
      continue;
    refusal = "the sizes fail a guard of each variant";
    std::optional<SmallVector<Guard, 2>> guards = getOpenGuards(variant);
    if (!guards)
      continue;
    // The sizes at which costs are compared may all fail its guards.
    ScheduleAttr schedule = variant.getScheduleAttr();
    bool isFirst = proposals.empty() ||
                   proposals.back().schedule.getName() != schedule.getName();
    proposals.push_back({schedule, cost + std::ssize(proposals), *guards,
                         /*isEssential=*/isFirst && !guards->empty()});
  }
  return proposals.empty() ? std::optional(refusal) : std::nullopt;
}

void schedule::dropOtherVariants(TaskOp task) {
  VariantsOp variants = getVariants(task);
  if (!variants)
    return;
  for (TaskOp variant : llvm::make_early_inc_range(variants.getOps<TaskOp>()))
    if (variant.getSchedule() != task.getSchedule())
      variant.erase();
  if (variants.getBody()->empty())
    variants.erase();
}

/// A real buffer with the elements of `prologue` in row-major order. Unless it
/// is a reshape, a kernel before `user` writes them.
static Value putInMemory(PrologueOp prologue, Operation *user) {
  BufferType type = prologue.getType();
  ArrayRef<Expr> shape = type.getShape();
  if (std::optional<View> view = getView(prologue);
      view && view->offset == linearize(graph::getIdentityIndex(shape), shape))
    return view->base;
  OpBuilder builder(user);
  Value scratch = ScratchOp::create(builder, user->getLoc(), type);
  buildPlainKernel(
      user, scratch,
      {.lanes = kVectorBytes / getElementBytes(type.getElementType())},
      [&](ImplicitLocOpBuilder &b, ValueRange index) {
        IndexScope scope;
        return scope.load(b, b.getLoc(), prologue, scope.getExprs(index));
      });
  return scratch;
}

bool schedule::expandVariant(TaskOp task) {
  dropOtherVariants(task);
  VariantsOp variants = getVariants(task);
  if (!variants)
    return false;
  auto variant = cast<TaskOp>(variants.getBody()->front());
  // The candidate has those that are still open.
  for (GuardOp guard : llvm::make_early_inc_range(variant.getOps<GuardOp>()))
    guard.erase();
  IRRewriter rewriter(task);
  rewriter.inlineBlockBefore(variant.getBody(), task.getAnchor(),
                             variants.getBuffers());
  variants.erase();

  // TMA computes nothing.
  DenseMap<Value, Value> copies;
  for (TensorMapOp map : task.getOps<TensorMapOp>()) {
    auto prologue = map.getSource().getDefiningOp<PrologueOp>();
    if (!prologue)
      continue;
    Value &copy = copies[prologue];
    copy = copy ? copy : putInMemory(prologue, map);
    map.getSourceMutable().assign(copy);
  }
  return true;
}
