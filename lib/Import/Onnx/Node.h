//===- Node.h - A node, as its operator sees it -----------------*- C++ -*-===//

#ifndef HIDET_IMPORT_ONNX_NODE_H
#define HIDET_IMPORT_ONNX_NODE_H

#include "Import/Builders.h"
#include "Import/Onnx/Schema.h"

#include "llvm/ADT/StringMap.h"

namespace hidet::import {

inline constexpr int64_t kNewestOpset = 28;

class ModelFile;
struct Operator;

using AttributeMap = llvm::StringMap<const proto::Attribute *>;

/// A getter that meets a fault reports it to the builder, and gives its default
/// or an empty list.
class Node {
public:
  GraphBuilder &builder;
  ModelFile &file;
  StringRef type;
  int64_t opset;
  AttributeMap attributes;
  /// Null where an optional one is left out.
  SmallVector<Tensor> inputs;
  SmallVector<StringRef> outputNames;
  SmallVector<Tensor> outputs;
  const Operator *row = nullptr;

  Tensor input(size_t position) const {
    return position < inputs.size() ? inputs[position] : builder;
  }
  bool wantsOutput(size_t position) const {
    return position < outputNames.size() && !outputNames[position].empty();
  }
  void setOutput(size_t position, Tensor value) {
    if (wantsOutput(position))
      outputs[position] = value;
  }

  bool has(StringRef name) const { return attributes.contains(name); }
  /// Without a default, the attribute is required.
  int64_t getInt(StringRef name, std::optional<int64_t> absent = {});
  double getFloat(StringRef name, double absent);
  StringRef getString(StringRef name, StringRef absent = "");
  /// One of `choices`; the first if the attribute is absent.
  StringRef getChoice(StringRef name, ArrayRef<StringRef> choices);
  Ints getInts(StringRef name, ArrayRef<int64_t> absent = {});
  SmallVector<double> getFloats(StringRef name);
  /// A list of `length` numbers from `least` up; all `least` if it is absent.
  Ints getSizes(StringRef name, size_t length, int64_t least);
  Tensor getTensor(StringRef name);
  /// The element type that an integer attribute names.
  Type getType(StringRef name, Type absent = {});
  /// The attribute `axis`, counted from 0.
  int64_t getAxis(std::optional<int64_t> absent, int64_t rank) {
    return normalizeAxis(getInt("axis", absent), rank);
  }

  /// The elements of an input that must be known at compile time; none if it is
  /// left out.
  Elements read(size_t position);
  Exprs readExprs(size_t position);
  Ints readInts(size_t position);
  SmallVector<double> readFloats(size_t position);
  /// The same for an input that has one element.
  Expr readExpr(size_t position);
  int64_t readInt(size_t position);
  double readFloat(size_t position);
  /// The elements of an input, of which those that only a run knows are absent.
  SomeElements tryRead(size_t position);
  SmallVector<std::optional<Expr>> tryReadExprs(size_t position);
  /// The same, but each of those is a new symbol, and must not be negative.
  Exprs readSizes(size_t position);
  /// The same for integers of either sign, which take two symbols each.
  Exprs readOffsets(size_t position);
  /// One element of an input that is small, as a scalar.
  Tensor pick(size_t position, int64_t offset) const;
  /// A list that was an attribute before it became an input.
  Ints readIntsOr(size_t position, StringRef attribute) {
    return has(attribute) ? getInts(attribute) : readInts(position);
  }

  int64_t normalizeAxis(int64_t axis, int64_t rank);
  /// Also fails if an axis repeats.
  Ints normalizeAxes(ArrayRef<int64_t> axes, int64_t rank);
  /// Fails unless an input's rank is within bounds.
  bool checkRank(size_t position, int64_t least, int64_t most = INT64_MAX);
  /// Fails unless the list `name` has `expected` entries.
  bool checkLength(StringRef name, size_t length, size_t expected);
  /// `dim`, which the operator needs as a number.
  int64_t requireConstant(const Expr &dim, StringRef role) {
    return builder.requireConstant(dim, role);
  }

  template <typename... Ts>
  Tensor fail(Ts &&...arguments) {
    return builder.fail(std::forward<Ts>(arguments)...);
  }
  bool hasFailed() const { return builder.hasFailed(); }

private:
  Expr toInteger(const Element &element, size_t position);
  const proto::Attribute *find(StringRef name, proto::Attribute::Kind kind);
};

/// A row of the table of operators.
struct Operator {
  StringRef name;
  /// Gives the first output, and sets any others.
  Tensor (*build)(Node &);
  unsigned requiredInputs = 1;
  /// Those that `build` honours, between spaces. Any other is unsupported.
  StringRef attributes;
};

/// Null unless ONNX has it and it is supported.
const Operator *findOperator(StringRef name);
/// Checks the node against its row, and builds it if it `hasInputs`.
void applyOperator(Node &node, bool hasInputs);

/// `BitwiseAnd` is `hgraph.and`, and `HardSwish` is `hgraph.hard_swish`.
Tensor buildNamesake(Node &node);
/// A quotient or a remainder.
Tensor buildDivision(Node &node);

inline constexpr StringRef kConvAttributes =
    "auto_pad dilations group kernel_shape pads strides";
/// A `Conv` node's attributes applied to `x` and `weight`, with no bias.
Tensor convolve(Node &node, Tensor x, Tensor weight, Sums sums = Sums::Rounded);
/// A `Gemm` node, whose factors may have any rank that `MatMul` allows.
Tensor buildBatchedGemm(Node &node);

ArrayRef<Operator> getElementwiseOperators();
ArrayRef<Operator> getExtensionOperators();
ArrayRef<Operator> getIndexingOperators();
ArrayRef<Operator> getLayoutOperators();
ArrayRef<Operator> getNormOperators();
ArrayRef<Operator> getProductOperators();
ArrayRef<Operator> getQuantizationOperators();
ArrayRef<Operator> getReductionOperators();
ArrayRef<Operator> getResizeOperators();
ArrayRef<Operator> getWindowOperators();

} // namespace hidet::import

#endif // HIDET_IMPORT_ONNX_NODE_H
