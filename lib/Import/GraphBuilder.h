//===- GraphBuilder.h - A graph from an unchecked file ----------*- C++ -*-===//
//
// The builders that MLIR generates abort on operands that do not fit. This one
// verifies each op, keeps the first fault, and from then on builds nothing and
// gives null tensors. So an importer can write a formula,
//
//   return apply("max", {x, 0}) + apply("expm1", {apply("min", {x, 0})}) * a;
//
// and ask once, at its end, whether all went well. Ops on small tensors whose
// elements are known are evaluated instead of built.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_GRAPHBUILDER_H
#define HIDET_IMPORT_GRAPHBUILDER_H

#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/GraphDialect.h"
#include "HidetDialect/Import/Weights.h"
#include "Import/Dims.h"
#include "Import/Evaluator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace hidet::import {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::Type;

using Ints = SmallVector<int64_t>;
using Attributes = ArrayRef<mlir::NamedAttribute>;

class GraphBuilder;

/// A value of the graph, or null: absent, or lost to a fault. A null tensor
/// answers as an f32 scalar would.
class Tensor {
public:
  Tensor(GraphBuilder &builder, mlir::Value value = {})
      : builder(&builder), value(value) {}

  explicit operator bool() const { return bool(value); }
  GraphBuilder &getBuilder() const { return *builder; }
  mlir::Value getValue() const { return value; }

  Type getElementType() const;
  bool isFloat() const { return getElementType().isFloat(); }
  bool isBool() const { return getElementType().isInteger(1); }
  Exprs getShape() const;
  int64_t getRank() const { return std::ssize(getShape()); }
  /// A negative axis counts from the end. Beyond the rank, every dim is 1.
  Expr getDim(int64_t axis) const;

private:
  GraphBuilder *builder;
  mlir::Value value;
};

class GraphBuilder : public mlir::OpBuilder {
public:
  /// Starts an empty `@main`, in which the `facts` hold.
  GraphBuilder(mlir::Location loc, const InputSource &inputSource,
               ArrayRef<Fact> facts);

  /// The location of the ops that follow.
  void setLoc(mlir::Location newLoc);
  Type getElementType(runtime::DType dtype);

  Tensor addInput(StringRef name, Exprs shape, Type element);
  /// A parameter, unless `value` is one number or a small tensor of integers.
  Tensor addWeight(StringRef name, const runtime::HostTensor &value);
  /// A constant if `value` is small, and otherwise a parameter.
  Tensor addConstant(StringRef name, const runtime::HostTensor &value);
  /// The tensor that has these elements, which may be symbolic.
  Tensor literal(ArrayRef<Element> elements, ArrayRef<Expr> shape,
                 Type element);
  Tensor scalar(const Element &value, Type element) {
    return literal(value, {}, element);
  }
  /// Builds `hgraph.<name>`, which infers its type unless one is given. A
  /// boolean attribute stands for a flag.
  Tensor build(StringRef name, ArrayRef<Tensor> operands,
               Attributes attributes = {}, Type type = {});
  Tensor build(StringRef name, ArrayRef<Tensor> operands, Attributes attributes,
               ArrayRef<Expr> shape, Type element);
  mlir::Attribute getExprsAttr(ArrayRef<Expr> exprs);
  /// `integers`, which make a run an error if they fail the check.
  Tensor check(Tensor integers, graph::CheckKind kind, ArrayRef<Expr> dims,
               StringRef user);
  /// Whether the elements are known without any input.
  bool isKnown(Tensor tensor) const {
    return evaluator.lookup(tensor.getValue());
  }

  /// The elements of a tensor that must be known now, as `role`. The inputs
  /// that they depend on take their values from the input source, and a run
  /// with other values is an error.
  Elements evaluate(Tensor tensor, const llvm::Twine &role);
  /// The only element of `tensor`, if that is known without any input.
  std::optional<int64_t> getKnownInteger(Tensor tensor) const;

  /// Fails unless two dims are equal. If a fact would make them so, it is kept,
  /// and the import is worth trying again with it.
  bool equate(const Expr &lhs, const Expr &rhs, StringRef what = "dims");
  /// The same, for each pair of dims that broadcasting aligns. Gives the shape
  /// of the result.
  Exprs broadcastShapes(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs);
  /// Fails unless `dim` is a number, and keeps a fact that may make it one.
  int64_t requireConstant(const Expr &dim, StringRef role);
  const std::optional<Fact> &getMissingFact() const { return missing; }
  Dims &getDims() { return dims; }

  template <typename... Ts>
  Tensor fail(const char *format, Ts &&...values) {
    if (!fault)
      fault = llvm::formatv(format, std::forward<Ts>(values)...).str();
    return *this;
  }
  Tensor fail(llvm::Error error) {
    return fail("{0}", toString(std::move(error)));
  }
  bool hasFailed() const { return fault.has_value(); }
  /// Lets building go on, to find more faults.
  std::optional<std::string> takeFault() { return std::exchange(fault, {}); }

  /// Returns `outputs` from the function and drops what they do not need. The
  /// `names` are theirs; one that is empty or absent gives none.
  mlir::OwningOpRef<mlir::ModuleOp> finish(ArrayRef<Tensor> outputs,
                                           ArrayRef<StringRef> names);
  /// The values of the parameters that `finish` has left.
  Weights takeWeights() { return std::move(weights); }

private:
  bool checkShape(ArrayRef<Expr> shape);
  bool inferAndVerify(mlir::Operation *op);
  Tensor buildUnfolded(StringRef name, ArrayRef<Tensor> operands,
                       Attributes attributes, Type type);
  Tensor addParameter(StringRef name, const runtime::HostTensor &value);
  mlir::DenseElementsAttr getElementsAttr(const runtime::HostTensor &value);
  /// Makes it an error of a run if an element of `condition` is not 0.
  void refuseRunIf(Tensor condition, const llvm::Twine &rule);
  void buildRequirements();
  std::optional<Fact> shortenOperands(ArrayRef<mlir::Operation *> ops) const;
  void fixInput(mlir::BlockArgument input, const llvm::Twine &role);

  mlir::Location loc;
  const InputSource &inputSource;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Weights weights;
  Dims dims;
  Evaluator evaluator{dims};
  std::optional<Fact> missing;
  std::optional<std::string> fault;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_GRAPHBUILDER_H
