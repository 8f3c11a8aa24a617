//===- SampleOp.td - Resizing and grid sampling ------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_SAMPLEOP_TD
#define HIDETDIALECT_GRAPH_IR_SAMPLEOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Graph/IR/SampleModes.td"

def Graph_SampleOp : Graph_Op<"sample",
    [Graph_InfersType, Graph_MapsIndices<["getRequirements"]>]> {
  let summary = "the input at real coordinates: resizing and grid sampling";
  let description = [{
    There is a tensor of `coordinates` for each of the `axes`, of f32 or f64 and
    of the input's rank. They broadcast to the result, whose other dims are those
    of the input. Element `i` of an axis lies at the coordinate `i`.

    `nearest` takes the element at or before a coordinate, and allows any element
    type. `linear` blends 2 elements of each axis, and `cubic` 4 by Keys' kernel,
    which has the `slope` at a distance of 1. They sum in f32 or wider, along the
    last of the axes first, and round once.

    No coordinate is an error. Outside of `a b c` lie:

    | `outside`   | Elements              |
    |-------------|-----------------------|
    | `zeros`     | `0 0 [a b c] 0 0`     |
    | `edge`      | `a a [a b c] c c`     |
    | `reflect`   | `c b [a b c] b a`     |
    | `symmetric` | `b a [a b c] c b`     |

    ```mlir
    %y = hgraph.sample linear %x at(%rows, %columns) axes [0, 1] outside edge
        : (tensor<4x4xf16>, tensor<8x1xf32>, tensor<1x8xf32>) -> tensor<8x8xf16>
    ```
  }];
  let arguments = (ins Graph_Interpolation:$interpolation, Graph_Tensor:$input,
                       Variadic<Graph_Tensor>:$coordinates,
                       DenseI64ArrayAttr:$axes, Graph_Outside:$outside,
                       DefaultValuedOptionalAttr<F64Attr, "-0.75">:$slope);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = [{
    $interpolation $input `at` `` `(` $coordinates `)` `axes` $axes
    `outside` $outside attr-dict `:` functional-type(operands, results)
  }];
}

#endif // HIDETDIALECT_GRAPH_IR_SAMPLEOP_TD
