//===- AttentionSequence.cpp - Where keys and values live -----------------===//
//
// The keys and values of a sequence are operands, a slot of a cache, or pages
// of a pool. `Sequence` hides which, and says which keys each query sees.
//
//===----------------------------------------------------------------------===//

#include "Task/IR/AttentionSequence.h"

#include "HidetDialect/Graph/IR/Scalar.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
using graph::kMaxPosition;
using graph::Scalar;

static ArrayRef<Expr> getShape(Value buffer) {
  return cast<BufferType>(buffer.getType()).getShape();
}

graph::AttentionDims task::getDims(AttentionOp op) {
  return graph::getAttentionDims(op, getShape);
}

/// An element of a list of `i32`, clamped from `least` up to `most`, which is
/// not below that.
static Expr read(ImplicitLocOpBuilder &b, IndexScope &scope, Value list,
                 ArrayRef<Expr> at, const Expr &most, int64_t least = 0) {
  Scalar found(b, scope.load(b, b.getLoc(), list, at), b.getI32Type());
  found = max(found, double(least));
  // The variables of an `Expr` are not negative.
  if (least < 0)
    found = min(found, double(kMaxPosition)) - double(least);
  int64_t bias = std::min<int64_t>(least, 0);
  Expr index = scope.getExpr(
      arith::IndexCastOp::create(b, b.getIndexType(), found.getValue()));
  Value clamped = scope.materialize(b, b.getLoc(), min(index, most - bias));
  return scope.getExpr(clamped) + bias;
}

Sequence::Sequence(ImplicitLocOpBuilder &b, IndexScope &scope, AttentionOp op,
                   const Expr &number)
    : keys(op.getKey()), values(op.getValue()), slot(number),
      batch(graph::isPaged(op) ? 0 : number), builder(&b), scope(&scope),
      op(op) {
  graph::AttentionDims dims = getDims(op);
  queries = dims.queries;
  past = dims.keys - queries;
  if (OperandRange cache = op.getCache(); !cache.empty()) {
    keys = cache[graph::kCachedKeys];
    values = cache[graph::kCachedValues];
    if (graph::isPaged(op)) {
      readTable(number);
      return;
    }
    slot = read(b, scope, cache[graph::kCacheSelection], number,
                getShape(keys)[0] - 1);
    past = read(b, scope, cache[graph::kCacheLengths], slot, past);
  }
  count = past + queries;
}

void Sequence::readTable(const Expr &number) {
  auto get = [&](graph::TableColumn column, const Expr &most,
                 int64_t least = 0) {
    return read(*builder, *scope, op.getCache()[graph::kCacheTable],
                {number, int64_t(column)}, most, least);
  };
  firstQuery = get(graph::kFirstQuery, queries - 1);
  queries = get(graph::kNumQueries, queries - firstQuery, 1);
  // Without a window, all keys lie in pages that are listed.
  int64_t page = getShape(keys)[2].getConstantTerm();
  Expr listed = getShape(op.getCache()[graph::kCachePages])[0];
  past = get(graph::kNumPast, graph::getWindow(op)
                                  ? kMaxPosition
                                  : min(listed, kMaxPosition / page) * page);
  pageOffset = get(graph::kPageOffset, kMaxPosition, -kMaxPosition);
  if (op.getCausal()) {
    firstRow = firstQuery;
    count = past + queries;
    return;
  }
  Expr rows = getShape(op.getKey())[2];
  firstRow = get(graph::kFirstRow, rows);
  count = past + get(graph::kNumRows, rows - firstRow);
}

Expr Sequence::search(ImplicitLocOpBuilder &b, IndexScope &scope,
                      AttentionOp op, graph::TableColumn column,
                      const Expr &low, const Expr &high, const Expr &bound,
                      function_ref<Expr(const Expr &, const Expr &)> key) {
  if (low == high)
    return low;
  auto get = [&](const Expr &expr) {
    return scope.materialize(b, b.getLoc(), expr);
  };
  auto goesOn = [&](OpBuilder &, Location, ValueRange range) {
    scf::ConditionOp::create(
        b,
        arith::CmpIOp::create(b, arith::CmpIPredicate::slt, range[0], range[1]),
        range);
  };
  auto halve = [&](OpBuilder &, Location, ValueRange range) {
    Expr first = scope.getExpr(range[0]), last = scope.getExpr(range[1]);
    Value middle = get((first + last + 1) / 2);
    Expr number = scope.getExpr(middle);
    Expr entry = read(b, scope, op.getCache()[graph::kCacheTable],
                      {number, int64_t(column)}, kMaxPosition);
    Value found = get(key(number, entry)), most = get(bound);
    Value isLater =
        arith::CmpIOp::create(b, arith::CmpIPredicate::sle, found, most);
    Value before = get(number - 1);
    scf::YieldOp::create(
        b, ValueRange{arith::SelectOp::create(b, isLater, middle, range[0]),
                      arith::SelectOp::create(b, isLater, range[1], before)});
  };
  SmallVector<Value, 2> range = {get(low), get(high)};
  return scope.getExpr(scf::WhileOp::create(b, ValueRange(range).getTypes(),
                                            range, goesOn, halve)
                           .getResult(0));
}

static Expr getEntry(const Expr &, const Expr &entry) { return entry; }

Sequence Sequence::ofQuery(ImplicitLocOpBuilder &b, IndexScope &scope,
                           AttentionOp op, const Expr &batch,
                           const Expr &query) {
  if (!graph::isPaged(op))
    return {b, scope, op, batch};
  // Each has a query, so if none has more, there is nothing to search.
  Expr sequences = getShape(op.getCache()[graph::kCacheTable])[0];
  Expr spare = max(getDims(op).queries - sequences, 0);
  Expr high = min(query, sequences - 1);
  return {b, scope, op,
          search(b, scope, op, graph::kFirstQuery, max(query - spare, 0), high,
                 query, getEntry)};
}

Sequence Sequence::ofRow(ImplicitLocOpBuilder &b, IndexScope &scope,
                         AttentionOp op, const Expr &row) {
  if (op.getCausal())
    return ofQuery(b, scope, op, 0, row);
  Expr sequences = getShape(op.getCache()[graph::kCacheTable])[0];
  return {
      b, scope, op,
      search(b, scope, op, graph::kFirstRow, 0, sequences - 1, row, getEntry)};
}

Expr Sequence::getEnd(const Expr &query) const {
  if (!op.getCausal())
    return count;
  Expr end = past + query - firstQuery + 1;
  // A bad table may give a sequence a query that is not its own.
  return graph::isPaged(op) ? min(max(end, 1), count) : end;
}

Expr Sequence::getBegin(const Expr &query) const {
  int64_t window = graph::getWindow(op);
  return window ? max(getEnd(query) - window, 0) : 0;
}

Expr Sequence::getMaskColumn(const Expr &query, const Expr &position) const {
  if (!graph::isPaged(op))
    return position;
  Expr last = getDims(op).keys - 1;
  if (last == 0)
    return 0;
  Expr distance = max(past + query - firstQuery - position, 0);
  return scope->getExpr(
      scope->materialize(*builder, builder->getLoc(), min(distance, last)));
}

Expr Sequence::getPage(const Expr &number) const {
  Value pages = op.getCache()[graph::kCachePages];
  Expr place = min(max(pageOffset + number, 0), getShape(pages)[0] - 1);
  return read(
      *builder, *scope, pages,
      scope->getExpr(scope->materialize(*builder, builder->getLoc(), place)),
      getShape(keys)[0] - 1);
}

Exprs Sequence::locate(const Expr &group, const Expr &position) const {
  if (!graph::isPaged(op))
    return {slot, group, position};
  Expr page = getShape(keys)[2];
  Value row = scope->materialize(*builder, builder->getLoc(), position % page);
  return {getPage(position / page), group, scope->getExpr(row)};
}
