//===- OrderOps.td - Anchors that sort or cumulate lines ---*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_ORDEROPS_TD
#define HIDETDIALECT_TASK_IR_ORDEROPS_TD

include "HidetDialect/Graph/IR/ReductionKinds.td"
include "HidetDialect/Task/IR/ReductionBase.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "HidetDialect/Task/IR/TaskInterfaces.td"

class Task_OrderOp<string mnemonic> : Task_Op<mnemonic, [
    HasParent<"TaskOp">, DeclareOpInterfaceMethods<Task_AnchorOpInterface>,
    Task_LineOpInterface
  ]> {
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    void buildLine(::mlir::ImplicitLocOpBuilder &builder,
                   ::mlir::ValueRange line, ::mlir::FloatType accumulator);
  }];
}

def Task_SortOp : Task_OrderOp<"sort"> {
  let summary = "Give the first positions of each line, in sorted order";
  let description = [{
    The order is that of `hgraph.sort`. The output is [outer, count, inner]. The
    task must require that a line has from `count` to 2³¹ − 1 elements.

    ```mlir
    htask.sort %x into %y {descending} : <[4, seq, 1], f16>, <[4, 8, 1], i64>
    ```
  }];
  let arguments = (ins Task_Buffer:$input, Task_Buffer:$output,
                       UnitAttr:$descending);
  let assemblyFormat =
      "$input `into` $output attr-dict `:` type($input) `,` type($output)";
}

def Task_CumulateOp : Task_OrderOp<"cumulate"> {
  let summary = "Take the product, maximum or minimum up to each element";
  let description = [{
    ```mlir
    htask.cumulate max %x into %y : <[4, 8, 1], i32>, <[4, 8, 1], i32>
    ```
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Task_Buffer:$input,
                       Task_Buffer:$output);
  let assemblyFormat = [{
    $kind $input `into` $output attr-dict `:` type($input) `,` type($output)
  }];
}

#endif // HIDETDIALECT_TASK_IR_ORDEROPS_TD
