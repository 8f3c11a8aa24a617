//===- RequireOp.td - Conditions on symbols ----------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_REQUIREOP_TD
#define HIDETDIALECT_GRAPH_IR_REQUIREOP_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_RequireOp : Op<Graph_Dialect, "require"> {
  let summary = "makes the run an error if an expression is negative";
  let description = [{
    The graph holds only for those values of the symbols at which none of
    `slacks` is negative. No kernel runs: the host checks that once for each set
    of input shapes. The error starts with `reason`.

    ```mlir
    hgraph.require [512 - seq] else "the table has too few rows"
    ```
  }];
  let arguments = (ins Graph_ExprsAttr:$slacks, StrAttr:$reason);
  let assemblyFormat = "custom<ExprsAttr>($slacks) `else` $reason attr-dict";
}

#endif // HIDETDIALECT_GRAPH_IR_REQUIREOP_TD
