//===- Keys.cpp - What a sort compares ------------------------------------===//

#include "Schedule/Order/Keys.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;

Keys::Keys(SortOp op, int64_t limit) : op(op) {
  BufferType input = op.getInput().getType();
  lines = input.getShape()[0] * input.getShape()[2];
  length = input.getShape()[1];
  count = op.getOutput().getType().getShape()[1];
  rankBits = 8 * getElementBytes(input.getElementType());
  int64_t longest = length.getConstant().value_or(limit ? limit : INT32_MAX);
  if (rankBits == 64)
    widths = {64, 32};
  else if (rankBits < 32 && longest <= int64_t(1) << (32 - rankBits))
    widths = {32};
  else
    widths = {64};
}

int64_t Keys::getBytes() const { return llvm::sum_of(widths) / 8; }

List Keys::addList(const Expr &size) const {
  List list{{}, size};
  for (int64_t width : widths)
    list.words.push_back(
        addScratch(op, {lines, size},
                   IntegerType::get(SortOp(op).getContext(), width,
                                    IntegerType::Unsigned)));
  return list;
}

KernelBuilder::Values Keys::allocate(CountingBuilder &b,
                                     ArrayRef<int64_t> shape) const {
  KernelBuilder::Values words;
  for (int64_t width : widths)
    words.push_back(b.allocate(shape, b.getIntegerType(width)));
  return words;
}

Scalar Keys::makeRank(CountingBuilder &b, const Scalar &element) const {
  Type word = b.getIntegerType(rankBits == 64 ? 64 : 32, /*isSigned=*/false);
  auto constant = [&](const APInt &bits) {
    APInt wide = bits.zext(word.getIntOrFloatBitWidth());
    return b.wrap(arith::ConstantOp::create(
        b, b.getIntegerAttr(graph::getScalarType(word), wide)));
  };
  Scalar rank =
      b.wrap(b.createOrFold<arith::BitcastOp>(
                 b.getIntegerType(element.getWidth()), element.getValue()))
          .castTo(word);
  Scalar sign = constant(APInt::getSignMask(rankBits));
  Scalar all = constant(APInt::getAllOnes(rankBits));
  if (auto real = dyn_cast<FloatType>(element.getType())) {
    Scalar magnitude = rank & (sign - 1);
    Scalar infinity =
        constant(APFloat::getInf(real.getFloatSemantics()).bitcastToAPInt());
    rank = select(rank >= sign, sign - magnitude, sign + magnitude);
    rank = select(magnitude > infinity, all, rank);
  } else if (!element.isUnsigned()) {
    rank = rank ^ sign;
  }
  return SortOp(op).getDescending() ? rank ^ all : rank;
}

static Exprs getIndex(TypedValue<BufferType> buffer, const Expr &line,
                      const Expr &at) {
  const Expr &inner = buffer.getType().getShape()[2];
  return {line / inner, at, line % inner};
}

Key Keys::load(CountingBuilder &b, const List &list, const Expr &line,
               const Expr &at) const {
  if (!list.words.empty())
    return readKey(b, list.words, {line, at});
  TypedValue<BufferType> input = SortOp(op).getInput();
  Scalar rank = makeRank(b, b.read(input, getIndex(input, line, at)));
  Scalar position = b.toCount(at);
  if (widths.size() > 1)
    return {rank, position};
  Type word = b.getIntegerType(widths[0], /*isSigned=*/false);
  return {rank.castTo(word) << double(widths[0] - rankBits) |
          position.castTo(word)};
}

void Keys::store(CountingBuilder &b, const Key &key, const List &list,
                 const Expr &line, const Expr &at) const {
  if (!list.words.empty())
    return writeKey(b, key, list.words, {line, at});
  Scalar position = key.back().castTo(b.getCountType());
  if (widths.front() == 32)
    position = position & double(llvm::maxUIntN(32 - rankBits));
  TypedValue<BufferType> output = SortOp(op).getOutput();
  b.write(position.castTo(b.getI64Type()), output, getIndex(output, line, at));
}

Key Keys::getLast(CountingBuilder &b) const {
  Key key;
  for (int64_t width : widths)
    key.push_back(
        b.wrap(arith::ConstantIntOp::create(b, b.getIntegerType(width), -1)));
  return key;
}

Scalar Keys::getRank(const Key &key, int64_t dropped) const {
  return key[0] >> double(widths[0] - rankBits + dropped * kDigitBits);
}

Scalar Keys::getDigit(CountingBuilder &b, const Key &key, int64_t pass) const {
  return getRank(key, pass).castTo(b.getCountType()) & (kDigits - 1);
}

Scalar order::isLess(const Key &x, const Key &y) {
  Scalar isBelow = x[0] < y[0];
  if (x.size() == 1)
    return isBelow;
  Scalar isEarlier = x[1] < y[1];
  return select(x[0] == y[0], isEarlier, isBelow);
}

Key order::selectKey(const Scalar &condition, const Key &x, const Key &y) {
  Key key;
  for (auto [first, second] : llvm::zip_equal(x, y))
    key.push_back(select(condition, first, second));
  return key;
}

Key order::readKey(CountingBuilder &b, ValueRange words, ArrayRef<Expr> index) {
  Key key;
  for (Value memory : words)
    key.push_back(b.read(memory, index));
  return key;
}

void order::writeKey(CountingBuilder &b, const Key &key, ValueRange words,
                     ArrayRef<Expr> index) {
  for (auto [word, memory] : llvm::zip_equal(key, words))
    b.write(word, memory, index);
}
