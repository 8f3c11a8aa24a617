//===- Decoding.cpp - One query of each sequence on its cache -------------===//
//
// The heads of a group are the rows of a tile, so that they read their keys
// once. The warps take the tiles of keys in turn. Each has a ring of its own in
// shared memory and a softmax of its own, so none waits for another until their
// results are merged.
//
// Either each sequence has a cluster, and all is done in one launch, or the
// blocks take equal shares of all keys (Shares.h).
//
// The rings are filled while the kernel before still runs. The new key and
// value come from the operands, and go both to the cache and into the last
// tile.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/Decoding.h"
#include "Schedule/Attention/Shares.h"
#include "Schedule/Attention/TileCopy.h"
#include "Task/Transforms/EarlyLoads.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// The rows of a tile.
constexpr int64_t kRows = 16;
/// Of a multiprocessor. Smaller rings leave the memory idle, and larger ones
/// keep the neighbouring kernels from starting early.
constexpr int64_t kRingBytes = 128 << 10;

static int64_t getKeyBytes(const Problem &problem) {
  return (problem.paddedDepth + problem.paddedWidth) * problem.elementBytes;
}

/// The rows of a tile that stand for heads.
static int64_t getUsedRows(const Problem &problem) {
  return std::min(problem.dims.getHeadsPerGroup().getConstant().value_or(kRows),
                  kRows);
}

/// The groups, and the tiles that the heads of each need.
static Exprs getHeadTiles(const Problem &problem) {
  return {problem.dims.groups, ceilDiv(problem.dims.getHeadsPerGroup(), kRows)};
}

namespace {

struct Knobs {
  /// The keys of a tile, and the tiles that each warp has on their way.
  int64_t n, stages, warps;
  /// If not 0, each sequence has a cluster of this many blocks.
  int64_t parts = 0;
  /// Otherwise this many blocks on each multiprocessor take equal shares.
  int64_t resident = 0;

  KnobFields getFields() {
    return {{"n", &n},
            {"stages", &stages},
            {"warps", &warps},
            {"parts", &parts},
            {"resident", &resident}};
  }
  int64_t getRingBytes(const Problem &problem) const {
    return warps * stages * n * getKeyBytes(problem);
  }
  int64_t getSharedBytes(const Problem &problem) const {
    constexpr int64_t kAlignment = 2048;
    return getRingBytes(problem) + getKeyBytes(problem) +
           kRows * problem.paddedDepth * problem.elementBytes +
           (warps + 1) * getUsedRows(problem) * getPartialWidth(problem) * 4 +
           kAlignment;
  }
  Expr countShares(const Problem &problem) const {
    Expr sms = Expr::processors();
    return max(min(sms * resident / product(getHeadTiles(problem)), sms), 1);
  }
  Grid getGrid(const Problem &problem) const {
    Expr each = parts ? problem.sequences * parts : countShares(problem);
    return {each * product(getHeadTiles(problem)), warps * kWarpThreads,
            std::max<int64_t>(parts, 1), std::max<int64_t>(resident, 1)};
  }
};

class Kernel {
public:
  /// Unless it `isAlone` in its step, it skips the sequences that have several
  /// queries, and finds the new rows in the cache.
  Kernel(const Problem &problem, const Knobs &knobs, bool isAlone)
      : problem(problem), knobs(knobs), isAlone(isAlone),
        appends(isAlone && (problem.isCausal || !problem.isPaged)),
        isEarly(isAlone && problem.op->getParentOp()->hasAttr(kEarlyCacheAttr)),
        shares(knobs.parts ? std::nullopt
                           : std::make_optional<Shares>(
                                 problem, knobs.countShares(problem),
                                 knobs.warps * knobs.stages, knobs.warps)),
        grid(knobs.getGrid(problem)), b(problem.op, grid),
        chunk(std::gcd<int64_t>(problem.paddedWidth, 64)) {}

  void build();

private:
  /// A sequence, and the tiles that its query sees.
  struct Span {
    Sequence sequence;
    Expr firstTile, tiles;
  };

  Span read(const Expr &number);
  void forEachVector(int64_t firstThread, int64_t rows, int64_t size,
                     function_ref<void(Expr, Expr, int64_t)> body);
  void loadQueries(const Sequence &sequence);
  void loadNewRow(const Sequence &sequence);
  void insertNewRow(const Expr &slot, const Expr &row);
  KernelBuilder::Values addTile(TileSoftmax &softmax, const Expr &slot,
                                const Expr &key, ValueRange results);
  void keepResults(const TileSoftmax &softmax, ValueRange results);
  void attend(const Span &span, const Piece &piece);

  const Problem &problem;
  const Knobs &knobs;
  bool isAlone, appends, isEarly;
  std::optional<Shares> shares;
  Grid grid;
  KernelBuilder b;
  /// The results are fragments of this many columns.
  int64_t chunk;
  Value queries, keys, values, newKey, newValue, ofWarps;
  /// `owner` is a share or a sequence, and `firstRow` counts the group's heads.
  Expr owner, group, firstRow, warp, lane;
};

} // namespace

Kernel::Span Kernel::read(const Expr &number) {
  Sequence sequence(b, b.getScope(), problem.op, number);
  Expr isSingle = isAlone ? 1 : b.let(2 - min(sequence.queries, 2));
  sequence.queries = 1;
  if (problem.isCausal || !problem.isPaged)
    sequence.count = sequence.past + 1;
  Expr first = b.let(sequence.getBegin(sequence.firstQuery) / knobs.n);
  Expr tiles = b.let(max(ceilDiv(sequence.count, knobs.n) - first, 1));
  return {sequence, first, b.let(tiles * isSingle)};
}

/// The threads from `firstThread` on take the vectors of some rows. The body
/// gets a row, the first column, and the lanes.
void Kernel::forEachVector(int64_t firstThread, int64_t rows, int64_t size,
                           function_ref<void(Expr, Expr, int64_t)> body) {
  int64_t lanes = problem.getLanes(std::gcd(problem.depth, problem.width));
  Exprs shape = {rows, size / lanes};
  Expr own = b.let((b.getThread() + grid.threads - firstThread) % grid.threads);
  for (int64_t first = 0; first < rows * size / lanes; first += grid.threads)
    b.when(b.less(first + own, product(shape)), [&] {
      Exprs at = b.let(delinearize(first + own, shape));
      body(at[0], at[1] * lanes, lanes);
    });
}

/// The rows that stand for no head stay as they are, and affect no other.
void Kernel::loadQueries(const Sequence &sequence) {
  Expr heads = problem.dims.getHeadsPerGroup();
  auto load = [&](const Expr &row, const Expr &column, int64_t lanes) {
    Expr head = group * heads + b.let(min(firstRow + row, heads - 1));
    Value vector = b.getIf(
        b.isInside(column, problem.depth, problem.paddedDepth),
        [&] {
          return b.load(problem.op.getQuery(),
                        {sequence.batch, head, sequence.firstQuery,
                         column + Expr::lane()},
                        lanes);
        },
        arith::ConstantOp::create(
            b, b.getZeroAttr(VectorType::get(lanes, problem.element))));
    b.store(vector, queries, {row, column + Expr::lane()});
  };
  forEachVector(0, getUsedRows(problem), problem.paddedDepth, load);
}

/// The last warps take the key and the value, while the first load the queries.
void Kernel::loadNewRow(const Sequence &sequence) {
  auto load = [&](Value added, Value cache, Value kept, int64_t size,
                  int64_t warps) {
    auto loadVector = [&](const Expr &, const Expr &first, int64_t lanes) {
      Expr column = first + Expr::lane();
      Exprs place = sequence.locate(group, sequence.past);
      Value vector = b.load(
          added, {sequence.batch, group, sequence.firstRow, column}, lanes);
      b.store(vector, kept, column);
      b.when(b.equal(firstRow, 0), [&] {
        b.store(vector, cache, {place[0], group, place[2], column});
      });
    };
    forEachVector(std::max<int64_t>(knobs.warps - warps, 0) * kWarpThreads, 1,
                  size, loadVector);
  };
  load(problem.op.getKey(), sequence.keys, newKey, problem.depth, 1);
  load(problem.op.getValue(), sequence.values, newValue, problem.width, 2);
}

/// Puts the new key and value into the warp's tile, which has zeros there.
void Kernel::insertNewRow(const Expr &slot, const Expr &row) {
  for (auto [kept, tiles] : {std::pair(newKey, keys), {newValue, values}}) {
    int64_t size = cast<SharedType>(kept.getType()).getShape().back();
    int64_t lanes = problem.getLanes(size);
    for (int64_t first = 0; first < size / lanes; first += kWarpThreads)
      b.when(b.less(first + lane, size / lanes), [&] {
        Expr column = (first + lane) * lanes + Expr::lane();
        b.store(b.load(kept, column, lanes), tiles, {slot, row, column});
      });
  }
  b.sync(Scope::Warp);
}

KernelBuilder::Values Kernel::addTile(TileSoftmax &softmax, const Expr &slot,
                                      const Expr &key, ValueRange results) {
  Value scores =
      b.multiply(Atom::MmaSync, {queries, {0, 0}, /*isKMajor=*/true},
                 {keys, {slot, 0, 0}, /*isKMajor=*/true},
                 ZeroOp::create(b, b.getType<FragmentType>(
                                       getMmaSyncMapping(kRows, knobs.n))),
                 problem.paddedDepth, problem.isCompensated);
  Value weights =
      concatenate(b, roundInPairs(b, softmax.add(scores, key, /*isEdge=*/true),
                                  problem.element));
  KernelBuilder::Values next;
  for (auto [position, sums] : llvm::enumerate(results))
    next.push_back(b.multiply(
        Atom::MmaSync, weights,
        {values, {slot, 0, int64_t(position) * chunk}, /*isKMajor=*/false},
        softmax.decay(sums), problem.isCompensated));
  return next;
}

/// Stores what the warp has found in `ofWarps`.
void Kernel::keepResults(const TileSoftmax &softmax, ValueRange results) {
  Mapping mapping = getMmaSyncMapping(kRows, chunk);
  Exprs origin = mapping.getOrigin(b.getThread());
  Expr ownRow = b.let(origin[0]), ownColumn = b.let(origin[1] / 2) * 2;
  int64_t lanes = std::gcd<int64_t>(problem.width, 2);
  auto type = VectorType::get(lanes, b.getF32Type());
  for (auto [half, finished] : llvm::enumerate(softmax.finish())) {
    int64_t rowOffset = int64_t(half) * kRows / 2;
    Expr row = ownRow + rowOffset;
    b.when(b.less(row, getUsedRows(problem)), [&] {
      for (auto [position, sums] : llvm::enumerate(results))
        for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += lanes) {
          Mapping::Shape offset = mapping.getOffset(slot);
          Expr column = ownColumn + int64_t(position) * chunk + offset[1];
          if (offset[0] == rowOffset)
            b.when(b.isInside(column, problem.width, problem.paddedWidth), [&] {
              b.store(ExtractOp::create(b, type, sums, slot), ofWarps,
                      {warp, row, column + Expr::lane()});
            });
        }
      b.when(b.equal(ownColumn, 0), [&] {
        storeState(b, problem, finished.second, ofWarps, {warp, row});
      });
    });
  }
}

void Kernel::attend(const Span &span, const Piece &piece) {
  const Sequence &sequence = span.sequence;
  int64_t stride = knobs.warps * grid.cluster;
  Expr own = b.let(b.getBlock() % grid.cluster) * knobs.warps + warp;
  Expr steps = b.let(b.let(piece.to - piece.from + stride - 1 - own) / stride);
  Expr firstTile = b.let(span.firstTile + piece.from + own);
  auto getKey = [&](const Expr &step) {
    return (firstTile + step * stride) * knobs.n;
  };
  auto getSlot = [&](const Expr &step) {
    return b.let(warp * knobs.stages + step % knobs.stages);
  };
  auto locate = [&](const Expr &step) {
    return sequence.locate(group, getKey(step));
  };
  auto send = [&](const Expr &step, const Exprs &corner) {
    b.when(b.less(step, steps), [&] {
      Value held =
          b.getValue((appends ? sequence.past : sequence.count) - getKey(step));
      auto findRow = [&](const Expr &row) {
        return RowSource{{corner[0], group, corner[2] + row, 0},
                         arith::CmpIOp::create(b, arith::CmpIPredicate::slt,
                                               b.getValue(row), held)};
      };
      Expr slot = getSlot(step);
      copyRows(b, problem, lane, kWarpThreads, sequence.keys, keys, slot,
               findRow);
      copyRows(b, problem, lane, kWarpThreads, sequence.values, values, slot,
               findRow);
    });
    CopyCommitOp::create(b);
  };

  auto corners = llvm::map_to_vector<4>(llvm::seq(knobs.stages), locate);
  for (auto [step, corner] : llvm::enumerate(corners))
    send(int64_t(step), corner);
  if (isEarly)
    AwaitEarlierKernelsOp::create(b);
  loadQueries(sequence);
  // The block that has the last tile takes the new row.
  if (appends)
    b.when(b.both(b.equal(piece.to, span.tiles),
                  b.equal(b.let(b.let(piece.to - piece.from - 1) % stride) /
                              knobs.warps,
                          b.getBlock() % grid.cluster)),
           [&] { loadNewRow(sequence); });
  b.sync(Scope::Block);

  Expr heads = problem.dims.getHeadsPerGroup();
  TileSoftmax softmax(
      b, problem, getMmaSyncMapping(kRows, knobs.n),
      {sequence.batch, group * heads, firstRow, sequence, heads},
      /*isSurveyed=*/false, getUsedRows(problem));
  size_t chunks = problem.paddedWidth / chunk;
  KernelBuilder::Values state(
      chunks, ZeroOp::create(
                  b, b.getType<FragmentType>(getMmaSyncMapping(kRows, chunk))));
  state.append(softmax.getState());
  state = b.loop(steps, state, [&](const Expr &step, ValueRange carried) {
    softmax.setState(carried.drop_front(chunks));
    Exprs later = locate(step + knobs.stages);
    Expr key = getKey(step), slot = getSlot(step);
    softmax.fetch(key, /*isEdge=*/true);
    CopyWaitOp::create(b, /*pending=*/knobs.stages - 1);
    b.sync(Scope::Warp);
    if (appends)
      b.when(b.less(sequence.past, key + knobs.n),
             [&] { insertNewRow(slot, b.let(sequence.past % knobs.n)); });
    KernelBuilder::Values next =
        addTile(softmax, slot, key, carried.take_front(chunks));
    b.sync(Scope::Warp);
    send(step + knobs.stages, later);
    next.append(softmax.getState());
    return next;
  });
  softmax.setState(ValueRange(state).drop_front(chunks));
  keepResults(softmax, ValueRange(state).take_front(chunks));

  auto finish = [&](const Expr &row, const Expr &column,
                    const Partial &merged) {
    Expr head = group * heads + firstRow + row;
    b.when(b.isInside(firstRow + row, heads, getUsedRows(problem)), [&] {
      b.when(
          piece.isPartial,
          [&] { shares->store(b, owner, piece, head, column, merged); },
          [&] {
            storeResults(b, problem,
                         {sequence.batch, head, sequence.firstQuery, column},
                         merged.result.getValue(), merged.row);
          });
    });
  };
  mergeTeams(b, problem, ofWarps, grid, finish);
}

void Kernel::build() {
  int64_t slots = knobs.warps * knobs.stages;
  keys = allocateTiles(b, problem, {slots, knobs.n, problem.paddedDepth});
  values = allocateTiles(b, problem, {slots, knobs.n, problem.paddedWidth});
  queries = allocateTiles(b, problem, {kRows, problem.paddedDepth});
  if (appends) {
    newKey = b.allocate(problem.depth, problem.element);
    newValue = b.allocate(problem.width, problem.element);
  }
  ofWarps =
      b.allocate({knobs.warps, getUsedRows(problem), getPartialWidth(problem)},
                 b.getF32Type());

  Exprs tiles = getHeadTiles(problem);
  Exprs at = b.let(delinearize(
      b.getBlock() / grid.cluster,
      {shares ? shares->getCount() : problem.sequences, tiles[0], tiles[1]}));
  owner = at[0];
  group = at[1];
  firstRow = at[2] * kRows;
  warp = b.letUniform(b.getThread() / kWarpThreads);
  lane = b.let(b.getThread() % kWarpThreads);
  if (!isEarly)
    AwaitEarlierKernelsOp::create(b);
  if (!shares) {
    Span span = read(owner);
    return attend(span, {owner, 0, span.tiles, b.getBool(false)});
  }
  shares->forEachPiece(
      b, owner, b.equal(group + firstRow, 0),
      [&](const Expr &number) { return read(number).tiles; },
      [&](const Piece &piece) { attend(read(piece.sequence), piece); });
  // Later kernels that start too early would spread smaller blocks unevenly.
  shares->mergePieces(/*runsAhead=*/knobs.getRingBytes(problem) >= kRingBytes);
}

static bool fits(const Problem &problem, const Knobs &knobs,
                 const Architecture &architecture) {
  if (!problem.hasCache || !problem.usesTensorCores || problem.slices > 1 ||
      !architecture.has({Feature::MmaSync, Feature::CopyAsync}))
    return false;
  // A tile lies within one page.
  if (!llvm::is_contained({16, 32, 64}, knobs.n) ||
      problem.page % knobs.n != 0 || knobs.stages < 1 || knobs.stages > 8 ||
      knobs.warps < 1 || knobs.warps > 16)
    return false;
  if (knobs.parts < 0 || knobs.parts > architecture.clusterBlocks ||
      knobs.resident < 0 || knobs.resident > 8 ||
      (knobs.parts == 0) == (knobs.resident == 0))
    return false;
  return knobs.getSharedBytes(problem) * std::max<int64_t>(knobs.resident, 1) <=
         architecture.sharedBytes;
}

static SmallVector<Knobs> listKnobs(const Problem &problem) {
  SmallVector<Knobs> space;
  for (int64_t n : {32, 16}) {
    if (n > 16 && n * getKeyBytes(problem) > 8192)
      continue;
    for (auto [stages, warps] :
         {std::pair(2, 8), {2, 4}, {3, 4}, {2, 2}, {1, 2}}) {
      for (int64_t resident : {1, 2, 3})
        space.push_back({n, stages, warps, /*parts=*/0, resident});
      for (int64_t parts : {1, 2, 4, 8})
        space.push_back({n, stages, warps, parts});
    }
  }
  return space;
}

// The constants of the costs are nanoseconds and bytes of an H200.

/// What the chip loads in a nanosecond.
constexpr int64_t kChipRate = 4000;

/// 1 for a step of several sequences, and else 0.
static Expr hasSeveral(const Problem &problem) {
  return min(problem.sequences - 1, 1);
}

/// A sequence that runs alone tends to be long.
static Expr guessKeys(const Problem &problem) {
  Expr keys = problem.getMeanKeys(1) * (4 - 3 * hasSeveral(problem));
  return problem.window ? min(keys, problem.window) : keys;
}

static Expr estimateShares(const Problem &problem, const Knobs &knobs,
                           const Expr &memory) {
  // The kernel before hides some of the dividing if it has only one row.
  constexpr int64_t kMerging = 1600, kDividing = 2000, kFurtherBlock = 400;
  int64_t misfit = knobs.resident * knobs.getRingBytes(problem) - kRingBytes;
  return memory + kMerging + kDividing * hasSeveral(problem) +
         std::abs(misfit) / 64 + (knobs.resident - 1) * kFurtherBlock;
}

static Expr estimateClusters(const Problem &problem, const Knobs &knobs,
                             const Expr &memory) {
  constexpr int64_t kLatency = 1200, kTile = 600, kProcessorRate = 86,
                    kBlock = 300, kLateCluster = 3000, kRisk = 700,
                    kShortWindow = 4096;
  // What the neighbouring kernels leave of a multiprocessor's shared memory.
  constexpr int64_t kSpareBytes = 96 << 10;
  int64_t ring = knobs.getRingBytes(problem);
  int64_t ofBlock = std::min(ring / kLatency, ring / knobs.stages / kTile);
  int64_t rate = knobs.parts * std::clamp<int64_t>(ofBlock, 1, kProcessorRate);
  Expr alone = guessKeys(problem) * getKeyBytes(problem) / rate;
  Expr blocks = knobs.getGrid(problem).blocks, sms = Expr::processors();
  // The clusters of one sequence do not reach the chip's rate.
  Expr all = memory * (5 - hasSeveral(problem)) / 4;
  Expr time = max(all, alone) + ring / 128 + blocks * kBlock / sms;
  if (knobs.parts > 1) {
    // Larger blocks have no neighbours, and their clusters leave gaps.
    int64_t resident = kSpareBytes / knobs.getSharedBytes(problem);
    Expr places = resident ? sms * resident : sms * 3 / 4;
    time = time + (blocks - 1) / places * kLateCluster;
  }
  // One sequence may be far longer than the others. It then takes as many times
  // too long as its own blocks are slower than the chip.
  Expr risk = alone / 4;
  if (!problem.window || problem.window > kShortWindow)
    risk =
        risk +
        max(kRisk * kChipRate / (product(getHeadTiles(problem)) * rate) - kRisk,
            0);
  return time + risk * hasSeveral(problem);
}

/// Without the launch.
static Expr estimate(const Problem &problem, const Knobs &knobs) {
  Expr memory = problem.sequences * product(getHeadTiles(problem)) *
                guessKeys(problem) * getKeyBytes(problem) / kChipRate;
  return knobs.parts ? estimateClusters(problem, knobs, memory)
                     : estimateShares(problem, knobs, memory);
}

/// The knobs with equal shares that suit a large step.
static std::optional<Knobs> findSharing(const Problem &problem,
                                        const Architecture &architecture) {
  Problem large = problem;
  large.sequences = 64;
  large.dims.queries = 64;
  std::optional<Knobs> best;
  int64_t least = 0;
  for (const Knobs &knobs : listKnobs(problem)) {
    if (knobs.parts || !fits(problem, knobs, architecture))
      continue;
    int64_t time = estimate(large, knobs)
                       .evaluate({.symbols = {},
                                  .processors = architecture.typicalProcessors})
                       .value_or(INT64_MAX);
    if (!best || time < least) {
      best = knobs;
      least = time;
    }
  }
  return best;
}

bool attention::canDecode(const Problem &problem,
                          const Architecture &architecture) {
  return llvm::any_of(listKnobs(problem), [&](const Knobs &knobs) {
    return !knobs.parts && fits(problem, knobs, architecture);
  });
}

void attention::decodeSingles(const Problem &problem,
                              const Architecture &architecture) {
  if (std::optional<Knobs> knobs = findSharing(problem, architecture))
    Kernel(problem, *knobs, /*isAlone=*/false).build();
}

Expr attention::getSinglesTime(const Problem &problem, bool leavesSingles) {
  // One block would take all keys of a head, however many they are.
  constexpr int64_t kLongSequence = 50'000;
  Expr memory = getMemoryTime(problem.sequences * problem.dims.groups *
                              guessKeys(problem) * getKeyBytes(problem));
  return memory + (leavesSingles ? 2 * kLaunchNanoseconds
                                 : hasSeveral(problem) * kLongSequence);
}

namespace {
class DecodeTemplate : public AttentionTemplate<Knobs> {
  StringRef getName() const override { return "attention_decode"; }

  /// Each of these is 0 in a step of decoding.
  static Exprs getExcesses(const Problem &problem) {
    if (!problem.isPaged)
      return {problem.dims.queries - 1};
    return {problem.dims.queries - problem.sequences,
            problem.isCausal ? 0 : problem.newRows};
  }

  /// With slots, `attention_stream` keeps the steps that it runs near the speed
  /// of memory: those with one head in a group, or with few groups in all.
  SmallVector<Knobs> getSpace(const Problem &problem,
                              const Architecture &) const override {
    if (!problem.isPaged && getUsedRows(problem) == 1)
      return {};
    return listKnobs(problem);
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    return fits(problem, knobs, architecture) &&
           llvm::none_of(getExcesses(problem), [](const Expr &excess) {
             return (excess - 1).isNonNegative();
           });
  }

  void addGuards(const Problem &problem, const Knobs &,
                 SmallVectorImpl<Guard> &guards) const override {
    for (const Expr &excess : getExcesses(problem))
      if (!excess.getConstant())
        guards.push_back({excess, Relation::AtMost, 0});
    constexpr int64_t kManyGroups = 32;
    if (!problem.isPaged)
      guards.push_back({problem.sequences * problem.dims.groups,
                        Relation::AtLeast, kManyGroups});
  }

  Expr getCost(const Problem &problem, const Knobs &knobs) const override {
    return estimate(problem, knobs) + kLaunchNanoseconds;
  }

  void build(const Problem &problem, const Knobs &knobs,
             const Architecture &) const override {
    Kernel(problem, knobs, /*isAlone=*/true).build();
  }
};
} // namespace

const Template &attention::getDecodeTemplate() {
  static const DecodeTemplate instance;
  return instance;
}
