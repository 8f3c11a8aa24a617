//===- UpdateOp.td - Writing a part of a tensor ------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_UPDATEOP_TD
#define HIDETDIALECT_GRAPH_IR_UPDATEOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_UpdateOp : Graph_Op<"update", [
    Graph_InfersType, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>]> {
  let summary = "the input, with a part of it replaced";
  let description = [{
    `values` has the rank of `input`. Along each dim, its element `i` goes to
    `start + i * step`, as `hgraph.slice` would read. Along each of `axes` it
    goes to the integer that the matching tensor of `positions` holds for it.
    Those broadcast to `values`, and such an axis has the start 0 and the step 1.

    An element whose position is negative or beyond the dim is left out. If
    several go to one place, any of them may end up there.

    The work is the size of `values`. The input is copied first only if it is
    still needed afterwards, or is an input or a weight of the model.

    ```mlir
    // Row %row of a cache.
    %new = hgraph.update %old, %x at(%row) axes [0] starts [0, 0] steps [1, 1]
        : (tensor<1024x64xf16>, tensor<1x64xf16>, tensor<1x1xi64>)
        -> tensor<1024x64xf16>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_Tensor:$values,
                       Variadic<Graph_Tensor>:$positions,
                       DenseI64ArrayAttr:$axes, Graph_ExprsAttr:$starts,
                       DenseI64ArrayAttr:$steps);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = [{
    $input `,` $values (`at` `(` $positions^ `)`)? `axes` $axes
    `starts` custom<ExprsAttr>($starts) `steps` $steps attr-dict
    `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// As those of a compute op.
    Exprs getRequirements();

    struct Place {
      /// In the result. It is within bounds if the element is stored.
      Exprs index;
      /// An `i1`; null if it always is.
      ::mlir::Value isStored;
    };
    /// Where the element at `index` of `values` goes.
    Place buildPlace(ElementBuilder &builder, ::llvm::ArrayRef<Expr> index);
  }];
}

#endif // HIDETDIALECT_GRAPH_IR_UPDATEOP_TD
