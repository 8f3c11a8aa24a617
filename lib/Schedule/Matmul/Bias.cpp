//===- Bias.cpp - A bias as the first term of the sums --------------------===//

#include "Schedule/Matmul/Bias.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

namespace {
/// The start of an epilogue: `rounding(addition(sum, term))`.
struct Head {
  static std::optional<Head> find(const Problem &problem);
  /// Adds to `ops` what `value` needs. Fails if it varies along the rows.
  bool collect(Value value);

  EpilogueOp epilogue;
  arith::AddFOp addition;
  arith::TruncFOp rounding;
  Value term;
  /// Those that compute `term`, in order.
  SetVector<Operation *> ops;
};
} // namespace

template <typename OpT>
static OpT getOnlyUser(Value value) {
  return value.hasOneUse() ? dyn_cast<OpT>(*value.user_begin()) : nullptr;
}

bool Head::collect(Value value) {
  Block *body = epilogue.getBody();
  Operation *op = value.getDefiningOp();
  if (value.getParentBlock() != body || ops.contains(op))
    return true;
  // The arguments end with the row, the column and the sum.
  if (!op)
    return value != body->getArguments().end()[-3];
  return op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return collect(operand); }) &&
         ops.insert(op);
}

std::optional<Head> Head::find(const Problem &problem) {
  Head head{MatmulOp(problem.op).getC().getDefiningOp<EpilogueOp>()};
  if (!head.epilogue || !head.epilogue->hasOneUse())
    return std::nullopt;
  Value sum = head.epilogue.getBody()->getArguments().back();
  head.addition = getOnlyUser<arith::AddFOp>(sum);
  if (!head.addition)
    return std::nullopt;
  head.rounding = getOnlyUser<arith::TruncFOp>(head.addition);
  head.term = head.addition->getOperand(head.addition.getLhs() == sum ? 1 : 0);
  if (!head.rounding || head.rounding.getType() != problem.element ||
      !head.collect(head.term))
    return std::nullopt;
  return head;
}

bool Bias::leadsEpilogue(const Problem &problem) {
  return Head::find(problem).has_value();
}

Bias::Bias(const Tiling &tiling, Mapping layout)
    : tiling(tiling), mapping(std::move(layout)) {
  for (int64_t slot : llvm::seq(mapping.getNumSlots()))
    if (Mapping::Shape offset = mapping.getOffset(slot); offset[0] == 0)
      columns.push_back(offset[1]);

  Head head = *Head::find(tiling.problem);
  BufferType type = head.epilogue.getType();
  Block *body = head.epilogue.getBody();
  ImplicitLocOpBuilder b(head.addition.getLoc(), head.epilogue);
  auto prologue = PrologueOp::create(b, type);
  buffer = prologue;
  IRMapping copies;
  copies.map(body->getArguments().drop_back(),
             prologue.getBody()->getArguments());
  b.setInsertionPointToStart(prologue.getBody());
  for (Operation *op : head.ops)
    b.clone(*op, copies);
  YieldOp::create(b, copies.lookupOrDefault(head.term));

  Value sum = body->getArguments().back();
  head.rounding.replaceAllUsesWith(sum);
  head.rounding.erase();
  head.addition.erase();
  sum.setType(tiling.problem.element);
  head.epilogue->getResult(0).setType(
      BufferType::get(type.getShape(), tiling.problem.element));
}

Value Bias::load(KernelBuilder &b, const Tile &tile) const {
  const Problem &problem = tiling.problem;
  int64_t lanes = problem.multiples.getAlignment(problem.n, 2);
  Expr own = b.let((tile.column + mapping.getOrigin(b.getThread())[1]) / lanes);
  SmallVector<Value> terms;
  for (size_t at = 0; at < columns.size(); at += lanes) {
    // Beyond the last column, that one stands in.
    Expr piece = own + columns[at] / lanes;
    if (!problem.n.isMultipleOf(tiling.n))
      piece = b.let(min(piece, problem.n / lanes - 1));
    Exprs index = tile.batch;
    index.append({0, piece * lanes + Expr::lane()});
    llvm::append_range(
        terms, vector::ToElementsOp::create(b, b.load(buffer, index, lanes))
                   .getResults());
  }
  return vector::FromElementsOp::create(
      b, VectorType::get(std::ssize(terms), b.getF32Type()), terms);
}

/// ptxas makes each `wgmma` wait for the last if it finds a copy of an
/// accumulator among them. Two steps that change no value keep copies away.
Value Bias::spread(KernelBuilder &b, Value loaded) const {
  // Otherwise LLVM gives `loaded` the registers of the sums, and moves those
  // aside before they are complete.
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(loaded.getType()));
  ValueRange terms =
      vector::ToElementsOp::create(b, arith::AddFOp::create(b, loaded, zeros))
          .getResults();
  SmallVector<Value> slots;
  for (int64_t slot : llvm::seq(mapping.getNumSlots()))
    slots.push_back(terms[llvm::find(columns, mapping.getOffset(slot)[1]) -
                          columns.begin()]);
  Value values = vector::FromElementsOp::create(
      b, VectorType::get(std::ssize(slots), b.getF32Type()), slots);
  // This holds the copies from row to row ahead of the first product.
  return MmaWaitOp::create(
      b, PackOp::create(b, b.getType<FragmentType>(mapping), values),
      /*pending=*/0);
}
