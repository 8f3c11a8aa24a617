//===- TileOps.td - What schedules are written in ----------*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_IR_TILEOPS_TD
#define HIDETDIALECT_TASK_IR_TILEOPS_TD

include "HidetDialect/Task/IR/TaskDialect.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

def Task_ForEachOp : Task_Op<"for_each", [
    RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">
  ]> {
  let summary = "Visit the positions that a mapping gives to one worker";
  let description = [{
    The body takes a position. The loop is always unrolled.

    ```mlir
    htask.for_each <repeat(4, 1) * spatial(16, 8)> worker %thread {
    ^bb0(%row: index, %column: index):
    }
    ```
  }];
  let arguments = (ins Task_MappingAttr:$mapping, Index:$worker);
  let regions = (region SizedRegion<1>:$body_region);
  let assemblyFormat = "$mapping `worker` $worker $body_region attr-dict";
  let hasRegionVerifier = 1;
}

def Task_SpecializeOp : Task_Op<"specialize", [
    RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">
  ]> {
  let summary = "Give the warpgroups of a block different roles";
  let description = [{
    Role `i` runs on the next `warpgroups[i]` groups of 128 threads, and takes
    the number of the thread within the role. With `registers`, the roles first
    trade registers, so that each thread of role `i` has `registers[i]`.
  }];
  let arguments = (ins DenseI32ArrayAttr:$warpgroups,
                       OptionalAttr<DenseI32ArrayAttr>:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$roles);
  let assemblyFormat = [{
    `warpgroups` $warpgroups (`registers` $registers^)? $roles attr-dict
  }];
  let hasRegionVerifier = 1;
}

def Task_SyncOp : Task_Op<"sync"> {
  let summary = "Wait for all threads of a scope, and see what they wrote";
  let description = [{
    A `relaxed` sync of a cluster shows only that pipelines are set up. It does
    not wait for this thread's stores, which takes about a microsecond.
  }];
  let arguments = (ins Task_ScopeAttr:$scope, UnitAttr:$relaxed);
  let assemblyFormat = "$scope (`relaxed` $relaxed^)? attr-dict";
}

def Task_AwaitEarlierKernelsOp : Task_Op<"await_earlier_kernels"> {
  let summary = "Mark the place up to which a kernel may overlap earlier ones";
  let description = [{
    Where the target allows, the code before this op overlaps earlier kernels.
    It may read only the global memory that they do not write, and write none.
    A kernel without this op behaves as if it began with it.

    The next kernel may start once all blocks have passed this op, unless an
    `htask.start_next_kernel` names a later place. With `run_ahead` it may once
    they have started, so that several short kernels in a row load their weights
    at the same time.
  }];
  let arguments = (ins UnitAttr:$run_ahead);
  let assemblyFormat = "attr-dict";
}

def Task_StartNextKernelOp : Task_Op<"start_next_kernel"> {
  let summary = "Mark the place from which the next kernel may overlap this one";
  let description = [{
    It may start once a thread of each block has come here, or the block has
    ended. A kernel that does this after its last load keeps the memory busy
    while it ends, with the first loads of the next.
  }];
  let assemblyFormat = "attr-dict";
}

def Task_PrefetchOp : Task_Op<"prefetch"> {
  let summary = "Start bringing the block's share of a buffer into the L2 cache";
  let description = [{
    The buffer has a static shape, and is cut into shares of `share` bytes, a
    multiple of 16. Block `i` takes share `i`, if there is one. This is only a
    hint: it may come before `htask.await_earlier_kernels`, and is dropped with
    that.

    ```mlir
    htask.prefetch %bias share 1024 : <[768], f16>
    ```
  }];
  let arguments = (ins Task_Buffer:$source,
                       ConfinedAttr<I32Attr, [IntPositive]>:$share);
  let assemblyFormat = "$source `share` $share attr-dict `:` type($source)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Shared memory and copies
//===----------------------------------------------------------------------===//

def Task_SharedOp : Task_Op<"shared"> {
  let summary = "Allocate shared memory for the life of the block";
  let results = (outs Res<Task_Shared, "", [MemAlloc]>:$tile);
  let assemblyFormat = "attr-dict `:` type($tile)";
}

def Task_ReuseOp : Task_Op<"reuse"> {
  let summary = "Give the first bytes of a shared tensor another type";
  let description = [{
    All accesses to the one tensor must have ended before those to the other
    begin.

    ```mlir
    %sums = htask.reuse %tiles : <4x64x64xf16, #htask.swizzle<128>> -> <16x68xf32>
    ```
  }];
  let arguments = (ins Task_Shared:$source);
  let results = (outs Task_Shared:$tile);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($tile)";
  let hasVerifier = 1;
}

def Task_LoadRemoteOp : Task_Op<"load_remote"> {
  let summary = "An `htask.load` from another block's copy of shared memory";
  let description = [{
    `block` counts within the cluster. That block must not end before the load.
  }];
  let arguments = (ins Task_Shared:$source, Variadic<Index>:$variables,
                       Task_ExprsAttr:$index, Index:$block);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = [{
    $source `` custom<Index>($variables, $index) `in` $block attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Task_CopyAsyncOp : Task_Op<"copy_async", [AttrSizedOperandSegments]> {
  let summary = "Start copying one thread's lanes into shared memory";
  let description = [{
    If `valid` is false, nothing is read and zeros are written. The copy is
    complete after the `htask.copy_wait` for its group.
  }];
  let arguments = (ins
    Task_Buffer:$source, Variadic<Index>:$source_variables,
    Task_ExprsAttr:$source_index, Task_Shared:$target,
    Variadic<Index>:$target_variables, Task_ExprsAttr:$target_index,
    ConfinedAttr<I32Attr, [IntPositive]>:$lanes, I1:$valid);
  let assemblyFormat = [{
    $source `` custom<Index>($source_variables, $source_index) `to`
    $target `` custom<Index>($target_variables, $target_index)
    `lanes` $lanes `if` $valid attr-dict `:` type($source) `,` type($target)
  }];
  let hasVerifier = 1;
}

def Task_CopyCommitOp : Task_Op<"copy_commit"> {
  let summary = "Close a group of this thread's `htask.copy_async`";
  let assemblyFormat = "attr-dict";
}

def Task_CopyWaitOp : Task_Op<"copy_wait"> {
  let summary = "Wait for all but this thread's latest groups of copies";
  let arguments = (ins ConfinedAttr<I32Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "`pending` $pending attr-dict";
}

def Task_CopyTileOp : Task_Op<"copy_tile", [AttrSizedOperandSegments]> {
  let summary = "Start copying one box of a tensor map into shared memory";
  let description = [{
    One thread issues the copy. Its bytes count toward the step's
    `htask.pipeline.commit`. With `multicast = n`, the box lands in each of the
    `n` blocks of the cluster. The last `offsets` entries of the source index
    are those that a map with `steps` takes. `streaming` is a hint that caches
    should give the box up first.
  }];
  let arguments = (ins
    Task_TensorMap:$map, Variadic<Index>:$source_variables,
    Task_ExprsAttr:$source_index, Task_Shared:$target,
    Variadic<Index>:$target_variables, Task_ExprsAttr:$target_index,
    Task_Pipeline:$pipeline, Index:$step,
    DefaultValuedAttr<I32Attr, "1">:$multicast,
    DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>,
                              "0">:$offsets,
    UnitAttr:$streaming);
  let assemblyFormat = [{
    $map `` custom<Index>($source_variables, $source_index) `to`
    $target `` custom<Index>($target_variables, $target_index)
    `for` $pipeline `[` $step `]` attr-dict `:` type($target) `,` type($pipeline)
  }];
  let hasVerifier = 1;
}

def Task_PrefetchTileOp : Task_Op<"prefetch_tile"> {
  let summary = "Start bringing one box of a tensor map into the L2 cache";
  let description = [{
    One thread issues this hint, for a later `htask.copy_tile`.
  }];
  let arguments = (ins Task_TensorMap:$map, Variadic<Index>:$variables,
                       Task_ExprsAttr:$index, UnitAttr:$streaming);
  let assemblyFormat = "$map `` custom<Index>($variables, $index) attr-dict";
  let hasVerifier = 1;
}

def Task_PrefetchMapOp : Task_Op<"prefetch_map"> {
  let summary = "Start fetching a tensor map, so that its first copy need not";
  let arguments = (ins Task_TensorMap:$map);
  let assemblyFormat = "$map attr-dict";
}

//===----------------------------------------------------------------------===//
// Pipelines
//===----------------------------------------------------------------------===//

def Task_PipelineOp : Task_Op<"pipeline"> {
  let summary = "Set up the hand-over of a ring of buffers between threads";
  let description = [{
    Step `s` uses buffer `s mod stages`. For each step, producers `acquire` the
    buffer, fill it and `commit`; consumers `wait`, read it and `release`. The
    attributes count the commits and the releases of one step. An `htask.sync`
    of all users must come before the first use.
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$commits,
                       ConfinedAttr<I32Attr, [IntPositive]>:$releases);
  let results = (outs Task_Pipeline:$pipeline);
  let assemblyFormat = [{
    `commits` $commits `releases` $releases attr-dict `:` type($pipeline)
  }];
}

class Task_StepOp<string mnemonic, dag extra = (ins), string format = "">
    : Task_Op<"pipeline." # mnemonic> {
  let arguments = !con((ins Task_Pipeline:$pipeline, Index:$step), extra);
  let assemblyFormat =
      "$pipeline `[` $step `]` " # format # " attr-dict `:` type($pipeline)";
}

def Task_AcquireOp : Task_StepOp<"acquire"> {
  let summary = "Wait until the step's buffer is free";
}

def Task_CommitOp : Task_StepOp<"commit",
    (ins DefaultValuedAttr<I32Attr, "0">:$bytes), "(`bytes` $bytes^)?"> {
  let summary = "Declare the step's buffer full, once `bytes` more have landed";
}

def Task_WaitOp : Task_StepOp<"wait"> {
  let summary = "Wait until the step's buffer is full";
}

def Task_ReleaseOp : Task_StepOp<"release",
    (ins Optional<Index>:$block), "(`in` $block^)?"> {
  let summary = "Give the step's buffer back, here or in a block of the cluster";
}

//===----------------------------------------------------------------------===//
// Tile products
//===----------------------------------------------------------------------===//

def Task_MmaOp : Task_Op<"mma", [
    AttrSizedOperandSegments, AllTypesMatch<["accumulator", "result"]>
  ]> {
  let summary = "Add the product of two tiles in shared memory to a fragment";
  let description = [{
    The tiles start at the given indices, and span the last two dims of their
    tensors: [M, depth] and [depth, N], each the other way round if transposed.
    All workers of the fragment take part.

    `wgmma` only starts the product: read the result through `htask.mma_wait`.
    It truncates f32 to tf32. `mma_sync` rounds f32 to tf32. `wgmma_rs` is a
    `wgmma` of f32 that takes A through registers, and rounds it there; wait for
    it before the next begins.

    A `compensated` product also adds the products of what was rounded away.
    `mma_sync` splits both tiles itself. `wgmma_rs` splits A, and finds the low
    part of B one further along the third dim from the end.

    Only `mma_sync` takes f64, in a depth that 16 divides, and adds to a
    fragment of f64.
  }];
  let arguments = (ins
    Task_AtomAttr:$atom, Task_Fragment:$accumulator,
    Task_Shared:$a, Variadic<Index>:$a_variables, Task_ExprsAttr:$a_index,
    Task_Shared:$b, Variadic<Index>:$b_variables, Task_ExprsAttr:$b_index,
    ConfinedAttr<I32Attr, [IntPositive]>:$depth,
    UnitAttr:$transpose_a, UnitAttr:$transpose_b, UnitAttr:$compensated);
  let results = (outs Task_Fragment:$result);
  let assemblyFormat = [{
    $atom $a `` custom<Index>($a_variables, $a_index) `,`
    $b `` custom<Index>($b_variables, $b_index) `,` $accumulator `depth` $depth
    attr-dict `:` type($a) `,` type($b) `,` type($accumulator)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool isAsynchronous() {
      return getAtom() == Atom::Wgmma || getAtom() == Atom::WgmmaRs;
    }
  }];
}

def Task_MmaRegistersOp : Task_Op<"mma_registers", [
    AllTypesMatch<["accumulator", "result"]>
  ]> {
  let summary = "An `htask.mma` on tensor cores whose left tile is in registers";
  let description = [{
    Each thread gives its values of the [M, depth] tile in the order of the
    atom's fragments, so one product's result can go straight into the next.
    The right tile is [depth, N]. `wgmma` takes only f16 and bf16 here.
  }];
  let arguments = (ins
    Task_AtomAttr:$atom, Task_F32Fragment:$accumulator,
    FixedVectorOfRank<[1]>:$a, Task_Shared:$b, Variadic<Index>:$variables,
    Task_ExprsAttr:$index, UnitAttr:$compensated);
  let results = (outs Task_Fragment:$result);
  let assemblyFormat = [{
    $atom $a `,` $b `` custom<Index>($variables, $index) `,` $accumulator
    attr-dict `:` type($a) `,` type($b) `,` type($accumulator)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getDepth();
  }];
}

def Task_MmaWaitOp : Task_Op<"mma_wait", [
    AllTypesMatch<["accumulator", "result"]>
  ]> {
  let summary = "Wait for all but the latest `wgmma` products";
  let description = [{
    The result may be read if none are pending, or if `complete` says that none
    of those add to this fragment. Otherwise it may only be added to.
  }];
  let arguments = (ins Task_F32Fragment:$accumulator,
                       ConfinedAttr<I32Attr, [IntNonNegative]>:$pending,
                       UnitAttr:$complete);
  let results = (outs Task_Fragment:$result);
  let assemblyFormat = [{
    $accumulator `pending` $pending (`complete` $complete^)? attr-dict
    `:` type($accumulator)
  }];
}

def Task_MmaFenceOp : Task_Op<"mma_fence"> {
  let summary = "Let `wgmma` see what this thread has stored to shared memory";
  let description = [{
    `htask.copy_wait` does this by itself.
  }];
  let assemblyFormat = "attr-dict";
}

def Task_ZeroOp : Task_Op<"fragment.zero", [Pure]> {
  let summary = "A fragment of zeros";
  let results = (outs Task_Fragment:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Task_PackOp : Task_Op<"fragment.pack", [Pure]> {
  let summary = "A fragment of this thread's values, one for each slot";
  let arguments = (ins FixedVectorOfRankAndType<[1], [F32]>:$values);
  let results = (outs Task_F32Fragment:$result);
  let assemblyFormat =
      "$values attr-dict `:` type($values) `->` type($result)";
  let hasVerifier = 1;
}

def Task_AddOp : Task_Op<"fragment.add", [
    Pure, AllTypesMatch<["lhs", "rhs", "result"]>
  ]> {
  let summary = "The sum of two fragments, rounded to nearest";
  let arguments = (ins Task_Fragment:$lhs, Task_Fragment:$rhs);
  let results = (outs Task_Fragment:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

def Task_ExtractOp : Task_Op<"fragment.extract", [Pure]> {
  let summary = "This thread's values of a fragment, from its `slot`-th on";
  let arguments = (ins Task_Fragment:$fragment, I32Attr:$slot);
  let results = (outs FixedVectorOfRankAndType<[1], [F32, F64]>:$result);
  let assemblyFormat = [{
    $fragment `[` $slot `]` attr-dict `:` type($fragment) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Task_StoreFragmentOp : Task_Op<"fragment.store"> {
  let summary = "Round columns of a `wgmma` fragment into 16-bit shared memory";
  let description = [{
    Stores as many columns as the target has, from `column` of the fragment on.
    All workers of the fragment take part.
  }];
  let arguments = (ins Task_F32Fragment:$fragment, I32Attr:$column,
                       Task_Shared:$target, Variadic<Index>:$variables,
                       Task_ExprsAttr:$index);
  let assemblyFormat = [{
    $fragment `column` $column `to` $target `` custom<Index>($variables, $index)
    attr-dict `:` type($fragment) `,` type($target)
  }];
  let hasVerifier = 1;
}

#endif // HIDETDIALECT_TASK_IR_TILEOPS_TD
