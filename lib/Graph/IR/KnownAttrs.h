//===- KnownAttrs.h - The names of hgraph's attributes ----------*- C++ -*-===//
//
// KnownAttrs.cpp says where each may stand, and with which values. Those of
// arguments are in `GraphDialect`, since code outside the library sets them.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_IR_KNOWNATTRS_H
#define HIDET_LIB_GRAPH_IR_KNOWNATTRS_H

#include "llvm/ADT/StringRef.h"

namespace hidet::graph {

/// On a module: a fingerprint of each weight whose value has shaped the graph.
inline constexpr llvm::StringLiteral kBuiltInAttr = "hgraph.built_in";
/// On a module: the function to run.
inline constexpr llvm::StringLiteral kEntryAttr = "hgraph.entry";
/// On a product of either dialect: it may sum in f16. See F16Sums.h.
inline constexpr llvm::StringLiteral kF16SumsAttrName = "hgraph.f16_sums";
/// Marks the cast that rounds weights for `--int8-weights`.
inline constexpr llvm::StringLiteral kQuantizesAttr = "hgraph.quantizes";
/// Marks an op through which a matmul reads weights that are packed for it, in
/// panels or in fewer bits. To store its result would undo the packing.
inline constexpr llvm::StringLiteral kUnpacksAttr = "hgraph.unpacks";

/// Flags, which their ops verify. They are no properties, so that the bytecode
/// of the ops keeps its form.
///
/// Of attention, in either dialect.
inline constexpr llvm::StringLiteral kAdditiveAttrName = "additive";
inline constexpr llvm::StringLiteral kGuardedAttrName = "guarded";
/// Of matmuls and convolutions. See WideSums.h.
inline constexpr llvm::StringLiteral kWideAttrName = "wide";

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_IR_KNOWNATTRS_H
