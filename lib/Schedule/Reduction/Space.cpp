//===- Space.cpp - The schedules and the costs of reductions --------------===//

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Task/IR/OrderOps.h"
#include "Schedule/Reduction/Groups.h"
#include "Schedule/Reduction/Layout.h"
#include "Schedule/Templates.h"
#include "Schedule/Vectors.h"
#include "Task/IR/Reducer.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

constexpr llvm::StringLiteral kName = "lines";
constexpr int64_t kMaxThreads = 1024, kMaxSlots = 16, kMaxParts = 512;
/// With more tiles than this the device is full, and splitting lines is a loss.
constexpr int64_t kMaxSplitTiles = 256;
/// Shorter rows have too few whole vectors to pay for their edges.
constexpr int64_t kMinRaggedLength = 256;

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

/// In 16ths of a task's bytes, what it takes to read the lines again. That is
/// little while the L2 cache holds all those that are being worked on.
static int64_t getRereadShare(const LineLayout &layout) {
  constexpr double kCacheBytes = 24 << 20;
  constexpr int64_t kProcessors = 132;
  std::optional<int64_t> length = layout.length.getConstant();
  if (!length || layout.parts > 1)
    return 4;
  int64_t blocks = std::min(layout.getTiles().getConstant().value_or(INT64_MAX),
                            layout.getResidentBlocks() * kProcessors);
  double open = double(*length) *
                double(blocks * layout.groups * layout.across *
                       layout.getLinesPerThread() * layout.elementBytes);
  return 4 + int64_t(6 * std::max(1 - kCacheBytes / open, 0.0));
}

/// A block's own time matters where few run, and instructions where many do.
static Expr estimateTime(LineOpInterface anchor, const LineLayout &layout) {
  bool isSplit = layout.parts > 1, isNorm = isa<NormalizeOp>(*anchor);
  bool rereads = isNorm ? !layout.held : isSplit && isScan(anchor);
  Expr steps = layout.getStepsPerPart() * (rereads ? 2 : 1);
  Expr exchanges = isScan(anchor) ? steps : isNorm || isSplit ? 2 : 1;

  int64_t warps = layout.getThreads() / kWarpThreads;
  int64_t teamWarps = layout.along * layout.across / kWarpThreads;
  int64_t levels = llvm::Log2_64(layout.along);
  int64_t states = isScan(anchor) && layout.scansEachSlot()
                       ? layout.slots
                       : layout.getLinesPerThread();
  Expr instructions =
      steps * layout.slots * (layout.lanes * (isNorm ? 8 : 3) + 6) +
      exchanges * (levels * 4 + teamWarps) * states + 40 + layout.ragged * 20;
  Expr latency = steps * 600 + instructions * 2 +
                 exchanges * (levels * 30 + (teamWarps > 1 ? 60 : 0));

  Expr blocks = ceilDiv(layout.getTiles() * layout.parts, Expr::processors());
  Expr busy = getCycleTime(blocks * warps * instructions / 4);
  Expr waiting =
      getCycleTime(ceilDiv(blocks, layout.getResidentBlocks()) * latency);

  Expr bytes = getTaskBytes(anchor);
  Expr memory = getMemoryTime(
      rereads ? bytes + bytes * getRereadShare(layout) / 16 : bytes);
  return max(memory, max(busy, waiting)) + busy / 16 + waiting / 4 +
         kLaunchNanoseconds * (isSplit ? 2 : 1);
}

//===----------------------------------------------------------------------===//
// The space
//===----------------------------------------------------------------------===//

namespace {
/// Proposes the schedules that have one width of vector.
class Proposer {
public:
  Proposer(LineOpInterface anchor, const VectorWidth &width,
           std::vector<Proposal> &proposals, bool isRagged = false)
      : anchor(anchor), width(width), proposals(proposals),
        base(anchor, {.lanes = width.lanes, .ragged = isRagged}),
        vectors(base.getVectorsPerLine().getConstant()) {}

  void proposeRows() {
    for (int64_t along = 1; along <= kMaxThreads; along *= 2) {
      // A team that reads less than two sectors at once wastes the cache.
      bool isCoalesced = along * getVectorBytes() >= 64 || along >= 32;
      if (isTooMany(along) || (!isCoalesced && along < getVectors()) ||
          (base.ragged && along < 2 * base.lanes))
        continue;
      LineLayout layout = arrange(along, /*across=*/1, /*threads=*/128);
      if (isa<NormalizeOp>(*anchor))
        proposeHeld(layout);
      if (along <= (isScan(anchor) ? 256 : 512))
        proposeLooping(layout, /*isLarge=*/along == 256);
    }
  }

  void proposeColumns() {
    constexpr int64_t kThreads = 256;
    int64_t columns = (base.inner / base.lanes).getConstant().value_or(32);
    int64_t widest = llvm::PowerOf2Ceil(std::min<int64_t>(columns, 32));
    for (int64_t across = widest; across >= std::min<int64_t>(widest, 8);
         across /= 4)
      for (int64_t along = 1; along * across <= kThreads; along *= 2)
        if (!isTooMany(along))
          proposeLooping(arrange(along, across, kThreads),
                         across == widest && along * across == kThreads);
  }

private:
  int64_t getVectorBytes() const { return base.lanes * base.elementBytes; }
  int64_t getVectors() const { return vectors.value_or(INT32_MAX); }
  bool isTooMany(int64_t along) const { return along >= 2 * getVectors(); }

  LineLayout arrange(int64_t along, int64_t across, int64_t threads) const {
    LineLayout layout = base;
    layout.along = along;
    layout.across = across;
    layout.groups = std::max<int64_t>(threads / (along * across), 1);
    return layout;
  }

  Proposal &add(LineLayout layout) {
    return proposals.emplace_back(
        Proposal{writeKnobs(anchor.getContext(), kName, layout.getFields()),
                 estimateTime(anchor, layout), width.guards});
  }

  /// A symbolic length gets classes of sizes.
  void proposeHeld(LineLayout layout) {
    layout.held = 1;
    layout.slots = vectors ? llvm::divideCeilSigned(*vectors, layout.along)
                           : (getVectorBytes() > 4 ? 4 : 8);
    int64_t maxRegisters = layout.along < kMaxThreads ? 64 : 32;
    if (layout.slots > kMaxSlots || layout.getStepRegisters() > maxRegisters)
      return;
    Proposal &added = add(layout);
    if (vectors)
      return;
    added.guards.append({{base.length, Relation::AtLeast, 1},
                         {base.length, Relation::AtMost,
                          layout.along * layout.slots * layout.lanes}});
    // Costs are compared at a few lengths only, which would leave gaps.
    added.isEssential = !base.ragged && getVectorBytes() == kVectorBytes &&
                        llvm::is_contained({8, 32, 128}, layout.along);
  }

  /// `isLarge` marks the layout that serves the longest lines.
  void proposeLooping(LineLayout layout, bool isLarge) {
    int64_t slots = getVectorBytes() > 4 ? 4 : 8;
    // A thread of a scan has up to 16 elements, or consecutive ones in one
    // sector.
    if (isScan(anchor) && layout.hasRows())
      slots = layout.scansEachSlot()
                  ? std::min<int64_t>(16 / layout.lanes, layout.lanes)
                  : std::min<int64_t>(32 / getVectorBytes(), 8);
    layout.slots =
        std::min(slots, llvm::divideCeilSigned(getVectors(), layout.along));
    add(layout).isEssential =
        isLarge && !base.ragged && !(base.length * base.inner).getConstant();

    std::optional<int64_t> tiles = layout.getTiles().getConstant();
    if (layout.groups > 1 || tiles.value_or(1) > kMaxSplitTiles)
      return;
    for (int64_t parts : {2, 8, 32, 128, 512}) {
      layout.parts = parts;
      if (parts / 2 * layout.slots * layout.along >= getVectors())
        break;
      Proposal &added = add(layout);
      if (!tiles)
        added.guards.push_back(
            {layout.getTiles(), Relation::AtMost, kMaxSplitTiles});
      added.isEssential =
          isLarge && !base.ragged && !vectors && tiles && parts == 128;
    }
  }

  LineOpInterface anchor;
  const VectorWidth &width;
  std::vector<Proposal> &proposals;
  LineLayout base;
  /// Of a line, if that is a constant.
  std::optional<int64_t> vectors;
};
} // namespace

//===----------------------------------------------------------------------===//
// The template
//===----------------------------------------------------------------------===//

/// Whether the task's guards, or constants, bound the length by these.
static bool isLengthWithin(LineOpInterface anchor, const Expr &length,
                           int64_t least, std::optional<int64_t> most = {}) {
  bool hasLeast = (length - least).isNonNegative();
  bool hasMost = !most || (*most - length).isNonNegative();
  for (GuardOp guard : anchor->getBlock()->getOps<GuardOp>()) {
    if (guard.getValue() != length)
      continue;
    auto bound = int64_t(guard.getBound());
    hasLeast |= guard.getRelation() == Relation::AtLeast && bound >= least;
    hasMost |= guard.getRelation() == Relation::AtMost && bound <= most;
  }
  return hasLeast && hasMost;
}

static bool isValid(LineOpInterface anchor, const LineLayout &layout) {
  auto isPowerUpTo = [](int64_t value, int64_t most) {
    return value >= 1 && value <= most && llvm::isPowerOf2_64(value);
  };
  if (!isPowerUpTo(layout.lanes, kVectorBytes) ||
      !isPowerUpTo(layout.groups, kMaxThreads) ||
      !isPowerUpTo(layout.along, kMaxThreads) ||
      !isPowerUpTo(layout.across, kWarpThreads) ||
      !isPowerUpTo(layout.getThreads() / kWarpThreads, kWarpThreads) ||
      !isPowerUpTo(layout.parts, kMaxParts) || layout.slots < 1 ||
      layout.slots > kMaxSlots)
    return false;
  if (layout.ragged
          ? !layout.hasRows() || isScan(anchor) ||
                layout.along < 2 * layout.lanes ||
                !isLengthWithin(anchor, layout.length, 2 * layout.lanes)
          : !dividesUnderGuards(anchor, layout.lanes, layout.getVectorDim()))
    return false;
  return !layout.held ||
         (isa<NormalizeOp>(*anchor) && layout.hasRows() && layout.parts == 1 &&
          isLengthWithin(anchor, layout.length, 1,
                         (layout.along * layout.slots + layout.ragged) *
                                 layout.lanes -
                             layout.ragged));
}

/// The vectors of a ragged layout, if the rows need one.
static std::optional<VectorWidth> getRaggedWidth(LineOpInterface anchor,
                                                 int64_t alignedLanes) {
  LineLayout shape(anchor, {});
  if (!shape.hasRows() || isScan(anchor) ||
      alignedLanes * shape.elementBytes >= kVectorBytes / 2 ||
      shape.length.getConstant().value_or(INT64_MAX) < kMinRaggedLength)
    return std::nullopt;
  // A scale that all rows share is not aligned with them. It is read lane by
  // lane, which costs the more the further apart the threads are.
  bool hasOthers = anchor->getParentOfType<TaskOp>().getNumInputs() > 1;
  VectorWidth width{
      std::min<int64_t>(kVectorBytes / shape.elementBytes, hasOthers ? 4 : 8),
      {}};
  if (!shape.length.getConstant())
    width.guards.push_back({shape.length, Relation::AtLeast, kMinRaggedLength});
  return width.lanes > alignedLanes ? std::optional(width) : std::nullopt;
}

namespace {
class LinesTemplate : public Template {
  StringRef getName() const override { return kName; }

  std::optional<std::string>
  propose(AnchorOpInterface op, const Search &,
          std::vector<Proposal> &proposals) const override {
    auto anchor = dyn_cast<LineOpInterface>(*op);
    if (!anchor || isa<SortOp>(op) || isGroupNorm(op))
      return std::nullopt;
    LineLayout shape(anchor, {});
    if (shape.outer * shape.length * shape.inner == 0)
      return "its input is empty";
    // Each lane of a column has a state of its own.
    int64_t limit = std::min(kVectorBytes / shape.elementBytes,
                             shape.hasRows() ? kVectorBytes : 8);
    auto widths = getVectorWidths(shape.getVectorDim(), limit);
    if (auto ragged = getRaggedWidth(anchor, widths.front().lanes)) {
      Proposer(anchor, *ragged, proposals, /*isRagged=*/true).proposeRows();
      if (shape.length.getConstant())
        return std::nullopt;
    }
    for (const VectorWidth &width : widths) {
      Proposer proposer(anchor, width, proposals);
      if (shape.hasRows())
        proposer.proposeRows();
      else
        proposer.proposeColumns();
    }
    return std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface op, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    auto anchor = dyn_cast<LineOpInterface>(*op);
    if (!anchor || isa<SortOp>(op) || architecture.isHost())
      return rejectSchedule(op, schedule);
    LineLayout layout(anchor, {});
    if (failed(readKnobs(op, schedule, layout.getFields())))
      return failure();
    if (!isValid(anchor, layout))
      return rejectSchedule(op, schedule);
    buildLineKernels(anchor, layout);
    return success();
  }
};
} // namespace

const Template &schedule::getLinesTemplate() {
  static const LinesTemplate instance;
  return instance;
}
