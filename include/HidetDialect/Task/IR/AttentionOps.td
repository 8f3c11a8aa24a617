//===- AttentionOps.td - The anchor of attention -----------*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_ATTENTIONOPS_TD
#define HIDETDIALECT_TASK_IR_ATTENTIONOPS_TD

include "HidetDialect/Graph/IR/GraphAttrs.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "HidetDialect/Task/IR/TaskInterfaces.td"

def Task_AttentionOp : Task_Op<"attention", [
    AttrSizedOperandSegments, HasParent<"TaskOp">, IsolatedFromAbove,
    DeclareOpInterfaceMethods<Task_AnchorOpInterface>
  ]> {
  let summary = "Weigh values by the softmax of their keys' scores";
  let description = [{
    Means what `hgraph.attention` does, but each mask has its full shape,
    and the region `scores` works on scalars.
    The cached keys and values are the only inputs that a task may write.

    ```mlir
    htask.attention %q, %k, %v into %y {scale = 0.125, causal}
        : !htask.buffer<[1, 8, seq, 64], f16>, ...
    ```
  }];
  let arguments = (ins
    Task_Buffer:$query, Task_Buffer:$key, Task_Buffer:$value,
    Variadic<Task_Buffer>:$masks, Variadic<Task_Buffer>:$cache,
    Task_Buffer:$output, F64Attr:$scale, UnitAttr:$causal,
    OptionalAttr<F64Attr>:$fill,
    DefaultValuedAttr<Graph_MmaAttr, "::hidet::graph::MmaMode::Mma">:$mma);
  let regions = (region VariadicRegion<SizedRegion<1>>:$scores);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`mask` $masks^)? (`cache` `(` $cache^ `)`)?
    `into` $output attr-dict `:` type(operands) (`scores` $scores^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

#endif // HIDETDIALECT_TASK_IR_ATTENTIONOPS_TD
