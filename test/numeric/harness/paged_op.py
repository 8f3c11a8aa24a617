"""`hgraph.attention` with a paged cache, with the bounds of its results and what it must write."""

from dataclasses import dataclass

import numpy as np

from .attention_op import AttentionGraph, attention_bounds
from .dtypes import F32, I32
from .graph import PRODUCT_ERROR, joined, tensor_type


@dataclass
class Pages:
    """For each sequence: the keys that it holds, its queries and, unless causal, its new rows."""

    sequences: list
    size: int = 16
    window: int = 0

    def lay_out(self):
        """The table, the number of pages, and each sequence's first key in those."""
        table, begins, first, first_row, count = [], [], 0, 0, 0
        for past, queries, *rest in self.sequences:
            rows = rest[0] if rest else queries
            skipped = max(past - self.window + 1, 0) // self.size if self.window else 0
            begins.append(skipped * self.size)
            table.append([first, queries, first_row, rows, past, count - skipped])
            count += -(-(past + rows) // self.size) - skipped
            first, first_row = first + queries, first_row + rows
        return table, count, begins


def changing(dtype, cap, bias, distances):
    """What a cap and a bias do to the bounds of scores."""

    def apply(low, high):
        if cap:
            slack = 8 * dtype.arithmetic.epsilon * cap
            low, high = cap * np.tanh(low / cap) - slack, cap * np.tanh(high / cap) + slack
        if bias is None:
            return low, high
        added = bias.low[:, 0, np.clip(distances, 0, bias.low.shape[-1] - 1)]
        return dtype.arithmetic.round(low + added), dtype.arithmetic.round(high + added)

    return apply


class PagedGraph(AttentionGraph):
    def paged(self, q, k, v, pages, causal=True, sinks=None, bias=None, cap=None):
        """The pools have NaN wherever no sequence has a key. `pools` becomes what they must hold
        after the run, by the positions of their inputs.
        """
        dtype, heads, groups, scale = q.dtype, q.shape[1], k.shape[1], q.shape[3] ** -0.5
        table, count, begins = pages.lay_out()
        listed = self.generator.permutation(count) + 1
        before = [np.full((count + 2, groups, pages.size, x.shape[3]), np.nan) for x in (k, v)]
        after = [pool.copy() for pool in before]
        error = PRODUCT_ERROR[self.default_mma] if self.tensor_cores and dtype is F32 else 0
        bounds = []
        for entry, begin in zip(table, begins, strict=True):
            first, queries, first_row, rows, past, offset = entry
            positions = np.arange(begin, past + rows)
            page, row = listed[offset + positions // pages.size], positions % pages.size
            old, operands = positions < past, [q.low[:, :, first : first + queries]]
            for earlier, later, added in zip(before, after, (k, v), strict=True):
                held = dtype.random(self.generator, (past - begin, groups, added.shape[3]))
                new = added.low[0, :, first_row : first_row + rows].swapaxes(0, 1)
                earlier[page[old], :, row[old]] = held
                later[page, :, row] = whole = np.concatenate([held, new])
                operands.append(np.repeat(whole.swapaxes(0, 1), heads // groups, 0)[None])
            distances = past + np.arange(queries)[:, None] - positions
            seen = (distances >= 0) & (distances < (pages.window or np.inf)) if causal else True
            change = changing(dtype, cap, bias, distances)
            rest = dtype, scale, change, seen, error, None if sinks is None else sinks.low
            bounds.append(attention_bounds(*operands, *rest))

        self.pools = dict(enumerate(after, len(self.inputs)))
        cache = [self.input(dtype, (self.dim("pool", len(x)), *x.shape[1:]), x) for x in before]
        cache.append(self.input(I32, (self.dim("sequences", len(table)), 6), table))
        cache.append(self.input(I32, (self.dim("listed", count),), listed))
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
        ends = [np.concatenate(each, 2) for each in zip(*bounds, strict=True)]
        return self._define(text, dtype, shape, ends)
