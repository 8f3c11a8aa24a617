//===- GroupedMatmulOp.td - Products of groups of rows -----*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GROUPEDMATMULOP_TD
#define HIDETDIALECT_GRAPH_IR_GROUPEDMATMULOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_GroupedMatmulOp : Graph_Op<"grouped_matmul",
    [Graph_InfersType, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>]> {
  let summary = "multiplies each group of rows by a matrix of its own";
  let description = [{
    `a` is [M, K], `b` is [G, K, N], or [G, N, K] with `transpose_b`, and the
    result is [M, N]. `ends` has G integers, of i32 or i64. Group `g` is the rows
    from `ends[g - 1]`, or from 0, to just before `ends[g]`, and they are
    multiplied by `b[g]`. A group may be empty. The last one also takes any rows
    after its end.

    The ends stay on the device. One that is less than the end before it, or
    greater than M, makes the run an error. Element types, sums and `mma` are as
    for `hgraph.matmul`.

    ```mlir
    %y = hgraph.grouped_matmul %x, %experts, %ends {transpose_b}
        : (tensor<512x64xbf16>, tensor<8x96x64xbf16>, tensor<8xi32>)
        -> tensor<512x96xbf16>
    ```
  }];
  let arguments = (ins Graph_Tensor:$a, Graph_Tensor:$b, Graph_Tensor:$ends,
                       UnitAttr:$transpose_b, OptionalAttr<Graph_MmaAttr>:$mma);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

#endif // HIDETDIALECT_GRAPH_IR_GROUPEDMATMULOP_TD
