//===- StateOps.td - Reading and writing state -------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_STATEOPS_TD
#define HIDETDIALECT_GRAPH_IR_STATEOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"

class Graph_StateOp<string mnemonic, string tensor>
    : Op<Graph_Dialect, mnemonic, [Graph_NamedDims,
         TypesMatchWith<"the state holds the tensor's type", tensor, "state",
           "::hidet::graph::StateType::get("
             "::llvm::cast<::mlir::RankedTensorType>($_self))">]>;

def Graph_ReadOp : Graph_StateOp<"read", "result"> {
  let summary = "the value that a state has now";
  let description = [{
    A later write does not change the result. Nothing is copied unless the
    result is still needed then.

    ```mlir
    %old = hgraph.read %cache : tensor<1024x64xf16>
    ```
  }];
  let arguments = (ins Arg<Graph_StateType, "", [MemRead]>:$state);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$state attr-dict `:` type($result)";
}

def Graph_WriteOp : Graph_StateOp<"write", "value"> {
  let summary = "gives a state a new value";
  let description = [{
    Where it can, the plan computes the value in the state's own memory. If it
    is an `hgraph.update` of the old value, only that part is touched.

    ```mlir
    hgraph.write %new to %cache : tensor<1024x64xf16>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$value,
                       Arg<Graph_StateType, "", [MemWrite]>:$state);
  let assemblyFormat = "$value `to` $state attr-dict `:` type($value)";
}

#endif // HIDETDIALECT_GRAPH_IR_STATEOPS_TD
