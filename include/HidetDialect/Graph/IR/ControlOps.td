//===- ControlOps.td - Branches, loops and sizes from data -*- tablegen -*-===//
//
// These are not `scf`'s ops, as a condition here is a tensor that stays on the
// device, and as a branch or a loop may define symbols.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_CONTROLOPS_TD
#define HIDETDIALECT_GRAPH_IR_CONTROLOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"

class Graph_ControlOp<string mnemonic, list<Trait> traits = []>
    : Op<Graph_Dialect, mnemonic, [Graph_NamedDims] # traits>;

def Graph_Condition : 0DTensorOf<[I1]>,
    BuildableType<"::mlir::RankedTensorType::get({}, $_builder.getI1Type())">;

def Graph_IfOp : Graph_ControlOp<"if", [NoRegionArguments, SingleBlock]> {
  let summary = "the results of one of two regions";
  let description = [{
    The regions use values from outside directly. What the other region
    requires of sizes and of data does not matter.

    ```mlir
    %y = hgraph.if %c -> tensor<4xf32> {
      %0 = hgraph.relu %x : tensor<4xf32>
      hgraph.yield %0 : tensor<4xf32>
    } else {
      hgraph.yield %x : tensor<4xf32>
    }
    ```

    Where the two give different sizes, the op defines a symbol. Each name in
    `varying ["n"]` is a dim of a result, and takes the size that the region
    yields there.
  }];
  let arguments = (ins Graph_Condition:$condition,
                       OptionalAttr<StrArrayAttr>:$varying);
  let results = (outs Variadic<Graph_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
  let assemblyFormat = [{
    $condition (`varying` $varying^)? (`->` type($outputs)^)? $then_region
    `else` $else_region attr-dict
  }];
  let hasRegionVerifier = 1;
}

def Graph_WhileOp : Graph_ControlOp<"while", [SingleBlock]> {
  let summary = "runs a region for as long as a condition holds";
  let description = [{
    The body takes the carried tensors, at first `initial`. It yields the next
    condition and then their next values. The results are their last values.

    ```mlir
    %n = hgraph.while %go (%zero) : (tensor<i64>) -> tensor<i64> {
    ^bb0(%i: tensor<i64>):
      %next = hgraph.add %i, %one : tensor<i64>
      %again = hgraph.less %next, %end : (tensor<i64>, tensor<i64>) -> tensor<i1>
      hgraph.yield %again, %next : tensor<i1>, tensor<i64>
    }
    ```

    Where a carried tensor changes its size, the op defines a symbol. Each name
    in `varying ["n"]` is a dim of one, and takes the size that `initial` and
    then each turn has there. After the loop it keeps the last.
  }];
  let arguments = (ins Graph_Condition:$condition,
                       Variadic<Graph_Tensor>:$initial,
                       OptionalAttr<StrArrayAttr>:$varying);
  let results = (outs Variadic<Graph_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $condition ` ` `(` $initial `)` (`varying` $varying^)?
    `:` functional-type($initial, $outputs) $region attr-dict
  }];
  let hasRegionVerifier = 1;
}

def Graph_DefineOp : Graph_ControlOp<"define"> {
  let summary = "gives symbols the values that a tensor holds";
  let description = [{
    `sizes` holds an `i64` for each symbol. The ops that follow, up to the end of
    the region, may use the symbols as any others. A negative value makes the run
    an error, which names `user`. The host waits for the tensor.

    ```mlir
    hgraph.define ["count"] = %sum for "nonzero" : tensor<i64>
    ```
  }];
  let arguments = (ins StrArrayAttr:$symbols, StaticShapeTensorOf<[I64]>:$sizes,
                       StrAttr:$user);
  let assemblyFormat =
      "$symbols `=` $sizes `for` $user attr-dict `:` type($sizes)";
  let hasVerifier = 1;
}

def Graph_CallOutsideOp : Graph_ControlOp<"call_outside"> {
  let summary = "calls a function that the model's user provides";
  let description = [{
    The function of this name gets the tensors, on the device, and the stream of
    the run. It writes the results and leaves the inputs alone. Such calls keep
    their order, and none is dropped.

    ```mlir
    %sum = hgraph.call_outside "all_reduce"(%x) : (tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, Variadic<Graph_Tensor>:$inputs);
  let results = (outs Variadic<Graph_Tensor>:$outputs);
  let assemblyFormat =
      "$name `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)";
}

#endif // HIDETDIALECT_GRAPH_IR_CONTROLOPS_TD
