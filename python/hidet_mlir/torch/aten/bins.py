"""Ops in which many values meet in one place: scatters that reduce, histograms and bags."""

import math
from typing import Any

import torch

from ..._builder import Value
from ..lowering import NARROW, Lowering, Operand, lowers
from ..symbols import Unsupported
from .indexing import as_positions, as_updates, as_vector
from .terms import Term

aten = torch.ops.aten

_KINDS = {
    **dict.fromkeys(("sum", "add", "mean"), "add"),
    **dict.fromkeys(("prod", "multiply"), "mul"),
    "amax": "max",
    "amin": "min",
}


def _fill(g: Lowering, number: Any, dtype: torch.dtype, shape: list[Any]) -> Value:
    return g.expand(g.use(number, dtype), shape)


def _widen(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in NARROW else dtype


def _get_identity(kind: str, dtype: torch.dtype) -> float:
    if kind in ("add", "mul") or dtype == torch.bool:
        return int(kind in ("mul", "min"))
    if dtype.is_floating_point:
        return math.inf if kind == "min" else -math.inf
    return int(torch.iinfo(dtype).max if kind == "min" else torch.iinfo(dtype).min)


def _reduce_into(
    g: Lowering, x: Operand, dim: int, at: Value, updates: Value, reduce: str, include_self: bool
) -> Value:
    """`at` and `updates` have one shape."""
    if reduce not in _KINDS or (reduce == "mean" and x.dtype == torch.bool):
        raise Unsupported(f"the reduction {reduce} of {x.dtype}")
    kind, shape = _KINDS[reduce], x.shape or [1]
    if x.dtype == torch.bool:
        kind = {"add": "max", "mul": "min"}.get(kind, kind)
    dtype = _widen(x.dtype) if reduce == "mean" else x.dtype
    old = as_vector(g, x, dtype)
    start = old if include_self else _fill(g, _get_identity(kind, dtype), dtype, shape)
    new = g.op("ScatterElements", start, at, g.cast(updates, dtype), axis=dim, reduction=kind)
    if include_self and reduce != "mean":
        return new
    ones = g.op("Expand", g.use(1, torch.int32), g.op("Shape", at))
    start = _fill(g, int(include_self), torch.int32, shape)
    counts = g.op("ScatterElements", start, at, ones, axis=dim, reduction="add")
    if reduce == "mean":
        divisor = g.cast(g.op("Max", counts, g.use(1, torch.int32)), dtype)
        new = g.op("Div" if dtype.is_floating_point else "FloorDiv", new, divisor)
    return g.op("Where", g.cast(counts, torch.bool), new, old)


@lowers(aten.scatter_reduce.two, aten.scatter.reduce, aten.scatter.value_reduce)
def _scatter_reduce(
    g: Lowering,
    x: Operand,
    dim: int,
    index: Operand,
    source: Any,
    reduce: str,
    include_self: bool = True,
) -> Value:
    at = as_positions(g, index, x, dim, "scatter")
    return _reduce_into(g, x, dim, at, as_updates(g, source, index), reduce, include_self)


@lowers(aten.scatter_add.default)
def _scatter_add(g: Lowering, x: Operand, dim: int, index: Operand, source: Operand) -> Value:
    return _scatter_reduce(g, x, dim, index, source, "sum")


@lowers(aten.index_reduce.default)
def _index_reduce(
    g: Lowering,
    x: Operand,
    dim: int,
    index: Operand,
    source: Operand,
    reduce: str,
    include_self: bool = True,
) -> Value:
    shape = source.shape or [1]
    count, *inner = shape[dim:]
    at = g.reshape(as_positions(g, index, x, dim, "index_reduce"), [count, *[1] * len(inner)])
    return _reduce_into(g, x, dim, g.expand(at, shape), as_vector(g, source), reduce, include_self)


def _step_away(x: Term, sign: int) -> Term:
    """By 1, or to the next float if that is further."""
    if not x.dtype.is_floating_point:
        return x + sign
    bits = x.view(torch.int64 if x.dtype == torch.float64 else torch.int32)
    neighbour = (bits + sign).where(x > 0, bits - sign).view(x.dtype)
    return (x + sign).where(abs(x) < 1 / torch.finfo(x.dtype).eps, neighbour)


def _find_range(g: Lowering, values: Value, dtype: torch.dtype, x: Operand) -> tuple[Value, Value]:
    """That of a histogram which is given none. A run is an error if it is not finite."""
    low, high = (
        Term(g, g.op(op, values, axes=[0], keepdims=1), dtype) for op in ("ReduceMin", "ReduceMax")
    )
    is_point = low.equals(high)
    ends = [_step_away(end, sign).where(is_point, end) for end, sign in ((low, -1), (high, 1))]
    if x.dtype in NARROW and not x.fake.is_cuda:
        ends = [end.to(x.dtype).to(dtype) for end in ends]
    if dtype.is_floating_point:
        fault = g.cast(g.op("IsNaN", ((low - low) + (high - high)).value), torch.int32)
        fault = g.op("Positions", fault, g.dims([1]), user="histc, whose range is not finite,")
        ends = [end + Term(g, fault, torch.int32).to(dtype) for end in ends]
    return ends[0].value, ends[1].value


@lowers(aten.histc.default)
def _histc(g: Lowering, x: Operand, bins: int = 100, min: Any = 0, max: Any = 0) -> Value:
    dtype = _widen(x.dtype) if x.dtype.is_floating_point else torch.int64
    if not dtype.is_floating_point:
        min, max = (math.trunc(each) for each in (min, max))
    if bins < 1 or min > max or not all(map(math.isfinite, (min, max))):
        raise Unsupported(f"{bins} bins from {min} to {max}")
    values = g.reshape(g.use(x, dtype), [x.fake.numel()])
    if min != max:
        low, high = g.use(min, dtype), g.use(max, dtype)
    elif x.fake.numel() != 0:
        low, high = _find_range(g, values, dtype, x)
    else:
        return _fill(g, 0, x.dtype, [bins])
    scaled = g.op("Mul", g.op("Sub", values, low), g.use(bins, dtype))
    at = g.cast(g.op("Div", scaled, g.op("Sub", high, low)), torch.int64)
    at = g.op("Clip", at, g.use(0, torch.int64), g.use(bins - 1, torch.int64))
    counts = g.op("And", g.op("LessOrEqual", low, values), g.op("LessOrEqual", values, high))
    zeros = _fill(g, 0, torch.int32, [bins])
    return g.op("ScatterElements", zeros, at, g.cast(counts, torch.int32), reduction="add")


@lowers(aten.bincount.default)
def _bincount(g: Lowering, x: Operand, weights: Operand | None = None, minlength: Any = 0) -> Value:
    """Its size depends on data, so a run waits for that."""
    at = g.use(x, torch.int64)
    needed = g.op("Add", g.op("ReduceMax", at, axes=[0], keepdims=1), g.use(1, torch.int64))
    size = g.op("Max", needed, g.use(minlength, torch.int64))
    zeros = g.name_sizes(g.op("Expand", g.use(0), size), g.result)
    updates = g.use(weights) if weights else g.expand(g.use(1), x.shape)
    at = g.op("Positions", at, g.dims(g.result.shape), user="bincount")
    return g.op("ScatterElements", zeros, at, updates, reduction="add")


@lowers(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def _embedding_bag(
    g: Lowering,
    weight: Operand,
    indices: Operand,
    offsets: Operand,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Operand | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> list[Value]:
    """`mode` is 0 for a sum, 1 for a mean and 2 for a maximum. An empty bag gives zeros."""
    (rows, width), count, bags = weight.shape, indices.fake.numel(), g.result[0].shape[0]
    at = g.reshape(as_positions(g, indices, weight, 0, "embedding_bag"), [1, count, 1])
    if padding_idx >= 0:
        is_padding = g.op("Equal", at, g.use(padding_idx, indices.dtype))
        at = g.op("Where", is_padding, g.use(-1, indices.dtype), at)
    bounds = g.op("Positions", g.use(offsets, torch.int64), g.dims([count + 1]), user="offsets")
    if not include_last_offset:
        bounds = g.op("Concat", bounds, g.dims([count]), axis=0)
    bounds = g.reshape(bounds, [1, bags + 1, 1])
    factors = g.reshape(per_sample_weights.value, [1, count, 1]) if per_sample_weights else None
    dtype = _widen(weight.dtype)
    start = _fill(g, -math.inf if mode == 2 else 0, dtype, [1, bags, width])
    table = g.reshape(weight.value, [1, rows, width])
    result = g.op(
        "ReduceBags", start, table, at, bounds, factors, kind="max" if mode == 2 else "sum"
    )
    if mode != 0:
        sizes = g.op("Sub", g.narrow(bounds, 1, 1, bags), g.narrow(bounds, 1, 0, bags))
        if padding_idx >= 0:
            none, ones = (_fill(g, i, torch.int64, [1, n, 1]) for i, n in enumerate((bags, rows)))
            sizes = g.op("ReduceBags", none, ones, at, bounds, kind="sum")
        if mode == 1:
            result = g.op("Div", result, g.cast(sizes, dtype))
        result = g.op("Where", g.cast(sizes, torch.bool), result, g.use(0, dtype))
    return [g.reshape(result, [bags, width])]
