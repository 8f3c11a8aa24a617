//===- AttentionExamples.cpp - A cache as the tuner fills it --------------===//

#include "Task/IR/AttentionExamples.h"

#include "Task/IR/AttentionSequence.h"
#include "Task/IR/Examples.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

static ArrayRef<Expr> getShape(Value buffer) {
  return cast<BufferType>(buffer.getType()).getShape();
}

static unsigned getPosition(AttentionOp op, graph::CachePart part) {
  return cast<BlockArgument>(op.getCache()[part]).getArgNumber();
}

/// In turn, the sequences hold all of `most`, three quarters, half and a
/// quarter.
static Expr getPast(const Expr &number, const Expr &most) {
  return most * (4 - number % 4) / 4;
}

static SmallVector<Example, 0> fillSlots(AttentionOp op) {
  graph::AttentionDims dims = getDims(op);
  Expr number = Expr::variable(0);
  return {{getPosition(op, graph::kCacheLengths),
           {getPast(number, (dims.keys - dims.queries) / 2)}},
          {getPosition(op, graph::kCacheSelection), {number}}};
}

/// Each sequence has equally many pages. The last also has all further queries
/// or rows, and the pages that those need.
static SmallVector<Example, 0> fillPages(AttentionOp op) {
  constexpr int64_t kLongest = 2048;
  ValueRange cache = op.getCache();
  int64_t page = getShape(cache[graph::kCachedKeys])[2].getConstantTerm();
  Expr sequences = getShape(cache[graph::kCacheTable])[0];
  Expr usable = min(getShape(cache[graph::kCachedKeys])[0],
                    getShape(cache[graph::kCachePages])[0]);
  Expr number = Expr::variable(0), isLast = (number + 1) / sequences;
  Expr spare = max(getDims(op).queries - sequences, 0);
  Expr rows = getShape(op.getKey())[2], queries = 1 + spare * isLast;

  bool isCausal = op.getCausal();
  Expr further = isCausal ? spare / page : ceilDiv(rows, page);
  Expr each = max(min((usable - further) / sequences, ceilDiv(kLongest, page)),
                  isCausal ? 1 : 0);
  Expr most = each * page - (isCausal ? 1 + spare % page : 0);
  Expr used = max(min(each * sequences + further, usable), 1);
  return {{getPosition(op, graph::kCachedKeys), {}, used},
          {getPosition(op, graph::kCachedValues), {}, used},
          {getPosition(op, graph::kCacheTable),
           {number, queries, isCausal ? number : 0,
            isCausal ? queries : rows * isLast, getPast(number, most),
            number * each}},
          {getPosition(op, graph::kCachePages), {used - 1 - number % used}}};
}

void task::addCacheExamples(AttentionOp op) {
  if (!op.getCache().empty() &&
      llvm::all_of(op.getCache(), llvm::IsaPred<BlockArgument>))
    setExamples(op.getParentOp(),
                graph::isPaged(op) ? fillPages(op) : fillSlots(op));
}
