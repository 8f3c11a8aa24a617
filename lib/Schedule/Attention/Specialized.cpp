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
// A second thread has TMA bring the tiles of masks, so that neither kind of
// tile waits for the other's room.
//
// From a paged cache, a tile of keys comes in one box for each page. An earlier
// kernel has written the new rows, and zeros after the last value of each box.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/Specialized.h"
#include "Schedule/Attention/Append.h"
#include "Schedule/Attention/Decoding.h"
#include "Schedule/Attention/KeyTiles.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

namespace {

using Knobs = WgmmaKnobs;

/// A tile of queries, and what its block has done before. `row` counts the
/// sequence's queries.
struct Tile {
  Expr batch, head, row, column;
  Sequence sequence;
  KeyTiles keys;
  /// The tiles, their steps, and those of the steps that had masks.
  Expr round, firstStep, firstMasked;
};

class Kernel {
public:
  /// `sources` are the queries, the keys and the values.
  Kernel(const Problem &problem, const Knobs &knobs, ValueRange sources,
         const QueryTiles *listed = nullptr)
      : problem(problem), knobs(knobs), listed(listed),
        queries(open(sources[0], knobs.m, problem.paddedDepth)),
        keys(open(sources[1], knobs.n, problem.paddedDepth,
                  knobs.getBoxRows(problem))),
        values(open(sources[2], knobs.n, problem.paddedWidth,
                    knobs.getBoxRows(problem))),
        staged(llvm::map_to_vector<2>(
            problem.operands,
            [&](const ScoreOperand &operand) { return open(operand); })),
        survey(knobs.skips
                   ? std::make_optional<Survey>(problem, knobs.m, knobs.n)
                   : std::nullopt),
        blocks(min(ceilDiv(product(knobs.getTiles(problem)), knobs.getRun()),
                   Expr::processors())),
        b(problem.op,
          {blocks, (1 + knobs.getConsumers()) * kWarpgroupThreads}) {}

  void build();

private:
  using StagedBody = function_ref<void(size_t, const Channel &, const Expr &)>;

  Channel open(Value buffer, int64_t rows, int64_t columns,
               int64_t boxRows = 0) const {
    return {problem, buffer,  cast<BufferType>(buffer.getType()).getShape(),
            rows,    columns, boxRows};
  }
  std::optional<Channel> open(const ScoreOperand &operand) const {
    if (!knobs.isStaged(operand))
      return std::nullopt;
    return Channel(problem, operand.buffer, operand.shape, knobs.m, knobs.n);
  }
  void forEachTile(function_ref<void(const Tile &)> body);
  void forEachStaged(const Tile &tile, const Expr &inTile, bool isEdge,
                     StagedBody body);
  SmallVector<Exprs> findBoxes(const Tile &tile, const Expr &key);
  void produce(const Tile &tile);
  void produceStaged(const Tile &tile);
  void consume(Tile tile);
  void awaitTurn(const Expr &step);
  void passTurn(const Expr &step);
  Value startScores(const Expr &round, const Expr &step);
  Value startResults(ValueRange weights, const Expr &step, Value results);
  void store(const Tile &tile, Value results);

  const Problem &problem;
  const Knobs &knobs;
  const QueryTiles *listed;
  Channel queries, keys, values;
  /// One for each of `Problem::operands`.
  SmallVector<std::optional<Channel>, 2> staged;
  std::optional<Survey> survey;
  Expr blocks;
  KernelBuilder b;
  Value turns, staging;
  Expr consumer;
};

} // namespace

void Kernel::build() {
  auto consumers = int32_t(knobs.getConsumers());
  b.when(b.equal(b.getThread(), kWarpThreads), [&] {
    for (const Channel *channel : {&queries, &keys, &values})
      channel->prefetch(b);
    for (const std::optional<Channel> &channel : staged)
      if (channel)
        channel->prefetch(b);
  });
  queries.allocate(b, knobs.queryStages, consumers * kWarps);
  keys.allocate(b, knobs.stages, consumers * kWarps);
  values.allocate(b, knobs.stages, consumers * kWarps);
  for (std::optional<Channel> &channel : staged)
    if (channel)
      channel->allocate(b, knobs.maskStages, consumers * kWarps,
                        /*isLoaded=*/true);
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
    b.when(b.equal(thread[0], 0),
           [&] { forEachTile([&](const Tile &tile) { produce(tile); }); });
    if (knobs.maskStages)
      b.when(b.equal(thread[0], kWarpThreads), [&] {
        forEachTile([&](const Tile &tile) { produceStaged(tile); });
      });
  });
  b.fill(roles.getRoles()[1], 1, [&](const Exprs &thread) {
    consumer = consumers == 1 ? 0 : b.letUniform(thread[0] / kWarpgroupThreads);
    // The first consumer has the first turn.
    if (knobs.turns)
      b.when(b.equal(consumer, consumers - 1), [&] { passTurn(-1); });
    forEachTile([&](const Tile &tile) { consume(tile); });
  });
}

/// The tiles of one head run at the same time, and share its keys in L2. Listed
/// tiles get ever shorter, so the blocks take them forth and back.
void Kernel::forEachTile(function_ref<void(const Tile &)> body) {
  Exprs shape = knobs.getTiles(problem);
  if (listed)
    shape[0] = b.let(min(listed->count(b), shape[0]));
  int64_t run = knobs.getRun();
  Expr total = b.let(product(shape)), stride = b.let(blocks * run);
  auto getFirst = [&](const Expr &round) {
    Expr own = b.getBlock();
    return listed ? b.let(own + round % 2 * (stride - 1 - own * 2)) : own * run;
  };
  Expr full = b.let(total / stride);
  Expr rounds = b.let(full * run +
                      min(max(total - full * stride - getFirst(full), 0), run));

  auto visit = [&](const Expr &round, ValueRange steps) {
    Exprs at = b.let(delinearize(
        b.let(round / run * stride + getFirst(round) + round % run), shape));
    // Long causal tiles go first. In pairs: last, first, last but one,
    // second...
    Expr last = shape[2] - 1, half = at[2] / 2;
    if (listed)
      std::tie(at[0], at[2]) = listed->get(b, at[0]);
    else if (knobs.pairs)
      at[2] = b.let(last - half + at[2] % 2 * (half * 2 - last));
    else if (knobs.isTriangular(problem))
      at[2] = b.let(last - at[2]);
    Sequence sequence(b, b.getScope(), problem.op, at[0]);
    Expr row = at[2] * knobs.m, before = b.getScope().getExpr(steps[0]);
    KeyTiles range =
        survey ? survey->read(b, at[0], at[1], at[2])
               : KeyTiles(b, problem, sequence, row, knobs.m, knobs.n);
    Expr masked = b.getScope().getExpr(steps.back());
    body({sequence.batch, at[1], row, at[3] * problem.paddedWidth, sequence,
          range, round, before, masked});
    KernelBuilder::Values next = {b.getValue(before + range.count)};
    if (survey)
      next.push_back(b.getValue(masked + range.count - range.whole));
    return next;
  };
  b.loop(rounds, KernelBuilder::Values(survey ? 2 : 1, b.getValue(0)), visit);
}

/// The body takes the number of an operand that a step needs from shared
/// memory, its channel, and the channel's own step.
void Kernel::forEachStaged(const Tile &tile, const Expr &inTile, bool isEdge,
                           StagedBody body) {
  for (auto [position, operand, channel] :
       llvm::enumerate(problem.operands, staged)) {
    if (!channel)
      continue;
    if (!operand.isMask || !survey)
      body(position, *channel, tile.firstStep + inTile);
    else if (isEdge)
      body(position, *channel, tile.firstMasked + inTile);
  }
}

static Expr getFirstKey(KernelBuilder &b, const Tile &tile, const Expr &inTile,
                        int64_t n) {
  return tile.keys.get(b, b.let(tile.keys.count - 1 - inTile)) * n;
}

/// The corners of the boxes with the keys from `key` on.
SmallVector<Exprs> Kernel::findBoxes(const Tile &tile, const Expr &key) {
  Expr group = b.let(tile.head / problem.dims.getHeadsPerGroup());
  const Sequence &sequence = tile.sequence;
  SmallVector<Exprs> corners;
  int64_t rows = knobs.getBoxRows(problem);
  for (int64_t offset = 0; offset < knobs.n; offset += rows) {
    Expr position = key + offset;
    Exprs &corner = corners.emplace_back(sequence.locate(group, position));
    corner.push_back(0);
    if (rows == knobs.n)
      break;
    // A box that no query sees may have no page. Beyond the pool are zeros.
    Value isSeen = b.less(position, sequence.count);
    if (problem.window)
      isSeen = b.both(
          isSeen, b.less(sequence.past + 1 - problem.window, position + rows));
    Value page = b.getValue(corner[0]);
    Value beyond =
        b.getValue(cast<BufferType>(sequence.keys.getType()).getShape()[0]);
    corner[0] =
        b.getScope().getExpr(arith::SelectOp::create(b, isSeen, page, beyond));
  }
  return corners;
}

void Kernel::produce(const Tile &tile) {
  b.loop(tile.keys.count, [&](const Expr &inTile) {
    SmallVector<Exprs> corners =
        findBoxes(tile, getFirstKey(b, tile, inTile, knobs.n));
    keys.send(b, tile.firstStep + inTile, corners);
    // The keys need not wait for the last tile's queries to be released.
    b.when(b.equal(inTile, 0), [&] {
      queries.send(
          b, tile.round,
          Exprs{tile.batch, tile.head, tile.sequence.firstQuery + tile.row, 0});
    });
    for (Exprs &corner : corners)
      corner.back() = tile.column;
    values.send(b, tile.firstStep + inTile, corners);
  });
}

void Kernel::produceStaged(const Tile &tile) {
  auto sendSteps = [&](const Expr &from, const Expr &count, bool isEdge) {
    b.loop(count, [&](const Expr &counter) {
      Expr key = getFirstKey(b, tile, from + counter, knobs.n);
      forEachStaged(tile, from + counter, isEdge,
                    [&](size_t, const Channel &channel, const Expr &step) {
                      channel.send(b, step,
                                   Exprs{tile.batch, tile.head, tile.row, key});
                    });
    });
  };
  if (!survey)
    return sendSteps(0, tile.keys.count, /*isEdge=*/true);
  Expr edges = b.let(tile.keys.count - tile.keys.whole);
  sendSteps(0, edges, /*isEdge=*/true);
  sendSteps(edges, tile.keys.whole, /*isEdge=*/false);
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

void Kernel::consume(Tile tile) {
  if (survey || listed)
    for (Expr *number : {&tile.keys.count, &tile.keys.whole, &tile.firstStep})
      *number = b.letUniform(*number);
  const Expr &round = tile.round, &firstStep = tile.firstStep;
  TileSoftmax softmax(b, problem, getWgmmaMapping(kConsumerRows, knobs.n),
                      {tile.batch, tile.head,
                       tile.row + consumer * kConsumerRows, tile.sequence},
                      survey.has_value());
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
  auto getKey = [&](const Expr &step) {
    return tile.keys.get(b, b.let(lastStep - step)) * knobs.n;
  };
  auto awaitMasks = [&](const Expr &step, bool isEdge) {
    softmax.fetch(getKey(step), isEdge);
    SmallVector<TileSoftmax::Staged, 2> tiles(staged.size());
    forEachStaged(
        tile, step - firstStep, isEdge,
        [&](size_t position, const Channel &channel, const Expr &own) {
          channel.wait(b, own);
          tiles[position] = channel.getStaged(b, own, consumer * kConsumerRows);
        });
    return tiles;
  };
  auto weigh = [&](Value scores, const Expr &step, bool isEdge,
                   ArrayRef<TileSoftmax::Staged> tiles) {
    keys.release(b, step);
    Scalars next = softmax.add(scores, getKey(step), isEdge, tiles);
    forEachStaged(tile, step - firstStep, isEdge,
                  [&](size_t, const Channel &channel, const Expr &own) {
                    b.sync(Scope::Warp);
                    channel.release(b, own);
                  });
    return next;
  };
  auto runSteps = [&](const Expr &from, const Expr &count, bool isEdge) {
    auto runStep = [&](const Expr &counter, ValueRange state) {
      setState(state);
      Expr step = b.letUniform(firstStep + from + counter);
      Value scores = startScores(round, step);
      results = startResults(weights, step - 1, results);
      passTurn(step);
      auto tiles = awaitMasks(step, isEdge);
      scores = MmaWaitOp::create(b, scores, /*pending=*/1, /*complete=*/true);
      Scalars next = weigh(scores, step, isEdge, tiles);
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
  auto tiles = awaitMasks(firstStep, /*isEdge=*/true);
  scores = MmaWaitOp::create(b, scores, /*pending=*/0);
  weights = roundInPairs(b, weigh(scores, firstStep, /*isEdge=*/true, tiles),
                         problem.element);
  values.wait(b, firstStep);
  results = ZeroOp::create(b, b.getType<FragmentType>(getWgmmaMapping(
                                  kConsumerRows, problem.paddedWidth)));
  Expr edges =
      problem.isCausal || survey ? b.let(tile.keys.count - tile.keys.whole) : 1;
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
          b.isInside(tile.row + row, tile.sequence.queries, knobs.m);
      if ((problem.slices - 1) * problem.paddedWidth + first + chunk >
          problem.width)
        isInside = b.both(isInside,
                          b.less(tile.column + first + column, problem.width));
      column = column + Expr::lane();
      b.when(isInside, [&] {
        b.store(b.load(staging, {row, column}, lanes), problem.op.getOutput(),
                {tile.batch, tile.head,
                 tile.sequence.firstQuery + tile.row + row,
                 tile.column + first + column});
      });
    });
    b.sync(Scope::Warp);
  }
}

void attention::buildWgmmaKernels(const Problem &problem,
                                  const WgmmaKnobs &knobs,
                                  const Architecture &architecture) {
  AttentionOp op = problem.op;
  if (!problem.isPaged)
    return Kernel(problem, knobs, {op.getQuery(), op.getKey(), op.getValue()})
        .build();
  QueryTiles listed(problem, knobs.m, knobs.decodes);
  AppendOptions options{.padding = knobs.getBoxRows(problem), .tiles = &listed};
  Value queries = op.getQuery();
  if (BufferType type = op.getQuery().getType();
      Channel::needsCopy(queries, type.getShape())) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    queries = options.queries = ScratchOp::create(b, type);
  }
  appendToCache(problem, options);
  Kernel(problem, knobs,
         {queries, op.getCache()[graph::kCachedKeys],
          op.getCache()[graph::kCachedValues]},
         &listed)
      .build();
  if (knobs.decodes)
    decodeSingles(problem, architecture);
}
