//===- Cooperative.cpp - Attention by warps that both copy and multiply ---===//
//
// A block takes one tile of queries, and each warp some of its rows. The block
// copies a tile of values while `mma.sync` computes the scores, and the next
// tile of keys while the weights meet the values.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/Softmax.h"
#include "Schedule/Plain.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

namespace {

struct Knobs {
  /// The queries and the keys of a tile, and the queries of a warp.
  int64_t m, n, warpM;

  KnobFields getFields() { return {{"m", &m}, {"n", &n}, {"warp_m", &warpM}}; }
  int64_t getThreads() const { return m / warpM * kWarpThreads; }
  int64_t getSharedBytes(const Problem &problem) const {
    constexpr int64_t kAlignment = 2048;
    return ((m + n) * problem.paddedDepth + n * problem.paddedWidth) *
               problem.elementBytes +
           kAlignment;
  }
  Exprs getTiles(const Problem &problem) const {
    return {problem.dims.batch, problem.dims.heads,
            ceilDiv(problem.dims.queries, m)};
  }
};

class Kernel {
public:
  Kernel(const Problem &problem, const Knobs &knobs)
      : problem(problem), knobs(knobs),
        b(problem.op, {product(knobs.getTiles(problem)), knobs.getThreads()}),
        chunk(std::gcd<int64_t>(problem.paddedWidth, 64)) {}

  void build();

private:
  Value allocate(int64_t rows, int64_t columns) {
    return b.allocate({rows, columns}, problem.element,
                      std::gcd<int64_t>(columns * problem.elementBytes, 128));
  }
  void copy(Value source, ArrayRef<Expr> corner, const Expr &end, Value target);
  void store(Value results, ArrayRef<Expr> corner);

  const Problem &problem;
  const Knobs &knobs;
  KernelBuilder b;
  /// The results are fragments of this many columns.
  int64_t chunk;
};

} // namespace

/// Builds the kernels that write the new keys and values into the cache.
static void appendToCache(const Problem &problem) {
  AttentionOp op = problem.op;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (auto [added, part] : {std::pair(op.getKey(), graph::kCachedKeys),
                             {op.getValue(), graph::kCachedValues}}) {
    b.setInsertionPoint(op);
    auto rows = EpilogueOp::create(b, added.getType());
    b.setInsertionPointToStart(rows.getBody());
    IndexScope scope;
    Exprs at = scope.getExprs(rows.getBody()->getArguments().drop_back());
    Sequence sequence(b, scope, op, at[0]);
    scope.store(b, b.getLoc(), rows.getBody()->getArguments().back(),
                op.getCache()[part],
                {sequence.slot, at[1], sequence.past + at[2], at[3]});
    YieldOp::create(b);

    auto buildElement = [&](ImplicitLocOpBuilder &builder, ValueRange index) {
      IndexScope own;
      return own.load(builder, builder.getLoc(), added, own.getExprs(index));
    };
    int64_t lanes =
        problem.getLanes(added.getType().getShape().back().getConstantTerm());
    buildPlainKernel(op, rows, {.lanes = lanes}, buildElement);
  }
}

/// Starts copying the rows from `corner` on, with zeros from row `end` on.
void Kernel::copy(Value source, ArrayRef<Expr> corner, const Expr &end,
                  Value target) {
  ArrayRef<int64_t> shape = cast<SharedType>(target.getType()).getShape();
  int64_t used =
      cast<BufferType>(source.getType()).getShape().back().getConstantTerm();
  int64_t lanes = problem.getLanes(used), threads = knobs.getThreads();
  int64_t vectors = shape[1] / lanes, across = std::gcd(vectors, threads);
  int64_t down = std::min(threads / across, shape[0]);
  Mapping copies =
      repeat({shape[0] / down, vectors / across}) * spatial({down, across});
  auto copyVector = [&](const Exprs &at) {
    Expr row = corner[2] + at[0], column = at[1] * lanes;
    Value isValid = b.isInside(row, end, shape[0]);
    if (used < shape[1])
      isValid = b.both(isValid, b.less(column, used));
    column = column + Expr::lane();
    auto from = b.getScope().getOperands({corner[0], corner[1], row, column});
    auto to = b.getScope().getOperands({at[0], column});
    CopyAsyncOp::create(b, source, from.variables, from.exprs, target,
                        to.variables, to.exprs, lanes, isValid);
  };
  b.when(b.isInside(b.getThread(), down * across, threads),
         [&] { b.forEach(copies, b.getThread(), copyVector); });
  CopyCommitOp::create(b);
}

void Kernel::build() {
  const graph::AttentionDims &dims = problem.dims;
  Value queries = allocate(knobs.m, problem.paddedDepth);
  Value keys = allocate(knobs.n, problem.paddedDepth);
  Value values = allocate(knobs.n, problem.paddedWidth);
  Exprs shape = knobs.getTiles(problem);
  Exprs at = b.let(delinearize(b.getBlock(), shape));
  // Long causal tiles go first.
  Expr row = (problem.isCausal ? b.let(shape[2] - 1 - at[2]) : at[2]) * knobs.m;
  Expr group = b.let(at[1] / dims.getHeadsPerGroup());
  Expr warpRow = b.let(b.getThread() / kWarpThreads) * knobs.warpM;

  AwaitEarlierKernelsOp::create(b);
  copy(problem.op.getQuery(), {at[0], at[1], row}, dims.queries, queries);
  Sequence sequence(b, b.getScope(), problem.op, at[0]);
  KeyTiles tiles(b, problem, sequence, row, knobs.m, knobs.n);
  auto copyTile = [&](Value source, const Expr &tile, Value target) {
    copy(source, {sequence.slot, group, tile * knobs.n}, sequence.count,
         target);
  };
  copyTile(sequence.keys, 0, keys);

  Mapping scoreMapping = getMmaSyncMapping(knobs.warpM, knobs.n);
  TileSoftmax softmax(b, problem, scoreMapping,
                      {at[0], at[1], row + warpRow, sequence});
  size_t chunks = problem.paddedWidth / chunk;
  KernelBuilder::Values state(
      chunks, ZeroOp::create(b, b.getType<FragmentType>(
                                    getMmaSyncMapping(knobs.warpM, chunk))));
  state.append(softmax.getState());

  // After each sync all can see one tile, and are done with the other.
  auto runStep = [&](const Expr &tile, ValueRange carried, bool isEdge) {
    softmax.setState(carried.drop_front(chunks));
    CopyWaitOp::create(b, /*pending=*/0);
    b.sync(Scope::Block);
    copyTile(sequence.values, tile, values);
    Value scores =
        b.multiply(Atom::MmaSync, {queries, {warpRow, 0}, /*isKMajor=*/true},
                   {keys, {0, 0}, /*isKMajor=*/true},
                   ZeroOp::create(b, b.getType<FragmentType>(scoreMapping)),
                   problem.paddedDepth, problem.isCompensated);
    CopyWaitOp::create(b, /*pending=*/0);
    b.sync(Scope::Block);
    b.when(b.less(tile + 1, tiles.count),
           [&] { copyTile(sequence.keys, tile + 1, keys); });

    Value weights = concatenate(
        b, roundInPairs(b, softmax.add(scores, tile * knobs.n, isEdge),
                        problem.element));
    KernelBuilder::Values next;
    for (auto [part, results] : llvm::enumerate(carried.take_front(chunks)))
      next.push_back(
          b.multiply(Atom::MmaSync, weights,
                     {values, {0, int64_t(part) * chunk}, /*isKMajor=*/false},
                     softmax.decay(results), problem.isCompensated));
    next.append(softmax.getState());
    return next;
  };
  state = b.loop(tiles.whole, state, [&](const Expr &tile, ValueRange carried) {
    return runStep(tile, carried, /*isEdge=*/false);
  });
  state = b.loop(problem.isCausal ? tiles.count - tiles.whole : 1, state,
                 [&](const Expr &edge, ValueRange carried) {
                   return runStep(tiles.whole + edge, carried, /*isEdge=*/true);
                 });

  softmax.setState(ValueRange(state).drop_front(chunks));
  for (auto [part, results] :
       llvm::enumerate(softmax.normalize(ValueRange(state).take_front(chunks))))
    store(results, {at[0], at[1], row + warpRow, int64_t(part) * chunk});
}

void Kernel::store(Value results, ArrayRef<Expr> corner) {
  const Mapping &mapping = cast<FragmentType>(results.getType()).getMapping();
  int64_t lanes = std::gcd<int64_t>(problem.width, 2);
  Exprs origin = mapping.getOrigin(b.getThread());
  Expr ownRow = b.let(corner[2] + origin[0]);
  Expr ownColumn = b.let(origin[1] / 2) * 2 + corner[3];
  for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += lanes) {
    Mapping::Shape offset = mapping.getOffset(slot);
    Expr row = ownRow + offset[0], column = ownColumn + offset[1];
    Value isRowInside = b.isInside(row, problem.dims.queries, knobs.m);
    b.when(b.both(isRowInside, b.isInside(column, problem.width, 16)), [&] {
      Value sums = ExtractOp::create(b, VectorType::get(lanes, b.getF32Type()),
                                     results, slot);
      b.store(b.convert(sums, problem.element), problem.op.getOutput(),
              {corner[0], corner[1], row, column + Expr::lane()});
    });
  }
}

namespace {
class MmaSyncTemplate : public AttentionTemplate<Knobs> {
  StringRef getName() const override { return "attention_mma_sync"; }

  SmallVector<Knobs> getSpace(const Problem &,
                              const Architecture &) const override {
    return {{128, 64, 32}, {128, 64, 16}, {64, 64, 16},
            {64, 32, 16},  {32, 64, 16},  {32, 16, 16}};
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    for (int64_t extent : {knobs.m, knobs.n, knobs.warpM})
      if (extent < 16 || extent > 128 || !llvm::isPowerOf2_64(extent))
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
    // One warp uses a quarter of a multiprocessor.
    int64_t alone = step * kWarpgroupThreads /
                        std::min(knobs.getThreads(), kWarpgroupThreads) +
                    700;
    Expr waves = ceilDiv(product(knobs.getTiles(problem)), Expr::processors());
    Expr steps = ceilDiv(problem.getMeanKeys(knobs.m), knobs.n);
    Expr cycles = (steps + 1) * max(waves * step, ceilDiv(waves, 3) * alone);
    return getCycleTime(cycles) +
           kLaunchNanoseconds * (problem.hasCache ? 3 : 1);
  }

  void build(const Problem &problem, const Knobs &knobs,
             const Architecture &) const override {
    if (problem.hasCache)
      appendToCache(problem);
    Kernel(problem, knobs).build();
  }
};
} // namespace

const Template &attention::getMmaSyncTemplate() {
  static const MmaSyncTemplate instance;
  return instance;
}
