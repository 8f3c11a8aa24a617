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
// A fault may come with a fact (Dims.h). The importer then starts again with a
// new builder, and repeats its calls.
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
  /// This and the next stand outside all regions, so that all can use them.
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
  /// The same for a tensor that a run may also give. Inputs are fixed only if
  /// the source has them all and the whole tensor follows from them.
  SomeElements tryEvaluate(Tensor tensor, const llvm::Twine &role);
  /// The elements of a small tensor that follow from constants and symbols.
  SomeElements getKnownElements(Tensor tensor, const llvm::Twine &role);
  /// The integers of a small tensor, as dims. Each that is not known becomes a
  /// new symbol, which lasts to the end of the region. The host then waits for
  /// the tensor, and a negative one is an error that names `user`.
  Exprs defineSizes(Tensor sizes, StringRef user);
  /// The only element of `tensor`, if that is known without any input.
  std::optional<int64_t> getKnownInteger(Tensor tensor) const;

  /// Starts the region that runs if the one boolean of `condition` is true.
  void beginIf(Tensor condition);
  void beginElse(ArrayRef<Tensor> thenResults);
  /// Gives the results. A dim on which the regions differ is a new symbol.
  SmallVector<Tensor> endIf(ArrayRef<Tensor> elseResults);

  /// Starts the body of a loop, which takes a first turn if `condition` holds.
  void beginLoop(Tensor condition);
  /// What the innermost region, a body, gets in each turn. That is `initial`,
  /// from outside, in the first. A dim that the turns change is a new symbol.
  Tensor carry(Tensor initial);
  /// The same for zeros, whose dims must not be negative even with no turn.
  Tensor carryZeros(ArrayRef<Expr> shape, Type element);
  /// `next` has a tensor for each that is carried. Gives their last values.
  SmallVector<Tensor> endLoop(Tensor condition, ArrayRef<Tensor> next);
  /// Whether `dim` may be another in each turn of the innermost region.
  bool changesInRegion(const Expr &dim) const;

  /// Requires that two dims are equal. If a fact would make them so, this fails
  /// and keeps the fact. If none does, each run checks them. Ops still tell
  /// them apart then; `requireShape` gives a tensor the other dim.
  bool equate(const Expr &lhs, const Expr &rhs, StringRef what = "dims");
  /// The same, for each pair of dims that broadcasting aligns. Gives the shape
  /// of the result. Without a fact, a dim that is 1 in a run broadcasts, and
  /// `stretch` makes the operands fit.
  Exprs broadcastShapes(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs);
  /// Fails unless `dim` is a number, and keeps a fact that may make it one.
  int64_t requireConstant(const Expr &dim, StringRef role);
  /// The same, but without such a fact it gives nothing, and does not fail.
  std::optional<int64_t> tryConstant(const Expr &dim);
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
  /// A branch or a loop that is being built.
  struct OpenRegion {
    /// Holds the regions until the types of the results are known.
    mlir::Operation *holder;
    mlir::Location loc;
    Tensor condition;
    /// What was known when the region began.
    size_t numRequirements, numTentative;
    /// The results of the first branch, or the first values that a loop
    /// carries.
    SmallVector<Tensor> passed;
    /// Of a loop, by which facts know it.
    std::string name;
    /// Its symbols, and the group of dims and the first size that each is for.
    Exprs symbols;
    SmallVector<std::pair<unsigned, Expr>> origins;
  };
  /// The values that are not known on the way to a tensor.
  struct Unknowns {
    SmallVector<mlir::BlockArgument> inputs;
    /// Each comes after those that it uses.
    SmallVector<mlir::Operation *> ops;
    /// Whether there is also a tensor that is not small, or that a branch or a
    /// loop gives.
    bool hasLarge = false, hasControl = false;
  };

  void learn(std::optional<Fact> fact);
  /// Whether this attempt ends here, as `guess` has a fact for the next, or as
  /// the facts that it gave before have led nowhere.
  bool startsAgain(llvm::function_ref<std::optional<Fact>()> guess);
  bool assumesEqual(const Expr &lhs, const Expr &rhs);
  bool broadcastsInExample(const Expr &lhs, const Expr &rhs) const;
  Expr broadcastDims(const Expr &lhs, const Expr &rhs);
  bool checkShape(ArrayRef<Expr> shape);
  bool inferAndVerify(mlir::Operation *op);
  Tensor buildUnfolded(StringRef name, ArrayRef<Tensor> operands,
                       Attributes attributes, Type type);
  Tensor addParameter(StringRef name, const runtime::HostTensor &value);
  mlir::RankedTensorType getTypeOf(const runtime::HostTensor &value);
  mlir::DenseElementsAttr getElementsAttr(const runtime::HostTensor &value);
  /// Makes it an error of a run if an element of `condition` is not 0.
  void refuseRunIf(Tensor condition, const llvm::Twine &rule);
  Unknowns findUnknowns(mlir::Value value) const;
  std::optional<Fact> shortenOperands(ArrayRef<mlir::Operation *> ops) const;
  StringRef getInputName(mlir::BlockArgument input);
  std::optional<runtime::HostTensor> readInput(mlir::BlockArgument input,
                                               const llvm::Twine &role,
                                               bool isRequired);
  /// Gives the first input that has no value, and fixes none then.
  mlir::BlockArgument evaluateWithInputs(mlir::Value value,
                                         const Unknowns &unknowns,
                                         const llvm::Twine &role,
                                         bool isRequired);

  bool isVisible(Tensor tensor) const;
  /// Builds before the open region at `depth`, if there is one.
  Tensor buildOutside(size_t depth, llvm::function_ref<Tensor()> formula);
  Tensor toCondition(Tensor condition);
  void beginRegion(Tensor condition, std::string name);
  bool isIn(bool loop, unsigned position);
  void endRegion(ArrayRef<Tensor> results);
  SmallVector<Tensor> closeRegions(mlir::Operation *op);
  void findVarying(ArrayRef<Tensor> next);
  void placeRequirements(mlir::Block &block, ArrayRef<Requirement> open);
  void eraseUnused(mlir::Block &block);

  mlir::Location loc;
  const InputSource &inputSource;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Weights weights;
  Dims dims;
  Evaluator evaluator{dims};
  /// The values of the inputs' symbols in the caller's example.
  Bindings example;
  /// The parameters whose values have shaped the graph.
  llvm::DenseSet<mlir::Value> builtIn;
  /// The outermost comes first.
  SmallVector<OpenRegion, 0> regions;
  llvm::StringMap<unsigned> numLoops;
  std::optional<Fact> missing;
  std::optional<std::string> fault;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_GRAPHBUILDER_H
