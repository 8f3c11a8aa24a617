//===- OrderOps.td - Sorts and running extremes ------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_ORDEROPS_TD
#define HIDETDIALECT_GRAPH_IR_ORDEROPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Graph/IR/ReductionKinds.td"

class Graph_OrderOp<string mnemonic> : Graph_Op<mnemonic,
    [Graph_InfersType, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>]> {
  let results = (outs Graph_Tensor:$result);
}

def Graph_SortOp : Graph_OrderOp<"sort"> {
  let summary = "the positions of the elements along an axis, in sorted order";
  let description = [{
    The result holds `i64`, from the least element up, or with `descending` from
    the greatest down; `hgraph.gather_elements` gives the values. Of equal
    elements the first comes first. NaN is greater than any number, and the two
    zeros are equal.

    Only the `first` positions are given, which is one expression from 0 to the
    dim. The dim is below 2³¹. The work is linear in the size of the input.

    ```mlir
    %i = hgraph.sort %x first [3] {axis = 1, descending}
        : (tensor<2x9xf32>) -> tensor<2x3xi64>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_ExprsAttr:$first,
                       I64Attr:$axis, UnitAttr:$descending);
  let assemblyFormat = [{
    $input `first` custom<ExprsAttr>($first) attr-dict
    `:` functional-type(operands, results)
  }];
}

def Graph_CumulateOp : Graph_OrderOp<"cumulate"> {
  let summary = "running products, maxima or minima along an axis";
  let description = [{
    Each element of the result is the `product`, `max` or `min` of the input's
    elements up to it, as `hgraph.reduce` computes those.

    ```mlir
    %y = hgraph.cumulate max %x {axis = 0} : (tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                       I64Attr:$axis);
  let assemblyFormat =
      "$kind $input attr-dict `:` functional-type(operands, results)";
}

#endif // HIDETDIALECT_GRAPH_IR_ORDEROPS_TD
