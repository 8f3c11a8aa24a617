"""Sorts, and running products and extremes."""

import functools
from typing import Any

import torch

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from .indexing import as_vector

aten = torch.ops.aten


@lowers(aten.sort.default, aten.sort.stable)
def _sort(
    g: Lowering, x: Operand, dim: int = -1, descending: bool = False, stable: Any = None
) -> list[Value]:
    value = as_vector(g, x)
    order = g.op("ArgSort", value, axis=dim, descending=descending)
    return [g.op("GatherElements", value, order, axis=dim), order]


@lowers(aten.topk.default)
def _topk(
    g: Lowering, x: Operand, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Value]:
    return g.builder.ops("TopK", [as_vector(g, x), g.dims([k])], 2, axis=dim, largest=largest)


@lowers(aten.kthvalue.default)
def _kthvalue(g: Lowering, x: Operand, k: Any, dim: int = -1, keepdim: bool = False) -> list[Value]:
    return [g.narrow(each, dim, k - 1, 1) for each in _topk(g, x, k, dim, largest=False)]


@lowers(aten.median.dim)
def _median(g: Lowering, x: Operand, dim: int, keepdim: bool = False) -> list[Value]:
    """Of two in the middle it is the lesser. A line that holds NaN gives its first."""
    value = as_vector(g, x)
    middle, at = _kthvalue(g, x, ((x.shape or [1])[dim] + 1) // 2, dim)
    if not x.dtype.is_floating_point:
        return [middle, at]
    top = g.op("ArgMax", value, axis=dim, keepdims=1)
    at = g.op("Where", g.op("IsNaN", g.op("GatherElements", value, top, axis=dim)), top, at)
    return [g.op("GatherElements", value, at, axis=dim), at]


@lowers(aten.cumprod.default)
def _cumprod(g: Lowering, x: Operand, dim: int, dtype: Any = None) -> Value:
    kind = "min" if g.result.dtype == torch.bool else "product"
    return g.op("Cumulate", as_vector(g, x, g.result.dtype), axis=dim, kind=kind)


def _running_extreme(kind: str, g: Lowering, x: Operand, dim: int) -> list[Value]:
    """Of equal elements the last counts, and so does the last NaN."""
    value = as_vector(g, x)
    best = g.op("Cumulate", value, axis=dim, kind=kind)
    leads = g.op("Or", g.op("Equal", value, best), g.op("NotEqual", value, value))
    shape = (x.shape or [1])[dim:]
    zero, one = g.use(0, torch.int64), g.use(1, torch.int64)
    positions = g.op("Range", zero, g.reshape(g.dims(shape[:1]), []), one)
    positions = g.reshape(positions, [shape[0], *[1] * (len(shape) - 1)])
    return [best, g.op("Cumulate", g.op("Where", leads, positions, zero), axis=dim, kind="max")]


lowers(aten.cummax.default)(functools.partial(_running_extreme, "max"))
lowers(aten.cummin.default)(functools.partial(_running_extreme, "min"))
