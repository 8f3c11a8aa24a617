//===- SearchOp.td - Binary search -------------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_SEARCHOP_TD
#define HIDETDIALECT_GRAPH_IR_SEARCHOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_SearchOp : Graph_Op<"search", [Graph_InfersType,
    DeclareOpInterfaceMethods<Graph_ComputeOpInterface>]> {
  let summary = "where each value would be inserted into a sorted row";
  let description = [{
    As `numpy.searchsorted`: each `i64` of the result counts the elements of a
    row of `sorted` that are less than the value, or with `right` not greater.
    NaN is greater than any number. The rows lie along the last axis of
    `sorted`, and its other dims are the first dims of `values`. If a row is not
    in rising order, the result is some number from 0 to its length.

    ```mlir
    %y = hgraph.search %bounds, %x {right}
        : (tensor<9xf32>, tensor<2x5xf32>) -> tensor<2x5xi64>
    ```
  }];
  let arguments = (ins Graph_Tensor:$sorted, Graph_Tensor:$values,
                       UnitAttr:$right);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

#endif // HIDETDIALECT_GRAPH_IR_SEARCHOP_TD
