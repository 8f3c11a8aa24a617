//===- GraphAttrs.td - Attributes of hgraph ----------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GRAPHATTRS_TD
#define HIDETDIALECT_GRAPH_IR_GRAPHATTRS_TD

include "HidetDialect/Graph/IR/GraphDialect.td"
include "HidetDialect/Support/ExprSyntax.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/TensorEncoding.td"

def Graph_MmaMode : I32Enum<"MmaMode", "how a matmul multiplies", [
    I32EnumCase<"Mma", 0, "mma">,
    I32EnumCase<"Simt", 1, "simt">,
    I32EnumCase<"Tf32x3", 2, "tf32x3">,
    I32EnumCase<"Tf32", 3, "tf32">]> {
  let cppNamespace = "::hidet::graph";
}

def Graph_MmaAttr : EnumAttr<Graph_Dialect, Graph_MmaMode, "mma"> {
  let cppClassName = "MmaAttr";
  let description = [{
    | Value    | A GPU multiplies with                                       |
    |----------|-------------------------------------------------------------|
    | `mma`    | the fastest way that keeps the accuracy of the inputs' type |
    | `tf32`   | tensor cores; f32 inputs are rounded to the nearest tf32    |
    | `tf32x3` | tensor cores; three products give f32 inputs f32's accuracy |
    | `simt`   | fused multiply-adds                                         |
  }];
  let assemblyFormat = "`<` $value `>`";
}

def Graph_DimsAttr : AttrDef<Graph_Dialect, "Dims",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "dims";
  let summary = "names the dynamic dims of a tensor";
  let description = [{
    The encoding of a tensor type, with one expression over symbols for each
    `?`. A tensor whose dims are all constant has no encoding.

    ```mlir
    tensor<?x12x?xf16, #hgraph.dims<batch, past + seq>>
    ```
  }];
  let parameters = (ins ExprsParameter:$dims);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Graph_ExprsAttr : AttrDef<Graph_Dialect, "Exprs"> {
  let mnemonic = "exprs";
  let summary = "a list of expressions over symbols";
  let description = [{
    ```mlir
    #hgraph.exprs<[0, seq - 1]>
    ```
  }];
  let parameters = (ins ExprsParameter:$exprs);
  let assemblyFormat = "`<` custom<Exprs>($exprs) `>`";
  let genVerifyDecl = 1;
}

#endif // HIDETDIALECT_GRAPH_IR_GRAPHATTRS_TD
