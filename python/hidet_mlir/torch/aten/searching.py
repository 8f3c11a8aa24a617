"""Ops that count their way to a position."""

import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported
from .terms import Term

aten = torch.ops.aten


def require(holds: Term, user: str) -> Term:
    """Zeros, whose use makes the run an error unless the condition holds."""
    g = holds.g
    faults = holds.to(torch.int64) - 1
    return Term(g, g.op("Positions", faults.value, g.dims([1]), user=user), torch.int64)


@lowers(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def _search_sorted(
    g: Lowering,
    rows: Operand,
    x: Any,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Operand | None = None,
) -> Value:
    number = 0.0 if isinstance(x, float | torch.SymFloat) else 0
    dtype = torch.result_type(rows.fake, x.fake if isinstance(x, Operand) else number)
    keys = g.use(rows, dtype)
    if sorter:
        order = g.op("Positions", sorter.value, g.dims(rows.shape[-1:]), user="searchsorted")
        keys = g.op("GatherElements", keys, order, axis=-1)
    return g.op("SearchSorted", keys, g.use(x, dtype), right=right or side == "right")


@lowers(aten.bucketize.Tensor, aten.bucketize.Scalar)
def _bucketize(
    g: Lowering, x: Any, boundaries: Operand, out_int32: bool = False, right: bool = False
) -> Value:
    return _search_sorted(g, boundaries, x, right=right)


@lowers(aten.repeat_interleave.Tensor)
def _repeat_positions(g: Lowering, repeats: Operand, output_size: Any = None) -> Value:
    if output_size is None:
        raise Unsupported("no output_size")
    counts = Term.read(g, repeats, torch.int64)
    counts = counts + require(counts >= 0, "repeat_interleave, as a negative count")
    is_whole = counts.apply("ReduceSum", keepdims=0).equals(output_size)
    places = Term.count(g, output_size) + require(is_whole, "repeat_interleave, as its output_size")
    ends = g.op("CumSum", counts.value, g.dims([0]))
    found = Term(g, g.op("SearchSorted", ends, places.value, right=1), torch.int64)
    return found.as_position(repeats.shape[0]).value


@lowers(aten.masked_scatter.default)
def _masked_scatter(g: Lowering, x: Operand, mask: Operand, source: Operand) -> Value:
    """Where the mask repeats along the last axes, as one of tokens does, it counts whole rows."""
    shape, flags = list(g.result.shape), mask.value
    rank = len(shape)
    for axis in reversed(range(-len(shape), 0)):
        if axis >= -mask.rank:
            size, stride = mask.shape[axis], mask.fake.stride(axis)
            if not (statically_known_true(size == 1) or statically_known_true(stride == 0)):
                break
            flags = g.narrow(flags, axis, 0, torch.sym_min(size, 1))
        rank -= 1
    rows, width, available = math.prod(shape[:rank]), math.prod(shape[rank:]), source.fake.numel()
    if statically_known_true(rows * width == 0):
        return g.expand(x.value, shape)
    flags = g.reshape(g.expand(flags, shape[:rank] + [1] * (len(shape) - rank)), [rows])
    counts = Term(g, flags, mask.dtype).to(torch.int64)
    kept = available // width
    is_enough = counts.apply("ReduceSum", keepdims=0) <= kept
    ranks = Term(g, g.op("CumSum", counts.value, g.dims([0]), exclusive=1), torch.int64)
    ranks = ranks + require(is_enough, "masked_scatter, as more places than its source has values")
    flat = g.narrow(g.reshape(source.value, [available]), 0, 0, kept * width)
    table = g.reshape(flat, [kept, width])
    if not statically_known_true(kept > 0):
        table, kept = g.op("Pad", table, g.dims([0, 0, 1, 0])), kept + 1
    new = g.op("Gather", table, ranks.as_position(kept).value)
    old = g.reshape(g.expand(x.value, shape), [rows, width])
    chosen = g.op("Where", g.reshape(g.cast(flags, torch.bool), [rows, 1]), new, old)
    return g.reshape(chosen, shape)
