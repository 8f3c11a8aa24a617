//===- IndexingOps.td - Ops that pick and place elements ---*- tablegen -*-===//
//
// Axes count from 0. A tensor of *indices* holds integers. A negative index
// counts from the end, and one that is out of range makes the run an error.
//
// There is no op that resizes: along each axis, that is a weighted sum of
// gathers, whose indices and weights follow from `hgraph.iota`.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_INDEXINGOPS_TD
#define HIDETDIALECT_GRAPH_IR_INDEXINGOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Graph/IR/IndexingInterfaces.td"
include "HidetDialect/Graph/IR/PadModes.td"
include "HidetDialect/Graph/IR/ReductionKinds.td"

class Graph_IndexingOp<string mnemonic, list<string> methods,
                       list<Trait> traits = [Graph_InfersType]>
    : Graph_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<Graph_ComputeOpInterface, methods>]> {
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

//===----------------------------------------------------------------------===//
// Tensors from shapes
//===----------------------------------------------------------------------===//

def Graph_IotaOp
    : Graph_IndexingOp<"iota", ["getCost", "getRequirements"], []> {
  let summary = "each element's position along an axis";
  let description = [{
    The position is converted to the element type as by `hgraph.cast`.

    ```mlir
    %y = hgraph.iota {axis = 0} : tensor<?xi64, #hgraph.dims<seq>>
    ```
  }];
  let arguments = (ins I64Attr:$axis);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Graph_EvaluateOp
    : Graph_IndexingOp<"evaluate", ["getCost", "getRequirements"], []> {
  let summary = "the values that expressions have in this run";
  let description = [{
    One expression for each element, in row-major order, converted from `i64` as
    by `hgraph.cast`. The shape is static. A value that depends on symbols must
    fit in 64 bits, which is checked before the run.

    ```mlir
    %y = hgraph.evaluate [batch, past + seq, 64] : tensor<3xi64>
    ```
  }];
  let arguments = (ins Graph_ExprsAttr:$exprs);
  let assemblyFormat = "custom<ExprsAttr>($exprs) attr-dict `:` type($result)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Joining and padding
//===----------------------------------------------------------------------===//

def Graph_ConcatOp : Graph_IndexingOp<"concat", ["getOperandIndex", "getCost"]> {
  let summary = "tensors joined along an axis";
  let description = [{
    The other dims of the inputs are equal. Any input may be empty.

    ```mlir
    %y = hgraph.concat %a, %b {axis = 0}
        : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<6x3xf32>
    ```
  }];
  let arguments = (ins Variadic<Graph_Tensor>:$inputs, I64Attr:$axis);
  let hasFolder = 1;
}

def Graph_PadOp : Graph_IndexingOp<"pad",
    ["getOperandIndex", "getCost", "getRequirements"]> {
  let summary = "a tensor with borders";
  let description = [{
    Dim `i` grows by `before[i]` and `after[i]`, which are expressions and may be
    negative. The modes are those of `numpy.pad`, at any width, and look at the
    whole input even where a negative pad cuts it. Only `constant` takes a
    `value`, of rank 0, which defaults to zero; only it can pad an empty dim.

    ```mlir
    %y = hgraph.pad reflect %x before [0, 2] after [0, -1]
        : (tensor<2x5xf32>) -> tensor<2x6xf32>
    %z = hgraph.pad constant %x, %value before [1, 0] after [1, 0]
        : (tensor<2x5xf32>, tensor<f32>) -> tensor<4x5xf32>
    ```
  }];
  let arguments = (ins Graph_PadMode:$mode, Graph_Tensor:$input,
                       Optional<Graph_Tensor>:$value, Graph_ExprsAttr:$before,
                       Graph_ExprsAttr:$after);
  let assemblyFormat = [{
    $mode operands `before` custom<ExprsAttr>($before)
    `after` custom<ExprsAttr>($after) attr-dict
    `:` functional-type(operands, results)
  }];
}

//===----------------------------------------------------------------------===//
// Gathers and scatters
//===----------------------------------------------------------------------===//

class Graph_ReadsIndicesOp<string mnemonic, list<string> methods>
    : Graph_IndexingOp<mnemonic, methods,
                       [Graph_InfersType, Graph_ReadsIndicesOpInterface]> {
  let extraClassDeclaration = "Exprs getIndexedDims();";
}

class Graph_GatherLikeOp<string mnemonic> : Graph_ReadsIndicesOp<mnemonic,
    ["getCost", "getRequirements"]>;

def Graph_GatherOp : Graph_GatherLikeOp<"gather"> {
  let summary = "slices at given positions along an axis";
  let description = [{
    As `numpy.take`: the dims of `indices` take the place of `axis`.

    ```mlir
    %y = hgraph.gather %table, %ids {axis = 0}
        : (tensor<100x8xf16>, tensor<2x5xi64>) -> tensor<2x5x8xf16>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$indices,
                       I64Attr:$axis);
}

def Graph_GatherElementsOp : Graph_ReadsIndicesOp<"gather_elements",
    ["getCost", "getOperandIndex", "getRequirements", "getResultIndex"]> {
  let summary = "for each index, the element at that position along an axis";
  let description = [{
    For `axis = 1`, `y[i, j, k]` is `x[i, indices[i, j, k], k]`. The result has
    the shape of `indices`, whose other dims do not exceed the input's.
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$indices,
                       I64Attr:$axis);
}

def Graph_GatherNdOp : Graph_GatherLikeOp<"gather_nd"> {
  let summary = "slices at tuples of positions";
  let description = [{
    The last dim of `indices` is a constant, and holds a tuple of positions. The
    first `batch_dims` dims are shared: `y[b..., i..., r...]` is
    `x[b..., indices[b..., i..., :], r...]`.

    ```mlir
    %y = hgraph.gather_nd %x, %tuples {batch_dims = 0}
        : (tensor<4x5x8xf32>, tensor<3x2xi64>) -> tensor<3x8xf32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$indices,
                       I64Attr:$batch_dims);
}

class Graph_ScatterLikeOp<string mnemonic, list<string> methods = []>
    : Graph_ReadsIndicesOp<mnemonic, methods> {
  let assemblyFormat = [{
    ($reduction^)? operands attr-dict `:` functional-type(operands, results)
  }];
}

def Graph_ScatterElementsOp : Graph_ScatterLikeOp<"scatter_elements",
                                                  ["getRequirements"]> {
  let summary = "the input, updated where `hgraph.gather_elements` would read";
  let description = [{
    `updates` has the shape of `indices`. An update replaces its element, or
    with a `reduction` (`sum`, `product`, `min` or `max`) is combined with it.
    Updates apply in row-major order. Only a sum of floats on a GPU may take
    another order in each run, and not under the option `deterministic`.
    `hidet-resolve-updates` makes the work linear in the sizes.

    ```mlir
    %y = hgraph.scatter_elements sum %x, %indices, %updates {axis = 0}
        : (tensor<8xf32>, tensor<3xi64>, tensor<3xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$indices,
                       Graph_Tensor:$updates, I64Attr:$axis,
                       OptionalAttr<Graph_ReduceKind>:$reduction);
}

def Graph_ScatterNdOp : Graph_ScatterLikeOp<"scatter_nd"> {
  let summary = "the input, updated where `hgraph.gather_nd` would read";
  let description = [{
    `updates` has the shape of that gather, with no batch dims. Otherwise as
    `hgraph.scatter_elements`.
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$indices,
                       Graph_Tensor:$updates,
                       OptionalAttr<Graph_ReduceKind>:$reduction);
}

def Graph_CheckIndicesOp : Op<Graph_Dialect, "check_indices",
                              [Graph_NamedDims]> {
  let summary = "makes the run an error if an index is out of range";
  let description = [{
    The same check as `hgraph.checked index`, but one that is made although
    nothing uses the indices. It takes a kernel of its own.

    ```mlir
    hgraph.check_indices %ids within [50257] for "an assertion" : tensor<4xi64>
    ```
  }];
  let arguments = (ins Graph_Tensor:$indices, Graph_ExprsAttr:$dims,
                       StrAttr:$user);
  let assemblyFormat = [{
    $indices `within` custom<ExprsAttr>($dims) `for` $user attr-dict
    `:` type($indices)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Ordering
//===----------------------------------------------------------------------===//

def Graph_TopKOp : Graph_IndexingOp<"top_k", ["getRequirements"]> {
  let summary = "the positions of the `k` greatest elements along an axis";
  let description = [{
    The result holds `i64`, from the greatest element down, or with `smallest`
    from the least up; `hgraph.gather_elements` gives the values. Of equal
    elements the first comes first, and NaN is greater than any number.
    `hidet-resolve-indexing` makes it an `hgraph.sort`, unless it is tiny.

    ```mlir
    %i = hgraph.top_k %x {axis = 1, k = 3} : (tensor<2x9xf32>) -> tensor<2x3xi64>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, I64Attr:$axis, I64Attr:$k,
                       UnitAttr:$smallest);
}

#endif // HIDETDIALECT_GRAPH_IR_INDEXINGOPS_TD
