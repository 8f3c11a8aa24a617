//===- CheckOps.td - Conditions on data --------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_CHECKOPS_TD
#define HIDETDIALECT_TASK_IR_CHECKOPS_TD

include "HidetDialect/Graph/IR/CheckKinds.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Task_CheckOp : Task_Op<"check", [HasParent<"TaskOp">]> {
  let summary = "Make the run an error if an element of a buffer is unfit";
  let description = [{
    The attributes are those of `hgraph.checked`. Scheduling adds a loop over
    the elements to the task's last kernel, which writes to an `htask.report`.

    ```mlir
    htask.check position %ids [50257] for "embedding" : <[4], i64>
    ```
  }];
  let arguments = (ins Graph_CheckKind:$kind, Task_Buffer:$source,
                       Task_ExprsAttr:$dims, StrAttr:$user);
  let assemblyFormat = [{
    $kind $source custom<BareExprs>($dims) `for` $user attr-dict
    `:` type($source)
  }];
  let hasVerifier = 1;
}

def Task_ReportOp : Task_Op<"report", [HasParent<"TaskOp">]> {
  let summary = "Memory through which kernels tell the host of a failed check";
  let description = [{
    It holds zeros. A thread that finds an unfit element stores its row-major
    offset plus 1, and its value. The attributes go into the error.

    ```mlir
    %report = htask.report position [50257] for "embedding" : <[2], i64>
    ```
  }];
  let arguments = (ins Graph_CheckKind:$kind, Task_ExprsAttr:$dims,
                       StrAttr:$user);
  let results = (outs Task_Buffer:$buffer);
  let assemblyFormat = [{
    $kind custom<BareExprs>($dims) `for` $user attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static BufferType getBufferType(::mlir::MLIRContext *context);
  }];
}

#endif // HIDETDIALECT_TASK_IR_CHECKOPS_TD
