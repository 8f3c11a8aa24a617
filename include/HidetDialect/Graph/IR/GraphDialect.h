//===- GraphDialect.h - The hgraph dialect and its tensors ------*- C++ -*-===//
//
// The dialect, its attributes, and the way from a tensor type to its symbolic
// shape and back. The ops are in GraphOps.h.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_GRAPHDIALECT_H
#define HIDETDIALECT_GRAPH_IR_GRAPHDIALECT_H

#include "HidetDialect/Support/Expr.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TensorEncoding.h"

#include "HidetDialect/Graph/IR/GraphDialect.h.inc"
#include "HidetDialect/Graph/IR/GraphEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "HidetDialect/Graph/IR/GraphAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "HidetDialect/Graph/IR/GraphTypes.h.inc"

namespace hidet::graph {

/// The tensor type that a state holds. Any other type stays as it is.
mlir::Type getContentType(mlir::Type type);

/// The dims of a state, or of a type in which `findShapeFault` finds nothing.
Exprs getShape(mlir::Type type);

/// The tensor type that has these dims.
mlir::RankedTensorType getTensorType(llvm::ArrayRef<Expr> shape,
                                     mlir::Type element);

/// The type that arith and math ops give an element of `type`, which is a
/// tensor type or an element type: integers lose their signedness.
mlir::Type getScalarType(mlir::Type type);

/// Whether the tensors of a graph can hold `type`.
bool isElementType(mlir::Type type);

/// Says why `type` is not a ranked tensor with a symbolic shape; nothing if it
/// is. The text starts with "unsupported type".
std::optional<std::string> findShapeFault(mlir::Type type);

/// The same, but also finds fault with the element type.
std::optional<std::string> findTypeFault(mlir::Type type);

/// `shape` as messages show it: `[seq, 768]`.
std::string formatShape(llvm::ArrayRef<Expr> shape);

} // namespace hidet::graph

#endif // HIDETDIALECT_GRAPH_IR_GRAPHDIALECT_H
