//===- TemplateOps.td - Templates that are written by hand -*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_TEMPLATEOPS_TD
#define HIDETDIALECT_TASK_IR_TEMPLATEOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "mlir/IR/SymbolInterfaces.td"

def Task_TemplateOp : Task_Op<"template", [
    IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock, Symbol,
    SymbolTable
  ]> {
  let summary = "An op of one's own, with kernels that are written by hand";
  let description = [{
    The body holds tasks of one signature, with one output. The first, the
    *definition*, has an anchor and says what the op computes. The others, the
    *variants*, have kernels and say how, the best first.

    A variant's `htask.knobs` lists the values of each knob, the best first. A
    knob is a symbol in the variant's expressions. Its `htask.targets` default
    to all GPUs. Every other symbol must be a whole dim of the signature, and
    takes its value from the `htask.apply`.

    ```mlir
    htask.template @negate {
      htask.task @definition(%x: !V) -> (%y: !V) {
        htask.compute into %y : !V { ... }
      }
      htask.task @loop(%x: !V) -> (%y: !V)
          attributes {htask.knobs = {rounds = [4, 1]}} {
        htask.guard n multiple_of 1024
        htask.kernel blocks n floordiv (256 * rounds) threads 256 { ... }
      }
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name);
  let regions = (region SizedRegion<1>:$body_region);
  let assemblyFormat = "$sym_name attr-dict-with-keyword $body_region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    TaskOp getDefinition() { return *getOps<TaskOp>().begin(); }
    auto getVariants() { return ::llvm::drop_begin(getOps<TaskOp>()); }
  }];
}

def Task_ApplyOp : Task_Op<"apply", [
    Pure, Graph_NamedDims, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>
  ]> {
  let summary = "Apply an `htask.template` to tensors of the graph";
  let description = [{
    It is an anchor, so the ops around it fuse into its kernels.

    ```mlir
    %y = htask.apply @negate(%x) : (tensor<2048xf32>) -> tensor<2048xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee,
                       Variadic<Graph_Tensor>:$inputs);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)
  }];
  let extraClassDeclaration = [{
    TemplateOp getTemplate();
    /// What the symbols of the template's signature stand for here.
    Substitution bindDims();
  }];
}

def Task_VariantsOp : Task_Op<"variants", [
    HasParent<"TaskOp">, NoRegionArguments, NoTerminator, SingleBlock,
    SymbolTable
  ]> {
  let summary = "The kernels that a template offers for a task's anchor";
  let description = [{
    The body holds one task for each variant and each setting of its knobs,
    which its `schedule` names. Each takes `buffers` as its arguments.
  }];
  let arguments = (ins Variadic<Task_Buffer>:$buffers);
  let regions = (region SizedRegion<1>:$body_region);
  let assemblyFormat = "$buffers `:` type($buffers) $body_region attr-dict";
  let hasRegionVerifier = 1;
}

def Task_ForEachValueOp : Task_Op<"fragment.for_each", [
    RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">
  ]> {
  let summary = "Visit one worker's values of a fragment";
  let description = [{
    The body takes a row, a column, and a vector of the values from there on
    along the row. The loop is always unrolled.

    ```mlir
    htask.fragment.for_each %sums worker %thread : !Sums {
    ^bb0(%row: index, %column: index, %pair: vector<2xf32>):
    }
    ```
  }];
  let arguments = (ins Task_F32Fragment:$fragment, Index:$worker);
  let regions = (region SizedRegion<1>:$body_region);
  let assemblyFormat = [{
    $fragment `worker` $worker `:` type($fragment) $body_region attr-dict
  }];
  let hasRegionVerifier = 1;
}

#endif // HIDETDIALECT_TASK_IR_TEMPLATEOPS_TD
