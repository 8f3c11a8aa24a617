//===- WindowOps.td - Convolution and pooling --------------*- tablegen -*-===//
//
// Images are channels-last: `[batch, spatial..., channels]`, with at least one
// spatial dim. An importer of `[batch, channels, spatial...]` transposes before
// and after each op, and `hidet-sink-transposes` cancels those between layers.
//
// Each list has one entry for each spatial dim. `before` and `after` are pads;
// they are expressions, and may be negative. Tap `k` of the window at `o` reads
//
//   i = o * stride + k * dilation - before
//
// and the result's dim is `(size + before + after - span) floordiv stride + 1`,
// where `span` is `(window - 1) * dilation + 1`.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_WINDOWOPS_TD
#define HIDETDIALECT_GRAPH_IR_WINDOWOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Graph/IR/ReductionKinds.td"

class Graph_WindowOp<string mnemonic, string head, list<string> methods = []>
    : Graph_Op<mnemonic, [Graph_InfersType,
        DeclareOpInterfaceMethods<Graph_ComputeOpInterface,
                                  ["getRequirements"] # methods>]> {
  dag steps = (ins DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                   Graph_ExprsAttr:$before, Graph_ExprsAttr:$after);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = head # [{
    `strides` $strides `dilations` $dilations
    `before` custom<ExprsAttr>($before) `after` custom<ExprsAttr>($after)
    attr-dict `:` functional-type(operands, results)
  }];
}

def Graph_ConvOp : Graph_WindowOp<"conv", "operands"> {
  let summary = "convolution, or transposed convolution";
  let description = [{
    `weight` is `[outputs, window..., channels / groups]`, with a static window.
    Padding reads as zero. Floats are summed in f32 or wider, and integers wrap.
    A bias is an `hgraph.add`, and `wide` acts as on `hgraph.matmul`.

    With `transposed`, input `i` adds to output `i * stride + k * dilation -
    before` through tap `k`, and the result's dim is `(size - 1) * stride + span
    - before - after`. So ONNX's `output_padding` is subtracted from `after`.
    The weight has the same layout, and is not flipped.

    `hidet-resolve-convolutions` makes a matmul or a depthwise one of it.

    ```mlir
    %y = hgraph.conv %x, %w strides [2, 2] dilations [1, 1]
        before [1, 1] after [1, 1] {groups = 1}
        : (tensor<1x8x8x3xf16>, tensor<16x3x3x3xf16>) -> tensor<1x4x4x16xf16>
    ```
  }];
  let arguments = !con((ins Graph_Tensor:$input, Graph_Tensor:$weight), steps,
                       (ins I64Attr:$groups, UnitAttr:$transposed));
  let hasVerifier = 1;
}

def Graph_DepthwiseConvOp : Graph_WindowOp<"depthwise_conv", "operands"> {
  let summary = "convolution of each channel by itself";
  let description = [{
    `hgraph.conv` with one group for each channel, but with a `weight` of
    `[window..., outputs]`, which is read in vectors as the image is.

    ```mlir
    %y = hgraph.depthwise_conv %x, %w strides [1] dilations [1]
        before [1] after [1]
        : (tensor<1x9x8xf16>, tensor<3x8xf16>) -> tensor<1x9x8xf16>
    ```
  }];
  let arguments = !con((ins Graph_Tensor:$input, Graph_Tensor:$weight), steps,
                       (ins UnitAttr:$transposed));
  let hasVerifier = 1;
}

def Graph_UnfoldOp
    : Graph_WindowOp<"unfold", "$input `window` $window", ["getCost"]> {
  let summary = "all windows of an image: image to column";
  let description = [{
    The result is `[batch, positions..., window..., channels]`. Padding reads as
    zero, and `transposed` is that of `hgraph.conv`. It is a view, so a matmul
    that uses it reads the image itself.
  }];
  let arguments = !con((ins Graph_Tensor:$input, DenseI64ArrayAttr:$window),
                       steps, (ins UnitAttr:$transposed));
}

def Graph_PoolOp : Graph_WindowOp<"pool", "$kind $input `window` $window"> {
  let summary = "one value for each window of each channel";
  let description = [{
    The kinds are `max`, `arg_max`, `sum` and, of floats, `mean`. Padding takes
    no part, except that with `count_padding` a mean counts it as zeros. NaN is
    the greatest. `arg_max` gives an `i64`, the row-major position within the
    input's spatial dims; of equal elements, the first.

    With `ceil_mode` the result's dim is rounded up, unless the last window would
    then start beyond the input. What that window overhangs is never counted.

    ```mlir
    %y = hgraph.pool max %x window [3, 3] strides [2, 2] dilations [1, 1]
        before [1, 1] after [1, 1] : (tensor<1x8x8x4xf16>) -> tensor<1x4x4x4xf16>
    ```
  }];
  let arguments = !con((ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                            DenseI64ArrayAttr:$window), steps,
                       (ins UnitAttr:$ceil_mode, UnitAttr:$count_padding));
}

#endif // HIDETDIALECT_GRAPH_IR_WINDOWOPS_TD
