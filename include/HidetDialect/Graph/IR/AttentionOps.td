//===- AttentionOps.td - Attention -------------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_ATTENTIONOPS_TD
#define HIDETDIALECT_GRAPH_IR_ATTENTIONOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"

def Graph_AttentionOp : Op<Graph_Dialect, "attention", [
    AttrSizedOperandSegments, IsolatedFromAbove, Graph_NamedDims, Graph_InfersType,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<Graph_AnchorOpInterface>
  ]> {
  let summary = "softmax(query x key^T * scale) x value";
  let description = [{
    | Tensor  | Shape                             | Elements           |
    |---------|-----------------------------------|--------------------|
    | `query` | [batch, heads, queries, depth]    | a float type       |
    | `key`   | [batch, groups, keys, depth]      | the same           |
    | `value` | [batch, groups, keys, width]      | the same           |
    | `mask`  | to [batch, heads, queries, keys]  | any float, or `i1` |
    | result  | [batch, heads, queries, width]    | as `query`         |

    Each `heads / groups` heads in a row share their keys and values.

    Scores are computed in f32 or wider. A mask of floats is added to them, and
    the sum is rounded to the mask's type, except with the unit attribute
    `unrounded`. Where a mask of `i1` is false, the score is `fill`, by default
    minus infinity. With the unit attribute `additive`, `fill` is added there
    instead, so a NaN stays one. A mask of floats may be followed by one of
    `i1`: where that is false, the score is the first mask's element alone.

    The region `scores` changes each score before it is masked. It holds
    elementwise ops and constants of rank 0. Its first argument is the scaled
    product. Each further one is an element of the next tensor after `mask`,
    and those tensors are then no masks.

    With the unit attribute `sinks`, the last tensor after `mask` is no mask
    either. It has one float for each row: the score of one more key, whose
    value is zero.

    A row that holds NaN or infinity, or nothing but minus infinity, gives NaN,
    as in `hgraph.softmax`, or zeros with the unit attribute `guarded`. No keys
    at all give zeros. The weights may be rounded to the type of `value`, and
    `mma` acts on both products as in `hgraph.matmul`.

    The queries stand at the end of their sequence, so with `causal`, query `i`
    sees the keys up to `i + keys - queries`.

    A `cache` is two states and two tensors, which hold the earlier keys and
    values of several sequences:

    | Tensor    | Shape                            | Meaning                     |
    |-----------|----------------------------------|-----------------------------|
    | keys      | [slots, groups, capacity, depth] |                             |
    | values    | [slots, groups, capacity, width] |                             |
    | lengths   | [slots] of `i32`                 | how many each slot holds    |
    | selection | [batch] of `i32`                 | the slot of each sequence   |

    `key` and `value` then have one row for each query. They are written into
    the cache *in place*, after those that the slot holds, and the queries
    attend to both. What lies beyond has no effect. The last dim of a mask is
    `capacity`. The lengths stay as they are, so running the op again changes
    nothing. Slots and lengths that would lead outside the cache are clamped.
    Tensors may stand for the two states if they are arguments that nothing else
    uses; `hidet-forward-state` makes states of them.

    With the unit attribute `paged`, the batch is 1, and sequences of unequal
    lengths lie one after the other along the queries and along the rows of
    `key` and `value`. The cache is then:

    | Tensor | Shape                       | Meaning                            |
    |--------|-----------------------------|------------------------------------|
    | keys   | [pool, groups, page, depth] | `page` is a constant               |
    | values | [pool, groups, page, width] |                                    |
    | table  | [sequences, 6] of `i32`     | a row for each sequence, in order  |
    | pages  | [listed] of `i32`           | the sequences' lists of pages      |

    A row of the table has the sequence's first query, its queries (at least
    one), its first new row, its new rows, the keys that it held before, and an
    offset. Its position `p` is row `p % page` of the page
    `pages[offset + p / page]`. The new rows are written after those that it
    held, and the rest of the last page that is written may change. No other
    sequence may read such a page. What else lies in the pool has no effect, and
    numbers that would lead outside a tensor are clamped.

    With `causal`, each query of a paged cache has a new row, and sees the keys
    up to that. The integer attribute `window` limits these to the last so many,
    and pages that no query sees need not be listed. The last dim of a mask is
    then the distance from the key to the query, and its last element serves all
    greater ones. Without `causal`, that dim is 1, and a sequence may have any
    number of new rows.

    ```mlir
    %y = hgraph.attention %q, %k, %v mask %m {scale = 0.125, causal}
        : (tensor<2x8x5x64xf16>, tensor<2x4x9x64xf16>, tensor<2x4x9x64xf16>,
           tensor<2x1x1x9xi1>) -> tensor<2x8x5x64xf16>
    ```
  }];
  let arguments = (ins Graph_Tensor:$query, Graph_Tensor:$key,
                       Graph_Tensor:$value, Variadic<Graph_Tensor>:$masks,
                       Variadic<Graph_Tensor>:$cache, F64Attr:$scale,
                       UnitAttr:$causal, OptionalAttr<F64Attr>:$fill,
                       OptionalAttr<Graph_MmaAttr>:$mma);
  let results = (outs Graph_Tensor:$result);
  let regions = (region VariadicRegion<SizedRegion<1>>:$scores);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`mask` $masks^)? (`cache` `(` $cache^ `)`)? attr-dict
    `:` functional-type(operands, results) (`scores` $scores^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

#endif // HIDETDIALECT_GRAPH_IR_ATTENTIONOPS_TD
