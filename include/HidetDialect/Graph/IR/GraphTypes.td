//===- GraphTypes.td - Types of hgraph ---------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GRAPHTYPES_TD
#define HIDETDIALECT_GRAPH_IR_GRAPHTYPES_TD

include "HidetDialect/Graph/IR/GraphDialect.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"

def Graph_StateType : TypeDef<Graph_Dialect, "State", [ShapedTypeInterface]> {
  let mnemonic = "state";
  let summary = "a tensor that a run updates in place";
  let description = [{
    An argument of this type is the caller's memory, and keeps its value from
    run to run. Only `hgraph.read`, `hgraph.write` and the cache of
    `hgraph.attention` reach it. Two states never share memory.

    ```mlir
    !hgraph.state<tensor<1024x64xf16>>
    ```
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tensor);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::RankedTensorType":$tensor),
      "return $_get(tensor.getContext(), tensor);">];
  let assemblyFormat = "`<` $tensor `>`";
  let extraClassDeclaration = [{
    ::mlir::Type getElementType() const { return getTensor().getElementType(); }
    ::llvm::ArrayRef<int64_t> getShape() const { return getTensor().getShape(); }
    bool hasRank() const { return true; }
    ::mlir::ShapedType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type element) const {
      return get(::llvm::cast<::mlir::RankedTensorType>(
          getTensor().cloneWith(shape, element)));
    }
  }];
}

#endif // HIDETDIALECT_GRAPH_IR_GRAPHTYPES_TD
