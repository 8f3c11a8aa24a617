//===- Pairs.h - Products that give their columns in pairs ------*- C++ -*-===//
//
// An epilogue sees one element of a product, but a gate such as `silu(g) * u`
// needs two. A *paired* product of f16 or bf16 has half as many columns, of
// i32: the low bits of column j are column 2j of the plain product, and the
// high bits are column 2j + 1. A gate is then elementwise, and fuses like any
// other op.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_IR_PAIRS_H
#define HIDET_LIB_GRAPH_IR_PAIRS_H

#include "Graph/IR/Shapes.h"

#include "mlir/IR/Operation.h"

namespace hidet::graph {

/// On a matmul or a grouped matmul.
inline constexpr llvm::StringLiteral kPairedAttr = "hgraph.paired";

inline bool isPaired(mlir::Operation *product) {
  return product->hasAttr(kPairedAttr);
}

/// The type of a product that has these `attributes`, and would give `shape`
/// and `element` if it were not paired. Null if it cannot be.
mlir::Type getPairedType(Exprs shape, mlir::Type element,
                         mlir::DictionaryAttr attributes,
                         EmitErrorFn emitError);

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_IR_PAIRS_H
