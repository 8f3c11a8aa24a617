//===- WideSums.h - Products that do not round their sums -------*- C++ -*-===//
//
// With the attribute `wide`, a matmul or a convolution of f16 or bf16 gives its
// sums as f32. A source op such as `alpha * a b + beta * c` then rounds once.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_IR_WIDESUMS_H
#define HIDET_LIB_GRAPH_IR_WIDESUMS_H

#include "Graph/IR/KnownAttrs.h"

#include "mlir/IR/Operation.h"
#include "mlir/IR/TypeUtilities.h"

namespace hidet::graph {

/// The element type of a product of `element`s that has these `attributes`.
inline mlir::Type getProductType(mlir::Type element,
                                 mlir::DictionaryAttr attributes) {
  bool hasWide = attributes && attributes.contains(kWideAttrName);
  return hasWide && (element.isF16() || element.isBF16())
             ? mlir::Float32Type::get(element.getContext())
             : element;
}

/// Whether the result of `product` is wider than its operands.
inline bool isWide(mlir::Operation *product) {
  return getElementTypeOrSelf(product->getResult(0)) !=
         getElementTypeOrSelf(product->getOperand(0));
}

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_IR_WIDESUMS_H
