//===- BinOps.td - Values that meet in places --------------*- tablegen -*-===//
//
// Both ops work along the middle one of three dims, and never index out of
// bounds. They check no index; a scatter that becomes one has done that.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_BINOPS_TD
#define HIDETDIALECT_GRAPH_IR_BINOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Graph/IR/ReductionKinds.td"

class Graph_BinOp<string mnemonic, Trait role>
    : Graph_Op<mnemonic, [Graph_InfersType, role]> {
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat =
      "$kind operands attr-dict `:` functional-type(operands, results)";
}

def Graph_AccumulateOp : Graph_BinOp<"accumulate",
    DeclareOpInterfaceMethods<Graph_AnchorOpInterface>> {
  let summary = "the input, combined with values at given positions";
  let description = [{
    `input` is `[outer, places, inner]`, and `values` is `[outer, count, inner]`.
    `values[o, c, i]` is combined with `input[o, positions[o, c, i], i]` by the
    `kind`, which is `sum`, `min` or `max`. The first and the last dim of
    `positions` may be 1. A value whose position is negative or beyond the dim is
    left out.

    The work is linear in the sizes. Floats are summed in f32 or wider, and on a
    GPU in an order that may differ from run to run.

    ```mlir
    %y = hgraph.accumulate sum %x, %positions, %values
        : (tensor<1x9x8xf32>, tensor<1x40x1xi64>, tensor<1x40x8xf32>)
        -> tensor<1x9x8xf32>
    ```
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                       Graph_Tensor:$positions, Graph_Tensor:$values);
}

def Graph_ReduceBagsOp : Graph_BinOp<"reduce_bags",
    DeclareOpInterfaceMethods<Graph_ComputeOpInterface>> {
  let summary = "the input, combined with lists of rows of a table";
  let description = [{
    `input` is `[outer, bags, inner]`, and `table` is `[outer, rows, inner]`.
    `indices` is `[outer, count, inner]`, and `bounds`, which is
    `[outer, bags + 1, inner]`, cuts it into bags. For each `c` from
    `bounds[o, b, i]` to below `bounds[o, b + 1, i]` in turn, `input[o, b, i]` is
    combined with `table[o, indices[o, c, i], i] * weights[o, c, i]`. The `kind`
    is `sum`, `product`, `min` or `max`, and `weights` may be left out. With an
    input of f32, `table` and `weights` may also hold f16 or bf16.

    The first and the last dim of `indices`, `bounds` and `weights` may be 1. An
    index that is negative or beyond the table is left out, and so is the part of
    a bag that lies outside `indices`.

    ```mlir
    %y = hgraph.reduce_bags sum %zeros, %table, %indices, %bounds
        : (tensor<1x3x8xf32>, tensor<1x99x8xf32>, tensor<1x40x1xi64>,
           tensor<1x4x1xi64>) -> tensor<1x3x8xf32>
    ```
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Graph_Tensor:$input,
                       Graph_Tensor:$table, Graph_Tensor:$indices,
                       Graph_Tensor:$bounds, Optional<Graph_Tensor>:$weights);
}

#endif // HIDETDIALECT_GRAPH_IR_BINOPS_TD
