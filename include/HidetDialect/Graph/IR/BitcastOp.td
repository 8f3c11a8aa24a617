//===- BitcastOp.td - Elements as their bits ---------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_BITCASTOP_TD
#define HIDETDIALECT_GRAPH_IR_BITCASTOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_BitcastOp : Graph_Op<"bitcast",
    [Graph_Pointwise, Graph_MapsIndices<["getResultIndex"]>]> {
  let summary = "reads the bits of each element as another type";
  let description = [{
    The two element types have the same width, and neither is `i1`.

    ```mlir
    %y = hgraph.bitcast %x : (tensor<4xf32>) -> tensor<4xi32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
}

#endif // HIDETDIALECT_GRAPH_IR_BITCASTOP_TD
