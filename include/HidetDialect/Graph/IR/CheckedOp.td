//===- CheckedOp.td - Conditions on data -------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_CHECKEDOP_TD
#define HIDETDIALECT_GRAPH_IR_CHECKEDOP_TD

include "HidetDialect/Graph/IR/CheckKinds.td"
include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_CheckedOp : Graph_Op<"checked",
    [Graph_MapsIndices<>, SameOperandsAndResultType]> {
  let summary = "its input, whose elements make the run an error if unfit";
  let description = [{
    The input holds integers, which in row-major order meet each of `dims` in
    turn. An `index` is from `-dim` to `dim - 1`, and a `position` from 0 to
    `dim - 1`. A `divisor` is not 0, and has no dims. An error names `user`.

    Fusion treats the op as a view, so the check is made by the kernel that uses
    the elements. If nothing uses them, they are not checked.

    ```mlir
    %y = hgraph.checked position %ids [50257] for "embedding" : tensor<4xi64>
    ```
  }];
  let arguments = (ins Graph_CheckKind:$kind, Graph_Tensor:$input,
                       Graph_ExprsAttr:$dims, StrAttr:$user);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = [{
    $kind $input custom<ExprsAttr>($dims) `for` $user attr-dict
    `:` type($result)
  }];
  let hasVerifier = 1;
}

#endif // HIDETDIALECT_GRAPH_IR_CHECKEDOP_TD
