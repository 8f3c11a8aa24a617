//===- Softmax.cpp - A softmax over scores that come in pieces ------------===//

#include "Schedule/Attention/Softmax.h"
#include "Graph/IR/Formulas.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numbers>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// The threads that hold one row of a tensor core's fragment.
constexpr int64_t kQuad = 4;

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Scalar attention::wrap(KernelBuilder &b, Value value) {
  return {b, value, value.getType()};
}

Scalar attention::getFloat(KernelBuilder &b, double value) {
  return wrap(b, arith::ConstantOp::create(b, b.getF32FloatAttr(value)));
}

Scalars attention::unpack(KernelBuilder &b, Value vector) {
  return llvm::map_to_vector<4>(
      vector::ToElementsOp::create(b, vector).getResults(),
      [&](Value element) { return wrap(b, element); });
}

Value attention::pack(KernelBuilder &b, ArrayRef<Scalar> scalars) {
  return vector::FromElementsOp::create(
      b, VectorType::get(int64_t(scalars.size()), scalars.front().getType()),
      llvm::map_to_vector(scalars, std::mem_fn(&Scalar::getValue)));
}

KernelBuilder::Values attention::roundInPairs(KernelBuilder &b,
                                              ArrayRef<Scalar> scalars,
                                              Type element) {
  KernelBuilder::Values pairs;
  for (; !scalars.empty(); scalars = scalars.drop_front(2))
    pairs.push_back(b.convert(pack(b, scalars.take_front(2)), element));
  return pairs;
}

Value attention::concatenate(KernelBuilder &b, ValueRange vectors) {
  Scalars scalars;
  for (Value vector : vectors)
    scalars.append(unpack(b, vector));
  return pack(b, scalars);
}

using Combine = Scalar (*)(Scalar, Scalar);
static Scalar plus(Scalar x, Scalar y) { return x + y; }
static Scalar greater(Scalar x, Scalar y) { return max(x, y); }

Scalar attention::toInteger(KernelBuilder &b, const Expr &index) {
  return wrap(b,
              arith::IndexCastOp::create(b, b.getI32Type(), b.getValue(index)));
}

Expr attention::toIndex(KernelBuilder &b, const Scalar &integer) {
  return b.getScope().getExpr(
      arith::IndexCastOp::create(b, b.getIndexType(), integer.getValue()));
}

Scalar attention::exchange(KernelBuilder &b, const Scalar &value,
                           int32_t distance) {
  return wrap(b, gpu::ShuffleOp::create(b, value.getValue(), distance,
                                        kWarpThreads, gpu::ShuffleMode::XOR)
                     .getShuffleResult());
}

static Scalar foldAcross(KernelBuilder &b, Scalar value, int64_t threads,
                         Combine combine) {
  for (int32_t distance = 1; distance < threads; distance *= 2)
    value = combine(value, exchange(b, value, distance));
  return value;
}

Scalar attention::addAcross(KernelBuilder &b, Scalar value, int64_t threads) {
  return foldAcross(b, value, threads, plus);
}

/// In a few chains side by side: one would wait for each result in turn.
static Scalar fold(ArrayRef<Scalar> values, Combine combine) {
  constexpr size_t kChains = 2;
  Scalars chains(values.take_front(kChains));
  for (size_t i = kChains; i < values.size(); ++i)
    chains[i % kChains] = combine(chains[i % kChains], values[i]);
  return chains.size() == 1 ? chains[0] : combine(chains[0], chains[1]);
}

//===----------------------------------------------------------------------===//
// Softmax
//===----------------------------------------------------------------------===//

Softmax::Softmax(KernelBuilder &b, const Problem &problem)
    : b(b), problem(problem) {
  double scale = problem.op.getScale().convertToDouble();
  // Minus infinity is the same in any unit.
  bool onlyHides = problem.operands.empty() ||
                   (!problem.operands.front().element.isFloat() &&
                    getFill(problem.op) == -kInfinity);
  defersScale =
      onlyHides && !problem.roles.change && scale > 0x1p-60 && scale < 0x1p60;
  unit = float(std::numbers::log2e * (defersScale ? scale : 1));
}

Softmax::Row Softmax::begin(const Expr &keys) const {
  Row row = begin();
  Scalar hasKeys = wrap(b, b.less(0, keys));
  return {select(hasKeys, row.top, 0), select(hasKeys, row.sum, 1)};
}

Scalar Softmax::getScore(const Scalar &product, ValueRange elements) const {
  if (!defersScale)
    return buildScore(b, problem.op, product, elements);
  return elements.empty()
             ? product
             : buildScore(b, problem.op, product, elements, /*scale=*/1);
}

/// The greatest weight of a row is 1, so one below 2^-126 counts only if its
/// value is some 2^100 times the result. 16-bit types do not pay for that.
Scalar Softmax::raise(const Scalar &exponent) const {
  return graph::flushIf(!problem.element.isF32(), exp2(exponent));
}

/// While a row has seen nothing but minus infinity, its weights are zero.
static Scalar getReference(const Scalar &top) {
  return select(top == -kInfinity, 0, top);
}

Scalar Softmax::add(Row &row, MutableArrayRef<Scalar> scores,
                    int64_t sharers) const {
  Scalar top =
      max(row.top, foldAcross(b, fold(scores, greater), sharers, greater));
  Scalar reference = getReference(top);
  Scalar decay = raise((row.top - reference) * unit);
  if (problem.element.isF32()) {
    for (Scalar &score : scores)
      score = raise((score - reference) * unit);
  } else {
    // One FMA per score leaves the rounding error of `top * unit` in the
    // exponent. Where that could exceed 1, scores are too coarse for the unit
    // to matter, and a power of two near it makes the product exact.
    Scalar factor = select(abs(reference * unit) < 0x1p24, getFloat(b, unit),
                           std::exp2(std::ilogb(unit)));
    Scalar offset = -reference * factor;
    for (Scalar &score : scores)
      score = raise(fma(score, factor, offset));
  }
  row = {top, fma(row.sum, decay, fold(scores, plus))};
  return decay;
}

Softmax::Row Softmax::merge(ArrayRef<Row> rows, Scalars &decays) const {
  Scalar top =
      fold(llvm::map_to_vector(rows, [](const Row &row) { return row.top; }),
           greater);
  Scalar reference = getReference(top), sum = getFloat(b, 0);
  for (const Row &row : rows) {
    decays.push_back(raise((row.top - reference) * unit));
    sum = fma(row.sum, decays.back(), sum);
  }
  return {top, sum};
}

Scalar Softmax::addSink(Row &row, ArrayRef<Expr> index) const {
  Scalar sink =
      wrap(b, b.load(problem.roles.sinks, {index[0], index[1], index[2], 0}))
          .castTo(b.getF32Type());
  Scalar top =
      defersScale ? row.top * problem.op.getScale().convertToDouble() : row.top;
  Scalar reference = getReference(max(top, sink));
  Scalar decay = exp(top - reference);
  row.sum = fma(row.sum, decay, exp(sink - reference));
  return decay;
}

//===----------------------------------------------------------------------===//
// TileSoftmax
//===----------------------------------------------------------------------===//

static const Mapping &getMapping(Value fragment) {
  return cast<FragmentType>(fragment.getType()).getMapping();
}

static Scalars unpackFragment(KernelBuilder &b, Value fragment) {
  auto type =
      VectorType::get(getMapping(fragment).getNumSlots(), b.getF32Type());
  return unpack(b, ExtractOp::create(b, type, fragment, /*slot=*/0));
}

Exprs TileSoftmax::Place::locate(KernelBuilder &b, const Expr &row) const {
  const Expr &queries = sequence.queries, &first = sequence.firstQuery;
  Expr own = b.let(min(row, heads * queries - 1));
  if (heads == 1)
    return {batch, head, first + own};
  return {batch, b.let(head + own / queries), first + b.let(own % queries)};
}

TileSoftmax::TileSoftmax(KernelBuilder &b, const Problem &problem,
                         Mapping layout, const Place &place, bool isSurveyed,
                         int64_t usedRows)
    : b(b), problem(problem), softmax(b, problem), mapping(std::move(layout)),
      place(place), isSurveyed(isSurveyed), fetched(problem.operands.size()) {
  Exprs origin = mapping.getOrigin(b.getThread());
  ownRow = b.let(place.row + origin[0]);
  ownColumn = b.let(origin[1] / 2) * 2;
  for (int64_t slot : llvm::seq(mapping.getNumSlots()))
    if (Mapping::Shape offset = mapping.getOffset(slot);
        offset[1] == 0 && offset[0] < usedRows)
      rowOffsets.push_back(offset[0]);
  bool mayLackKeys = problem.isPaged && !problem.isCausal;
  rows.assign(rowOffsets.size(), mayLackKeys
                                     ? softmax.begin(place.sequence.count)
                                     : softmax.begin());
}

size_t TileSoftmax::getRow(const Mapping &layout, int64_t slot) const {
  return llvm::find(rowOffsets, layout.getOffset(slot)[0]) - rowOffsets.begin();
}

KernelBuilder::Values TileSoftmax::getState() const {
  KernelBuilder::Values state;
  for (const Softmax::Row &row : rows)
    state.append({row.top.getValue(), row.sum.getValue()});
  return state;
}

void TileSoftmax::setState(ValueRange state) {
  for (auto [position, row] : llvm::enumerate(rows))
    row = {wrap(b, state[2 * position]), wrap(b, state[2 * position + 1])};
}

KernelBuilder::Values TileSoftmax::load(Value operand, const Expr &firstKey,
                                        bool isEdge) const {
  const graph::AttentionDims &dims = problem.dims;
  bool mayEnd = isEdge && !dims.keys.isMultipleOf(mapping.getShape()[1]);
  int64_t lanes =
      problem.isPaged || (mayEnd && !dims.keys.isMultipleOf(2)) ? 1 : 2;
  SmallVector<Exprs> corners;
  for (int64_t offset : rowOffsets)
    corners.push_back(place.locate(b, ownRow + offset));

  KernelBuilder::Values elements;
  for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += lanes) {
    Expr key = firstKey + ownColumn + mapping.getOffset(slot)[1];
    const Exprs &at = corners[std::min(getRow(mapping, slot), rows.size() - 1)];
    if (problem.isPaged)
      key = place.sequence.getMaskColumn(at[2], key);
    else if (mayEnd)
      key = b.let(min(key / lanes, dims.keys / lanes - 1)) * lanes;
    Value loaded =
        b.load(operand, {at[0], at[1], at[2], key + Expr::lane()}, lanes);
    llvm::append_range(elements,
                       vector::ToElementsOp::create(b, loaded).getResults());
  }
  return elements;
}

KernelBuilder::Values TileSoftmax::load(const Staged &tile) const {
  int64_t width = cast<SharedType>(tile.memory.getType()).getShape().back();
  Expr row = b.let(tile.firstRow + mapping.getOrigin(b.getThread())[0]);
  KernelBuilder::Values elements;
  for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += 2) {
    Mapping::Shape offset = mapping.getOffset(slot);
    Value loaded = b.load(tile.memory,
                          {tile.firstPanel + offset[1] / width, row + offset[0],
                           ownColumn + offset[1] % width + Expr::lane()},
                          /*lanes=*/2);
    llvm::append_range(elements,
                       vector::ToElementsOp::create(b, loaded).getResults());
  }
  return elements;
}

/// The element of a mask that leaves a score as it is.
static Value getNeutral(KernelBuilder &b, Type element) {
  return element.isFloat()
             ? arith::ConstantOp::create(b, b.getZeroAttr(element))
             : b.getBool(true);
}

void TileSoftmax::fetch(const Expr &firstKey, bool isEdge) {
  for (auto [operand, loaded] : llvm::zip_equal(problem.operands, fetched))
    if ((operand.shape[2] == 1 || operand.shape[3] == 1) &&
        (isEdge || !isSurveyed || !operand.isMask))
      loaded = load(operand.buffer, firstKey, isEdge);
}

Scalars TileSoftmax::add(Value products, const Expr &firstKey, bool isEdge,
                         ArrayRef<Staged> staged) {
  Scalars scores = unpackFragment(b, products);
  SmallVector<SmallVector<Value, 2>> elements(scores.size());
  for (auto [position, operand] : llvm::enumerate(problem.operands)) {
    KernelBuilder::Values loaded = std::exchange(fetched[position], {});
    if (operand.isMask && isSurveyed && !isEdge)
      loaded.assign(scores.size(), getNeutral(b, operand.element));
    else if (!staged.empty() && staged[position].memory)
      loaded = load(staged[position]);
    else if (loaded.empty())
      loaded = load(operand.buffer, firstKey, isEdge);
    for (auto [ofSlot, element] : llvm::zip_equal(elements, loaded))
      ofSlot.push_back(element);
  }
  const Sequence &sequence = place.sequence;
  isEdge &=
      problem.isCausal || !sequence.count.isMultipleOf(mapping.getShape()[1]);

  decays.clear();
  for (auto [position, row] : llvm::enumerate(rows)) {
    Expr seen = sequence.count;
    if (problem.isCausal) {
      Expr query = ownRow + rowOffsets[position];
      if (place.heads != 1)
        query = place.locate(b, query).back() - sequence.firstQuery;
      seen = min(seen, sequence.past + query + 1);
    }
    Value limit = isEdge ? b.getValue(seen - firstKey - ownColumn) : Value();
    auto isBeforeLimit = [&](int64_t column) {
      return wrap(b, arith::CmpIOp::create(b, arith::CmpIPredicate::slt,
                                           b.getValue(column), limit));
    };

    SmallVector<int64_t> slots;
    Scalars own;
    for (int64_t slot : llvm::seq(mapping.getNumSlots())) {
      if (getRow(mapping, slot) != position)
        continue;
      Scalar score = softmax.getScore(scores[slot], elements[slot]);
      int64_t column = mapping.getOffset(slot)[1];
      if (limit)
        score = select(isBeforeLimit(column), score, -kInfinity);
      if (limit && problem.window)
        score =
            select(isBeforeLimit(column + problem.window), -kInfinity, score);
      slots.push_back(slot);
      own.push_back(score);
    }
    decays.push_back(softmax.add(row, own, kQuad));
    for (auto [slot, weight] : llvm::zip_equal(slots, own))
      scores[slot] = weight;
  }
  for (auto [slot, weight] : llvm::enumerate(scores))
    if (getRow(mapping, int64_t(slot)) == rows.size())
      weight = getFloat(b, 0);
  return scores;
}

Value TileSoftmax::mapRows(
    Value fragment,
    function_ref<Scalar(const Scalar &, size_t)> function) const {
  Scalars values = unpackFragment(b, fragment);
  for (auto [slot, value] : llvm::enumerate(values)) {
    size_t row = getRow(getMapping(fragment), int64_t(slot));
    value = row < rows.size() ? function(value, row) : getFloat(b, 0);
  }
  return PackOp::create(b, fragment.getType(), pack(b, values));
}

Value TileSoftmax::decay(Value results) const {
  return mapRows(results,
                 [&](const Scalar &x, size_t row) { return x * decays[row]; });
}

SmallVector<std::pair<Expr, Softmax::Row>, 4> TileSoftmax::finish() const {
  SmallVector<std::pair<Expr, Softmax::Row>, 4> finished;
  for (auto [offset, row] : llvm::zip_equal(rowOffsets, rows))
    finished.push_back(
        {ownRow + offset, {row.top, addAcross(b, row.sum, kQuad)}});
  return finished;
}

KernelBuilder::Values TileSoftmax::normalize(ValueRange results) const {
  Scalars sums, factors;
  for (auto [offset, own] : llvm::zip_equal(rowOffsets, rows)) {
    Softmax::Row row{own.top, addAcross(b, own.sum, kQuad)};
    Scalar decay = 1;
    if (problem.roles.sinks)
      decay = softmax.addSink(row, place.locate(b, ownRow + offset));
    sums.push_back(row.sum);
    factors.push_back(approximateDiv(decay, row.sum));
  }
  auto divide = [&](const Scalar &x, size_t row) {
    return wrap(
        b, buildGuard(b, problem.op, sums[row], (x * factors[row]).getValue()));
  };
  return llvm::map_to_vector(
      results, [&](Value fragment) { return mapRows(fragment, divide); });
}
