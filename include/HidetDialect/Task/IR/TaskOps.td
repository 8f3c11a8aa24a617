//===- TaskOps.td - Definitions and plans of tasks ---------*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_TASKOPS_TD
#define HIDETDIALECT_TASK_IR_TASKOPS_TD

include "HidetDialect/Graph/IR/GraphAttrs.td"
include "HidetDialect/Graph/IR/GraphTypes.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "HidetDialect/Task/IR/TaskInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar InTask = HasParent<"TaskOp">;

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

def Task_TaskOp : Task_Op<"task", [
    IsolatedFromAbove, NoTerminator, SingleBlock, Symbol,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>
  ]> {
  let summary = "One fused computation, or one candidate for it";
  let description = [{
    The body's arguments are the inputs, then the outputs.

    ```mlir
    htask.task @matmul_add(%x: !htask.buffer<[seq, 32], f32>,
                           %w: !htask.buffer<[16, 32], f32>,
                           %b: !htask.buffer<[16], f32>)
        -> (%y: !htask.buffer<[seq, 16], f32>) {
      %wt = htask.prologue : <[32, 16], f32> {
      ^bb0(%k: index, %j: index):
        %0 = htask.load %w[%j, %k] : !htask.buffer<[16, 32], f32> -> f32
        htask.yield %0 : f32
      }
      %c = htask.epilogue : <[seq, 16], f32> {
      ^bb0(%i: index, %j: index, %sum: f32):
        %0 = htask.load %b[%j] : !htask.buffer<[16], f32> -> f32
        %1 = arith.addf %sum, %0 : f32
        htask.store %1, %y[%i, %j] : f32 -> !htask.buffer<[seq, 16], f32>
      }
      htask.matmul %x, %wt into %c {mma = #hgraph.mma<mma>}
          : <[seq, 32], f32>, <[32, 16], f32>, <[seq, 16], f32>
    }
    ```

    A candidate also has a `schedule` and a `cost`, the estimated nanoseconds.
    The `trusted` candidate has no guards, and the others are checked against it.

    `state` lists the positions of the arguments that the task updates in place.
    Such an input is a state of the graph. Such an output starts with a value
    that the call gives, and the task writes only a part of it. Running the task
    a second time must change nothing more.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, I32Attr:$num_inputs,
                       OptionalAttr<Task_ScheduleAttr>:$schedule,
                       OptionalAttr<Task_ExprAttr>:$cost, UnitAttr:$trusted,
                       OptionalAttr<DenseI32ArrayAttr>:$state);
  let regions = (region SizedRegion<1>:$body_region);
  let skipDefaultBuilders = 1;
  let builders = [
    // Creates the body, with its arguments.
    OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::TypeRange":$inputs,
                   "::mlir::TypeRange":$outputs)>
  ];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Block::BlockArgListType getInputs() {
      return getBody()->getArguments().take_front(getNumInputs());
    }
    ::mlir::Block::BlockArgListType getOutputs() {
      return getBody()->getArguments().drop_front(getNumInputs());
    }
    /// Whether `buffer` is an input, and no state.
    bool isReadOnly(::mlir::Value buffer) {
      auto argument = ::llvm::dyn_cast<::mlir::BlockArgument>(buffer);
      return argument && argument.getArgNumber() < getNumInputs() &&
             !(getState() &&
               ::llvm::is_contained(*getState(), int32_t(argument.getArgNumber())));
    }
    /// Those that start with a value.
    ::llvm::SmallVector<::mlir::BlockArgument> getUpdatedOutputs();
    /// Null once the task is scheduled.
    AnchorOpInterface getAnchor();
  }];
}

def Task_CallOp : Task_Op<"call", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>
  ]> {
  let summary = "Apply a task to tensors of the graph";
  let description = [{
    The callees are candidates for the same task; the runtime picks one. After
    the task's inputs come the first values of the outputs that it updates.

    ```mlir
    %y = htask.call [@relu] (%x) : (tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefArrayAttr:$callees,
                       Variadic<AnyTypeOf<[AnyRankedTensor, Graph_StateType]>>:$inputs);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = [{
    $callees `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)
  }];
}

class Task_ConditionOp<string mnemonic> : Task_Op<mnemonic, [InTask]> {
  let arguments = (ins Task_ExprAttr:$value, Task_RelationAttr:$relation,
                       I64Attr:$bound);
  let assemblyFormat = "custom<BareExpr>($value) $relation $bound attr-dict";
  let hasVerifier = 1;
}

def Task_RequireOp : Task_ConditionOp<"require"> {
  let summary = "A condition on the symbols without which a run is an error";
  let description = [{
    ```mlir
    htask.require seq at_least 4
    ```
  }];
}

def Task_GuardOp : Task_ConditionOp<"guard"> {
  let summary = "A condition on the symbols for this candidate to be chosen";
  let description = [{
    ```mlir
    htask.guard width multiple_of 8
    ```
  }];
}

//===----------------------------------------------------------------------===//
// Compute definitions
//===----------------------------------------------------------------------===//

def Task_YieldOp : Task_Op<"yield", [Pure, ReturnLike, Terminator]> {
  let summary = "End a region, with the scalar that it computes if any";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* Yields nothing. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

defvar YieldsImplicitly = SingleBlockImplicitTerminator<"YieldOp">;

// The builders create the body with its arguments, but with no terminator.
class Task_VirtualBufferOp<string mnemonic>
    : Task_Op<mnemonic, [InTask, Pure, YieldsImplicitly]> {
  let results = (outs Task_Buffer:$buffer);
  let regions = (region SizedRegion<1>:$body_region);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "BufferType":$type)>];
  let assemblyFormat = "`:` type($buffer) $body_region attr-dict";
  let hasRegionVerifier = 1;
}

def Task_PrologueOp : Task_VirtualBufferOp<"prologue"> {
  let summary = "A virtual buffer whose elements are computed when loaded";
  let description = [{
    The body takes an index and yields the element there. It stores nothing.

    `windows` tells the schedules that the body unfolds an image, from which its
    only load is. It has the taps, stride, dilation and the pads before and after
    of each spatial dim in turn. The shape is then `[pixels, taps * channels]`,
    or that for each group of channels.
  }];
  let arguments = (ins OptionalAttr<DenseI64ArrayAttr>:$windows);
}

def Task_EpilogueOp : Task_VirtualBufferOp<"epilogue"> {
  let summary = "A virtual buffer whose elements are consumed when stored";
  let description = [{
    The body takes an index and the element there, and stores to the task's
    outputs. It runs once for each element.
  }];
}

class Task_AnchorOp<string mnemonic, list<Trait> traits = []>
    : Task_Op<mnemonic, traits # [
        InTask, DeclareOpInterfaceMethods<Task_AnchorOpInterface>
      ]>;

def Task_ComputeOp : Task_AnchorOp<"compute", [YieldsImplicitly]> {
  let summary = "Compute each element by itself";
  let description = [{
    The anchor of a task that has no other. The body takes an index of the
    destination and yields the element there. It runs once for each element, and
    may store to further outputs on the way.

    ```mlir
    htask.compute into %y : <[8], f32> {
    ^bb0(%i: index):
      %0 = htask.load %x[7 - %i] : !htask.buffer<[8], f32> -> f32
      htask.yield %0 : f32
    }
    ```
  }];
  let arguments = (ins Task_Buffer:$output);
  let regions = (region SizedRegion<1>:$body_region);
  let skipDefaultBuilders = 1;
  // Creates the body with its arguments, but with no terminator.
  let builders = [OpBuilder<(ins "::mlir::Value":$output)>];
  let assemblyFormat =
      "`into` $output `:` type($output) $body_region attr-dict";
  let hasRegionVerifier = 1;
}

def Task_MatmulOp : Task_AnchorOp<"matmul"> {
  let summary = "Multiply [batch..., M, K] by [batch..., K, N]";
  let description = [{
    The three buffers have the same batch dims and element type, except that
    `c` may take the sums of f16 or bf16 unrounded, as f32. Transposing and
    broadcasting are the business of prologues.

    With `ends`, G integers, the product is grouped as `hgraph.grouped_matmul`
    is: `a` is [M, K], `b` is [G, K, N] and `c` is [M, N].
  }];
  let arguments = (ins
    Task_Buffer:$a, Task_Buffer:$b, Task_Buffer:$c, Optional<Task_Buffer>:$ends,
    DefaultValuedAttr<Graph_MmaAttr, "::hidet::graph::MmaMode::Mma">:$mma);
  let assemblyFormat = [{
    $a `,` $b (`ends` $ends^)? `into` $c `` custom<AllAttributes>(attr-dict)
    `:` type($a) `,` type($b) `,` type($c) (`,` type($ends)^)?
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Value":$a, "::mlir::Value":$b, "::mlir::Value":$c,
                   CArg<"::hidet::graph::MmaMode",
                        "::hidet::graph::MmaMode::Mma">:$mma), [{
      build($_builder, $_state, a, b, c, /*ends=*/::mlir::Value(), mma);
    }]>];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Indices and accesses
//===----------------------------------------------------------------------===//

def Task_IndexOp : Task_Op<"index", [Pure]> {
  let summary = "The value of an expression";
  let description = [{
    ```mlir
    %row = htask.index [%block * 128 + %thread floordiv 8]
    ```
  }];
  let arguments = (ins Variadic<Index>:$variables, Task_ExprsAttr:$exprs);
  let results = (outs Index:$result);
  let assemblyFormat = "custom<Index>($variables, $exprs) attr-dict";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    const Expr &getExpr() { return getExprs().front(); }
  }];
}

def Task_LoadOp : Task_Op<"load"> {
  let summary = "Read an element, or one element for each lane of a vector";
  let description = [{
    Lane `l` of a vector is the element at the index with `l` for `lane`. Any
    index is allowed; the lowering finds out which lanes are adjacent.
    `streaming` is a hint that caches should give these elements up first.

    ```mlir
    %0 = htask.load %x[%i, %j * 8 + lane]
        : !htask.buffer<[seq, 768], f16> -> vector<8xf16>
    ```
  }];
  let arguments = (ins Arg<Task_Memory, "", [MemRead]>:$source,
                       Variadic<Index>:$variables, Task_ExprsAttr:$index,
                       UnitAttr:$streaming);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $source `` custom<Index>($variables, $index) attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Task_StoreOp : Task_Op<"store"> {
  let summary = "Write an element, or one element for each lane of a vector";
  let arguments = (ins AnyType:$value, Arg<Task_Memory, "", [MemWrite]>:$target,
                       Variadic<Index>:$variables, Task_ExprsAttr:$index);
  let assemblyFormat = [{
    $value `,` $target `` custom<Index>($variables, $index) attr-dict
    `:` type($value) `->` type($target)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Plans
//===----------------------------------------------------------------------===//

def Task_ScratchOp : Task_Op<"scratch", [InTask]> {
  let summary = "Global memory that the kernels of one candidate share";
  let results = (outs Res<Task_Buffer, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "attr-dict `:` type($buffer)";
}

defvar Task_OptionalInts = DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">;

def Task_TensorMapOp : Task_Op<"tensor_map", [InTask, Pure]> {
  let summary = "Describe a strided view of a buffer to TMA";
  let description = [{
    Lists start at the innermost dim, whose stride is 1. The offset and strides
    count elements. A copy moves one `box`, with zeros outside the extents.

    With `steps`, the view is an image of channels, spatial dims and a batch, and
    the box is `[channels, pixels]`. A copy visits the pixels of a frame in
    row-major order, `steps` apart. The frame starts at `lower`, and ends at the
    extents plus `upper`. After its coordinates, a copy has an offset for each
    spatial dim, which moves all pixels: that is one tap of a convolution.
  }];
  let arguments = (ins Task_Buffer:$source, Task_ExprAttr:$offset,
                       Task_ExprsAttr:$extents, Task_ExprsAttr:$strides,
                       DenseI64ArrayAttr:$box, Task_SwizzleAttr:$swizzle,
                       UnitAttr:$rounds_to_tf32, Task_OptionalInts:$steps,
                       Task_OptionalInts:$lower, Task_OptionalInts:$upper);
  let results = (outs Task_TensorMap:$map);
  let assemblyFormat = [{
    $source `offset` custom<BareExpr>($offset)
    `extents` custom<BareExprs>($extents)
    `strides` custom<BareExprs>($strides)
    qualified($swizzle) `box` $box attr-dict
    `:` type($source)
  }];
  let hasVerifier = 1;
}

def Task_KernelOp : Task_Op<"kernel", [
    InTask, YieldsImplicitly,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>
  ]> {
  let summary = "Run a region on each thread of a grid";
  let description = [{
    The body takes the number of its block and of its thread. Each `cluster`
    blocks in a row run together and can reach each other's shared memory. The
    kernels of a task run one after the other.

    ```mlir
    htask.kernel blocks (seq + 127) floordiv 128 threads 128 {
    ^bb0(%block: index, %thread: index):
    }
    ```
  }];
  let arguments = (ins Task_ExprAttr:$blocks,
                       ConfinedAttr<I32Attr, [IntPositive]>:$threads,
                       DefaultValuedAttr<I32Attr, "1">:$cluster,
                       DefaultValuedAttr<I32Attr, "1">:$blocks_per_processor);
  let regions = (region SizedRegion<1>:$body_region);
  let assemblyFormat = [{
    `blocks` custom<BareExpr>($blocks) `threads` $threads
    attr-dict-with-keyword $body_region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getBlockId() { return getBody()->getArgument(0); }
    ::mlir::Value getThreadId() { return getBody()->getArgument(1); }
  }];
}

def Task_LaunchOp : Task_Op<"launch", [InTask]> {
  let summary = "Launch a kernel of `@kernels`";
  let description = [{
    The kernel receives the operands, then the values of `scalars` as 64-bit
    integers. With `starts_early` it may start before earlier kernels end.
  }];
  let arguments = (ins
    StrAttr:$kernel,
    Variadic<AnyTypeOf<[Task_Buffer, Task_TensorMap]>>:$arguments,
    Task_ExprsAttr:$scalars, Task_ExprAttr:$blocks, I32Attr:$threads,
    DefaultValuedAttr<I32Attr, "1">:$cluster,
    DefaultValuedAttr<I32Attr, "0">:$shared_bytes, UnitAttr:$starts_early);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` `scalars` custom<BareExprs>($scalars)
    `blocks` custom<BareExpr>($blocks) `threads` $threads attr-dict
    `:` `(` type($arguments) `)`
  }];
}

def Task_ObjectOp : Task_Op<"object", [Symbol]> {
  let summary = "Kernels compiled for the host, as an object file";
  let description = [{
    The code uses all that the CPU named by `host` can do, and runs on no other.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrAttr:$host, StrAttr:$bytes);
  let assemblyFormat = "$sym_name `for` $host $bytes attr-dict";
}

#endif // HIDETDIALECT_TASK_IR_TASKOPS_TD
