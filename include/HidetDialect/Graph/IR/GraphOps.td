//===- GraphOps.td - The ops of hgraph ---------------------*- tablegen -*-===//
//
// All but the elementwise ops, which are in ElementwiseOps.td.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_GRAPHOPS_TD
#define HIDETDIALECT_GRAPH_IR_GRAPHOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"
include "mlir/IR/BuiltinAttributes.td"

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

def Graph_ConstantOp : Graph_Op<"constant",
    [ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "a tensor whose elements stand in the IR";
  let description = [{
    A constant whose elements are all the same becomes a scalar in the kernels
    that read it. Weights belong in `hgraph.parameter`.

    ```mlir
    %half = hgraph.constant dense<0.5> : tensor<f32>
    ```
  }];
  let arguments = (ins Builtin_DenseIntOrFPElementsAttr:$value);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def Graph_ParameterOp : Graph_Op<"parameter"> {
  let summary = "a tensor from the weights file";
  let description = [{
    The tensor of this name in the safetensors file that is given at run time.
    Its shape is static. Compiled code does not depend on its value.

    ```mlir
    %w = hgraph.parameter "h.0.mlp.c_fc.weight" : tensor<768x3072xf16>
    ```
  }];
  let arguments = (ins StrAttr:$name);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "$name attr-dict `:` type($result)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

def Graph_MatmulOp : Graph_Op<"matmul",
    [Graph_InfersType, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>]> {
  let summary = "matrix product";
  let description = [{
    Multiplies as `numpy.matmul` does. The last two dims of an operand are a
    matrix, and the dims before them broadcast. A 1-D `a` is a row and a 1-D `b`
    a column, and the result lacks that dim. `transpose_a` and `transpose_b`
    swap the last two dims of an operand, which must have them.

    The operands and the result have one element type, which is not `i1`. Floats
    are summed in f32 or wider, and integers wrap. With the unit attribute
    `wide`, operands of f16 or bf16 give a result of f32: the sums, unrounded.
    On other types it has no effect.

    `mma` defaults to `#hgraph.mma<mma>`. The pipeline's `mma` option applies
    only to the ops that lack the attribute.

    ```mlir
    %c = hgraph.matmul %a, %b {transpose_b, mma = #hgraph.mma<tf32x3>}
        : (tensor<8x64x32xf32>, tensor<16x32xf32>) -> tensor<8x64x16xf32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$a, Graph_Tensor:$b, UnitAttr:$transpose_a,
                       UnitAttr:$transpose_b,
                       DefaultValuedOptionalAttr<Graph_MmaAttr,
                           "::hidet::graph::MmaMode::Mma">:$mma);
  let results = (outs Graph_Tensor:$result);
  // The generated printer would drop an `mma` that is spelled out as `mma`, and
  // the generated builders would spell it out.
  let hasCustomAssemblyFormat = 1;
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "::mlir::Value":$a, "::mlir::Value":$b,
                   CArg<"bool", "false">:$transposeA,
                   CArg<"bool", "false">:$transposeB,
                   CArg<"MmaAttr", "{}">:$mma, CArg<"bool", "false">:$wide)>];
  let hasVerifier = 1;
}

def Graph_CastOp : Graph_Op<"cast",
    [Graph_Pointwise, Graph_MapsIndices<["getResultIndex"]>]> {
  let summary = "converts each element to another type";
  let description = [{
    | From    | To      | Rule                                                 |
    |---------|---------|------------------------------------------------------|
    | any     | `i1`    | `x != 0`, so NaN is true                             |
    | float   | float   | rounds once, to the nearest, ties to even            |
    | float   | integer | rounds toward zero and saturates; NaN gives 0        |
    | integer | float   | rounds to the nearest; to f16 and bf16 by way of f32 |
    | integer | integer | keeps the low bits; true is 1                        |

    ```mlir
    %y = hgraph.cast %x : (tensor<4xf32>) -> tensor<4xui8>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

// A view defines only how it maps an index.
class Graph_ViewOp<string mnemonic, list<string> methods,
                   list<Trait> traits = []>
    : Graph_Op<mnemonic, [Graph_MapsIndices<methods>] # traits> {
  let results = (outs Graph_Tensor:$result);
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::Value $cppClass::buildElement(ElementBuilder &builder,
                                          ::llvm::ArrayRef<Expr> index) {
      return builder.read(getInputMutable(), *getOperandIndex(0, index));
    }
    Cost $cppClass::getCost() { return Cost::Free; }
  }];
}

def Graph_ReshapeOp : Graph_ViewOp<"reshape", ["getResultIndex"]> {
  let summary = "the same elements, in row-major order, in another shape";
  let description = [{
    The two shapes have the same size for all values of the symbols. A reshape
    never launches a kernel.

    ```mlir
    %y = hgraph.reshape %x : (tensor<?x768xf16, #hgraph.dims<seq>>)
        -> tensor<?x64xf16, #hgraph.dims<12 * seq>>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
}

def Graph_TransposeOp
    : Graph_ViewOp<"transpose", ["getResultIndex"], [Graph_InfersType]> {
  let summary = "reorders the dims";
  let description = [{
    Dim `i` of the result is dim `permutation[i]` of the input.

    ```mlir
    %y = hgraph.transpose %x [2, 0, 1]
        : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = [{
    $input $permutation attr-dict `:` functional-type($input, $result)
  }];
}

def Graph_BroadcastOp
    : Graph_ViewOp<"broadcast", ["getResultIndex", "getRequirements"]> {
  let summary = "repeats a tensor to fill a shape";
  let description = [{
    As `numpy.broadcast_to`: the shapes are aligned at their ends, and each dim
    of the input equals the result's or is the constant 1.

    ```mlir
    %y = hgraph.broadcast %x : (tensor<3x1xf32>) -> tensor<2x3x4xf32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
}

def Graph_SliceOp
    : Graph_ViewOp<"slice", ["getRequirements"], [Graph_InfersType]> {
  let summary = "evenly spaced elements along each dim";
  let description = [{
    Along each dim, element `i` of the result is element `start + i * step` of
    the input, for `i` below `size`. Starts and sizes are expressions. Steps are
    constants other than 0, and default to 1.

    Nothing is clamped. A slice that leaves its input is an error: of the
    verifier where that is certain, and of the run where it depends on symbols.

    ```mlir
    // The last row, reversed.
    %y = hgraph.slice %x starts [seq - 1, 7] sizes [1, 8] steps [1, -1]
        : (tensor<?x8xf32, #hgraph.dims<seq>>) -> tensor<1x8xf32>
    ```
  }];
  let arguments = (ins Graph_Tensor:$input, Graph_ExprsAttr:$starts,
                       Graph_ExprsAttr:$sizes,
                       OptionalAttr<DenseI64ArrayAttr>:$steps);
  let assemblyFormat = [{
    $input `starts` custom<ExprsAttr>($starts) `sizes` custom<ExprsAttr>($sizes)
    (`steps` $steps^)? attr-dict `:` functional-type($input, $result)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Fusion groups
//===----------------------------------------------------------------------===//

def Graph_FusionOp : Op<Graph_Dialect, "fusion",
    [Graph_NamedDims, NoRegionArguments, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "ops that run as one task";
  let description = [{
    The body uses values from outside directly, and only what it yields reaches
    memory. It holds compute ops, constants and at most one anchor, or several
    updates whose values have one shape. The ops that depend on the anchor's
    result map each of its elements to one of their own.

    ```mlir
    %y = hgraph.fusion : tensor<4x4xf32> {
      %0 = hgraph.matmul %a, %b : tensor<4x4xf32>
      %1 = hgraph.relu %0 : tensor<4x4xf32>
      hgraph.yield %1 : tensor<4x4xf32>
    }
    ```
  }];
  let results = (outs Variadic<Graph_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`:` type($outputs) $region attr-dict";
  let hasRegionVerifier = 1;
}

def Graph_YieldOp : Op<Graph_Dialect, "yield",
    [Pure, Terminator]> {
  let summary = "the results of a fusion group, a branch or a loop's body";
  let arguments = (ins Variadic<Graph_Tensor>:$outputs);
  let assemblyFormat = "($outputs^)? attr-dict (`:` type($outputs)^)?";
  let hasVerifier = 1;
}

#endif // HIDETDIALECT_GRAPH_IR_GRAPHOPS_TD
