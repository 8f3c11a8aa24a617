//===- Groups.cpp - Group norm of a channels-last image -------------------===//
//
// The lines of such a norm are interleaved: each pixel has a few channels of
// every group. So a block takes a *slab* of whole groups, and its threads read
// vectors of channels from `rows` pixels at a time, whichever groups those are
// in.
//
// With `split`, several blocks take turns at the pixels of a slab. A first
// kernel leaves their states in scratch memory, and a second merges those and
// normalizes.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Reduction/Groups.h"
#include "Schedule/Reduction/Team.h"
#include "Task/Transforms/AccessAnalysis.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

constexpr llvm::StringLiteral kName = "groups";
/// The vectors that a thread loads before it uses any.
constexpr int64_t kSlots = 4;
constexpr int64_t kMaxThreads = 512, kMaxParts = 256;

namespace {
struct GroupKnobs {
  int64_t lanes, groups, rows, split;
  KnobFields getFields() {
    return {{"lanes", &lanes},
            {"groups", &groups},
            {"rows", &rows},
            {"split", &split}};
  }
};

/// The anchor's input, as `[batch, pixels, allGroups, width]`.
struct Image {
  static std::optional<Image> find(Operation *anchor);

  NormalizeOp op;
  Expr batch, pixels;
  int64_t allGroups, width, elementBytes;
};

struct Layout : Image, GroupKnobs {
  int64_t getVectors() const { return groups * width / lanes; }
  int64_t getThreads() const { return getVectors() * rows; }
  /// The adjacent lanes that always lie in one group, and so share a state.
  int64_t getDepth() const { return std::gcd(width, lanes); }
  /// A state for each lane leaves too few registers for a second block.
  int64_t getResidentBlocks() const { return lanes / getDepth() > 4 ? 1 : 2; }
  Expr getSlabs() const { return batch * (allGroups / groups); }
  Expr getSteps() const { return ceilDiv(pixels, rows * kSlots); }
  /// As many as fill the GPU once.
  Expr getParts() const {
    Expr room = Expr::processors() * getResidentBlocks() / max(getSlabs(), 1);
    return split ? max(min(room, min(getSteps(), kMaxParts)), 1) : 1;
  }
  bool isValid() const {
    return llvm::is_contained({1, 2, 4, 8}, lanes) && groups >= 1 &&
           allGroups % groups == 0 && groups * width % lanes == 0 &&
           getVectors() <= kMaxThreads && rows >= 1 && rows <= kMaxThreads &&
           getThreads() <= kMaxThreads && getThreads() % kWarpThreads == 0 &&
           groups <= getThreads();
  }
};
} // namespace

/// Any width that divides the lines gives the right result. The one that some
/// operand has in memory gives whole vectors.
std::optional<Image> Image::find(Operation *anchor) {
  auto op = dyn_cast<NormalizeOp>(anchor);
  if (!op || op.getKind() != NormKind::LayerNorm)
    return std::nullopt;
  BufferType type = op.getInput().getType();
  ArrayRef<Expr> shape = type.getShape();
  int64_t groups = shape[2].getConstant().value_or(0);
  if (groups < 2 || product(shape) == 0 || type.getElementType().isF64())
    return std::nullopt;
  for (Value operand : op->getOperands().drop_back()) {
    for (const View &view : getViewsRead(operand)) {
      int64_t width = view.getStride(2).value_or(0).getConstant().value_or(0);
      if (width >= 1 && shape[1].isMultipleOf(width))
        return Image{op,     shape[0], shape[1] / width,
                     groups, width,    getElementBytes(type.getElementType())};
    }
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// The kernels
//===----------------------------------------------------------------------===//

namespace {
/// One vector of a pixel. Past the last pixel, that one stands in.
struct Slot {
  Exprs index;
  Value isInside;
  KernelBuilder::Values elements;
};

class Kernel {
public:
  explicit Kernel(const Layout &layout);

  /// Of this block's pixels, for the group of this thread's team.
  State summarize();
  /// Leaves that in new buffers, and returns them.
  SmallVector<Value> storePartial(const State &state);
  State mergePartials(ValueRange partials);
  void normalize(const State &state);

  KernelBuilder b;
  const Layout &layout;
  std::unique_ptr<Reducer> reducer;

private:
  KernelBuilder::Values load(Value buffer, ArrayRef<Expr> index) {
    return vector::ToElementsOp::create(b, b.load(buffer, index, layout.lanes))
        .getResults();
  }
  SmallVector<Slot> loadStep(const Expr &step);
  State read(ValueRange buffers, ArrayRef<Expr> index, const State &like);
  KernelBuilder::Values allocate(const State &like, ArrayRef<int64_t> shape);
  void write(const State &state, ValueRange buffers, ArrayRef<Expr> index);
  /// Merges the states from `buffers[line..., 0]` up to `count`.
  State merge(ValueRange buffers, ArrayRef<Expr> line, const Expr &count);
  Value leadsTeam() {
    return b.both(b.equal(b.getThread() % members, 0),
                  b.less(b.getThread() / members, layout.groups));
  }

  Monoid monoid;
  /// The threads that merge the states of one group.
  int64_t members;
  Expr image, firstGroup, part, parts, steps;
  /// This thread's place within a step, and its team's group within the block.
  Expr row, firstChannel, ownGroup;
};

/// The lanes of one group in the slots of a step.
class SlotRun : public Run {
public:
  SlotRun(Kernel &kernel, ArrayRef<Slot> slots, int64_t firstLane)
      : kernel(kernel), slots(slots), firstLane(firstLane) {}

  State fold(const Monoid &monoid, Term term) override {
    std::optional<State> total;
    for (const Slot &slot : slots) {
      State own = term(slot.elements[firstLane], 0);
      for (int64_t lane : llvm::seq<int64_t>(1, kernel.layout.getDepth()))
        own = monoid.combine(own, term(slot.elements[firstLane + lane], 0));
      own = selectState(getCondition(slot), own, monoid.identity);
      total = total ? monoid.combine(*total, own) : own;
    }
    return *total;
  }
  Scalar count(const Scalar &like) override {
    Scalar total = like.constant(0);
    Scalar depth = like.constant(double(kernel.layout.getDepth()));
    for (const Slot &slot : slots)
      total = total + select(getCondition(slot), depth, 0);
    return total;
  }

private:
  Scalar getCondition(const Slot &slot) {
    return {kernel.b, slot.isInside, slot.isInside.getType()};
  }

  Kernel &kernel;
  ArrayRef<Slot> slots;
  int64_t firstLane;
};
} // namespace

Kernel::Kernel(const Layout &layout)
    : b(layout.op, {.blocks = layout.getSlabs() * layout.getParts(),
                    .threads = layout.getThreads(),
                    .blocksPerProcessor = layout.getResidentBlocks()}),
      layout(layout),
      reducer(Reducer::create(layout.op, b, b.getScope(), b.getF32Type())),
      monoid(reducer->getMonoid()),
      members(std::min<int64_t>(
          llvm::bit_floor(uint64_t(layout.getThreads() / layout.groups)),
          kWarpThreads)) {
  parts = b.let(layout.getParts());
  Exprs block = b.let(delinearize(
      b.getBlock(), {layout.batch, parts, layout.allGroups / layout.groups}));
  image = block[0];
  part = block[1];
  firstGroup = block[2] * layout.groups;
  steps = b.let(layout.getSteps() - part + parts - 1) / parts;
  row = b.let(b.getThread() / layout.getVectors());
  firstChannel = b.let(b.getThread() % layout.getVectors()) * layout.lanes;
  ownGroup = b.let(min(b.getThread() / members, layout.groups - 1));
}

SmallVector<Slot> Kernel::loadStep(const Expr &step) {
  Expr first = b.let((step * parts + part) * (layout.rows * kSlots) + row);
  Expr channel = firstChannel + Expr::lane();
  SmallVector<Slot> slots(kSlots);
  for (auto [number, slot] : llvm::enumerate(slots)) {
    Expr pixel = first + int64_t(number) * layout.rows;
    slot.isInside = b.isInside(pixel, layout.pixels, layout.rows * kSlots);
    if (!layout.pixels.isMultipleOf(layout.rows * kSlots))
      pixel = b.let(min(pixel, layout.pixels - 1));
    slot.index = {image, pixel * layout.width + channel % layout.width,
                  firstGroup + channel / layout.width};
    slot.elements = load(NormalizeOp(layout.op).getInput(), slot.index);
  }
  return slots;
}

KernelBuilder::Values Kernel::allocate(const State &like,
                                       ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(getValues(like), [&](Value value) {
    return b.allocate(shape, value.getType());
  });
}

State Kernel::read(ValueRange buffers, ArrayRef<Expr> index,
                   const State &like) {
  return reducer->restore(
      llvm::map_to_vector(buffers,
                          [&](Value buffer) { return b.load(buffer, index); }),
      like);
}

void Kernel::write(const State &state, ValueRange buffers,
                   ArrayRef<Expr> index) {
  for (auto [value, buffer] : llvm::zip_equal(getValues(state), buffers))
    b.store(value, buffer, index);
}

State Kernel::merge(ValueRange buffers, ArrayRef<Expr> line,
                    const Expr &count) {
  const State &none = monoid.identity;
  Expr member = b.let(b.getThread() % members);
  int64_t unrolled =
      std::min(ceilDiv(count, members).getConstant().value_or(kSlots), kSlots);
  auto addSome = [&](const Expr &turn, ValueRange carried) {
    State total = reducer->restore(carried, none);
    SmallVector<State> states;
    for (int64_t slot : llvm::seq(unrolled)) {
      Expr item = (turn * unrolled + slot) * members + member;
      Exprs index(line);
      index.push_back(b.let(min(item, count - 1)));
      Scalar isInside(b, b.isInside(item, count, unrolled * members),
                      b.getI1Type());
      states.push_back(selectState(isInside, read(buffers, index, none), none));
    }
    for (const State &state : states)
      total = monoid.combine(total, state);
    return getValues(total);
  };
  State own = reducer->restore(
      b.loop(ceilDiv(count, unrolled * members), getValues(none), addSome),
      none);
  return Team(b, *reducer, members, /*stride=*/1, layout.getThreads())
      .reduce(monoid, {own})
      .front();
}

/// It goes backward and `normalize` forward, so that each starts with what is
/// still in the L2 cache.
State Kernel::summarize() {
  const State &none = monoid.identity;
  int64_t depth = layout.getDepth(), count = layout.lanes / depth;
  auto getState = [&](ValueRange all, int64_t number) {
    return reducer->restore(all.slice(number * none.size(), none.size()), none);
  };
  KernelBuilder::Values all;
  while (all.size() < count * none.size())
    all.append(getValues(none));
  all = b.loop(steps, all, [&](const Expr &turn, ValueRange carried) {
    SmallVector<Slot> slots = loadStep(b.let(steps - 1 - turn));
    KernelBuilder::Values next;
    for (int64_t number : llvm::seq(count)) {
      SlotRun run(*this, slots, number * depth);
      next.append(getValues(
          monoid.combine(getState(carried, number), reducer->summarize(run))));
    }
    return next;
  });

  // The padding keeps the groups in different banks.
  int64_t perRow = layout.width / depth, items = layout.rows * perRow;
  KernelBuilder::Values board = allocate(none, {layout.groups, items + 1});
  for (int64_t number : llvm::seq(count)) {
    Expr run = firstChannel / depth + number;
    write(getState(all, number), board,
          {run / perRow, row * perRow + run % perRow});
  }
  b.sync(Scope::Block);
  return merge(board, ownGroup, items);
}

SmallVector<Value> Kernel::storePartial(const State &state) {
  ImplicitLocOpBuilder host(b.getLoc(), b.getInsertionBlock()->getParentOp());
  SmallVector<Value> partials;
  for (Value value : getValues(state))
    partials.push_back(ScratchOp::create(
        host, BufferType::get({layout.batch, layout.allGroups,
                               min(layout.getSteps() + 1, kMaxParts)},
                              value.getType())));
  b.when(leadsTeam(),
         [&] { write(state, partials, {image, firstGroup + ownGroup, part}); });
  return partials;
}

State Kernel::mergePartials(ValueRange partials) {
  return merge(partials, {image, firstGroup + ownGroup}, parts);
}

void Kernel::normalize(const State &state) {
  NormalizeOp op = layout.op;
  State conclusion = reducer->conclude(state);
  KernelBuilder::Values board = allocate(conclusion, {layout.groups});
  b.when(leadsTeam(), [&] { write(conclusion, board, ownGroup); });
  b.sync(Scope::Block);
  States conclusions;
  for (int64_t lane = 0; lane < layout.lanes; lane += layout.getDepth())
    conclusions.push_back(
        read(board, (firstChannel + lane) / layout.width, conclusion));

  b.loop(steps, [&](const Expr &step) {
    SmallVector<Slot> slots = loadStep(step);
    // All loads come first, since none could pass a store.
    SmallVector<SmallVector<KernelBuilder::Values, 2>> affine;
    for (const Slot &slot : slots)
      affine.push_back(
          llvm::map_to_vector<2>(op.getAffine(), [&](Value buffer) {
            return load(buffer, slot.index);
          }));
    for (const auto &[slot, factors] : llvm::zip_equal(slots, affine)) {
      KernelBuilder::Values results;
      for (auto [lane, element] : llvm::enumerate(slot.elements)) {
        KernelBuilder::Values own;
        for (const KernelBuilder::Values &factor : factors)
          own.push_back(factor[lane]);
        results.push_back(reducer->round(reducer->normalize(
            conclusions[lane / layout.getDepth()], element, own)));
      }
      Value vector = vector::FromElementsOp::create(
          b, VectorType::get(layout.lanes, results[0].getType()), results);
      b.when(slot.isInside,
             [&] { b.store(vector, op.getOutput(), slot.index); });
    }
  });
}

static void buildKernels(const Layout &layout) {
  Kernel first(layout);
  State state = first.summarize();
  if (!layout.split)
    return first.normalize(state);
  SmallVector<Value> partials = first.storePartial(state);
  Kernel second(layout);
  second.normalize(second.mergePartials(partials));
}

//===----------------------------------------------------------------------===//
// The template
//===----------------------------------------------------------------------===//

static Expr estimate(const Layout &layout) {
  constexpr int64_t kStepLatency = 1500, kMergeLatency = 1500;
  Expr blocks =
      ceilDiv(layout.getSlabs() * layout.getParts(), Expr::processors());
  Expr steps = ceilDiv(layout.getSteps(), layout.getParts());
  Expr busy = blocks * (layout.getThreads() / kWarpThreads) *
              (steps * kSlots * layout.lanes * 24 + 400) / 4;
  Expr waiting = ceilDiv(blocks, layout.getResidentBlocks()) *
                 (steps * kStepLatency + kMergeLatency * (1 + layout.split));
  // Short pieces of a pixel use the caches badly.
  int64_t piece = layout.groups * layout.width * layout.elementBytes;
  Expr bytes = getTaskBytes(layout.op) * 5 / 4;
  if (layout.groups < layout.allGroups && piece % 128 != 0)
    bytes = bytes * (piece + (piece % 32 ? 32 : 16)) / piece;
  return max(getMemoryTime(bytes), getCycleTime(max(busy, waiting))) +
         getCycleTime(busy + waiting) / 4 +
         kLaunchNanoseconds * (1 + layout.split);
}

static SmallVector<Layout> getSpace(const Image &image) {
  // Wider pieces only give each block more states to merge.
  constexpr int64_t kMaxPieceBytes = 320;
  int64_t lanes = std::gcd(image.allGroups * image.width,
                           kVectorBytes / image.elementBytes);
  int64_t least = lanes / std::gcd(lanes, image.width);
  SmallVector<Layout> space;
  for (int64_t groups = least; groups <= image.allGroups; groups += least) {
    if (groups > least &&
        groups * image.width * image.elementBytes > kMaxPieceBytes)
      break;
    for (int64_t rows = 1; rows <= kMaxThreads; rows *= 2)
      for (int64_t split : {0, 1})
        if (Layout layout{image, {lanes, groups, rows, split}};
            layout.isValid() && layout.getThreads() >= 128)
          space.push_back(layout);
  }
  return space;
}

bool schedule::isGroupNorm(Operation *anchor) {
  std::optional<Image> image = Image::find(anchor);
  return image && !getSpace(*image).empty();
}

namespace {
class GroupsTemplate : public Template {
  StringRef getName() const override { return kName; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &,
          std::vector<Proposal> &proposals) const override {
    if (std::optional<Image> image = Image::find(anchor))
      for (Layout &layout : getSpace(*image))
        proposals.push_back(
            {writeKnobs(anchor.getContext(), kName, layout.getFields()),
             estimate(layout)});
    return std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    GroupKnobs knobs;
    if (failed(readKnobs(anchor, schedule, knobs.getFields())))
      return failure();
    std::optional<Image> image = Image::find(anchor);
    if (!image || architecture.isHost() || !Layout{*image, knobs}.isValid() ||
        !llvm::is_contained({0, 1}, knobs.split))
      return rejectSchedule(anchor, schedule);
    buildKernels({*image, knobs});
    return success();
  }
};
} // namespace

const Template &schedule::getGroupsTemplate() {
  static const GroupsTemplate instance;
  return instance;
}
