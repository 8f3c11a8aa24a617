//===- Script.h - A graph that a program builds op by op --------*- C++ -*-===//
//
// Each line is checked when it is added, and its types are known at once. The
// lines are kept, because a new fact about the dims (see Dims.h) means starting
// again, and because the graph is built anew in the context that compiles it.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_SCRIPT_H
#define HIDET_IMPORT_SCRIPT_H

#include "HidetDialect/Import/Onnx.h"
#include "Import/GraphBuilder.h"

#include "llvm/Support/JSON.h"

namespace hidet::import {

/// Takes the last result of `function` for the new value of an input.
void makeState(mlir::func::FuncOp function, unsigned position);

class Script {
public:
  /// The position of a tensor among all that the lines have given.
  using Value = int32_t;
  static constexpr Value kAbsent = -1;

  Script();

  /// These give the first new value. A line that fails changes nothing. `dims`
  /// is a list of expressions in square brackets.
  llvm::Expected<Value> addInput(std::string name, runtime::DType dtype,
                                 StringRef dims);
  /// A weight, if it has a name. The same bytes under the same name are one
  /// value.
  llvm::Expected<Value> addConstant(std::string name,
                                    runtime::HostTensor value);
  llvm::Expected<Value> addDims(StringRef dims);
  llvm::Expected<Value> addOp(const std::string &type, std::string place,
                              llvm::json::Object attributes,
                              std::vector<Value> inputs, size_t numOutputs);
  /// Makes `input` a state, in which each run leaves `value`.
  llvm::Error addWrite(Value input, Value value);
  /// In later lists of dims, `name` stands for the one integer of `size`.
  llvm::Error defineDim(std::string name, Value size);

  /// As those of `GraphBuilder`. A loop gives what its body gets.
  llvm::Error beginIf(std::string place, Value condition);
  llvm::Error beginElse(ArrayRef<Value> results);
  llvm::Expected<Value> endIf(ArrayRef<Value> results);
  llvm::Expected<Value> beginLoop(std::string place, Value condition,
                                  ArrayRef<Value> initial);
  llvm::Expected<Value> endLoop(Value condition, ArrayRef<Value> next);

  llvm::Expected<runtime::TensorType> getType(Value value) const;
  /// `names` has one for each output, or is empty.
  llvm::Expected<ImportedModel> finish(ArrayRef<Value> outputs,
                                       ArrayRef<StringRef> names,
                                       mlir::MLIRContext &target) const;

private:
  /// The lines, run in one context under some facts.
  struct Run {
    Run(mlir::MLIRContext &context, ArrayRef<Fact> facts);

    SmallVector<Fact> facts;
    InputSource noInputs;
    GraphBuilder builder;
    std::vector<Tensor> values;
    /// By the position of the input.
    std::map<unsigned, Tensor> writes;
    llvm::StringMap<Expr> definedDims;
  };
  using Line = std::function<void(Run &)>;

  std::unique_ptr<Run> replay(mlir::MLIRContext &target,
                              ArrayRef<Fact> facts) const;
  llvm::Expected<Value> add(Line line, bool changesRegions = false);
  /// `step` gets the tensors of `operands`, and gives the new values.
  llvm::Expected<Value> addRegionLine(
      ArrayRef<Value> operands,
      std::function<SmallVector<Tensor>(GraphBuilder &, ArrayRef<Tensor>)>
          step);
  llvm::Error check(Value value) const;
  llvm::Expected<Exprs> parseDims(StringRef text);

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::vector<Line> lines;
  std::unique_ptr<Run> current;
  /// By name, type and address. The lines keep each address in use.
  std::map<std::tuple<std::string, std::string, const char *>, Value> constants;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_SCRIPT_H
