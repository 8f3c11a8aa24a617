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
