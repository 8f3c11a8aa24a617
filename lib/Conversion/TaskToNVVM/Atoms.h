//===- Atoms.h - The instructions of a tile product -------------*- C++ -*-===//

#ifndef HIDET_LIB_CONVERSION_TASKTONVVM_ATOMS_H
#define HIDET_LIB_CONVERSION_TASKTONVVM_ATOMS_H

#include "Conversion/TaskToNVVM/Emitter.h"
#include "Graph/IR/F16Sums.h"

namespace hidet::task {

/// One operand of an `htask.mma`. Both are addressed alike, by `row` (along M
/// for A, along N for B) and `k`.
struct MmaTile {
  mlir::TypedValue<SharedType> memory;
  Exprs origin;
  /// Whether K is the last dim.
  bool isKMajor;

  mlir::Type getElementType() const {
    return memory.getType().getElementType();
  }

  Exprs at(const Expr &row, const Expr &k) const {
    Exprs index = origin;
    Expr &outer = index[index.size() - 2], &inner = index.back();
    outer = outer + (isKMajor ? row : k);
    inner = inner + (isKMajor ? k : row);
    return index;
  }
};

struct TileProduct {
  MmaOp op;
  MmaTile a, b;
  /// One value per slot of the fragment, updated in place.
  llvm::SmallVector<mlir::Value> sums;
};

/// The same for an `htask.mma_registers`.
struct RegisterProduct {
  MmaRegistersOp op;
  /// Words of 32 bits: pairs of halves, or f32.
  llvm::SmallVector<mlir::Value> a;
  MmaTile b;
  llvm::SmallVector<mlir::Value> sums;
};

/// The two halves of each of `pairs`, which have 32 bits, as f32.
llvm::SmallVector<mlir::Value> emitWidenedPairs(Emitter &b,
                                                mlir::ValueRange pairs);

/// Inline PTX that takes `sums`, which are f32, in the registers in which it
/// returns them as a struct. In `text`, the inputs follow after twice as many
/// operands.
mlir::Value emitTiedAssembly(Emitter &b, llvm::StringRef text,
                             mlir::ValueRange sums,
                             mlir::ValueRange inputs = {},
                             llvm::StringRef inputConstraints = {});

/// A thread's registers of 16 rows by 32 bytes of K, which is what both kinds
/// of tensor core instruction take as A.
struct Piece {
  llvm::SmallVector<mlir::Value, 4> high;
  /// What tf32 leaves out, for a compensated product.
  llvm::SmallVector<mlir::Value, 4> low;
};

/// A warp loads the piece whose corner is (`row`, `k`), and rounds or splits
/// f32.
Piece emitPiece(Emitter &b, const MmaTile &tile, const Expr &row, int64_t k,
                bool isCompensated);

void emitFmaProduct(Emitter &b, TileProduct &product);
void emitF64Product(Emitter &b, TileProduct &product);
void emitMmaSyncProduct(Emitter &b, TileProduct &product);
void emitMmaSyncProduct(Emitter &b, RegisterProduct &product);
void emitWgmmaProduct(Emitter &b, TileProduct &product);
void emitWgmmaProduct(Emitter &b, RegisterProduct &product);
void emitWgmmaRsProduct(Emitter &b, TileProduct &product);

} // namespace hidet::task

#endif // HIDET_LIB_CONVERSION_TASKTONVVM_ATOMS_H
