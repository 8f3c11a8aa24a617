//===- F64Mma.cpp - Tile products of f64 on tensor cores ------------------===//
//
// An instruction sums over four places along K, one from each thread of a quad.
// Which places those are is free, as long as both operands agree. Of every 16,
// a thread takes two pairs of neighbours:
//
//   thread of the quad    0      1      2        3
//   first turn           0, 1   4, 5   10, 11   14, 15
//   second turn          2, 3   6, 7    8, 9    12, 13
//
// In a swizzled tile the threads then use different banks, whether it runs
// along K or across.
//
//===----------------------------------------------------------------------===//

#include "Conversion/TaskToNVVM/Atoms.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// A thread's values of an operand: for each of two instructions, one for every
/// eight rows.
using Pairs = std::array<SmallVector<Value>, 2>;

static Pairs loadPairs(Emitter &b, const MmaTile &tile, int64_t rows,
                       const Expr &k) {
  Expr ownRow = b.let(b.getThread() / 4 % 8);
  Type type = VectorType::get(2, tile.getElementType());
  Pairs pairs;
  for (int64_t row = 0; row < rows; row += 8) {
    Value pair =
        b.emitLoad(tile.memory, tile.at(ownRow + row, k + Expr::lane()), type);
    for (auto [values, value] : llvm::zip_equal(pairs, b.unpack(pair)))
      values.push_back(value);
  }
  return pairs;
}

/// One instruction, with 8 rows for each value of `left`. NVVM's own op lacks
/// the form with 16.
static void multiply(Emitter &b, ArrayRef<Value> left, Value right,
                     MutableArrayRef<Value> sums) {
  SmallVector<Value> operands(left);
  operands.push_back(right);
  llvm::append_range(operands, sums);
  Type type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), SmallVector<Type>(sums.size(), right.getType()));
  StringAttr name = b.getStringAttr("llvm.nvvm.mma.m" + Twine(8 * left.size()) +
                                    "n8k4.row.col.f64");
  llvm::copy(
      b.unpack(
          LLVM::CallIntrinsicOp::create(b, type, name, operands).getResult(0)),
      sums.begin());
}

/// The sums are pieces of 16 x 8, row after row, with four slots each.
static void multiplyAll(Emitter &b, ArrayRef<Value> lefts,
                        ArrayRef<Value> rights, MutableArrayRef<Value> sums) {
  size_t height = b.getKernel().hasTallF64Mma ? 2 : 1;
  for (size_t row = 0; row < lefts.size(); row += height)
    for (auto [column, right] : llvm::enumerate(rights))
      multiply(b, lefts.slice(row, height), right,
               sums.slice((row / 2 * rights.size() + column) * 4 + row % 2 * 2,
                          2 * height));
}

void task::emitF64Product(Emitter &b, TileProduct &product) {
  Mapping::Shape shape = product.op.getType().getMapping().getShape();
  Expr own = b.let(b.getThread() % 4);
  for (int64_t first = 0; first < product.op.getDepth(); first += 16) {
    for (int64_t turn : {0, 1}) {
      Expr k = first + 2 * b.let(2 * own + (own / 2 + turn) % 2);
      Pairs lefts = loadPairs(b, product.a, shape[0], k);
      Pairs rights = loadPairs(b, product.b, shape[1], k);
      for (auto [left, right] : llvm::zip_equal(lefts, rights))
        multiplyAll(b, left, right, product.sums);
    }
  }
}
