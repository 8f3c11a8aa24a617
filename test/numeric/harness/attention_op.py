"""`hgraph.attention`, with the bounds of its results."""

from dataclasses import dataclass

import numpy as np

from .dtypes import BOOL, F32, I32
from .graph import PRODUCT_ERROR, Graph, joined, sum_error, tensor_type


@dataclass
class Cache:
    """What each slot holds, and which slots the sequences of the batch have."""

    capacity: int
    lengths: list
    selection: list


@dataclass
class Pages:
    """For each sequence: the keys that it holds, its queries and, unless causal, its new rows."""

    sequences: list
    size: int = 16
    window: int = 0


def masking(mask, fill, sums=None):
    """What a mask does to the bounds of scores. Its `sums` have its own type by default."""

    def apply(*bounds):
        if mask.dtype is BOOL:
            return [np.where(mask.low, bound, fill) for bound in bounds]
        return [(sums or mask.dtype).round(bound + mask.low) for bound in bounds]

    return apply


def attention_bounds(q, k, v, dtype, scale, mask, seen, product_error, sinks=None):
    """The arrays have as many heads each. `mask` is a tensor and its fill, or None, or a
    function of the bounds of the scores.
    """
    epsilon = dtype.arithmetic.epsilon
    scores = q @ k.swapaxes(-1, -2) * scale
    sizes = abs(q) @ abs(k).swapaxes(-1, -2) * abs(scale)
    radius = (product_error + sum_error(q.shape[-1], dtype) + 2 * epsilon) * sizes
    low, high = scores - radius, scores + radius
    if mask:
        low, high = (mask if callable(mask) else masking(*mask))(low, high)
    low, high = (np.where(seen, bound, -np.inf) for bound in (low, high))
    if sinks is not None:
        column = np.broadcast_to(sinks, (*low.shape[:-1], 1))
        low, high = (np.concatenate([bound, column], -1) for bound in (low, high))
        v, seen = np.pad(v, [(0, 0), (0, 0), (0, 1), (0, 0)]), True
    scores, radius = (low + high) / 2, np.nan_to_num((high - low) / 2)

    drop = scores - scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(drop)
    weights /= weights.sum(-1, keepdims=True)
    # A weight is off by its score's error, by that of the exponential, and by its rounding.
    errors = np.expm1(radius) + epsilon * (8 + 2 * np.minimum(-drop, 200))
    errors += max(dtype.epsilon / 2, product_error) + sum_error(k.shape[-2], dtype)
    errors = np.where(weights > 0, weights * errors, 0)
    # Below the normal range, its rounding is absolute.
    errors += np.where(seen, dtype.smallest_normal * dtype.epsilon, 0)
    middle = weights @ v
    slack = errors @ abs(v) + errors.sum(-1, keepdims=True) * abs(middle)
    return dtype.round(middle - slack), dtype.round(middle + slack)


class AttentionGraph(Graph):
    def operands(self, dtype, batch, heads, groups, queries, keys, depth, width=None):
        """New inputs for a query, a key and a value."""
        shapes = [(heads, queries, depth), (groups, keys, depth), (groups, keys, width or depth)]
        return [self.input(dtype, (batch, *shape)) for shape in shapes]

    def attention(self, q, k, v, mask=None, fill=None, causal=False, cache=None, **options):
        """The operands must be exact. The options are `scale`, `mma`, `unrounded`, a tensor of
        `sinks`, and a tensor of `factors`, by which the tanh of each score is multiplied.
        """
        dtype, queries, mma = q.dtype, q.shape[2], options.get("mma")
        scale = options.get("scale", q.shape[3] ** -0.5)
        operands, syntax = [q, k, v], joined(x.name for x in (q, k, v))
        factors, sinks, unrounded = map(options.get, ("factors", "sinks", "unrounded"))
        if masks := [x for x in (factors, mask, sinks) if x is not None]:
            operands += masks
            syntax += f" mask {joined(x.name for x in masks)}"
        keys, values, past = k.low, v.low, np.full(q.shape[0], int(k.shape[2]) - int(queries))
        if cache:
            past = np.array(cache.lengths)[cache.selection]
            (k_all, keys), (v_all, values) = (self._cached(cache, x) for x in (k, v))
            lists = [self.input(I32, (len(cache.lengths),), cache.lengths)]
            lists.append(self.input(I32, q.shape[:1], cache.selection))
            operands += [k_all, v_all, *lists]
            syntax += f" cache({joined(x.name for x in operands[-4:])})"

        last = np.arange(queries)[:, None] if causal else int(queries) - 1
        seen = np.arange(keys.shape[2]) <= past[:, None, None, None] + last
        keys, values = (np.repeat(x, q.shape[1] // k.shape[1], 1) for x in (keys, values))
        rounds_operands = self.tensor_cores and dtype is F32
        product_error = PRODUCT_ERROR[mma or self.default_mma] if rounds_operands else 0

        def change(*bounds):
            if factors is not None:
                bounds = np.tanh(bounds) * factors.low
                slack = 8 * dtype.arithmetic.epsilon * abs(factors.low)
                bounds = bounds.min(0) - slack, bounds.max(0) + slack
            if mask is None:
                return bounds
            sums = dtype.arithmetic if unrounded else None
            return masking(mask, -np.inf if fill is None else fill, sums)(*bounds)

        arguments = dtype, scale, change, seen, product_error, None if sinks is None else sinks.low
        bounds = attention_bounds(q.low, keys, values, *arguments)

        attributes = [f"scale = {scale:.17e}", *["causal"] * causal]
        attributes += ["sinks"] * (sinks is not None) + ["unrounded"] * bool(unrounded)
        attributes += [] if fill is None else [f"fill = {fill:.17e}"]
        attributes += [f"mma = #hgraph.mma<{mma}>"] if mma else []
        shape = (*q.shape[:3], v.shape[3])
        types = f"({joined(x.type for x in operands)}) -> {tensor_type(dtype, shape)}"
        text = f"hgraph.attention {syntax} {{{joined(attributes)}}} : {types}"
        if factors is not None:
            scalar = tensor_type(factors.dtype, ())
            text += f""" scores {{
              ^bb0(%score: {scalar}, %factor: {scalar}):
                %capped = hgraph.tanh %score : {scalar}
                %changed = hgraph.mul %capped, %factor : {scalar}
                hgraph.yield %changed : {scalar}
              }}"""
        return self._define(text, dtype, shape, bounds)

    def _cached(self, cache, added):
        """An input with NaN beyond each length, and the rows that each sequence then has."""
        shape = (len(cache.lengths), added.shape[1], cache.capacity, added.shape[3])
        stored = added.dtype.random(self.generator, shape)
        is_held = np.arange(cache.capacity)[:, None] < np.array(cache.lengths)[:, None, None, None]
        rows = np.where(is_held, stored, 0)[cache.selection]
        for sequence, slot in enumerate(cache.selection):
            first = cache.lengths[slot]
            rows[sequence, :, first : first + int(added.shape[2])] = added.low[sequence]
        return self.input(added.dtype, shape, np.where(is_held, stored, np.nan)), rows

    def paged(self, q, k, v, pages, causal=True, sinks=None, bias=None, cap=None):
        """Attention with a paged cache, whose pool has NaN wherever no sequence has a key."""
        dtype, heads, scale = q.dtype, q.shape[1], q.shape[3] ** -0.5
        table, listed, held = self._lay_out(pages)
        pools = [
            np.full((len(listed) + 2, k.shape[1], pages.size, x.shape[3]), np.nan) for x in (k, v)
        ]
        error = PRODUCT_ERROR[self.default_mma] if self.tensor_cores and dtype is F32 else 0
        bounds = []
        for (first, queries, first_row, rows, past, offset), begin in zip(table, held, strict=True):
            positions = np.arange(begin, past + rows)
            places = listed[offset + positions // pages.size], slice(None), positions % pages.size
            old, whole = positions < past, []
            for pool, added in zip(pools, (k, v), strict=True):
                earlier = dtype.random(self.generator, (past - begin, k.shape[1], pool.shape[3]))
                pool[places[0][old], :, places[2][old]] = earlier
                later = added.low[0, :, first_row : first_row + rows]
                both = np.concatenate([earlier.swapaxes(0, 1), later], 1)
                whole.append(np.repeat(both, heads // k.shape[1], 0)[None])
            distances = past + np.arange(queries)[:, None] - positions
            seen = (distances >= 0) & (distances < (pages.window or np.inf)) if causal else True

            def change(*ends, distances=distances):
                if cap:
                    slack = 8 * dtype.arithmetic.epsilon * cap
                    ends = [
                        cap * np.tanh(x / cap) + s
                        for x, s in zip(ends, (-slack, slack), strict=True)
                    ]
                if bias is None:
                    return ends
                added = bias.low[:, 0, np.clip(distances, 0, bias.low.shape[-1] - 1)]
                return [dtype.arithmetic.round(x + added) for x in ends]

            arguments = dtype, scale, change, seen, error, None if sinks is None else sinks.low
            bounds.append(
                attention_bounds(q.low[:, :, first : first + queries], *whole, *arguments)
            )

        pool = self.dim("pool", len(pools[0]))
        cache = [self.input(dtype, (pool, *x.shape[1:]), x) for x in pools]
        cache.append(self.input(I32, (self.dim("sequences", len(table)), 6), table))
        cache.append(self.input(I32, (self.dim("listed", len(listed)),), listed))
        masks = [x for x in (bias, sinks) if x is not None]
        syntax = joined(x.name for x in (q, k, v))
        syntax += f" mask {joined(x.name for x in masks)}" if masks else ""
        attributes = [f"scale = {scale:.17e}", "paged", *["causal"] * causal]
        attributes += ["sinks"] * (sinks is not None) + ["unrounded"] * (bias is not None)
        attributes += [f"window = {pages.window}"] * bool(pages.window)
        shape = (*q.shape[:3], v.shape[3])
        types = joined(x.type for x in (q, k, v, *masks, *cache))
        text = f"hgraph.attention {syntax} cache({joined(x.name for x in cache)}) "
        text += f"{{{joined(attributes)}}} : ({types}) -> {tensor_type(dtype, shape)}"
        if cap:
            scalar = tensor_type(dtype.arithmetic, ())
            text += f""" scores {{
              ^bb0(%score: {scalar}):
                %cap = hgraph.constant dense<{cap:.17e}> : {scalar}
                %ratio = hgraph.div %score, %cap : {scalar}
                %bounded = hgraph.tanh %ratio : {scalar}
                %capped = hgraph.mul %bounded, %cap : {scalar}
                hgraph.yield %capped : {scalar}
              }}"""
        return self._define(
            text, dtype, shape, [np.concatenate(x, 2) for x in zip(*bounds, strict=True)]
        )

    def _lay_out(self, pages):
        """The table, the pages in a random order, and each sequence's first key in those."""
        table, held, first, first_row, count = [], [], 0, 0, 0
        for past, queries, *rest in pages.sequences:
            rows = rest[0] if rest else queries
            skipped = max(past - pages.window + 1, 0) // pages.size if pages.window else 0
            held.append(skipped * pages.size)
            table.append([first, queries, first_row, rows, past, count - skipped])
            count += -(-(past + rows) // pages.size) - skipped
            first, first_row = first + queries, first_row + rows
        return table, self.generator.permutation(count) + 1, held
