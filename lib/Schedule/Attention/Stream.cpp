//===- Stream.cpp - Attention of a few queries, at the speed of memory ----===//
//
// A block takes a few rows, that is queries of the heads of one group, and
// streams their keys and values through registers. A *team* of adjacent threads
// shares each key, a vector to a member, and has a softmax of its own. The
// teams' results are merged in shared memory. With `parts`, several blocks
// divide the keys, and their results are merged in turn: within a cluster, or
// else by a second kernel.
//
// The new rows of a cache are read from the operands and written on the way. If
// there are several parts, the last one does only that. The first step of the
// old rows may be loaded while the kernel before still runs.
//
// With a paged cache, the rows of a block belong to one query, and an earlier
// kernel has written the new rows.
//
// On the CPU, a block and its one team are one thread.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/Append.h"
#include "Schedule/Attention/Decoding.h"
#include "Schedule/Attention/Parts.h"
#include "Schedule/Plain.h"
#include "Task/Transforms/EarlyLoads.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

namespace {

using Values = KernelBuilder::Values;

struct Knobs {
  int64_t rows, threads;
  /// The keys that a team loads at once.
  int64_t unroll;
  int64_t parts;

  KnobFields getFields() {
    return {{"rows", &rows},
            {"threads", &threads},
            {"unroll", &unroll},
            {"parts", &parts}};
  }
  Exprs getTiles(const Problem &problem) const {
    const graph::AttentionDims &dims = problem.dims;
    if (problem.isPaged)
      return {dims.queries, dims.groups,
              ceilDiv(dims.getHeadsPerGroup(), rows)};
    return {dims.batch, dims.groups,
            ceilDiv(dims.queries * dims.getHeadsPerGroup(), rows)};
  }
  /// The parts that divide the keys, or those of a cache.
  int64_t getStreams(const Problem &problem) const {
    return problem.hasCache && !problem.isPaged && parts > 1 ? parts - 1
                                                             : parts;
  }
};

/// How threads divide a row of keys or values.
struct Teams {
  Teams(const Problem &problem, const Knobs &knobs)
      : lanes(
            knobs.threads == 1
                ? std::gcd<int64_t>(std::gcd(problem.depth, problem.width), 16)
                : problem.getLanes(std::gcd(problem.depth, problem.width))),
        members(std::min<int64_t>(
            {int64_t(llvm::PowerOf2Ceil(std::max(problem.depth, problem.width) /
                                        lanes)),
             kWarpThreads, knobs.threads})),
        count(knobs.threads / members) {}

  int64_t getVectors(int64_t size) const {
    return llvm::divideCeilSigned(size, lanes * members);
  }

  int64_t lanes, members, count;
};

class Kernel {
public:
  Kernel(const Problem &problem, const Knobs &knobs, Value scratch)
      : problem(problem), dims(problem.dims), knobs(knobs),
        teams(problem, knobs), scratch(scratch),
        grid{product(knobs.getTiles(problem)) * knobs.parts, knobs.threads,
             scratch ? 1 : knobs.parts},
        b(problem.op, grid), softmax(b, problem) {}

  void build();

private:
  /// Keys that lie together, of which the first has the position `first`.
  struct Source {
    /// Whether they are the new rows, and come from the operands.
    bool isAdded;
    Expr first, count;
  };
  /// The keys that a team has loaded at once, with their values.
  struct Step {
    /// Keys beyond the end of the source repeat the last one.
    Exprs wanted, loaded;
    SmallVector<Values> keys, values;
  };
  struct Row {
    Expr head, query;
    Values elements;
    Softmax::Row state;
    Values results;
  };

  Expr getColumn(int64_t vector, int64_t size);
  Value isInside(int64_t vector, int64_t size) {
    int64_t span = teams.lanes * teams.members;
    return (vector + 1) * span <= size
               ? b.getBool(true)
               : b.less(vector * span + member * teams.lanes, size);
  }
  Values load(Value buffer, const Exprs &corner, int64_t size);
  Scalar multiply(const Values &query, const Values &key);
  void loadQueries();
  Expr countSeen();
  Step loadStep(const Source &source, const Expr &firstKey, int64_t turns);
  void append(const Source &source, const Step &step);
  void addStep(const Source &source, Step step);
  void repeat(const Expr &count, function_ref<void(const Expr &)> body);
  void stream(const Source &source, const Expr &firstKey, int64_t stride,
              function_ref<void(const Step &)> add);
  void attendWithCache(Value isLastTile);
  void finish();
  void withRow(const Expr &row, function_ref<void(Exprs)> body);
  void storeResult(const Expr &row, const Expr &column, Value results,
                   const Softmax::Row &state);

  const Problem &problem;
  const graph::AttentionDims &dims;
  const Knobs &knobs;
  Teams teams;
  Value scratch;
  Grid grid;
  KernelBuilder b;
  Softmax softmax;
  /// Rows count the heads of the group for each query.
  Expr batch, group, firstRow, endRow, part, team, member;
  std::optional<Sequence> sequence;
  SmallVector<Row, 4> rows;
};

} // namespace

/// Members beyond the end of a row repeat its last vector.
Expr Kernel::getColumn(int64_t vector, int64_t size) {
  Expr own = vector * teams.members + member;
  if ((vector + 1) * teams.members * teams.lanes > size)
    own = b.let(min(own, size / teams.lanes - 1));
  return own * teams.lanes + Expr::lane();
}

Values Kernel::load(Value buffer, const Exprs &corner, int64_t size) {
  Values vectors;
  for (int64_t vector : llvm::seq(teams.getVectors(size)))
    vectors.push_back(b.load(
        buffer, {corner[0], corner[1], corner[2], getColumn(vector, size)},
        teams.lanes));
  return vectors;
}

Scalar Kernel::multiply(const Values &query, const Values &key) {
  if (knobs.threads == 1) {
    Value sums = arith::MulFOp::create(b, query[0], key[0]);
    for (auto [left, right] : llvm::drop_begin(llvm::zip_equal(query, key)))
      sums = math::FmaOp::create(b, left, right, sums);
    return wrap(b,
                vector::ReductionOp::create(b, vector::CombiningKind::ADD, sums,
                                            arith::FastMathFlags::reassoc));
  }
  Scalar sum = getFloat(b, 0);
  for (auto [vector, left, right] : llvm::enumerate(query, key)) {
    Scalar next = sum;
    for (auto [x, y] : llvm::zip_equal(unpack(b, left), unpack(b, right)))
      next = fma(x, y, next);
    sum = select(wrap(b, isInside(int64_t(vector), problem.depth)), next, sum);
  }
  return addAcross(b, sum, teams.members);
}

/// The loads have no branches between them.
Kernel::Step Kernel::loadStep(const Source &source, const Expr &firstKey,
                              int64_t turns) {
  Step step;
  for (int64_t turn : llvm::seq(turns)) {
    step.wanted.push_back(firstKey + turn * teams.count + team);
    step.loaded.push_back(
        b.let(min(step.wanted.back(), max(source.count - 1, 0))));
    Exprs corner =
        source.isAdded
            ? Exprs{batch, group, step.loaded.back()}
            : sequence->locate(group, source.first + step.loaded.back());
    step.keys.push_back(
        load(source.isAdded ? problem.op.getKey() : sequence->keys, corner,
             problem.depth));
    step.values.push_back(
        load(source.isAdded ? problem.op.getValue() : sequence->values, corner,
             problem.width));
  }
  return step;
}

/// Writes new rows to the cache.
void Kernel::append(const Source &source, const Step &step) {
  auto write = [&](const Values &row, Value cache, const Expr &key,
                   int64_t size) {
    for (auto [vector, value] : llvm::enumerate(row))
      b.store(value, cache,
              {sequence->slot, group, source.first + key,
               getColumn(int64_t(vector), size)});
  };
  for (auto [position, key, value] :
       llvm::zip_equal(step.wanted, step.keys, step.values))
    b.when(b.less(position, source.count), [&] {
      write(key, sequence->keys, position, problem.depth);
      write(value, sequence->values, position, problem.width);
    });
}

void Kernel::addStep(const Source &source, Step step) {
  auto &[wanted, loaded, keys, values] = step;
  for (Values &row : llvm::concat<Values>(keys, values))
    for (Value &vector : row)
      vector = b.convert(vector, b.getF32Type());

  for (Row &row : rows) {
    Expr seen = source.count;
    if (problem.isCausal && !problem.isPaged)
      seen = min(seen, sequence->getEnd(row.query) - source.first);
    Scalars weights;
    for (auto [position, clamped, key] :
         llvm::zip_equal(wanted, loaded, keys)) {
      Values masks;
      Expr column = sequence->getMaskColumn(row.query, source.first + clamped);
      for (Value mask : problem.roles.all)
        masks.push_back(b.load(mask, {batch, row.head, row.query, column}));
      Scalar score = softmax.getScore(multiply(row.elements, key), masks);
      weights.push_back(
          select(wrap(b, b.less(position, seen)), score, -kInfinity));
    }
    Scalar decay = softmax.add(row.state, weights, /*sharers=*/1);
    for (auto [vector, sums] : llvm::enumerate(row.results)) {
      auto spread = [&](const Scalar &factor) -> Value {
        return vector::BroadcastOp::create(b, sums.getType(),
                                           factor.getValue());
      };
      sums = arith::MulFOp::create(b, sums, spread(decay));
      for (auto [weight, value] : llvm::zip_equal(weights, values))
        sums = math::FmaOp::create(b, spread(weight), value[vector], sums);
    }
  }
}

/// A loop that carries the state of the rows.
void Kernel::repeat(const Expr &count, function_ref<void(const Expr &)> body) {
  auto getState = [&] {
    Values state;
    for (const Row &row : rows) {
      state.append({row.state.top.getValue(), row.state.sum.getValue()});
      state.append(row.results);
    }
    return state;
  };
  auto setState = [&](ValueRange state) {
    for (Row &row : rows) {
      row.state = {wrap(b, state[0]), wrap(b, state[1])};
      row.results = state.slice(2, row.results.size());
      state = state.drop_front(2 + row.results.size());
    }
  };
  setState(b.loop(count, getState(), [&](const Expr &turn, ValueRange state) {
    setState(state);
    body(turn);
    return getState();
  }));
}

/// Loads a step at every `stride`-th key from `firstKey` on.
void Kernel::stream(const Source &source, const Expr &firstKey, int64_t stride,
                    function_ref<void(const Step &)> add) {
  repeat(b.let(max(source.count - firstKey + stride - 1, 0)) / stride,
         [&](const Expr &turn) {
           add(loadStep(source, firstKey + turn * stride, knobs.unroll));
         });
}

void Kernel::loadQueries() {
  Expr heads = dims.getHeadsPerGroup();
  Value zeros = arith::ConstantOp::create(
      b, b.getZeroAttr(VectorType::get(teams.lanes, b.getF32Type())));
  for (int64_t offset : llvm::seq(knobs.rows)) {
    // Rows beyond the end repeat the last one.
    Expr own = b.let(min(firstRow + offset, endRow - 1));
    Expr head = b.let(group * heads + own % heads), query = b.let(own / heads);
    Values elements =
        load(problem.op.getQuery(), {batch, head, query}, problem.depth);
    for (Value &vector : elements)
      vector = b.convert(vector, b.getF32Type());
    rows.push_back(
        {head, query, elements,
         softmax.begin(problem.isPaged ? sequence->count : dims.keys),
         Values(teams.getVectors(problem.width), zeros)});
  }
}

/// The keys that the last row sees.
Expr Kernel::countSeen() {
  return problem.isCausal ? b.let(max(sequence->getEnd(rows.back().query), 0))
                          : sequence->count;
}

/// A decoding step has about one step of old rows for each part, and one new
/// row. All of those are loaded before any is used.
void Kernel::attendWithCache(Value isLastTile) {
  bool isEarly = problem.op->getParentOp()->hasAttr(kEarlyCacheAttr);
  if (!isEarly)
    AwaitEarlierKernelsOp::create(b);
  sequence.emplace(b, b.getScope(), problem.op, batch);
  int64_t perStep = teams.count * knobs.unroll;
  int64_t stride = perStep * knobs.getStreams(problem);
  // 1 in the part that takes the new rows, and else 0.
  Expr isLast = (part + 1) / knobs.parts;
  Source old{/*isAdded=*/false, 0,
             knobs.parts == 1 ? sequence->past
                              : b.let(sequence->past * (1 - isLast))};
  Step firstOld = loadStep(old, part * perStep, knobs.unroll);
  if (isEarly)
    AwaitEarlierKernelsOp::create(b, /*run_ahead=*/true);

  loadQueries();
  Source added{/*isAdded=*/true, sequence->past,
               b.let((countSeen() - sequence->past) * isLast)};
  Step firstAdded = loadStep(added, 0, /*turns=*/1);

  auto addOld = [&](const Step &step) { addStep(old, step); };
  repeat(b.let(min(max(old.count - part * perStep, 0), 1)),
         [&](const Expr &) { addOld(firstOld); });
  stream(old, part * perStep + stride, stride, addOld);

  // The last rows see all new keys, so their block writes them.
  auto addNew = [&](const Step &step) {
    b.when(isLastTile, [&] { append(added, step); });
    addStep(added, step);
  };
  repeat(b.let(min(added.count, 1)), [&](const Expr &) { addNew(firstAdded); });
  stream(added, teams.count, perStep, addNew);
}

void Kernel::build() {
  Exprs shape = knobs.getTiles(problem);
  shape.push_back(knobs.parts);
  Exprs at = b.let(delinearize(b.getBlock(), shape));
  Expr heads = dims.getHeadsPerGroup();
  batch = problem.isPaged ? 0 : at[0];
  group = at[1];
  firstRow = at[2] * knobs.rows + (problem.isPaged ? at[0] * heads : 0);
  endRow = (problem.isPaged ? at[0] + 1 : dims.queries) * heads;
  part = at[3];
  team = teams.count == 1 ? 0 : b.let(b.getThread() / teams.members);
  member = b.let(b.getThread() % teams.members);

  if (problem.hasCache && !problem.isPaged) {
    attendWithCache(b.equal(at[2], shape[2] - 1));
  } else {
    sequence = Sequence::ofQuery(b, b.getScope(), problem.op, batch, at[0]);
    loadQueries();
    Expr first = b.let(sequence->getBegin(at[0]));
    Source all{/*isAdded=*/false, first, b.let(countSeen() - first)};
    int64_t perStep = teams.count * knobs.unroll;
    stream(all, part * perStep, perStep * knobs.parts,
           [&](const Step &step) { addStep(all, step); });
  }
  finish();
}

/// The body takes the index of the block's `row`, unless it is beyond the end.
void Kernel::withRow(const Expr &row, function_ref<void(Exprs)> body) {
  Expr heads = dims.getHeadsPerGroup(), own = b.let(firstRow + row);
  b.when(b.less(own, endRow),
         [&] { body({batch, group * heads + own % heads, own / heads}); });
}

void Kernel::storeResult(const Expr &row, const Expr &column, Value results,
                         const Softmax::Row &state) {
  withRow(row, [&](const Exprs &at) {
    storeResults(b, problem, {at[0], at[1], at[2], column}, results, state);
  });
}

void Kernel::finish() {
  if (knobs.threads == 1) {
    for (auto [offset, row] : llvm::enumerate(rows))
      for (auto [vector, sums] : llvm::enumerate(row.results))
        storeResult(int64_t(offset), getColumn(int64_t(vector), problem.width),
                    sums, row.state);
    return;
  }

  int64_t width = problem.width, padded = getPartialWidth(problem);
  Value ofTeams = b.allocate({teams.count, knobs.rows, padded}, b.getF32Type());
  for (auto [offset, row] : llvm::enumerate(rows)) {
    for (auto [vector, sums] : llvm::enumerate(row.results))
      b.store(sums, ofTeams,
              {team, int64_t(offset), getColumn(int64_t(vector), width)});
    b.when(b.equal(member, 0), [&] {
      storeState(b, problem, row.state, ofTeams, {team, int64_t(offset)});
    });
  }
  mergeTeams(b, problem, ofTeams, grid,
             [&](const Expr &row, const Expr &column, const Partial &merged) {
               if (!scratch)
                 return storeResult(row, column, merged.result.getValue(),
                                    merged.row);
               withRow(row, [&](const Exprs &at) {
                 storePartial(b, problem, merged, scratch,
                              {at[0], at[1], at[2], part}, column);
               });
             });
}

namespace {
class StreamTemplate : public AttentionTemplate<Knobs> {
public:
  explicit StreamTemplate(bool isHost) : isHost(isHost) {}

private:
  StringRef getName() const override {
    return isHost ? "attention_cpu" : "attention_stream";
  }
  bool isForHost() const override { return isHost; }

  /// The heads of a group share the keys that are loaded and widened.
  static Knobs getHostKnobs(const Problem &problem) {
    int64_t heads = problem.dims.getHeadsPerGroup().getConstant().value_or(1);
    int64_t rows = problem.isPaged ? 4 : 1;
    while (heads % rows != 0)
      --rows;
    return {rows, /*threads=*/1, /*unroll=*/4, /*parts=*/1};
  }

  SmallVector<Knobs> getSpace(const Problem &problem,
                              const Architecture &architecture) const override {
    if (isHost)
      return {getHostKnobs(problem)};
    if (problem.isPaged && canDecode(problem, architecture))
      return {};
    SmallVector<Knobs> space;
    for (int64_t rows : {1, 2, 4, 8})
      for (int64_t parts : {1, 3, 8, 32})
        if (parts <= 8 || !problem.hasCache)
          for (int64_t threads : {128, 256})
            space.push_back({rows, threads, rows == 8 ? 2 : 4, parts});
    return space;
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    if (knobs.rows < 1 || knobs.rows > 16 || knobs.unroll < 1 ||
        knobs.unroll > 16 || knobs.parts < 1 || knobs.parts > 64)
      return false;
    if (isHost)
      return knobs.threads == 1 && knobs.parts == 1;
    if (!llvm::is_contained({32, 64, 128, 256}, knobs.threads))
      return false;
    Teams teams(problem, knobs);
    int64_t perRow =
        (teams.getVectors(problem.depth) + teams.getVectors(problem.width)) *
        teams.lanes;
    return teams.count <= 64 && (knobs.rows + knobs.unroll) * perRow <= 160 &&
           (teams.count + 1) * knobs.rows * getPartialWidth(problem) * 4 <=
               architecture.sharedBytes;
  }

  /// The host does not know how full a cache is. So for a cache, the number of
  /// parts follows from the number of blocks.
  void addGuards(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Guard> &guards) const override {
    if (!problem.hasCache || isHost)
      return;
    constexpr int64_t kFew = 48, kMany = 192;
    Expr blocks = product(knobs.getTiles(problem));
    if (knobs.parts > 1)
      guards.push_back(
          {blocks, Relation::AtMost, knobs.parts > 3 ? kFew : kMany});
    if (knobs.parts <= 3)
      guards.push_back(
          {blocks, Relation::AtLeast, (knobs.parts > 1 ? kFew : kMany) + 1});
  }

  Expr getCost(const Problem &problem, const Knobs &knobs) const override {
    constexpr int64_t kLatency = 800;
    Teams teams(problem, knobs);
    int64_t perStep = teams.count * knobs.unroll;
    int64_t elements = perStep * (problem.depth + problem.width);
    int64_t work = std::max(elements * (knobs.rows * 2 + 1) / 128,
                            elements * problem.elementBytes / 18);
    Expr steps = ceilDiv(problem.getMeanKeys(knobs.rows),
                         perStep * knobs.getStreams(problem));
    Expr waves = ceilDiv(product(knobs.getTiles(problem)) * knobs.parts,
                         Expr::processors());
    int64_t resident =
        (knobs.rows > 2 ? 256 : 512) / std::max<int64_t>(knobs.threads, 128);
    int64_t merging =
        300 + teams.count * 12 + knobs.rows * problem.width * teams.count / 16;
    Expr cycles = max(waves * (steps * work + merging),
                      ceilDiv(waves, resident) *
                          (steps * (kLatency + work / 2) + merging));
    return getCycleTime(cycles) + kLaunchNanoseconds +
           (knobs.parts > 8   ? 1500
            : knobs.parts > 1 ? 600
                              : 0);
  }

  std::optional<Proposal>
  proposeTrusted(AnchorOpInterface anchor,
                 const Architecture &architecture) const override {
    auto op = dyn_cast<AttentionOp>(*anchor);
    if (!op || Problem::findRefusal(op))
      return std::nullopt;
    Knobs knobs{/*rows=*/1, isHost ? 1 : 32, /*unroll=*/2, /*parts=*/1};
    if (!isValid(Problem(op), knobs, architecture))
      return std::nullopt;
    return makeProposal(Problem(op), knobs);
  }

  void build(const Problem &problem, const Knobs &knobs,
             const Architecture &architecture) const override {
    if (problem.isPaged)
      appendToCache(problem, {.isHost = isHost});
    if (knobs.parts <= architecture.clusterBlocks)
      return Kernel(problem, knobs, /*scratch=*/Value()).build();
    Value scratch = allocateParts(problem, knobs.parts);
    Kernel(problem, knobs, scratch).build();
    mergeParts(problem, scratch);
  }

  bool isHost;
};
} // namespace

const Template &attention::getStreamTemplate() {
  static const StreamTemplate instance(/*isHost=*/false);
  return instance;
}

const Template &attention::getHostTemplate() {
  static const StreamTemplate instance(/*isHost=*/true);
  return instance;
}
