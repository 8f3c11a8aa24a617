//===- MmaSync.cpp - Tile products on a warp's mma.sync -------------------===//
//
// Both operands are loaded in pieces of 16 rows by 32 bytes of K. A piece is
// four registers per thread, each an 8 x 16-byte matrix:
//
//              first half of K   second half
//   rows 0-7          0               2
//   rows 8-15         1               3
//
// That is one A operand of `mma.sync`, or two B operands.
//
//===----------------------------------------------------------------------===//

#include "Conversion/TaskToNVVM/Atoms.h"
#include "Task/Transforms/Tf32Split.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

using Registers = SmallVector<Value, 4>;

/// The bits of the piece whose corner is (`row`, `k`), as i32. With `inPairs`,
/// a thread's two f32 along K are neighbours, as they are in a fragment. The
/// order of K does not matter as long as both operands have the same.
static Registers loadRegisters(Emitter &b, const MmaTile &tile, const Expr &row,
                               int64_t k, bool inPairs = false) {
  Type element = tile.getElementType(), i32 = b.getI32Type();
  int64_t half = 16 / getElementBytes(element);
  Expr thread = b.getThread();

  // `ldmatrix` transposes 16-bit elements only.
  if (element.isF32() && !tile.isKMajor) {
    Expr ownRow = b.let(thread / 4 % 8) + row,
         ownK = b.let(thread % 4) * (inPairs ? 2 : 1) + k;
    Registers registers;
    for (int64_t matrix : llvm::seq<int64_t>(4)) {
      Exprs index = tile.at(ownRow + matrix % 2 * 8,
                            ownK + matrix / 2 * (inPairs ? 1 : half));
      registers.push_back(arith::BitcastOp::create(
          b, i32, b.emitLoad(tile.memory, index, element)));
    }
    return registers;
  }

  // Each thread gives the address of one line of one matrix.
  Expr line = b.let(thread % 8);
  Expr matrixRow = b.let(thread / 8 % 2) * 8 + row;
  Expr matrixK = b.let(thread / 16 % 2) * half + k;
  Exprs index = tile.isKMajor ? tile.at(matrixRow + line, matrixK)
                              : tile.at(matrixRow, matrixK + line);
  Value address = b.emitAddress(tile.memory, b.getOffset(tile.memory, index));
  Value matrices = NVVM::LdMatrixOp::create(
      b, LLVM::LLVMStructType::getLiteral(b.getContext(), {i32, i32, i32, i32}),
      address, 4, tile.isKMajor ? NVVM::MMALayout::row : NVVM::MMALayout::col,
      b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8), NVVM::LdStMatrixEltType::B16);
  return Registers(b.unpack(matrices));
}

static Piece makePiece(Emitter &b, Registers registers, Type element,
                       bool isCompensated) {
  Type i32 = b.getI32Type();
  Piece piece{std::move(registers), {}};
  for (Value &bits : piece.high) {
    if (element.isF16())
      bits = LLVM::BitcastOp::create(b, VectorType::get(2, element), bits);
    if (!element.isF32())
      continue;
    Value value = arith::BitcastOp::create(b, element, bits);
    if (isCompensated) {
      Tf32Split split = splitIntoTf32(b, value);
      bits = arith::BitcastOp::create(b, i32, split.high);
      piece.low.push_back(arith::BitcastOp::create(b, i32, split.low));
    } else {
      bits = NVVM::ConvertFloatToTF32Op::create(b, i32, value,
                                                NVVM::FPRoundingMode::RNA);
    }
  }
  return piece;
}

Piece task::emitPiece(Emitter &b, const MmaTile &tile, const Expr &row,
                      int64_t k, bool isCompensated) {
  return makePiece(b, loadRegisters(b, tile, row, k), tile.getElementType(),
                   isCompensated);
}

/// Adds the product of a piece of A and one `half` of a piece of B to `sums`.
static void multiply(Emitter &b, Type element, const Registers &left,
                     const Registers &right, int64_t half,
                     MutableArrayRef<Value> sums) {
  NVVM::MMATypes type = element.isF32()   ? NVVM::MMATypes::tf32
                        : element.isF16() ? NVVM::MMATypes::f16
                                          : NVVM::MMATypes::bf16;
  auto resultType = LLVM::LLVMStructType::getLiteral(
      b.getContext(), SmallVector<Type>(sums.size(), sums.front().getType()));
  Value result = NVVM::MmaOp::create(
      b, resultType, left, ValueRange{right[half], right[half + 2]}, sums,
      ArrayRef<int64_t>{16, 8, 32 / getElementBytes(element)},
      /*b1Op=*/std::nullopt, /*intOverflow=*/std::nullopt,
      std::array{type, type},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  llvm::copy(b.unpack(result), sums.begin());
}

/// Tensor cores truncate as they add, and that error would grow with the length
/// of the sum. So they start from zero, and their result is added outside.
static void multiplyCompensated(Emitter &b, const Piece &left,
                                const Piece &right, int64_t half,
                                MutableArrayRef<Value> sums) {
  Type f32 = b.getF32Type();
  Registers terms(sums.size(),
                  arith::ConstantOp::create(b, b.getF32FloatAttr(0)));
  multiply(b, f32, left.low, right.high, half, terms);
  multiply(b, f32, left.high, right.low, half, terms);
  multiply(b, f32, left.high, right.high, half, terms);
  for (auto [sum, term] : llvm::zip_equal(sums, terms))
    sum = arith::AddFOp::create(b, sum, term);
}

static void multiplyAll(Emitter &b, Type element, ArrayRef<Piece> lefts,
                        ArrayRef<Piece> rights, MutableArrayRef<Value> rest) {
  size_t registers = rest.size() / (lefts.size() * rights.size() * 2);
  for (const Piece &left : lefts) {
    for (const Piece &right : rights) {
      for (int64_t half : {0, 1}) {
        MutableArrayRef<Value> sums = rest.take_front(registers);
        rest = rest.drop_front(registers);
        if (left.low.empty())
          multiply(b, element, left.high, right.high, half, sums);
        else
          multiplyCompensated(b, left, right, half, sums);
      }
    }
  }
}

/// LLVM cancels this against the widening in the loop's previous step.
static SmallVector<Value> emitNarrowedPairs(Emitter &b, ArrayRef<Value> sums) {
  auto narrow = [&](Value sum) -> Value {
    return arith::TruncFOp::create(b, b.getF16Type(), sum);
  };
  SmallVector<Value> pairs;
  for (; !sums.empty(); sums = sums.drop_front(2))
    pairs.push_back(b.packVector({narrow(sums[0]), narrow(sums[1])}));
  return pairs;
}

void task::emitMmaSyncProduct(Emitter &b, TileProduct &product) {
  Type element = product.a.getElementType();
  Mapping::Shape shape = product.op.getType().getMapping().getShape();
  bool isCompensated = product.op.getCompensated();
  auto loadPieces = [&](const MmaTile &tile, int64_t rows, int64_t k) {
    SmallVector<Piece> pieces;
    for (int64_t row = 0; row < rows; row += 16)
      pieces.push_back(emitPiece(b, tile, row, k, isCompensated));
    return pieces;
  };

  bool hasF16Sums = graph::hasF16Sums(product.op);
  if (hasF16Sums)
    product.sums = emitNarrowedPairs(b, product.sums);

  int64_t depth = 32 / getElementBytes(element);
  for (int64_t k = 0; k < product.op.getDepth(); k += depth) {
    SmallVector<Piece> lefts = loadPieces(product.a, shape[0], k);
    SmallVector<Piece> rights = loadPieces(product.b, shape[1], k);
    multiplyAll(b, element, lefts, rights, product.sums);
  }
  if (hasF16Sums)
    product.sums = emitWidenedPairs(b, product.sums);
}

void task::emitMmaSyncProduct(Emitter &b, RegisterProduct &product) {
  Type element = product.b.getElementType();
  Mapping::Shape shape = product.op.getType().getMapping().getShape();
  bool isCompensated = product.op.getCompensated();
  int64_t depth = 32 / getElementBytes(element);
  int64_t steps = product.op.getDepth() / depth;
  for (int64_t step : llvm::seq(steps)) {
    SmallVector<Piece> lefts, rights;
    for (int64_t part : llvm::seq(shape[0] / 16)) {
      Registers own(ArrayRef(product.a).slice((part * steps + step) * 4, 4));
      // A fragment goes along a row first, and a piece down a column.
      if (element.isF32())
        std::swap(own[1], own[2]);
      lefts.push_back(makePiece(b, own, element, isCompensated));
    }
    for (int64_t row = 0; row < shape[1]; row += 16)
      rights.push_back(makePiece(
          b, loadRegisters(b, product.b, row, step * depth, /*inPairs=*/true),
          element, isCompensated));
    multiplyAll(b, element, lefts, rights, product.sums);
  }
}
