//===- GraphDialect.td - The hgraph dialect ----------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GRAPHDIALECT_TD
#define HIDETDIALECT_GRAPH_IR_GRAPHDIALECT_TD

include "mlir/IR/DialectBase.td"

def Graph_Dialect : Dialect {
  let name = "hgraph";
  let cppNamespace = "::hidet::graph";
  let summary = "Whole-tensor operations with symbolic dims";
  let description = [{
    A model is a `func.func` of one block whose ops take and give ranked
    tensors. Each dim is a constant or an expression over named symbols, and
    the argument attribute `hgraph.name` names an input:

    ```mlir
    func.func @main(%x: tensor<?x8xf16, #hgraph.dims<seq>> {hgraph.name = "x"})
        -> tensor<?x8xf16, #hgraph.dims<seq>> {
      %0 = hgraph.relu %x : tensor<?x8xf16, #hgraph.dims<seq>>
      return %0 : tensor<?x8xf16, #hgraph.dims<seq>>
    }
    ```

    The element types are `f16`, `bf16`, `f32`, `f64`, `i1`, the signed `i8` to
    `i64`, and `ui8` to `ui64`.

    A function may call others, branch and loop, and may take arguments of the
    type `!hgraph.state`, which it updates in place.
  }];

  let extraClassDeclaration = [{
    /// The argument attribute that names an input.
    static constexpr ::llvm::StringLiteral kNameAttrName = "hgraph.name";
    /// The unit attribute of a state that the runtime allocates, so that the
    /// compiler may choose its element type.
    static constexpr ::llvm::StringLiteral kManagedAttrName = "hgraph.managed";

  private:
    void registerOperations();
    void registerElementwiseOps();
  }];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

#endif // HIDETDIALECT_GRAPH_IR_GRAPHDIALECT_TD
