//===- Plain.cpp - Compute each element by itself -------------------------===//
//
// The schedule that serves any task on any target: a thread evaluates the
// anchor's compute definition for a vector of adjacent elements, or of
// adjacent lines where the elements of a line share work.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Plain.h"
#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Task/IR/ReductionOps.h"
#include "Task/Transforms/AccessAnalysis.h"
#include "Task/Transforms/Widening.h"

#include <numeric>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

/// A function of an index, as a block that belongs to no op. It yields nothing
/// if `buildElement` gives null.
static std::unique_ptr<Block> buildFunction(Location loc, size_t rank,
                                            ElementFunction buildElement) {
  auto body = std::make_unique<Block>();
  ImplicitLocOpBuilder b(loc, loc.getContext());
  b.setInsertionPointToStart(body.get());
  for ([[maybe_unused]] size_t axis : llvm::seq(rank))
    body->addArgument(b.getIndexType(), loc);
  Value element = buildElement(b, body->getArguments());
  YieldOp::create(b, element ? ValueRange(element) : ValueRange());
  return body;
}

/// The fewest dims from `axis` on that hold whole vectors; none if all do not.
static ArrayRef<Expr> getLaneAxes(ArrayRef<Expr> shape,
                                  const PlainKnobs &knobs) {
  shape = shape.drop_front(knobs.axis - 1);
  for (size_t count = 1; count <= shape.size(); ++count)
    if (product(shape.take_front(count)).isMultipleOf(knobs.lanes))
      return shape.take_front(count);
  return {};
}

namespace {
struct PlainKernel {
  Operation *before;
  /// Null if the function stores its results itself.
  Value destination;
  ArrayRef<Expr> shape;
  const PlainKnobs &knobs;
  Block &function;

  void compute(KernelBuilder &b, ArrayRef<Expr> index,
               std::optional<int64_t> lanes) const {
    if (Value result = inlineWidened(b, b.getScope(), function, index, lanes))
      b.store(result, destination, index);
  }

  void build() const {
    if (knobs.axis)
      return buildAlongAxis();
    knobs.rows ? buildOverTiles() : buildOverRuns();
  }

  void buildAlongAxis() const {
    ArrayRef<Expr> axes = getLaneAxes(shape, knobs);
    size_t first = knobs.axis - 1;
    Exprs vectors(shape.take_front(first));
    vectors.push_back(product(axes) / knobs.lanes);
    llvm::append_range(vectors, shape.drop_front(first + axes.size()));
    Expr count = product(vectors);
    KernelBuilder b(before, {ceilDiv(count, knobs.threads), knobs.threads});
    Expr number = b.let(b.getBlock() * knobs.threads + b.getThread());
    b.when(b.isInside(number, count, knobs.threads), [&] {
      Exprs place = b.let(delinearize(number, vectors));
      Expr vector = vectors[first] == 1 ? 0 : place[first];
      Exprs index(ArrayRef(place).take_front(first));
      index.append(delinearize(vector * knobs.lanes + Expr::lane(), axes));
      llvm::append_range(index, llvm::drop_begin(place, first + 1));
      compute(b, index, knobs.lanes);
    });
  }

  /// Vectors run across the ends of rows, so only the very last can be short.
  void buildOverRuns() const {
    Expr size = product(shape);
    int64_t lanes = knobs.lanes, rounds = std::max<int64_t>(knobs.rounds, 1);
    int64_t perBlock = lanes * knobs.threads * rounds;
    KernelBuilder b(before, {ceilDiv(size, perBlock), knobs.threads});
    b.loop(rounds, [&](const Expr &round) {
      Expr first =
          ((b.getBlock() * rounds + round) * knobs.threads + b.getThread()) *
          lanes;
      auto computeVector = [&] {
        compute(b, delinearize(first + Expr::lane(), shape), lanes);
      };
      auto computeRest = [&] {
        b.loop(size - first, [&](const Expr &lane) {
          compute(b, delinearize(first + lane, shape), std::nullopt);
        });
      };
      b.when(b.isInside(first + lanes - 1, size, perBlock), computeVector,
             size.isMultipleOf(lanes) ? KernelBuilder::Body() : computeRest);
    });
  }

  /// A warp covers 8 rows of 4 vectors, so it uses whole sectors of memory
  /// whichever way it reads.
  void buildOverTiles() const {
    int64_t warpRows = knobs.rows / 8;
    Mapping tile =
        spatial({warpRows, knobs.threads / kWarpThreads / warpRows}) *
        spatial({8, 4});
    int64_t width = tile.getShape()[1] * knobs.lanes;
    Expr rows = shape[shape.size() - 2], columns = shape.back();
    Exprs tiles(shape.drop_back(2));
    tiles.append({ceilDiv(rows, knobs.rows), ceilDiv(columns, width)});

    KernelBuilder b(before, {product(tiles), knobs.threads});
    Exprs corner = b.let(delinearize(b.getBlock(), tiles));
    b.forEach(tile, b.getThread(), [&](const Exprs &at) {
      Exprs index = corner;
      Expr &row = index[index.size() - 2], &column = index.back();
      row = row * knobs.rows + at[0];
      column = column * width + at[1] * knobs.lanes;
      Value isRowInside = b.isInside(row, rows, knobs.rows);
      b.when(b.both(isRowInside, b.isInside(column, columns, width)), [&] {
        column = column + Expr::lane();
        compute(b, index, knobs.lanes);
      });
    });
  }
};
} // namespace

void schedule::buildPlainKernel(Operation *before, Value destination,
                                const PlainKnobs &knobs,
                                ElementFunction buildElement) {
  ArrayRef<Expr> shape = cast<BufferType>(destination.getType()).getShape();
  std::unique_ptr<Block> function =
      buildFunction(before->getLoc(), shape.size(), buildElement);
  PlainKernel{before, destination, shape, knobs, *function}.build();
}

//===----------------------------------------------------------------------===//
// The template
//===----------------------------------------------------------------------===//

Exprs Definition::getShape(AnchorOpInterface anchor) {
  if (auto lines = dyn_cast<LineOpInterface>(*anchor)) {
    ArrayRef<Expr> input = lines.getInput().getType().getShape();
    return {input.front(), input.back()};
  }
  return Exprs(anchor.getDestination().getType().getShape());
}

Definition::Definition(AnchorOpInterface anchor, bool wideSums)
    : shape(getShape(anchor)) {
  auto lines = dyn_cast<LineOpInterface>(*anchor);
  body = buildFunction(anchor.getLoc(), shape.size(),
                       [&](ImplicitLocOpBuilder &b, ValueRange index) {
                         FloatType sums =
                             wideSums ? b.getF64Type() : b.getF32Type();
                         if (!lines)
                           return anchor.buildElement(b, index, sums);
                         lines.buildLine(b, index, sums);
                         return Value();
                       });
}

static void buildKernel(AnchorOpInterface anchor, const PlainKnobs &knobs) {
  Definition definition(anchor, knobs.wideSums);
  Value destination =
      isa<LineOpInterface>(*anchor) ? Value() : anchor.getDestination();
  PlainKernel{anchor, destination, definition.shape, knobs, *definition.body}
      .build();
}

/// Enough lanes for the task's narrowest tensor to move in whole vectors.
static int64_t chooseLanes(AnchorOpInterface anchor) {
  int64_t narrowest = 8, widest = 1;
  Expr size = product(Definition::getShape(anchor));
  for (Type argument : anchor->getBlock()->getArgumentTypes()) {
    // An index for a whole row is loaded only once.
    auto type = cast<BufferType>(argument);
    if (type.getElementType().isInteger(64) &&
        product(type.getShape()) != size && isa<ComputeOp>(anchor))
      continue;
    int64_t bytes = getElementBytes(type.getElementType());
    narrowest = std::min(narrowest, bytes);
    widest = std::max(widest, bytes);
  }
  return std::min(kVectorBytes / narrowest, 2 * kVectorBytes / widest);
}

/// Whether some input is adjacent in memory down the result's columns, and not
/// along its rows.
static bool readsDownColumns(AnchorOpInterface anchor) {
  size_t rank = Definition::getShape(anchor).size();
  if (rank < 2 ||
      Definition::getShape(anchor)[rank - 2].getConstant().value_or(8) < 8)
    return false;
  if (isa<MatmulOp>(anchor))
    return true;
  // A warp's run of such short rows goes down the columns as it is.
  if (Definition::getShape(anchor).back().getConstant().value_or(INT64_MAX) <=
      8)
    return false;
  std::unique_ptr<Block> function = buildFunction(
      anchor.getLoc(), rank, [&](ImplicitLocOpBuilder &b, ValueRange index) {
        return anchor.buildElement(b, index, b.getF32Type());
      });
  return llvm::any_of(getViewsRead(*function), [&](const View &view) {
    return view.getStride(rank - 2) == 1 && view.getStride(rank - 1) != 0;
  });
}

/// Lanes that read at positions from data share the work of finding those only
/// if they are equal. Where that fails for a run of `lanes` elements, this
/// looks for an axis along which it holds.
static std::optional<PlainKnobs> findSharingAxis(const Definition &definition,
                                                 int64_t lanes) {
  constexpr int64_t kMostLanes = 8, kLongestPrime = 31;
  ArrayRef<Expr> shape = definition.shape;
  Expr run = Expr::variable(0) * lanes + Expr::lane();
  if (canWiden(*definition.body, delinearize(run, shape), lanes))
    return std::nullopt;
  for (auto axis : llvm::reverse(llvm::seq(std::ssize(shape)))) {
    int64_t factor = shape[axis].getKnownFactor(), count = kMostLanes;
    while (factor % count != 0)
      --count;
    if (count == 1 && factor <= kLongestPrime)
      count = factor;
    Exprs index = makeVariables(shape.size());
    index[axis] = index[axis] * count + Expr::lane();
    // Less than half a warp would be left to store adjacent elements.
    bool scatters =
        axis + 1 < std::ssize(shape) &&
        product(shape.drop_front(axis + 1)).getConstant().value_or(16) < 16;
    if (count > 1 && !scatters && canWiden(*definition.body, index, count))
      return PlainKnobs{.lanes = count, .axis = axis + 1};
  }
  return std::nullopt;
}

/// For a transpose of short runs, such as the taps of a channels-first filter.
/// Each thread takes a whole run, so a warp reads and writes adjacent memory.
static std::optional<PlainKnobs> findShortRuns(const Definition &definition) {
  constexpr int64_t kShort = 15, kMostLanes = 32;
  ArrayRef<Expr> shape = definition.shape;
  SmallVector<View> views = getViewsRead(*definition.body);
  auto getDim = [&](size_t axis) {
    return shape[axis].getConstant().value_or(INT32_MAX);
  };
  if (views.size() != 1 || shape.size() < 2 ||
      getDim(shape.size() - 1) < kWarpThreads)
    return std::nullopt;
  if (std::optional<Expr> last = views[0].getStride(shape.size() - 1);
      !last || last == 0 || last == 1)
    return std::nullopt;
  for (size_t axis : llvm::seq(shape.size() - 1)) {
    int64_t lanes = getDim(axis);
    if (views[0].getStride(axis) != 1 || lanes < 2 || lanes > kShort)
      continue;
    while (axis > 0 && views[0].getStride(axis - 1) == lanes &&
           getDim(axis - 1) > 0 && getDim(axis - 1) <= kMostLanes / lanes)
      lanes *= getDim(--axis);
    return PlainKnobs{.lanes = lanes, .axis = int64_t(axis) + 1};
  }
  return std::nullopt;
}

static PlainKnobs getDefaultKnobs(AnchorOpInterface anchor,
                                  const Architecture &architecture) {
  if (architecture.isHost()) {
    // A block is one job for a thread pool, and should be worth the hand-over.
    constexpr int64_t kLanes = 16, kReadsPerBlock = 1 << 15;
    int64_t reads = anchor.getReadsPerElement().getConstant().value_or(256);
    return {.lanes = kLanes,
            .threads = 1,
            .rounds = kReadsPerBlock / kLanes / std::max<int64_t>(reads, 1)};
  }
  // Lines are few and long, so they spread over as many processors as they can.
  if (isa<LineOpInterface>(*anchor))
    return {.threads = 2 * kWarpThreads};
  int64_t lanes = chooseLanes(anchor);
  if (isa<ComputeOp>(anchor)) {
    Definition definition(anchor, /*wideSums=*/false);
    if (std::optional<PlainKnobs> sharing = findSharingAxis(definition, lanes))
      return *sharing;
    if (std::optional<PlainKnobs> runs = findShortRuns(definition))
      return *runs;
  }
  if (!readsDownColumns(anchor))
    return {.lanes = lanes};
  return {.lanes = std::gcd(
              lanes, Definition::getShape(anchor).back().getKnownFactor()),
          .rows = 32};
}

static Proposal makeProposal(AnchorOpInterface anchor, PlainKnobs knobs) {
  Expr reads = anchor.getReadsPerElement();
  Expr warps = ceilDiv(product(Definition::getShape(anchor)),
                       knobs.lanes * kWarpThreads);
  // A warp's access takes some cycles to issue, and far more to come back.
  Expr issue =
      ceilDiv(warps, Expr::processors()) * (reads + 1) * (knobs.lanes + 6);
  Expr latency = reads * 60;
  Expr cost = max(getMemoryTime(getTaskBytes(anchor)),
                  getCycleTime(max(issue, latency)));
  return {writeKnobs(anchor.getContext(), "plain", knobs.getFields()),
          cost + kLaunchNanoseconds};
}

Proposal schedule::proposeTrusted(AnchorOpInterface anchor,
                                  const Architecture &architecture,
                                  bool wideSums) {
  PlainKnobs knobs = getDefaultKnobs(anchor, architecture);
  knobs.wideSums = wideSums;
  return makeProposal(anchor, knobs);
}

static bool isValid(const PlainKnobs &knobs, ArrayRef<Expr> shape) {
  if (knobs.lanes < 1 || knobs.lanes > 64 || knobs.threads < 1 ||
      knobs.threads > 1024 || knobs.rounds < 0 || knobs.rounds > (1 << 16))
    return false;
  if (knobs.axis)
    return knobs.axis > 0 && knobs.axis <= std::ssize(shape) &&
           !getLaneAxes(shape, knobs).empty();
  return knobs.rows == 0 || (knobs.rows > 0 && knobs.rows <= knobs.threads &&
                             knobs.rows % 8 == 0 && shape.size() >= 2 &&
                             knobs.threads % (knobs.rows * 4) == 0 &&
                             shape.back().isMultipleOf(knobs.lanes));
}

namespace {
class PlainTemplate : public Template {
  StringRef getName() const override { return "plain"; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &search,
          std::vector<Proposal> &proposals) const override {
    PlainKnobs knobs = getDefaultKnobs(anchor, search.architecture);
    proposals.push_back(makeProposal(anchor, knobs));
    if (search.architecture.isHost() || !isa<ComputeOp>(anchor))
      return std::nullopt;
    // Only a measurement can tell these from the default.
    auto addVariant = [&](const PlainKnobs &variant) {
      Proposal &added = proposals.emplace_back(makeProposal(anchor, variant));
      added.cost = max(added.cost, makeProposal(anchor, knobs).cost) + 1;
    };
    addVariant({knobs.lanes, /*threads=*/128, knobs.rows});
    addVariant({knobs.lanes, /*threads=*/512, knobs.rows * 2});
    if (knobs.lanes > 1)
      addVariant({knobs.lanes / 2, knobs.threads, knobs.rows});
    return std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &) const override {
    PlainKnobs knobs;
    if (failed(readKnobs(anchor, schedule, knobs.getFields())))
      return failure();
    if (!isValid(knobs, Definition::getShape(anchor)))
      return rejectSchedule(anchor, schedule);
    buildKernel(anchor, knobs);
    return success();
  }
};
} // namespace

const Template &schedule::getPlainTemplate() {
  static const PlainTemplate instance;
  return instance;
}
