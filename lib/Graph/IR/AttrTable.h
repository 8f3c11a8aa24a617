//===- AttrTable.h - Verifying attributes from a table ----------*- C++ -*-===//
//
// Any op may carry an attribute that is named after a dialect, and MLIR asks
// that dialect to verify it. Ours answer from a table, in KnownAttrs.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_IR_ATTRTABLE_H
#define HIDET_LIB_GRAPH_IR_ATTRTABLE_H

#include "mlir/IR/Operation.h"

#include <functional>
#include <string>

namespace hidet::graph {

/// What carries an attribute: an op, or an argument or a result of a function.
struct Carrier {
  enum Kind : uint8_t { Op, Argument, Result };

  /// Its own verifier may not have run yet.
  mlir::Operation *op;
  Kind kind = Op;
  unsigned position = 0;
};

/// A row of a dialect's table. Each description completes an error message.
struct KnownAttr {
  struct Places {
    std::string description;
    std::function<bool(const Carrier &)> contain;
  };
  struct Values {
    std::string description;
    std::function<bool(mlir::Attribute, const Carrier &)> contain;
  };

  llvm::StringRef name;
  Places places;
  Values values;
};

/// Ops go by their names, since they may be of a dialect in a higher library.
KnownAttr::Places onOps(llvm::SmallVector<llvm::StringRef> names);

template <typename Attr>
KnownAttr::Values ofKind(std::string description) {
  return {std::move(description), [](mlir::Attribute value, const Carrier &) {
            return llvm::isa<Attr>(value);
          }};
}
KnownAttr::Values noValue();

/// Fails unless `table` has `attribute`, and allows its place and its value.
mlir::LogicalResult verifyKnownAttr(llvm::ArrayRef<KnownAttr> table,
                                    const Carrier &carrier,
                                    mlir::NamedAttribute attribute);

/// Checks the attributes of `op` that are no properties and name no dialect.
/// Each must be one of `flags`, and have no value, or one of `others`.
mlir::LogicalResult verifyFlags(mlir::Operation *op,
                                llvm::ArrayRef<llvm::StringRef> flags,
                                llvm::ArrayRef<llvm::StringRef> others = {});

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_IR_ATTRTABLE_H
