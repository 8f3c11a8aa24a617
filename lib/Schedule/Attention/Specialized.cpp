//===- Specialized.cpp - Hopper's attention: TMA, wgmma and warp roles ----===//
//
// One block stays on each multiprocessor and takes tile after tile of queries.
// One thread has TMA bring the queries, keys and values. Each consumer, a
// warpgroup, owns 64 queries and goes through the keys from last to first, so
// the tiles that need a test for each key come first.
//
// A softmax takes half as long as the two products, and must hide behind them:
//
//   tensor cores:   Q K[j]   P[j-1] V[j-1]              Q K[j+1]   P[j] V[j]
//   other units:             softmax, giving P[j] ----
//
// With `turns`, the consumers also start their products in turn, so that one's
// softmax meets another's products.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/Softmax.h"
#include "Schedule/Plain.h"
#include "Schedule/Strided.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

namespace {

constexpr int64_t kConsumerRows = 64;
constexpr int64_t kWarps = kWarpgroupThreads / kWarpThreads;
/// The most elements in a row of a swizzled panel.
constexpr int64_t kPanel = 64;

struct Knobs {
  /// The queries and the keys of a tile.
  int64_t m, n;
  int64_t stages;
  /// The stages of queries.
  int64_t queryStages;
  int64_t turns;
  /// Whether a block takes causal tiles in pairs, a long one and a short one.
  int64_t pairs;

  KnobFields getFields() {
    return {{"m", &m},           {"n", &n},
            {"stages", &stages}, {"query_stages", &queryStages},
            {"turns", &turns},   {"pairs", &pairs}};
  }
  int64_t getConsumers() const { return m / kConsumerRows; }
  int64_t getRun() const { return pairs ? 2 : 1; }
  /// Those of a consumer for the results, the scores and the weights, and for a
  /// mask on its way.
  int64_t getRegisters(const Problem &problem) const {
    return problem.paddedWidth / 2 + n / 2 + n / 4 +
           std::ssize(problem.op.getMasks()) * n / 4;
  }
  int64_t getSharedBytes(const Problem &problem) const {
    constexpr int64_t kBarriers = 1024;
    return (queryStages * m * problem.paddedDepth +
            stages * n * (problem.paddedDepth + problem.paddedWidth) +
            m * std::gcd(problem.paddedWidth, kPanel)) *
               problem.elementBytes +
           kBarriers;
  }
  Exprs getTiles(const Problem &problem) const {
    return {problem.dims.batch, problem.dims.heads,
            ceilDiv(problem.dims.queries, m)};
  }
};

std::optional<Strided> describeInPlace(Value buffer) {
  return getStrided(buffer, {3, 2, 1, 0}, Multiples());
}

/// The queries, keys or values on their way through shared memory. TMA fills
/// what lies beyond their ends with zeros.
class Channel {
public:
  /// Comes before the kernel. What TMA cannot read is first copied.
  Channel(const Problem &problem, Value buffer, int64_t rows, int64_t columns);

  void allocate(KernelBuilder &b, int64_t numStages, int64_t readers) {
    stages = numStages;
    tiles = b.allocate({stages, rows, columns}, problem.element,
                       panel * problem.elementBytes);
    pipeline = PipelineOp::create(b, b.getType<PipelineType>(stages),
                                  /*commits=*/1, readers);
  }
  void prefetch(KernelBuilder &b) const { PrefetchMapOp::create(b, map); }
  void send(KernelBuilder &b, const Expr &step, const Expr &batch,
            const Expr &head, const Expr &row) const;
  void wait(KernelBuilder &b, const Expr &step) const {
    WaitOp::create(b, pipeline, b.getValue(step));
  }
  void release(KernelBuilder &b, const Expr &step) const {
    b.when(b.equal(b.getThread() % kWarpThreads, 0), [&] {
      ReleaseOp::create(b, pipeline, b.getValue(step), /*block=*/Value());
    });
  }
  KernelBuilder::SharedTile at(KernelBuilder &b, const Expr &step,
                               const Expr &row = 0) const {
    return {tiles, {b.let(step) % stages, row, 0}, /*isKMajor=*/true};
  }

private:
  const Problem &problem;
  int64_t rows, columns, panel, stages = 0;
  Value map, tiles, pipeline;
};

/// A tile of queries.
struct Tile {
  Expr batch, head, row;
  Sequence sequence;
  KeyTiles keys;
};

class Kernel {
public:
  Kernel(const Problem &problem, const Knobs &knobs)
      : problem(problem), knobs(knobs),
        queries(problem, problem.op.getQuery(), knobs.m, problem.paddedDepth),
        keys(problem, problem.op.getKey(), knobs.n, problem.paddedDepth),
        values(problem, problem.op.getValue(), knobs.n, problem.paddedWidth),
        blocks(min(ceilDiv(product(knobs.getTiles(problem)), knobs.getRun()),
                   Expr::processors())),
        b(problem.op,
          {blocks, (1 + knobs.getConsumers()) * kWarpgroupThreads}) {}

  void build();

private:
  /// The body also takes the numbers of the tiles and of the steps before.
  void forEachTile(
      function_ref<void(const Tile &, const Expr &, const Expr &)> body);
  void produce();
  void consume(const Tile &tile, const Expr &round, const Expr &firstStep);
  void awaitTurn(const Expr &step);
  void passTurn(const Expr &step);
  Value startScores(const Expr &round, const Expr &step);
  Value startResults(ValueRange weights, const Expr &step, Value results);
  void store(const Tile &tile, Value results);

  const Problem &problem;
  const Knobs &knobs;
  Channel queries, keys, values;
  Expr blocks;
  KernelBuilder b;
  Value turns, staging;
  Expr consumer;
};

} // namespace

Channel::Channel(const Problem &problem, Value buffer, int64_t rows,
                 int64_t columns)
    : problem(problem), rows(rows), columns(columns),
      panel(std::gcd(columns, kPanel)) {
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  std::optional<Strided> strided = describeInPlace(buffer);
  if (!strided) {
    Exprs shape(cast<BufferType>(buffer.getType()).getShape());
    Expr used = std::exchange(shape.back(), columns);
    Value copy = ScratchOp::create(b, BufferType::get(shape, problem.element));
    int64_t lanes = problem.getLanes(used.getConstantTerm());
    auto buildElement = [&](ImplicitLocOpBuilder &builder, ValueRange at) {
      IndexScope scope;
      Exprs index = scope.getExprs(at);
      if (Expr &last = index.back(); used != columns)
        last = min(last / lanes, used / lanes - 1) * lanes + last % lanes;
      return scope.load(builder, builder.getLoc(), buffer, index);
    };
    buildPlainKernel(problem.op, copy, {.lanes = 8}, buildElement);
    strided = getDense(copy, used);
  }
  map = TensorMapOp::create(
      b, b.getType<TensorMapType>(), strided->base, strided->offset,
      strided->extents, strided->strides, ArrayRef<int64_t>{panel, rows, 1, 1},
      b.getAttr<SwizzleAttr>(panel * problem.elementBytes),
      /*rounds_to_tf32=*/false);
}

void Channel::send(KernelBuilder &b, const Expr &step, const Expr &batch,
                   const Expr &head, const Expr &row) const {
  Value counter = b.getValue(step);
  AcquireOp::create(b, pipeline, counter);
  CommitOp::create(b, pipeline, counter, rows * columns * problem.elementBytes);
  Expr stage = b.let(step % stages);
  for (int64_t column = 0; column < columns; column += panel) {
    auto from = b.getScope().getOperands({column, row, head, batch});
    auto to = b.getScope().getOperands({stage, 0, column});
    CopyTileOp::create(b, map, from.variables, from.exprs, tiles, to.variables,
                       to.exprs, pipeline, counter, /*multicast=*/1);
  }
}

void Kernel::build() {
  auto consumers = int32_t(knobs.getConsumers());
  b.when(b.equal(b.getThread(), kWarpThreads), [&] {
    for (const Channel *channel : {&queries, &keys, &values})
      channel->prefetch(b);
  });
  queries.allocate(b, knobs.queryStages, consumers * kWarps);
  keys.allocate(b, knobs.stages, consumers * kWarps);
  values.allocate(b, knobs.stages, consumers * kWarps);
  int64_t chunk = std::gcd(problem.paddedWidth, kPanel);
  staging = b.allocate({knobs.m, chunk}, problem.element,
                       chunk * problem.elementBytes);
  if (knobs.turns)
    turns = PipelineOp::create(b, b.getType<PipelineType>(consumers),
                               /*commits=*/kWarps, /*releases=*/1);
  b.sync(Scope::Block);
  AwaitEarlierKernelsOp::create(b);

  // The producer gets what the consumers can spare, as its loop over a few keys
  // is unrolled, and spills with 40 registers.
  DenseI32ArrayAttr registers;
  if (consumers == 3)
    registers = b.getDenseI32ArrayAttr({32, 160});
  else if (consumers == 2)
    registers = knobs.getRegisters(problem) <= 128
                    ? b.getDenseI32ArrayAttr({56, 224})
                    : b.getDenseI32ArrayAttr({40, 232});
  auto roles =
      SpecializeOp::create(b, {1, consumers}, registers, /*rolesCount=*/2);
  b.fill(roles.getRoles()[0], 1, [&](const Exprs &thread) {
    b.when(b.equal(thread[0], 0), [&] { produce(); });
  });
  b.fill(roles.getRoles()[1], 1, [&](const Exprs &thread) {
    consumer = consumers == 1 ? 0 : b.letUniform(thread[0] / kWarpgroupThreads);
    // The first consumer has the first turn.
    if (knobs.turns)
      b.when(b.equal(consumer, consumers - 1), [&] { passTurn(-1); });
    forEachTile([&](const Tile &tile, const Expr &round, const Expr &step) {
      consume(tile, round, step);
    });
  });
}

/// The tiles of one head run at the same time, and share its keys in L2.
void Kernel::forEachTile(
    function_ref<void(const Tile &, const Expr &, const Expr &)> body) {
  Exprs shape = knobs.getTiles(problem);
  int64_t run = knobs.getRun();
  Expr total = b.let(product(shape)), stride = b.let(blocks * run);
  Expr first = b.getBlock() * run, full = b.let(total / stride);
  Expr rounds =
      b.let(full * run + min(max(total - full * stride - first, 0), run));

  auto visit = [&](const Expr &round, ValueRange steps) {
    Exprs at = b.let(
        delinearize(b.let(round / run * stride + first + round % run), shape));
    // Long causal tiles go first. In pairs: last, first, last but one,
    // second...
    Expr last = shape[2] - 1, half = at[2] / 2;
    if (knobs.pairs)
      at[2] = b.let(last - half + at[2] % 2 * (half * 2 - last));
    else if (problem.isCausal)
      at[2] = b.let(last - at[2]);
    Sequence sequence(b, b.getScope(), problem.op, at[0]);
    Expr row = at[2] * knobs.m, before = b.getScope().getExpr(steps[0]);
    KeyTiles range(b, problem, sequence, row, knobs.m, knobs.n);
    body({at[0], at[1], row, sequence, range}, round, before);
    return KernelBuilder::Values{b.getValue(before + range.count)};
  };
  b.loop(rounds, b.getValue(0), visit);
}

void Kernel::produce() {
  forEachTile([&](const Tile &tile, const Expr &round, const Expr &firstStep) {
    Expr group = b.let(tile.head / problem.dims.getHeadsPerGroup());
    b.loop(tile.keys.count, [&](const Expr &inTile) {
      Expr key = b.let(tile.keys.count - 1 - inTile) * knobs.n;
      keys.send(b, firstStep + inTile, tile.batch, group, key);
      // The keys need not wait for the last tile's queries to be released.
      b.when(b.equal(inTile, 0),
             [&] { queries.send(b, round, tile.batch, tile.head, tile.row); });
      values.send(b, firstStep + inTile, tile.batch, group, key);
    });
  });
}

void Kernel::awaitTurn(const Expr &step) {
  if (turns)
    WaitOp::create(b, turns,
                   b.getValue(step * knobs.getConsumers() + consumer));
}

void Kernel::passTurn(const Expr &step) {
  if (turns)
    b.when(b.equal(b.getThread() % kWarpThreads, 0), [&] {
      CommitOp::create(b, turns,
                       b.getValue(step * knobs.getConsumers() + consumer + 1),
                       /*bytes=*/0);
    });
}

Value Kernel::startScores(const Expr &round, const Expr &step) {
  keys.wait(b, step);
  awaitTurn(step);
  Value zero = ZeroOp::create(
      b, b.getType<FragmentType>(getWgmmaMapping(kConsumerRows, knobs.n)));
  return b.multiply(Atom::Wgmma, queries.at(b, round, consumer * kConsumerRows),
                    keys.at(b, step), zero, problem.paddedDepth);
}

Value Kernel::startResults(ValueRange weights, const Expr &step,
                           Value results) {
  return b.multiply(Atom::Wgmma, concatenate(b, weights), values.at(b, step),
                    results);
}

void Kernel::consume(const Tile &tile, const Expr &round,
                     const Expr &firstStep) {
  TileSoftmax softmax(b, problem, getWgmmaMapping(kConsumerRows, knobs.n),
                      {tile.batch, tile.head,
                       tile.row + consumer * kConsumerRows, tile.sequence});
  Expr lastStep = b.let(firstStep + tile.keys.count - 1);
  KernelBuilder::Values weights;
  Value results;
  auto getState = [&] {
    KernelBuilder::Values state = weights;
    state.push_back(results);
    state.append(softmax.getState());
    return state;
  };
  auto setState = [&](ValueRange state) {
    weights = state.take_front(weights.size());
    results = state[weights.size()];
    softmax.setState(state.drop_front(weights.size() + 1));
  };
  auto weigh = [&](Value scores, const Expr &step, bool isEdge) {
    keys.release(b, step);
    Expr key = b.let(lastStep - step) * knobs.n;
    return softmax.add(scores, key, isEdge);
  };
  auto runSteps = [&](const Expr &from, const Expr &count, bool isEdge) {
    auto runStep = [&](const Expr &counter, ValueRange state) {
      setState(state);
      Expr step = b.letUniform(firstStep + from + counter);
      Value scores = startScores(round, step);
      results = startResults(weights, step - 1, results);
      passTurn(step);
      scores = MmaWaitOp::create(b, scores, /*pending=*/1, /*complete=*/true);
      Scalars next = weigh(scores, step, isEdge);
      // This wait is a loop, and so keeps ptxas from moving the next one up.
      values.wait(b, step);
      results = softmax.decay(MmaWaitOp::create(b, results, /*pending=*/0));
      weights = roundInPairs(b, next, problem.element);
      values.release(b, step - 1);
      return getState();
    };
    if (count != 0)
      setState(b.loop(count, getState(), runStep));
  };

  queries.wait(b, round);
  Value scores = startScores(round, firstStep);
  passTurn(firstStep);
  scores = MmaWaitOp::create(b, scores, /*pending=*/0);
  weights = roundInPairs(b, weigh(scores, firstStep, /*isEdge=*/true),
                         problem.element);
  values.wait(b, firstStep);
  results = ZeroOp::create(b, b.getType<FragmentType>(getWgmmaMapping(
                                  kConsumerRows, problem.paddedWidth)));
  Expr edges = problem.isCausal ? b.let(tile.keys.count - tile.keys.whole) : 1;
  runSteps(1, b.let(edges - 1), /*isEdge=*/true);
  runSteps(edges, tile.keys.whole, /*isEdge=*/false);
  queries.release(b, round);

  results = MmaWaitOp::create(b, startResults(weights, lastStep, results),
                              /*pending=*/0);
  values.release(b, lastStep);
  store(tile, softmax.normalize(results).front());
}

/// Each warp passes its rows through shared memory, to store whole vectors.
void Kernel::store(const Tile &tile, Value results) {
  constexpr int64_t kWarpRows = kConsumerRows / kWarps;
  int64_t chunk = std::gcd(problem.paddedWidth, kPanel);
  int64_t lanes = problem.getLanes(problem.width), vectors = chunk / lanes;
  int64_t across = std::min(vectors, kWarpThreads),
          down = kWarpThreads / across;
  Mapping stores = spatial({kWarps, 1}) *
                   repeat({kWarpRows / down, vectors / across}) *
                   spatial({down, across});
  for (int64_t first = 0; first < problem.paddedWidth; first += chunk) {
    auto to = b.getScope().getOperands({consumer * kConsumerRows, 0});
    StoreFragmentOp::create(b, results, first, staging, to.variables, to.exprs);
    b.sync(Scope::Warp);
    b.forEach(stores, b.getThread(), [&](const Exprs &at) {
      Expr row = consumer * kConsumerRows + at[0], column = at[1] * lanes;
      Value isInside =
          b.isInside(tile.row + row, problem.dims.queries, knobs.m);
      if (first + chunk > problem.width)
        isInside = b.both(isInside, b.less(first + column, problem.width));
      column = column + Expr::lane();
      b.when(isInside, [&] {
        b.store(b.load(staging, {row, column}, lanes), problem.op.getOutput(),
                {tile.batch, tile.head, tile.row + row, first + column});
      });
    });
    b.sync(Scope::Warp);
  }
}

namespace {
class WgmmaTemplate : public AttentionTemplate<Knobs> {
  StringRef getName() const override { return "attention_wgmma"; }

  SmallVector<Knobs> getSpace(const Problem &problem,
                              const Architecture &architecture) const override {
    SmallVector<Knobs> space;
    for (auto [m, n] : {std::pair(128, 128),
                        {128, 176},
                        {128, 208},
                        {128, 112},
                        {128, 64},
                        {192, 128},
                        {192, 96},
                        {192, 64},
                        {64, 128},
                        {64, 64}})
      for (int64_t turns : {1, 0})
        for (int64_t pairs : {0, 1}) {
          // Deeper buffers wherever they fit.
          Knobs knobs{m, n, /*stages=*/3, /*queryStages=*/2, turns, pairs};
          for (int64_t *stages : {&knobs.stages, &knobs.queryStages})
            if (knobs.getSharedBytes(problem) > architecture.sharedBytes)
              --*stages;
          space.push_back(knobs);
        }
    return space;
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    // TMA would bring what lies beyond a cache's length, which may be NaN.
    if (!architecture.has({Feature::Wgmma, Feature::Tma,
                           Feature::SetMaxRegisters, Feature::StoreMatrix}) ||
        !problem.usesTensorCores || problem.element.isF32() || problem.hasCache)
      return false;
    if (!llvm::is_contained({64, 128, 192}, knobs.m) || knobs.n < 16 ||
        knobs.n > 256 || knobs.n % 16 != 0 || knobs.stages < 2 ||
        knobs.stages > 8 || knobs.queryStages < 1 || knobs.queryStages > 2 ||
        (knobs.turns && knobs.getConsumers() == 1) ||
        (knobs.pairs && !problem.isCausal))
      return false;
    return knobs.getRegisters(problem) <=
               (knobs.getConsumers() == 3 ? 128 : 200) &&
           knobs.getSharedBytes(problem) <= architecture.sharedBytes;
  }

  Expr getCost(const Problem &problem, const Knobs &knobs) const override {
    int64_t area = knobs.m * knobs.n;
    int64_t products =
        area * (problem.paddedDepth + problem.paddedWidth) / 2048;
    int64_t softmax = area / (problem.op.getMasks().empty() ? 16 : 11);
    int64_t step = std::max(products, softmax) + 100 +
                   std::min(products, softmax) / (knobs.getConsumers() == 1 ? 1
                                                  : knobs.turns ? 4
                                                                : 3);
    auto getTile = [&](const Expr &keys) {
      return ceilDiv(keys, knobs.n) * step + 1200;
    };
    Expr runs = ceilDiv(product(knobs.getTiles(problem)), knobs.getRun());
    Expr rounds = ceilDiv(runs, Expr::processors()) * knobs.getRun();
    Expr mean = getTile(problem.getMeanKeys(knobs.m)), cycles = rounds * mean;
    // Unpaired causal tiles spread unevenly over the blocks.
    if (problem.isCausal && !knobs.pairs)
      cycles = getTile(problem.dims.keys) + (rounds - 1) * mean * 11 / 10;

    Expr time =
        max(getCycleTime(cycles), getMemoryTime(getTaskBytes(problem.op)));
    for (auto buffer :
         {problem.op.getQuery(), problem.op.getKey(), problem.op.getValue()})
      if (!describeInPlace(buffer))
        time = time + 900 +
               getMemoryTime(product(buffer.getType().getShape()) * 4);
    return time + kLaunchNanoseconds + 800;
  }

  void build(const Problem &problem, const Knobs &knobs,
             const Architecture &) const override {
    Kernel(problem, knobs).build();
  }
};
} // namespace

const Template &attention::getWgmmaTemplate() {
  static const WgmmaTemplate instance;
  return instance;
}
