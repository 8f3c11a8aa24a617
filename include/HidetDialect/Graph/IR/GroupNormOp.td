//===- GroupNormOp.td - A norm over groups of channels -----*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GROUPNORMOP_TD
#define HIDETDIALECT_GRAPH_IR_GROUPNORMOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_GroupNormOp : Graph_Op<"group_norm",
    [Graph_InfersType, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>]> {
  let summary = "mean 0 and variance 1 over the pixels of a group of channels";
  let description = [{
    The input is channels-last, `[batch, spatial..., channels]`. Otherwise this
    is `hgraph.layer_norm`, over all pixels and the adjacent channels of each of
    the `groups`. `scale` and `bias` have one float for each channel.

    `hidet-sink-transposes` makes this op of a `layer_norm` whose input is a
    transposed image.

    ```mlir
    %y = hgraph.group_norm %x, %scale, %bias {groups = 4, epsilon = 1.0e-5}
        : (tensor<2x8x8x32xf16>, tensor<32xf16>, tensor<32xf16>)
        -> tensor<2x8x8x32xf16>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$scale,
                       Optional<Graph_Tensor>:$bias, I64Attr:$groups,
                       F64Attr:$epsilon);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

#endif // HIDETDIALECT_GRAPH_IR_GROUPNORMOP_TD
