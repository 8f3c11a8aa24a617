//===- Passes.td - Passes on graphs ------------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_TRANSFORMS_PASSES_TD
#define HIDETDIALECT_GRAPH_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class RewritePass<string name> : Pass<name, "mlir::func::FuncOp"> {
  Option remarks = Option<"remarks", "remarks", "bool", "false",
                          "Report each rewrite, and each refusal with its reason">;
  let options = [remarks];
  let dependentDialects = ["hidet::graph::GraphDialect"];
}

def InlineCalls : Pass<"hidet-inline-calls", "mlir::ModuleOp"> {
  let summary = "Put the bodies of called functions in the place of their calls";
  let description = [{
    Their ops then fuse with the caller's. A function with `no_inline` stays, and
    is compiled by itself. A function may not call itself.
  }];
}

def HoistInvariants : Pass<"hidet-hoist-invariants", "mlir::func::FuncOp"> {
  let summary = "Move the work that no turn of a loop changes out of it";
  let description = [{
    An op that could make the run an error moves only if the loop is sure to take
    a turn. Branches and loops that lead to nothing are removed.
  }];
}

def ForwardState : Pass<"hidet-forward-state", "mlir::func::FuncOp"> {
  let summary = "Read and write each state at most once in a straight run of ops";
  let description = [{
    A read of a value that is known gives that value, and only the last write
    stays, at the end of the run. Later passes can then reorder all else.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect"];
}

def OutlineGraphs : Pass<"hidet-outline-graphs", "mlir::ModuleOp"> {
  let summary = "Make a function of each straight run of ops";
  let description = [{
    Only branches, loops, calls and definitions of symbols stay, so the passes
    that follow see nothing but straight graphs. Each new function gets its own
    copy of the weights and the views that it uses. A function that is one
    straight run stays as it is. `hidet-forward-state` must come first.
  }];
}

def VerifyGraph : Pass<"hidet-verify-graph", "mlir::ModuleOp"> {
  let summary = "Check that each entry is a graph that can be compiled";
  let description = [{
    The entry is the function that the module's `hgraph.entry` names, or else
    `@main`. Without either, each public function is one. All unsupported ops and
    types are reported at once.

    A symbol is defined by one earlier op, or follows from the shapes of the
    inputs: some dim is `a * symbol + b`, where `a` is a constant and `b` holds
    only symbols that follow in turn.
  }];
  let options = [
    Option<"keepForeign", "keep-foreign", "bool", "false",
           "Check only the ops of graphs, in a module that a host compiles">
  ];
}

def CheckIndices : Pass<"hidet-check-indices", "mlir::func::FuncOp"> {
  let summary = "Make an index that is out of range an error";
  let description = [{
    Passes the indices of each gather and scatter through an `hgraph.checked`.
    Leaves out each check, also one that the graph came with, that cannot fail
    because of how the values are made: by `iota`, `clamp`, an arg-max, `top_k`,
    a remainder and the like.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect"];
}

def ResolveConvolutions
    : Pass<"hidet-resolve-convolutions", "mlir::func::FuncOp"> {
  let summary = "Make a matmul or a depthwise op of each convolution";
  let description = [{
    The left operand is an `hgraph.unfold`, which fusion makes a prologue, or of
    a pointwise convolution the image itself. Groups are a batch dim. A pad of
    zeros around the image becomes the convolution's own.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect"];
  let options = [
    Option<"padChannels", "pad-channels", "bool", "false",
           "Add channels of zeros until a pixel is whole 16-byte copies">,
    Option<"fp16", "fp16", "bool", "false",
           "Count on f32 images becoming f16 later">
  ];
}

def ResolveIndexing : Pass<"hidet-resolve-indexing", "mlir::func::FuncOp"> {
  let summary = "Choose how top-k ops, sorts and long concats are computed";
  let description = [{
    A top-k becomes an `hgraph.sort`, or an arg max, unless it is tiny. Integers
    of a known range are sorted in the narrowest type that holds them. A concat
    of many symbolic lengths is joined in groups. The results keep their bits.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect"];
}

def ResolveUpdates : RewritePass<"hidet-resolve-updates"> {
  let summary = "Choose between writing a part of a tensor and computing all of it";
  let description = [{
    A scatter becomes an `hgraph.update` if its input is a state, may be carried
    by a loop, or is much larger than its updates. Any other that is not tiny
    is computed by way of `hgraph.accumulate`, or of a sort if the order of its
    updates matters. The results keep their bits, but for sums of floats.
    An update of a view that is then put back becomes one update of the base.
    An update of a slice of any other tensor becomes compute ops, which can be
    fused, and which run at load for a weight. This pass follows
    `hidet-check-indices`.
  }];
  let options = [remarks,
    Option<"inOrder", "in-order", "bool", "false",
           "Keep the order of sums of floats too">];
}

def SinkTransposes : Pass<"hidet-sink-transposes", "mlir::func::FuncOp"> {
  let summary = "Move transposes toward the outputs, where they may cancel";
  let description = [{
    A transpose passes elementwise ops, concats, pads, slices, gathers and
    reductions, unless another operand would have to be transposed for it. So a
    network stays channels-last between its convolutions and pools.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect"];
}

def ResolveMma : Pass<"hidet-resolve-mma", "mlir::func::FuncOp"> {
  let summary = "Give an `mma` attribute to each matmul and attention that has none";
  let options = [
    Option<"mma", "mma", "std::string", "\"mma\"", "mma, tf32, tf32x3 or simt">
  ];
}

def Simplify : Pass<"hidet-simplify", "mlir::func::FuncOp"> {
  let summary = "Fold constants, and delay broadcasts";
  let description = [{
    An op on constants becomes one, if it is a splat or has at most 256 elements.
    An elementwise op reads the input of a broadcast, which then follows it.
    `pow(x, 2)` becomes `x * x`.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect",
                           "mlir::arith::ArithDialect",
                           "mlir::math::MathDialect"];
}

def Recognize : RewritePass<"hidet-recognize"> {
  let summary = "Find GELU, SiLU, softmax and norms that are spelled out";
  let description = [{
    Only in f32 and f64, as the one op rounds less often than the formula.
  }];
}

def FuseAttention : RewritePass<"hidet-fuse-attention"> {
  let summary = "Find attention that is spelled out";
  let description = [{
    Two matmuls with a softmax between them become `hgraph.attention`, which
    takes over their scales, masks and copies of heads. It serves any target, and
    finds the most after `hidet-simplify` and `hidet-recognize`.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect",
                           "mlir::arith::ArithDialect",
                           "mlir::math::MathDialect"];
}

def DecomposeAttention : RewritePass<"hidet-decompose-attention"> {
  let summary = "Make matmuls and a softmax of attention that has no cache";
  let description = [{
    They compute in f32, or in f64 if the operands are f64.
  }];
  let options = [remarks,
    Option<"forGpu", "for-gpu", "bool", "false",
           "Leave the attention that a template for GPUs takes">];
}

def FoldScales : RewritePass<"hidet-fold-scales"> {
  let summary = "Fold constant scales into constant weights";
  let description = [{
    A factor or a divisor for each output channel, after a convolution or a
    matmul, is applied to its weights and its bias instead. That needs f32 or
    f64, and constants whose values show that nothing overflows or vanishes.
    Any other scale stays in the product's epilogue.
  }];
}

def OrientProducts : RewritePass<"hidet-orient-products"> {
  let summary = "Absorb transposes into the flags of matmuls";
  let options = [remarks,
    Option<"kMajor", "k-major", "bool", "false",
           "Transpose weights to [N, K] if a GPU reads that faster">,
    Option<"fp16", "fp16", "bool", "false",
           "Count on f32 weights becoming f16 later">];
}

def MergeProducts : RewritePass<"hidet-merge-products"> {
  let summary = "Make one matmul of those that share an input, as Q, K and V";
  let description = [{
    Their weights, biases and scales are joined, and their results are slices.
  }];
}

def ConvertToF16 : RewritePass<"hidet-convert-to-f16"> {
  let summary = "Run an f32 graph in f16";
  let description = [{
    Products, lookups in tables of weights, and what follows from them are
    converted. Inputs, outputs, statistics, masks, positions and all that depends
    on a constant beyond the range of f16 stay f32.
  }];
}

def SumInF16 : Pass<"hidet-sum-in-f16", "mlir::func::FuncOp"> {
  let summary = "Let matmuls of f16 accumulate in f16";
  let description = [{
    Gives each the attribute `hgraph.f16_sums`, which its task inherits.
  }];
}

def QuantizeWeights : RewritePass<"hidet-quantize-weights"> {
  let summary = "Store the weights of matmuls in 8 bits, with a scale per column";
  let description = [{
    They are rounded at load, and converted back in the matmul's prologue. No
    canonicalization may come between this pass and fusion.
  }];
}

def PackWeights : RewritePass<"hidet-pack-weights"> {
  let summary = "Store the weights of matmuls in panels of columns, for the CPU";
  let description = [{
    One transpose, done at load, makes the panels. The matmul sees them through
    a second one, so no canonicalization may come between this pass and fusion.
  }];
  let options = [remarks,
    Option<"width", "width", "int64_t", "0",
           "The widest panel; by default that of this CPU's tiles">];
}

def PairColumns : RewritePass<"hidet-pair-columns"> {
  let summary = "Make the gate after a product elementwise, so that it fuses";
  let description = [{
    A gate, as in `silu(g) * u`, combines the two halves of a product's columns.
    The weights are interleaved at load, and the product gets the attribute
    `hgraph.paired`. Its result is then half as wide, and of i32. The low 16 bits
    of an element are an even column, and the high bits are the next column.
  }];
}

def Fuse : Pass<"hidet-fuse", "mlir::func::FuncOp"> {
  let summary = "Gather ops into `hgraph.fusion` groups";
  let description = [{
    Each anchor starts a group and takes its consumers as an epilogue. Then each
    group takes its producers, and the ops that are left form groups without an
    anchor. Only constants, parameters and reshapes stay outside. Dead ops are
    removed.
  }];
  let dependentDialects = ["hidet::graph::GraphDialect"];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Report each fusion, and each refusal with its reason">
  ];
}

def DropPadding : Pass<"hidet-drop-padding", "::mlir::ModuleOp"> {
  let summary = "Take a decoder's padding mask to be all ones";
  let description = [{
    A key-value cache holds no padding. The mask is the input that is called
    `attention_mask`, or that has an integer for each past and new token.
  }];
}

def UseCache : Pass<"hidet-use-cache", "::mlir::ModuleOp"> {
  let summary = "Give a decoder with past and present a key-value cache";
  let description = [{
    Each `hgraph.attention` whose keys and values are an input with the new ones
    appended gets a cache in their place. What depended on the past length is
    computed for each sequence, from the cache's lengths. The only output is then
    the logits of the last position. `--hidet-cache-pipeline` finds the attention
    first.
  }];
}

#endif // HIDETDIALECT_GRAPH_TRANSFORMS_PASSES_TD
