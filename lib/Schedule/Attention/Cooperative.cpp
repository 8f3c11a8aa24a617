//===- Cooperative.cpp - Attention by warps that both copy and multiply ---===//
//
// A block takes one tile of queries, and each warp some of its rows. The block
// copies a tile of values while `mma.sync` computes the scores, and the next
// tile of keys while the weights meet the values.
//
// A few queries would leave most rows of a tile empty, and most multiprocessors
// idle. Then the rows may come from all heads of a group, and several blocks
// may divide the keys.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/Append.h"
#include "Schedule/Attention/Decoding.h"
#include "Schedule/Attention/KeyTiles.h"
#include "Schedule/Attention/PackedMask.h"
#include "Schedule/Attention/Parts.h"
#include "Schedule/Attention/QueryTiles.h"
#include "Schedule/Attention/TileCopy.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// Up to this many queries, it may pay to divide the keys.
constexpr int64_t kFewQueries = 256;

namespace {

struct Knobs {
  /// The queries and the keys of a tile, and the queries of a warp.
  int64_t m, n, warpM;
  /// Whether a survey of the masks tells which tiles to visit.
  int64_t skips = 0;
  /// Whether the heads of a group share tiles.
  int64_t grouped = 0;
  /// If not 0, the blocks that divide the keys.
  int64_t parts = 0;
  /// Whether the masks that are matrices are first packed.
  int64_t packs = 0;
  /// Whether paged sequences of one query are left to the kernel for decoding.
  int64_t decodes = 0;

  KnobFields getFields() {
    return {{"m", &m},
            {"n", &n},
            {"warp_m", &warpM},
            {"skips", &skips},
            {"grouped", &grouped},
            {"parts", &parts},
            {"packs", &packs},
            {"decodes", &decodes}};
  }
  int64_t getParts() const { return std::max<int64_t>(parts, 1); }
  /// Those that share a tile.
  Expr getHeads(const Problem &problem) const {
    return grouped ? problem.dims.getHeadsPerGroup() : 1;
  }
  int64_t getThreads() const { return m / warpM * kWarpThreads; }
  int64_t getSharedBytes(const Problem &problem) const {
    constexpr int64_t kAlignment = 2048;
    return ((m + n) * problem.paddedDepth + n * problem.paddedWidth) *
               problem.elementBytes +
           kAlignment;
  }
  Exprs getTiles(const Problem &problem) const {
    const graph::AttentionDims &dims = problem.dims;
    if (problem.isPaged)
      return {QueryTiles::getMost(problem, m, decodes), dims.heads, 1, 1,
              problem.slices};
    return {dims.batch, grouped ? dims.groups : dims.heads,
            ceilDiv(dims.queries * getHeads(problem), m), getParts(),
            problem.slices};
  }
};

class Kernel {
public:
  /// With `scratch`, it stores partial results there.
  Kernel(const Problem &problem, const Knobs &knobs, const Survey *survey,
         const QueryTiles *listed, Value scratch)
      : problem(problem), knobs(knobs), survey(survey), listed(listed),
        scratch(scratch),
        packed(llvm::map_to_vector<2>(
            problem.operands,
            [&](const ScoreOperand &operand) { return packMask(operand); })),
        b(problem.op, {product(knobs.getTiles(problem)), knobs.getThreads()}),
        chunk(std::gcd<int64_t>(problem.paddedWidth, 64)) {}

  void build();

private:
  std::optional<PackedMask> packMask(const ScoreOperand &operand) const {
    if (!knobs.packs || !operand.isMatrix)
      return std::nullopt;
    return PackedMask(problem, operand,
                      getMmaSyncMapping(knobs.warpM, knobs.n));
  }
  void copyQueries(const TileSoftmax::Place &place, Value target);
  void copyKeyRows(const Sequence &sequence, Value source, const Exprs &corner,
                   Value target);
  KeyTiles findKeyTiles(const Sequence &sequence, const Expr &batch,
                        const Expr &head, const Expr &queryTile);
  /// The body takes the index of a row, unless it is beyond the end.
  void withRow(const TileSoftmax::Place &place, const Expr &row,
               function_ref<void(Exprs)> body);
  void store(const TileSoftmax::Place &place, Value results,
             const Expr &firstColumn);
  /// `at` is an index into `Knobs::getTiles` that starts with a sequence.
  void attend(const Exprs &at);

  const Problem &problem;
  const Knobs &knobs;
  const Survey *survey;
  const QueryTiles *listed;
  Value scratch;
  /// One for each of `Problem::operands`.
  SmallVector<std::optional<PackedMask>, 2> packed;
  KernelBuilder b;
  Expr part;
  /// The results are fragments of this many columns.
  int64_t chunk;
};

} // namespace

/// Starts copying the tile's queries, with zeros after the last.
void Kernel::copyQueries(const TileSoftmax::Place &place, Value target) {
  const Expr &count = place.sequence.queries;
  auto findRow = [&](const Expr &offset) {
    Expr row = place.row + offset;
    Value isValid = b.isInside(row, count * place.heads, knobs.m);
    if (place.heads == 1)
      return RowSource{
          {place.batch, place.head, place.sequence.firstQuery + row, 0},
          isValid};
    return RowSource{
        {place.batch, b.let(place.head + row / count), b.let(row % count), 0},
        isValid};
  };
  copyRows(b, problem, b.getThread(), knobs.getThreads(), problem.op.getQuery(),
           target, {}, findRow);
  CopyCommitOp::create(b);
}

/// The same for keys or values. `corner` is a group, a position and a column.
void Kernel::copyKeyRows(const Sequence &sequence, Value source,
                         const Exprs &corner, Value target) {
  bool isTogether = problem.page % knobs.n == 0;
  Exprs first = isTogether ? sequence.locate(corner[0], corner[1]) : Exprs();
  auto findRow = [&](const Expr &offset) {
    Expr position = corner[1] + offset;
    Exprs row = isTogether ? Exprs{first[0], first[1], first[2] + offset}
                           : sequence.locate(corner[0], position);
    Value isValid = b.isInside(position, sequence.count, knobs.n);
    // The pages before a window are not listed.
    if (problem.window && !isTogether)
      isValid =
          b.both(isValid, b.less(sequence.past - problem.window, position));
    return RowSource{{row[0], row[1], row[2], corner[2]}, isValid};
  };
  copyRows(b, problem, b.getThread(), knobs.getThreads(), source, target, {},
           findRow);
  CopyCommitOp::create(b);
}

KeyTiles Kernel::findKeyTiles(const Sequence &sequence, const Expr &batch,
                              const Expr &head, const Expr &queryTile) {
  if (survey)
    return survey->read(b, batch, head, queryTile);
  if (knobs.grouped)
    return {b, problem, sequence, 0, problem.dims.queries, knobs.n};
  return {b, problem, sequence, queryTile * knobs.m, knobs.m, knobs.n};
}

void Kernel::build() {
  Exprs shape = knobs.getTiles(problem);
  Exprs at = b.let(delinearize(b.getBlock(), shape));
  // Long causal tiles go first.
  if (problem.isCausal && !listed)
    at[2] = b.let(shape[2] - 1 - at[2]);
  AwaitEarlierKernelsOp::create(b);
  if (!listed)
    return attend(at);
  b.when(b.less(at[0], listed->count(b)), [&] {
    std::tie(at[0], at[2]) = listed->get(b, at[0]);
    attend(at);
  });
}

void Kernel::attend(const Exprs &at) {
  const graph::AttentionDims &dims = problem.dims;
  Value queries = allocateTiles(b, problem, {knobs.m, problem.paddedDepth});
  Value keys = allocateTiles(b, problem, {knobs.n, problem.paddedDepth});
  Value values = allocateTiles(b, problem, {knobs.n, problem.paddedWidth});
  Expr heads = knobs.getHeads(problem), head = at[1] * heads;
  Expr row = at[2] * knobs.m, column = at[4] * problem.paddedWidth;
  Expr group = knobs.grouped ? at[1] : b.let(at[1] / dims.getHeadsPerGroup());
  Expr warpRow = b.let(b.getThread() / kWarpThreads) * knobs.warpM;
  int64_t parts = knobs.getParts();
  part = at[3];

  Sequence sequence(b, b.getScope(), problem.op, at[0]);
  copyQueries({sequence.batch, head, row, sequence, heads}, queries);
  // The parts take the tiles in turn.
  KeyTiles tiles = findKeyTiles(sequence, at[0], head, at[2]);
  Expr steps = b.let(tiles.count + parts - 1 - part) / parts;
  Expr whole = b.let(tiles.whole + parts - 1 - part) / parts;
  auto getKey = [&](const Expr &step) {
    return tiles.get(b, step * parts + part) * knobs.n;
  };
  auto copyKeys = [&](const Expr &step) {
    copyKeyRows(sequence, sequence.keys, {group, getKey(step), 0}, keys);
  };
  b.when(
      parts == 1 ? b.getBool(true) : b.less(0, steps), [&] { copyKeys(0); },
      [&] { CopyWaitOp::create(b, /*pending=*/0); });

  Mapping scoreMapping = getMmaSyncMapping(knobs.warpM, knobs.n);
  TileSoftmax::Place place{sequence.batch, head, row + warpRow, sequence,
                           heads};
  TileSoftmax softmax(b, problem, scoreMapping, place, survey != nullptr);
  size_t chunks = problem.paddedWidth / chunk;
  KernelBuilder::Values state(
      chunks, ZeroOp::create(b, b.getType<FragmentType>(
                                    getMmaSyncMapping(knobs.warpM, chunk))));
  state.append(softmax.getState());

  // After each sync all can see one tile, and are done with the other.
  auto runStep = [&](const Expr &step, ValueRange carried, bool isEdge) {
    softmax.setState(carried.drop_front(chunks));
    Expr key = getKey(step);
    for (auto [position, operand, mask] :
         llvm::enumerate(problem.operands, packed))
      if (mask && (isEdge || !survey || !operand.isMask))
        softmax.supply(position,
                       mask->load(b, {sequence.batch, head, place.row, key}));
    CopyWaitOp::create(b, /*pending=*/0);
    b.sync(Scope::Block);
    copyKeyRows(sequence, sequence.values, {group, key, column}, values);
    Value scores =
        b.multiply(Atom::MmaSync, {queries, {warpRow, 0}, /*isKMajor=*/true},
                   {keys, {0, 0}, /*isKMajor=*/true},
                   ZeroOp::create(b, b.getType<FragmentType>(scoreMapping)),
                   problem.paddedDepth, problem.isCompensated);
    CopyWaitOp::create(b, /*pending=*/0);
    b.sync(Scope::Block);
    b.when(b.less(step + 1, steps), [&] { copyKeys(step + 1); });

    Value weights = concatenate(
        b, roundInPairs(b, softmax.add(scores, key, isEdge), problem.element));
    KernelBuilder::Values next;
    for (auto [position, results] : llvm::enumerate(carried.take_front(chunks)))
      next.push_back(b.multiply(
          Atom::MmaSync, weights,
          {values, {0, int64_t(position) * chunk}, /*isKMajor=*/false},
          softmax.decay(results), problem.isCompensated));
    next.append(softmax.getState());
    return next;
  };
  state = b.loop(whole, state, [&](const Expr &step, ValueRange carried) {
    return runStep(step, carried, /*isEdge=*/false);
  });
  bool hasOneEdge = !problem.isCausal && !survey && parts == 1;
  state = b.loop(hasOneEdge ? 1 : steps - whole, state,
                 [&](const Expr &edge, ValueRange carried) {
                   return runStep(whole + edge, carried, /*isEdge=*/true);
                 });

  softmax.setState(ValueRange(state).drop_front(chunks));
  state.truncate(chunks);
  if (!scratch)
    state = softmax.normalize(state);
  for (auto [position, results] : llvm::enumerate(state))
    store(place, results, column + int64_t(position) * chunk);
  if (!scratch)
    return;
  for (const auto &[own, finished] : softmax.finish())
    b.when(b.equal(b.getThread() % 4 + at[4], 0), [&] {
      withRow(place, own, [&](Exprs index) {
        index.append({part, problem.width + Expr::lane()});
        b.store(pack(b, {finished.top, finished.sum}), scratch, index);
      });
    });
}

void Kernel::withRow(const TileSoftmax::Place &place, const Expr &row,
                     function_ref<void(Exprs)> body) {
  b.when(b.isInside(row, place.sequence.queries * place.heads, knobs.m), [&] {
    body(place.heads == 1
             ? Exprs{place.batch, place.head, place.sequence.firstQuery + row}
             : place.locate(b, row));
  });
}

void Kernel::store(const TileSoftmax::Place &place, Value results,
                   const Expr &firstColumn) {
  const Mapping &mapping = cast<FragmentType>(results.getType()).getMapping();
  int64_t lanes = std::gcd<int64_t>(problem.width, 2);
  Exprs origin = mapping.getOrigin(b.getThread());
  Expr ownRow = b.let(place.row + origin[0]);
  Expr ownColumn = b.let(origin[1] / 2) * 2 + firstColumn;
  for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += lanes) {
    Mapping::Shape offset = mapping.getOffset(slot);
    Expr column = ownColumn + offset[1];
    auto storeSums = [&](Exprs index) {
      Value sums = ExtractOp::create(b, VectorType::get(lanes, b.getF32Type()),
                                     results, slot);
      if (scratch)
        index.push_back(part);
      index.push_back(column + Expr::lane());
      if (scratch)
        b.store(sums, scratch, index);
      else
        b.store(b.convert(sums, problem.element), problem.op.getOutput(),
                index);
    };
    b.when(
        b.isInside(column, problem.width, problem.slices * problem.paddedWidth),
        [&] { withRow(place, ownRow + offset[0], storeSums); });
  }
}

namespace {
class MmaSyncTemplate : public AttentionTemplate<Knobs> {
  StringRef getName() const override { return "attention_mma_sync"; }

  SmallVector<Knobs> getSpace(const Problem &problem,
                              const Architecture &) const override {
    SmallVector<Knobs> space = {{128, 64, 32}, {128, 64, 16}, {64, 64, 16},
                                {64, 32, 16},  {32, 64, 16},  {32, 16, 16}};
    if (problem.paddedDepth > 256)
      space.append({{64, 16, 16}, {16, 16, 16}});
    const graph::AttentionDims &dims = problem.dims;
    if (!problem.hasCache && dims.queries != dims.keys &&
        dims.queries.getConstant().value_or(1) <= kFewQueries)
      for (auto [m, n] : {std::pair(16, 64), {16, 32}, {64, 64}})
        for (int64_t parts : {0, 2, 4, 8, 16, 32, 64})
          space.push_back({.m = m,
                           .n = n,
                           .warpM = 16,
                           .grouped = dims.heads != dims.groups,
                           .parts = parts});
    for (int64_t Knobs::*knob : {&Knobs::skips, &Knobs::packs, &Knobs::decodes})
      for (size_t position : llvm::seq(space.size()))
        space.emplace_back(Knobs(space[position])).*knob = 1;
    return space;
  }

  void addGuards(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Guard> &guards) const override {
    AttentionTemplate::addGuards(problem, knobs, guards);
    if (knobs.skips)
      Survey::addGuards(problem, knobs.n, guards);
    if (knobs.parts && !problem.dims.queries.getConstant())
      guards.push_back({problem.dims.queries, Relation::AtMost, kFewQueries});
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    for (int64_t extent : {knobs.m, knobs.n, knobs.warpM})
      if (extent < 16 || extent > 128 || !llvm::isPowerOf2_64(extent))
        return false;
    if (problem.isPaged
            ? knobs.parts || knobs.grouped ||
                  (knobs.decodes && !canDecode(problem, architecture))
            : knobs.decodes)
      return false;
    if (knobs.parts < 0 || knobs.parts > 64 ||
        (knobs.skips && !Survey::isPossible(problem, knobs.n)))
      return false;
    if (knobs.packs &&
        (knobs.grouped || problem.hasCache ||
         llvm::none_of(problem.operands, std::mem_fn(&ScoreOperand::isMatrix))))
      return false;
    // All rows of a tile must be those of one list.
    Exprs masks = problem.getMaskShape();
    if (knobs.skips && knobs.grouped &&
        (masks[1] != 1 || masks[2] != 1 ||
         (problem.isCausal && problem.dims.queries != 1)))
      return false;
    // The results and the scores, which f32 needs again as operands.
    int64_t copies = problem.isCompensated     ? 4
                     : problem.element.isF32() ? 2
                                               : 1;
    int64_t registers =
        knobs.warpM * (problem.paddedWidth + knobs.n * copies) / kWarpThreads;
    return problem.usesTensorCores && knobs.warpM <= knobs.m &&
           registers <= 160 &&
           knobs.getSharedBytes(problem) <= architecture.sharedBytes;
  }

  Expr getCost(const Problem &problem, const Knobs &knobs) const override {
    int64_t area = knobs.m * knobs.n;
    int64_t sizes = problem.paddedDepth + problem.paddedWidth;
    int64_t passes = problem.isCompensated     ? 8
                     : problem.element.isF32() ? 3
                                               : 1;
    int64_t step =
        area * sizes * passes / (knobs.warpM == 16 ? 900 : 1200) + area / 16;
    if (problem.roles.change)
      step += area / 16;
    for (const ScoreOperand &operand : problem.operands)
      step += knobs.packs && operand.isMatrix ? area / 48
                                              : operand.getLoadCycles(area);
    // With few rows, a step waits twice for memory, and not for L2.
    int64_t latency =
        knobs.parts || knobs.grouped || knobs.m == 16 ? 2800 : 700;
    // One warp uses a quarter of a multiprocessor.
    int64_t alone = step * kWarpgroupThreads /
                        std::min(knobs.getThreads(), kWarpgroupThreads) +
                    latency;
    // Tiles of one warp are small, so that more of them overlap.
    int64_t resident =
        knobs.m > 16 ? 3
                     : std::clamp<int64_t>(
                           (200 << 10) / knobs.getSharedBytes(problem), 1, 8);
    Exprs blocks = knobs.getTiles(problem);
    if (problem.isPaged)
      blocks[0] = QueryTiles::guess(problem, knobs.m, knobs.decodes);
    Expr waves = ceilDiv(product(blocks), Expr::processors());
    Expr tiles = ceilDiv(problem.getMeanKeys(knobs.m), knobs.n);
    if (knobs.skips)
      tiles = Survey::guessVisits(problem, tiles);
    Expr steps = ceilDiv(tiles, knobs.getParts());
    Expr cycles =
        (steps + 1) * max(waves * step, ceilDiv(waves, resident) * alone);
    if (!problem.hasCache) {
      // Each block's keys and values come from L2, and once from memory.
      int64_t bytes = knobs.n * sizes * problem.elementBytes;
      Expr groups = problem.dims.batch * problem.dims.groups;
      cycles =
          max(cycles, max(waves * steps * (bytes / 32),
                          groups * tiles * (bytes / 20) / Expr::processors()));
    }
    Expr time =
        getCycleTime(cycles) + kLaunchNanoseconds * (problem.hasCache ? 2 : 1);
    if (problem.isPaged)
      time = time + getSinglesTime(problem, knobs.decodes);
    if (knobs.skips)
      time = time + Survey::getTime(problem);
    for (const ScoreOperand &operand : problem.operands)
      if (knobs.packs && operand.isMatrix)
        time = time + PackedMask::getTime(operand);
    if (knobs.parts)
      time = time + kLaunchNanoseconds + knobs.parts * 20 +
             getMemoryTime(product(problem.dims.getResultShape()) *
                           (knobs.parts * 8));
    return time;
  }

  void build(const Problem &problem, const Knobs &knobs,
             const Architecture &architecture) const override {
    std::optional<QueryTiles> tiles;
    const QueryTiles *listed =
        problem.isPaged ? &tiles.emplace(problem, knobs.m, knobs.decodes)
                        : nullptr;
    if (problem.hasCache)
      appendToCache(problem, {.tiles = listed});
    std::optional<Survey> survey;
    if (knobs.skips)
      survey.emplace(problem, knobs.m, knobs.n);
    Value scratch = knobs.parts ? allocateParts(problem, knobs.parts) : Value();
    Kernel(problem, knobs, survey ? &*survey : nullptr, listed, scratch)
        .build();
    if (scratch)
      mergeParts(problem, scratch);
    if (knobs.decodes)
      decodeSingles(problem, architecture);
  }
};
} // namespace

const Template &attention::getMmaSyncTemplate() {
  static const MmaSyncTemplate instance;
  return instance;
}
