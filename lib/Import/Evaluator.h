//===- Evaluator.h - Small tensors, at compile time -------------*- C++ -*-===//
//
// Exporters compute shapes with tensor ops. The evaluator runs those on
// elements that are numbers or expressions over symbols, so that
// `concat(gather(shape(x), [0]), [12, 64])` is `[batch, 12, 64]`. Where it
// cannot be sure of giving what the op would, it gives nothing. Where it
// is sure only for some values of the symbols, as when a dim is cast to i32, it
// makes a run with the others an error.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_EVALUATOR_H
#define HIDET_IMPORT_EVALUATOR_H

#include "Import/Dims.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"

#include <variant>

namespace hidet::import {

/// Integers and booleans are expressions, and so are floats that were cast from
/// symbolic dims. The expression that has overflowed stands for the least
/// int64_t, which `Expr` cannot hold.
using Element = std::variant<Expr, double>;
using Elements = llvm::SmallVector<Element, 4>;
/// Those that only a run knows are absent.
using SomeElements = llvm::SmallVector<std::optional<Element>, 4>;

std::optional<int64_t> getInteger(const Element &element);
/// Also gives the value of an integer.
std::optional<double> getReal(const Element &element);
/// Also gives a float that is whole.
std::optional<Expr> getExpr(const Element &element);
/// Converts as `hgraph.cast` does, if the result is certain and has an element.
std::optional<Element> convert(const Element &element, mlir::Type type);

class Evaluator {
public:
  explicit Evaluator(Dims &dims) : dims(dims) {}

  /// Tensors with more elements are data and not shapes.
  static constexpr int64_t kMaxElements = 256;
  static bool isSmall(mlir::Type type);

  const Elements *lookup(mlir::Value value) const;
  void define(mlir::Value value, Elements elements);
  /// Defines `value` unless an element is an `ui64` beyond `int64_t`.
  void define(mlir::Value value, mlir::DenseElementsAttr constant);
  /// The elements of the result, if they follow from those of the operands.
  std::optional<Elements> evaluate(mlir::Operation *op) const;

  /// `value` is small.
  SomeElements lookupSome(mlir::Value value) const;
  /// Notes those elements of the result that follow from what is known.
  void evaluateSome(mlir::Operation *op);
  /// Notes one element of `value`, and of the tensor that it was copied from.
  void note(mlir::Value value, int64_t offset, const Element &element);

  /// What is learned about a value long after it was built may rest on checks
  /// that only the current region makes. Such knowledge can be taken back: that
  /// of the two functions above, and of a value that is given here.
  void markTentative(mlir::Value value) { tentative.emplace_back(value, kAll); }
  size_t getNumTentative() const { return tentative.size(); }
  void forgetTentative(size_t first);

private:
  using Slot = std::pair<mlir::Value, int64_t>;
  static constexpr int64_t kAll = -1;

  std::optional<Element> evaluateAt(mlir::Operation *op, int64_t offset) const;
  std::optional<Element> evaluateElement(mlir::Operation *op,
                                         llvm::ArrayRef<Expr> index) const;
  std::optional<Element> read(mlir::Value value,
                              llvm::ArrayRef<Expr> index) const;
  std::optional<Element> readGathered(mlir::Operation *op,
                                      llvm::ArrayRef<Expr> index) const;
  std::optional<Element> reduce(mlir::Operation *op) const;
  std::optional<Element> roundRatio(mlir::Operation *op,
                                    llvm::ArrayRef<Expr> index) const;
  std::optional<Element> compute(llvm::StringRef name,
                                 llvm::ArrayRef<Element> operands,
                                 mlir::Type type) const;
  std::optional<Expr> computeSymbolic(llvm::StringRef name, const Expr &x,
                                      const Expr &y, bool isFloat) const;

  std::optional<Element> ifModest(const std::optional<Expr> &expr) const;
  std::optional<Element> select(const Expr &condition, const Element &x,
                                const Element &y) const;

  void requireWithin(const Expr &value, int64_t most, mlir::Type type) const;
  void requireExact(const Expr &value, mlir::Type floatType,
                    bool allowsScaling) const;
  void requireDivisor(const Expr &divisor) const;

  Dims &dims;
  llvm::DenseMap<mlir::Value, Elements> known;
  /// Single elements, by their offsets.
  llvm::DenseMap<Slot, Element> notes;
  std::vector<Slot> tentative;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_EVALUATOR_H
