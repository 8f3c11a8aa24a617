//===- Wgmma.cpp - Tile products on Hopper's warpgroup MMA ----------------===//

#include "Conversion/TaskToNVVM/Atoms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// The 64 bits by which `wgmma` finds a matrix in shared memory. Distances are
/// in units of 16 bytes:
///
///   bits  0-13  the address
///   bits 16-29  from one panel to the next, used if K is not the last dim
///   bits 32-45  from one group of eight rows to the next
///   bits 62-63  the swizzle: 1 for 128 bytes, 2 for 64, 3 for 32
static Value emitDescriptor(Emitter &b, const MmaTile &tile, int64_t row,
                            int64_t k) {
  SharedType type = tile.memory.getType();
  uint64_t swizzle = type.getSwizzle().getBytes();
  uint64_t panel =
      tile.isKMajor ? 16 : type.getShape().drop_back().back() * swizzle;
  uint64_t mode = 8 - llvm::Log2_64(swizzle);
  uint64_t layout = mode << 62 | (8 * swizzle / 16) << 32 | (panel / 16) << 16;

  // The descriptors of one tile differ by constants, and share the rest.
  Expr offset = b.getOffset(tile.memory, tile.at(row, k));
  int64_t constant = offset.getConstantTerm();
  Value address = LLVM::PtrToIntOp::create(
      b, b.getI32Type(),
      b.emitUnswizzledAddress(tile.memory, offset - constant));
  address = arith::AndIOp::create(b, address, b.emitI32(0x3ffff));
  address = arith::ShRUIOp::create(b, address, b.emitI32(4));
  address = arith::AddIOp::create(
      b, address,
      b.emitI32(constant * getElementBytes(type.getElementType()) / 16));
  address = arith::ExtUIOp::create(b, b.getI64Type(), address);
  return arith::OrIOp::create(
      b, address,
      arith::ConstantIntOp::create(b, b.getI64Type(), int64_t(layout)));
}

void task::emitWgmmaProduct(Emitter &b, TileProduct &product) {
  Type element = product.a.getElementType();
  NVVM::WGMMATypes type = element.isF32()   ? NVVM::WGMMATypes::tf32
                          : element.isF16() ? NVVM::WGMMATypes::f16
                                            : NVVM::WGMMATypes::bf16;
  Mapping::Shape shape = product.op.getType().getMapping().getShape();
  bool hasF16Sums = graph::hasF16Sums(product.op);
  int64_t depth = 32 / getElementBytes(element);
  int64_t slots = shape[1] / (hasF16Sums ? 4 : 2);
  bool startsAtZero = bool(product.op.getAccumulator().getDefiningOp<ZeroOp>());

  // Each 64 rows have their own instructions and registers.
  SmallVector<Value> parts;
  for (int64_t part : llvm::seq(shape[0] / 64))
    parts.push_back(
        b.packStruct(ArrayRef(product.sums).slice(part * slots, slots)));
  NVVM::WgmmaFenceAlignedOp::create(b);
  for (int64_t k = 0; k < product.op.getDepth(); k += depth) {
    for (auto [part, sums] : llvm::enumerate(parts)) {
      Value left = emitDescriptor(b, product.a, int64_t(part) * 64, k);
      Value right = emitDescriptor(b, product.b, 0, k);
      sums = NVVM::WgmmaMmaAsyncOp::create(
          b, sums.getType(), sums, left, right,
          b.getAttr<NVVM::MMAShapeAttr>(64, shape[1], depth), type, type,
          hasF16Sums ? NVVM::WGMMATypes::f16 : NVVM::WGMMATypes::f32,
          startsAtZero && k == 0 ? NVVM::WGMMAScaleOut::zero
                                 : NVVM::WGMMAScaleOut::one,
          NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
          product.a.isKMajor ? NVVM::MMALayout::row : NVVM::MMALayout::col,
          product.b.isKMajor ? NVVM::MMALayout::col : NVVM::MMALayout::row,
          /*satfinite=*/nullptr);
    }
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(b);
  for (auto [part, sums] : llvm::enumerate(parts))
    llvm::copy(b.unpack(sums), &product.sums[part * slots]);
}

/// One `wgmma` on the four registers `a`, which NVVM's op cannot take. A B of
/// 16 bits runs along N, and one of f32 along K.
static void emitRegisterWgmma(Emitter &b, ArrayRef<Value> a, Value descriptor,
                              Type element, MutableArrayRef<Value> sums,
                              bool accumulates = true) {
  auto list = [](int64_t first, int64_t count) {
    return llvm::join(
        llvm::map_range(llvm::seq(first, first + count),
                        [](int64_t i) { return "$" + std::to_string(i); }),
        ", ");
  };
  auto n = int64_t(sums.size()) * 2;
  // It ends with: add to the sums, negate neither operand, transpose B.
  std::string text =
      llvm::formatv("wgmma.mma_async.sync.aligned.m64n{0}k{1}.f32.{2}.{2} "
                    "{{{3}}, {{{4}}, ${5}, {6}, 1, 1{7};",
                    n, 32 / getElementBytes(element),
                    element.isF32()   ? "tf32"
                    : element.isF16() ? "f16"
                                      : "bf16",
                    list(0, n / 2), list(n, 4), n + 4, int(accumulates),
                    element.isF32() ? "" : ", 1");
  SmallVector<Value> inputs(a);
  inputs.push_back(descriptor);
  llvm::copy(b.unpack(emitTiedAssembly(b, text, sums, inputs, "r,r,r,r,l")),
             sums.begin());
}

void task::emitWgmmaProduct(Emitter &b, RegisterProduct &product) {
  Mapping::Shape shape = product.op.getType().getMapping().getShape();
  int64_t steps = product.op.getDepth() / 16, slots = shape[1] / 2;
  NVVM::WgmmaFenceAlignedOp::create(b);
  for (int64_t step : llvm::seq(steps)) {
    Value right = emitDescriptor(b, product.b, 0, step * 16);
    for (int64_t part : llvm::seq(shape[0] / 64))
      emitRegisterWgmma(
          b, ArrayRef(product.a).slice((part * steps + step) * 4, 4), right,
          product.b.getElementType(),
          MutableArrayRef(product.sums).slice(part * slots, slots));
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(b);
}

void task::emitWgmmaRsProduct(Emitter &b, TileProduct &product) {
  constexpr int64_t kDepth = 8;
  Mapping::Shape shape = product.op.getType().getMapping().getShape();
  int64_t slots = shape[1] / 2, depth = product.op.getDepth();
  bool isCompensated = product.op.getCompensated();
  bool startsAtZero = bool(product.op.getAccumulator().getDefiningOp<ZeroOp>());
  Expr warpRow = b.let(b.getThread() / 32 % 4) * 16;

  for (int64_t part : llvm::seq(shape[0] / 64)) {
    auto sums = MutableArrayRef(product.sums).slice(part * slots, slots);
    // Zeros would have to be written to the registers first.
    if (startsAtZero)
      llvm::fill(sums, LLVM::UndefOp::create(b, b.getF32Type()).getRes());
    bool accumulates = !startsAtZero;
    auto multiply = [&](ArrayRef<Value> left, const MmaTile &right, int64_t k) {
      emitRegisterWgmma(b, left, emitDescriptor(b, right, 0, k), b.getF32Type(),
                        sums, std::exchange(accumulates, true));
    };
    SmallVector<Piece> pieces;
    for (int64_t k = 0; k < depth; k += kDepth)
      pieces.push_back(
          emitPiece(b, product.a, warpRow + part * 64, k, isCompensated));
    NVVM::WgmmaFenceAlignedOp::create(b);
    // The small terms come first, while the sums that truncate them are small.
    if (isCompensated) {
      MmaTile low = product.b;
      low.origin.end()[-3] = low.origin.end()[-3] + 1;
      for (auto [step, piece] : llvm::enumerate(pieces)) {
        multiply(piece.low, product.b, int64_t(step) * kDepth);
        multiply(piece.high, low, int64_t(step) * kDepth);
      }
    }
    for (auto [step, piece] : llvm::enumerate(pieces))
      multiply(piece.high, product.b, int64_t(step) * kDepth);
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(b);
}
