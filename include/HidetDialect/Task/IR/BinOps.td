//===- BinOps.td - Values that meet in places --------------*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_BINOPS_TD
#define HIDETDIALECT_TASK_IR_BINOPS_TD

include "HidetDialect/Graph/IR/ReductionKinds.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "HidetDialect/Task/IR/TaskInterfaces.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Task_AccumulateOp : Task_Op<"accumulate", [
    HasParent<"TaskOp">, DeclareOpInterfaceMethods<Task_AnchorOpInterface>
  ]> {
  let summary = "Combine an input with values at given positions";
  let description = [{
    The anchor of `hgraph.accumulate`, whose operands it has.

    ```mlir
    htask.accumulate sum %values at %positions with %x into %y
        : <[1, 40, 8], f32>, <[1, 40, 1], i64>, <[1, 9, 8], f32>, <[1, 9, 8], f32>
    ```
  }];
  let arguments = (ins Graph_ReduceKind:$kind, Task_Buffer:$input,
                       Task_Buffer:$positions, Task_Buffer:$values,
                       Task_Buffer:$output);
  let assemblyFormat = [{
    $kind $values `at` $positions `with` $input `into` $output attr-dict
    `:` type($values) `,` type($positions) `,` type($input) `,` type($output)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The index in `positions` for one in `values`.
    Exprs getPositionIndex(::llvm::ArrayRef<Expr> index);
  }];
}

def Task_AtomicOp : Task_Op<"atomic"> {
  let summary = "Combine an element with a value, undisturbed by other threads";
  let description = [{
    The element is one of an output, of a scratch tensor or of shared memory, and
    has 32 or 64 bits. The kind is `addf` for floats, and for integers `addi`,
    `maxs`, `maxu`, `mins`, `minu`, `andi` or `ori`. The op orders no other
    access. On a GPU, `addf` may flush a subnormal f32 to zero.

    ```mlir
    htask.atomic addi %one, %counts[%bin] : i32 -> !htask.shared<256xi32>
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind, AnyType:$value,
                       Arg<Task_Memory, "", [MemRead, MemWrite]>:$target,
                       Variadic<Index>:$variables, Task_ExprsAttr:$index);
  let assemblyFormat = [{
    $kind $value `,` $target `` custom<Index>($variables, $index) attr-dict
    `:` type($value) `->` type($target)
  }];
  let hasVerifier = 1;
}

#endif // HIDETDIALECT_TASK_IR_BINOPS_TD
